"""Pipelines that are checked before they run."""

from merlin_dag import ops
from merlin_dag.graph import Graph
from merlin_dag.nodes.node import ColumnSelector, Node
from merlin_dag.nodes.operator import Operator, StatOperator
from merlin_dag.nodes.subgraph import Subgraph
from merlin_dag.workflow import Workflow

__all__ = [
    "ColumnSelector",
    "Graph",
    "Node",
    "Operator",
    "StatOperator",
    "Subgraph",
    "Workflow",
    "ops",
]
