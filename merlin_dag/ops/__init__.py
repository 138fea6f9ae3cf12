"""The built-in operators."""

from merlin_dag.ops.buckets import Bucketize, HashBucket, HashedCross
from merlin_dag.ops.by_key import JoinGroupby, TargetEncoding
from merlin_dag.ops.categorify import Categorify, Decategorify, get_embedding_sizes
from merlin_dag.ops.clip import Clip
from merlin_dag.ops.derive import Derive
from merlin_dag.ops.fill import FillMedian, FillMissing
from merlin_dag.ops.filters import Dropna, Filter
from merlin_dag.ops.groupby import Groupby
from merlin_dag.ops.join import JoinExternal
from merlin_dag.ops.lists import ListSlice, ValueCount
from merlin_dag.ops.log import LogOp
from merlin_dag.ops.metadata import (
    AddMetadata,
    AddProperties,
    AddTags,
    RemoveMetadata,
    RemoveTags,
    Rename,
    TagAsItemFeatures,
    TagAsItemID,
    TagAsUserFeatures,
    TagAsUserID,
)
from merlin_dag.ops.normalize import Normalize, NormalizeMinMax
from merlin_dag.ops.shrinking import DropLowCardinality, ReduceDtypeSize
from merlin_dag.ops.similarity import ColumnSimilarity
from merlin_dag.ops.tokenize import Tokenize
from merlin_dag.ops.transform_workflow import TransformWorkflow
from merlin_dag.ops.udf import UDF, LambdaOp
from merlin_dag.ops.validate import Validate
from merlin_dag.ops.windows import DifferenceLag, JoinAsOf, Lag, Rolling

__all__ = [
    "UDF",
    "AddMetadata",
    "AddProperties",
    "AddTags",
    "Bucketize",
    "Categorify",
    "Clip",
    "ColumnSimilarity",
    "Decategorify",
    "Derive",
    "DifferenceLag",
    "DropLowCardinality",
    "Dropna",
    "FillMedian",
    "FillMissing",
    "Filter",
    "Groupby",
    "HashBucket",
    "HashedCross",
    "JoinAsOf",
    "JoinExternal",
    "JoinGroupby",
    "Lag",
    "LambdaOp",
    "ListSlice",
    "LogOp",
    "Normalize",
    "NormalizeMinMax",
    "ReduceDtypeSize",
    "RemoveMetadata",
    "RemoveTags",
    "Rename",
    "Rolling",
    "TagAsItemFeatures",
    "TagAsItemID",
    "TagAsUserFeatures",
    "TagAsUserID",
    "TargetEncoding",
    "Tokenize",
    "TransformWorkflow",
    "Validate",
    "ValueCount",
    "get_embedding_sizes",
]
