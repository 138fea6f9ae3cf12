"""Hashing values into buckets."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from merlin.dag import ColumnSelector
from merlin.dag.operator import Computed
from merlin.dag.ops._built_in import BuiltIn
from merlin.schema import Schema, Tags
from merlin_dag import ops


class HashBucket(BuiltIn):
    """`HashBucket(num_buckets)` gives a value's hash modulo that. It is not NVTabular's hash."""

    wraps = ops.HashBucket
    output_dtype = np.int32
    output_tags = Computed(lambda _: [Tags.CATEGORICAL])

    def get_embedding_sizes(self, columns: Iterable[str]) -> Any:
        """Return `{column: (cardinality, dimension)}`."""
        names = list(columns)
        hashed = self.compute_output_schema(Schema(names), ColumnSelector(names))
        return ops.get_embedding_sizes(hashed)
