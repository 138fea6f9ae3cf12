"""TensorFlow, or None if it is not installed."""

from merlin.core.compat import optional_module

tensorflow = optional_module("tensorflow")
tf_ops = tensorflow and optional_module("tensorflow.python.framework.ops")
