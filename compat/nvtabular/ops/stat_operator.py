"""The base of operators that are fitted."""

from merlin.dag.ops.stat_operator import StatOperator

__all__ = ["StatOperator"]
