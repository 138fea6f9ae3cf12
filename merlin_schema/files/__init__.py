"""Schema files: two dialects, three encodings, any file system."""

from merlin_schema.files.loading import load, loads
from merlin_schema.files.saving import dumps, save
from merlin_schema.files.storage import find_schema_file

__all__ = ["dumps", "find_schema_file", "load", "loads", "save"]
