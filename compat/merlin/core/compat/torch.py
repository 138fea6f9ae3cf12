"""PyTorch, or None if it is not installed."""

from merlin.core.compat import optional_module

torch = optional_module("torch")
