"""NVTabular's workflows and operators, which merlin-schema runs."""

from merlin._bridge.absent import explain_absent
from merlin._bridge.conflict import refuse_beside
from merlin.core import __version__
from merlin.core.utils import Distributed, Serial
from merlin.dag import ColumnSelector
from merlin.io import Dataset
from merlin.schema import ColumnSchema, Schema
from nvtabular import dispatch, graph, io, ops, utils, workflow
from nvtabular.workflow import Workflow, WorkflowNode

refuse_beside("nvtabular")
explain_absent(
    __name__,
    {
        "loader": "use merlin.dataloader from the package merlin-dataloader, or Dataset.batches",
        "framework_utils": "use the layers of your framework",
        "inference": "serve merlin_dag.Workflow.transform, which takes a row as a dict",
        "tools": "use merlin_schema.sample to make data, and merlin_schema.profile to inspect it",
    },
)

ColumnGroup = ColumnSelector

__all__ = [
    "ColumnGroup",
    "ColumnSchema",
    "ColumnSelector",
    "Dataset",
    "Distributed",
    "Schema",
    "Serial",
    "Workflow",
    "WorkflowNode",
    "__version__",
    "dispatch",
    "graph",
    "io",
    "ops",
    "utils",
    "workflow",
]
