"""The difference between neighbouring rows."""

from typing import Any

import numpy as np

from merlin.dag.operator import Computed
from merlin.schema import Tags
from merlin_dag import ops
from nvtabular.ops._depending import Depending


class DifferenceLag(Depending):
    """Gives `NAME_difference_lag_SHIFT`: the value minus the one `shift` rows before it.

    It is NaN if that row is missing or has other `partition_cols`. Nothing is sorted.
    """

    wraps = ops.DifferenceLag
    _argument = "partition_cols"
    output_dtype = np.float32
    output_tags = Computed(lambda _: [Tags.CONTINUOUS])

    def __init__(self, partition_cols: Any, shift: Any = 1) -> None:
        super().__init__(self._depend_on(partition_cols), shift)
