"""NVTabular's name for a node."""

from merlin.dag import Node

WorkflowNode = Node

__all__ = ["Node", "WorkflowNode"]
