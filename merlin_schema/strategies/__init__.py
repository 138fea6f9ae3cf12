"""Hypothesis strategies for schemas, and for tables that meet one."""

from importlib.util import find_spec

if find_spec("hypothesis") is None:
    raise ImportError(
        "merlin_schema.strategies needs the `hypothesis` extra: "
        "pip install 'merlin-schema[hypothesis]'"
    )

from merlin_schema.strategies.for_schemas import columns, schemas
from merlin_schema.strategies.rows import tables

__all__ = ["columns", "schemas", "tables"]
