"""Merlin's graphs. They can be edited, and are translated to those of merlin-schema to be run."""

from merlin._bridge.absent import explain_absent
from merlin.dag import executors, ops
from merlin.dag._walking import iter_nodes, postorder_iter_nodes, preorder_iter_nodes
from merlin.dag.graph import Graph
from merlin.dag.node import Node
from merlin.dag.operator import DataFormats, Operator, Supports
from merlin.dag.selector import ColumnSelector
from merlin.dag.utils import group_values_offsets, ungroup_values_offsets

explain_absent(
    __name__,
    {
        "base_operator": "import BaseOperator from merlin.dag",
        "dictarray DictArray": "use merlin.table.TensorTable",
    },
)

BaseOperator = Operator

__all__ = [
    "BaseOperator",
    "ColumnSelector",
    "DataFormats",
    "Graph",
    "Node",
    "Operator",
    "Supports",
    "executors",
    "group_values_offsets",
    "iter_nodes",
    "ops",
    "postorder_iter_nodes",
    "preorder_iter_nodes",
    "ungroup_values_offsets",
]
