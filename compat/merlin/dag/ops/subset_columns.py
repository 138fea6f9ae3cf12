"""The operator behind `node[names]`."""

from merlin.dag.ops._choosing import Choosing


class SubsetColumns(Choosing):
    """Gives those of the parent's columns that its node selects."""
