"""The base of operators."""

from merlin.dag import BaseOperator, ColumnSelector, Operator

__all__ = ["BaseOperator", "ColumnSelector", "Operator"]
