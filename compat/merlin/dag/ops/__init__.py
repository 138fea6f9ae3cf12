"""The operators of merlin-core. `StatOperator` and `Subgraph` are in their own modules."""

from merlin._bridge.absent import explain_absent
from merlin.dag.ops.add_metadata import (
    AddMetadata,
    AddProperties,
    AddTags,
    TagAsItemFeatures,
    TagAsItemID,
    TagAsUserFeatures,
    TagAsUserID,
)
from merlin.dag.ops.concat_columns import ConcatColumns
from merlin.dag.ops.grouping import GroupingOp
from merlin.dag.ops.rename import Rename
from merlin.dag.ops.selection import SelectionOp
from merlin.dag.ops.subset_columns import SubsetColumns
from merlin.dag.ops.subtraction import SubtractionOp
from merlin.dag.ops.udf import UDF

explain_absent(__name__)

__all__ = [
    "UDF",
    "AddMetadata",
    "AddProperties",
    "AddTags",
    "ConcatColumns",
    "GroupingOp",
    "Rename",
    "SelectionOp",
    "SubsetColumns",
    "SubtractionOp",
    "TagAsItemFeatures",
    "TagAsItemID",
    "TagAsUserFeatures",
    "TagAsUserID",
]
