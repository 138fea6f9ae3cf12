"""An executor with the arguments the other way round."""

from typing import Any, NoReturn

from merlin._bridge.absent import unsupported
from merlin.dag.executors import LocalExecutor
from merlin.dag.graph import Graph


class Runtime:
    """Runs graphs with one executor, by default a `LocalExecutor`.

    Attributes:
        op_table: For a subclass, its own operators by the classes that they stand in for.
    """

    def __init__(self, executor: Any = None) -> None:
        self.executor = executor or LocalExecutor()
        self.op_table: dict[Any, Any] = {}

    def transform(self, graph: Graph, transformable: Any) -> Any:
        """Return a graph's output for a table."""
        return self.executor.transform(transformable, [graph.output_node])

    def export(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Left to subclasses, as in Merlin."""
        raise NotImplementedError(unsupported("Runtime.export", "use Workflow.save"))
