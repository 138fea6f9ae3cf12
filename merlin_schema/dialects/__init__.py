"""Schema files: two dialects, three encodings, any file system."""

from merlin_schema.dialects.loading import load, loads
from merlin_schema.dialects.saving import dumps, save

__all__ = ["dumps", "load", "loads", "save"]
