"""The operators that are saved by name, and loaded without being allowed."""

from merlin_dag import ops
from merlin_dag.nodes.operator import Operator
from merlin_dag.ops.transform_workflow import WorkflowInputs

BUILTINS: dict[str, type[Operator]] = {
    kind.__name__: kind
    for kind in (Operator, WorkflowInputs, *(getattr(ops, name) for name in ops.__all__))
    if isinstance(kind, type) and issubclass(kind, Operator)
}
