"""Dropping rows with nulls."""

from merlin.dag.ops._built_in import BuiltIn
from merlin_dag import ops


class Dropna(BuiltIn):
    """Drops each row that has a null in a selected column."""

    wraps = ops.Dropna
