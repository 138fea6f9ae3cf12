"""Giving columns new names."""

from merlin.dag.ops.rename import Rename

__all__ = ["Rename"]
