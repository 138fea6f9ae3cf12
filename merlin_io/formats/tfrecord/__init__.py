"""TFRecord files of `Example` or `SequenceExample` messages, read without TensorFlow."""
