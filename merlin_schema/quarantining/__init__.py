"""Splitting a table into the rows that meet a schema and those that do not."""

from merlin_schema.quarantining.in_memory import quarantine

__all__ = ["quarantine"]
