"""Schema files: loading and saving them in any dialect, on any file system."""

from merlin_schema.dialects.dialect import DIALECTS, Dialect
from merlin_schema.dialects.loading import load, loads
from merlin_schema.dialects.saving import dumps, save

__all__ = ["DIALECTS", "Dialect", "dumps", "load", "loads", "save"]
