"""The logarithm."""

import numpy as np

from merlin.dag.operator import Computed
from merlin.dag.ops._built_in import BuiltIn
from merlin.schema import Tags
from merlin_dag import ops


class LogOp(BuiltIn):
    """Gives ln(1 + x) as float32."""

    wraps = ops.LogOp
    output_dtype = np.float32
    output_tags = Computed(lambda _: [Tags.CONTINUOUS])
