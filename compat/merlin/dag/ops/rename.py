"""Giving columns new names."""

from merlin.dag.ops._built_in import BuiltIn
from merlin_dag import ops


class Rename(BuiltIn):
    """`Rename(f=None, postfix=None, name=None)`, of which the first that is given applies."""

    wraps = ops.Rename
