"""NVTabular's operators."""

from merlin._bridge.absent import explain_absent
from nvtabular.ops.add_metadata import (
    AddMetadata,
    AddProperties,
    AddTags,
    TagAsItemFeatures,
    TagAsItemID,
    TagAsUserFeatures,
    TagAsUserID,
)
from nvtabular.ops.bucketize import Bucketize
from nvtabular.ops.categorify import Categorify, get_embedding_sizes
from nvtabular.ops.clip import Clip
from nvtabular.ops.dropna import Dropna
from nvtabular.ops.fill import FillMedian, FillMissing
from nvtabular.ops.filter import Filter
from nvtabular.ops.groupby import Groupby
from nvtabular.ops.hash_bucket import HashBucket
from nvtabular.ops.join_external import JoinExternal
from nvtabular.ops.lambdaop import LambdaOp
from nvtabular.ops.list_slice import ListSlice
from nvtabular.ops.logop import LogOp
from nvtabular.ops.normalize import Normalize, NormalizeMinMax
from nvtabular.ops.operator import ColumnSelector, Operator
from nvtabular.ops.rename import Rename
from nvtabular.ops.stat_operator import StatOperator
from nvtabular.ops.value_counts import ValueCount

explain_absent(
    __name__,
    {
        "ColumnSimilarity column_similarity": "compute it in a LambdaOp with a dependency",
        "DataStats data_stats": "use merlin_schema.profile",
        "DifferenceLag difference_lag": "use Groupby with lists, then a LambdaOp with numpy.diff",
        "DropLowCardinality drop_low_cardinality": (
            "find the columns with get_embedding_sizes, and drop them with `node - names`"
        ),
        "HashedCross hashed_cross": 'use Categorify(encode_type="combo") on a group',
        "JoinGroupby join_groupby": "run Groupby in a workflow of its own, then use JoinExternal",
        "moments": "use Normalize, or merlin_schema.profile",
        "ReduceDtypeSize reduce_dtype_size": "use Dataset.to_parquet(dtypes=), or a LambdaOp",
        "TargetEncoding target_encoding": (
            "compute the target's means with Groupby on other rows than those you train on, "
            "then use JoinExternal"
        ),
    },
)

__all__ = [
    "AddMetadata",
    "AddProperties",
    "AddTags",
    "Bucketize",
    "Categorify",
    "Clip",
    "ColumnSelector",
    "Dropna",
    "FillMedian",
    "FillMissing",
    "Filter",
    "Groupby",
    "HashBucket",
    "JoinExternal",
    "LambdaOp",
    "ListSlice",
    "LogOp",
    "Normalize",
    "NormalizeMinMax",
    "Operator",
    "Rename",
    "StatOperator",
    "TagAsItemFeatures",
    "TagAsItemID",
    "TagAsUserFeatures",
    "TagAsUserID",
    "ValueCount",
    "get_embedding_sizes",
]
