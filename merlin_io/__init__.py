"""Tables in files: finding, reading and checking them."""

from merlin_io.dataset import Dataset

__all__ = ["Dataset"]
