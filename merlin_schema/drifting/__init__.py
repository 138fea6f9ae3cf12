"""How far one table has moved from another."""

from merlin_schema.drifting.tables import drift

__all__ = ["drift"]
