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
from nvtabular.ops.column_similarity import ColumnSimilarity
from nvtabular.ops.data_stats import DataStats
from nvtabular.ops.difference_lag import DifferenceLag
from nvtabular.ops.drop_low_cardinality import DropLowCardinality
from nvtabular.ops.dropna import Dropna
from nvtabular.ops.fill import FillMedian, FillMissing
from nvtabular.ops.filter import Filter
from nvtabular.ops.groupby import Groupby
from nvtabular.ops.hash_bucket import HashBucket
from nvtabular.ops.hashed_cross import HashedCross
from nvtabular.ops.join_external import JoinExternal
from nvtabular.ops.join_groupby import JoinGroupby
from nvtabular.ops.lambdaop import LambdaOp
from nvtabular.ops.list_slice import ListSlice
from nvtabular.ops.logop import LogOp
from nvtabular.ops.normalize import Normalize, NormalizeMinMax
from nvtabular.ops.operator import ColumnSelector, Operator
from nvtabular.ops.reduce_dtype_size import ReduceDtypeSize
from nvtabular.ops.rename import Rename
from nvtabular.ops.stat_operator import StatOperator
from nvtabular.ops.target_encoding import TargetEncoding
from nvtabular.ops.value_counts import ValueCount

explain_absent(__name__, {"moments": "use Normalize, or merlin_schema.profile"})

__all__ = [
    "AddMetadata",
    "AddProperties",
    "AddTags",
    "Bucketize",
    "Categorify",
    "Clip",
    "ColumnSelector",
    "ColumnSimilarity",
    "DataStats",
    "DifferenceLag",
    "DropLowCardinality",
    "Dropna",
    "FillMedian",
    "FillMissing",
    "Filter",
    "Groupby",
    "HashBucket",
    "HashedCross",
    "JoinExternal",
    "JoinGroupby",
    "LambdaOp",
    "ListSlice",
    "LogOp",
    "Normalize",
    "NormalizeMinMax",
    "Operator",
    "ReduceDtypeSize",
    "Rename",
    "StatOperator",
    "TagAsItemFeatures",
    "TagAsItemID",
    "TagAsUserFeatures",
    "TagAsUserID",
    "TargetEncoding",
    "ValueCount",
    "get_embedding_sizes",
]
