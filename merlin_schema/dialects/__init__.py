"""Schema files: two dialects, three encodings, any file system."""

from merlin_schema.dialects.loading import load, loads
from merlin_schema.dialects.saving import dumps, save
from merlin_schema.dialects.storage import find_schema_file

__all__ = ["dumps", "find_schema_file", "load", "loads", "save"]
