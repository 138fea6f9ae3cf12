"""Numbers to the buckets between boundaries."""

from merlin.dag.ops._built_in import BuiltIn
from merlin_dag import ops


class Bucketize(BuiltIn):
    """`Bucketize(boundaries)` gives the number of boundaries at or below each value."""

    wraps = ops.Bucketize
