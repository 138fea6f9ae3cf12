"""Hashing columns together."""

import numpy as np

from merlin.dag.ops._built_in import BuiltIn
from merlin_dag import ops


class HashedCross(BuiltIn):
    """`HashedCross(num_buckets)` hashes each group of columns into `A_X_B`, by its own hash."""

    wraps = ops.HashedCross
    output_dtype = np.int32
