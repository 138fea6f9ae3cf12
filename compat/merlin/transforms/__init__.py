"""NVTabular's second name for itself. It is here only to point to the first."""

from merlin._bridge.absent import explain_absent

_NAMES = "ColumnSchema ColumnSelector Dataset Schema Workflow WorkflowNode ops"

explain_absent(__name__, {_NAMES: "import it from nvtabular"})
