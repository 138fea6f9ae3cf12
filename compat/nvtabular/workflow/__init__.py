"""NVTabular's workflow."""

from merlin._bridge.absent import explain_absent
from nvtabular.workflow.node import WorkflowNode
from nvtabular.workflow.workflow import Workflow

explain_absent(__name__)

__all__ = ["Workflow", "WorkflowNode"]
