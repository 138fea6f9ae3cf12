"""The base of built-in operators with an argument that is names, a selector or a node."""

import warnings
from typing import Any, ClassVar

import merlin_dag
from merlin.dag import ColumnSelector, Node
from merlin.dag.ops._built_in import BuiltIn, arguments_of, rebuilt
from merlin.schema import Schema

_UNRESOLVED = ["?"]  # Stands for a node's columns until its schema is computed.


class Depending(BuiltIn):
    """The graph gets the argument as a dependency, and the wrapped operator gets its names."""

    _argument: ClassVar[str]

    def _depend_on(self, columns: Any) -> list[str]:
        """Make some columns the dependency, and return their names as far as they are known."""
        if not isinstance(columns, Node | ColumnSelector | str | None):
            columns = list(columns)
        self.dependencies = columns if isinstance(columns, list) else [columns] if columns else []
        nodes = list(map(Node.construct_from, self.dependencies))
        named = [ColumnSelector(None if node.parents else node.selector).names for node in nodes]
        return [name for names in named for name in names] if all(named) else _UNRESOLVED

    def compute_input_schema(
        self,
        root_schema: Schema,
        parents_schema: Schema,
        deps_schema: Schema,
        selector: ColumnSelector | None,
    ) -> Schema:
        """Return the columns of the parents and the dependencies."""
        if self.dependencies:  # An operator that was loaded has only the names.
            return parents_schema + deps_schema
        return super().compute_input_schema(root_schema, parents_schema, deps_schema, selector)

    def compute_selector(
        self,
        input_schema: Schema,
        selector: ColumnSelector | None,
        parents_selector: ColumnSelector | None = None,
        dependencies_selector: ColumnSelector | None = None,
    ) -> ColumnSelector:
        """Return the parents' columns, and tell the wrapped operator the dependencies' names."""
        names = ColumnSelector(dependencies_selector).names
        if self.dependencies and names and names != self.named_inputs:
            setattr(self, self._argument, names)
        return super().compute_selector(input_schema, selector, parents_selector)

    def _planner_for(self, selector: ColumnSelector) -> Any:
        """Return an unfitted copy that has been in a graph, which is where it names its outputs."""
        node = selector.to_native() >> rebuilt(type(self.native), arguments_of(self.native), None)
        with warnings.catch_warnings(action="ignore"):  # The real graph gives them.
            inputs = Schema([*selector.names, *self.named_inputs]).to_native()
            return merlin_dag.Workflow(node).fit_schema(inputs).graph.output_node.op
