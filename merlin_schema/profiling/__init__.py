"""Small, mergeable summaries of a table's columns."""

from merlin_schema.profiling.columns import ColumnProfile
from merlin_schema.profiling.table import Profile, profile

__all__ = ["ColumnProfile", "Profile", "profile"]
