"""The similarity of two ids."""

import numpy as np

from merlin.dag.operator import Computed
from merlin.dag.ops._built_in import BuiltIn
from merlin.schema import Tags
from merlin_dag import ops


class ColumnSimilarity(BuiltIn):
    """`ColumnSimilarity(left_features, right_features=None, metric="tfidf", on_device=True)`.

    For each pair of id columns, `A_B_sim` is the dot product of their rows of features.
    """

    wraps = ops.ColumnSimilarity
    output_dtype = np.float64
    output_tags = Computed(lambda _: [Tags.CONTINUOUS])
