"""Numbers to the buckets between boundaries."""

import numpy as np

from merlin.dag.operator import Computed
from merlin.dag.ops._built_in import BuiltIn
from merlin.schema import Tags
from merlin_dag import ops


class Bucketize(BuiltIn):
    """`Bucketize(boundaries)` gives the number of boundaries at or below each value."""

    wraps = ops.Bucketize
    output_dtype = np.int32
    output_tags = Computed(lambda _: [Tags.CATEGORICAL])
