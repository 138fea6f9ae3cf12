"""Compiling nodes to a plan: resolving each selector, and computing and checking schemas."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from merlin_dag.nodes.node import ColumnSelector, Node
from merlin_dag.nodes.operator import Operator
from merlin_dag.plan.column_types import as_read, is_untyped
from merlin_dag.plan.errors import ErrorContext, warn
from merlin_dag.plan.lineage import Lineage
from merlin_dag.plan.plan import Plan
from merlin_dag.plan.program import DATA, Projection, Step
from merlin_dag.plan.table_facts import after_operator, side_by_side
from merlin_dag.plan.tracing import Tracer
from merlin_schema import ColumnSchema, Schema, validate_schemas
from merlin_schema.constraints.surviving import has_carried_facts


@dataclass(frozen=True)
class _NodeOutput:
    """A node's output.

    `sources` and `rows_from` are as in a `Step`. `lost` columns are made from removed inputs.
    `unchanged` gives the data's name for each column that is still as the data has it.
    """

    schema: Schema
    sources: Mapping[str, int]
    rows_from: int
    groups: tuple[tuple[str, ...], ...] = ()
    lost: frozenset[str] = frozenset()
    also_alone: frozenset[str] = frozenset()
    unchanged: Mapping[str, str] = field(default_factory=dict)

    @property
    def alone(self) -> list[str]:
        """The columns that are selected outside a group. One may be in a group as well."""
        only_grouped = {name for group in self.groups for name in group} - self.also_alone
        return [name for name in self.sources if name not in only_grouped]


@dataclass
class Compiler:
    """Compiles one graph, once.

    Attributes:
        root_schema: The schema of the data.
        removed: Inputs to do without, along with all that is made from them.
        strict_dtypes: Whether operators' needs must be met by equal types.
        observed: Types that data showed earlier, by step. The compiler adds to them.
        tracer: Infers the output types of the operators that do not state theirs.
    """

    root_schema: Schema
    removed: Collection[str]
    strict_dtypes: bool
    observed: dict[int, Schema]
    tracer: Tracer | None = None

    def compile(self, nodes: Sequence[Node]) -> Plan:
        """Return the plan for nodes in order, the last of which is the output."""
        root, lost = as_read(self.root_schema), frozenset(self.removed)
        names = {c.name: c.name for c in root} if has_carried_facts(root) else {}
        sources = dict.fromkeys(root.keys(), DATA)
        self._root = _NodeOutput(root, sources, DATA, lost=lost, unchanged=names)
        self._views: dict[Node, _NodeOutput] = {}
        self._steps: dict[int, Step] = {}
        self._lineage = Lineage(root, self._steps)
        self._guessed = {DATA: frozenset(column.name for column in root if is_untyped(column))}
        for number, node in enumerate(nodes):
            name = f"node {number} ({node.label})"
            with ErrorContext(name):
                self._views[node] = self._view(node, number, name)
            if self.tracer and node.op is not None:
                self._trace(self.tracer, node, number)
        last, output = self._views[nodes[-1]], self.output_of(nodes[-1])
        projection = Projection(
            {name: last.sources[name] for name in output.column_names}, last.rows_from
        )
        for finding in self._lineage.leaks(projection, output):
            warn(finding.rule, finding.message, finding.help)
        starts = {n.subgraph[0]: self._views[n.subgraph[1]] for n in nodes if n.subgraph}
        subgraphs = {name: (view.schema, view.lost) for name, view in starts.items()}
        return Plan(
            self.root_schema,
            self._steps,
            projection,
            output,
            self.observed,
            self._guessed,
            subgraphs,
        )

    def output_of(self, node: Node) -> Schema:
        """Return the columns that a compiled node gives."""
        view = self._views[node]
        return view.schema.excluding_by_name(view.lost)

    def _view(self, node: Node, number: int, name: str) -> _NodeOutput:
        given = _joined(
            [self._views[parent] for parent in node.parents] or [self._root], self._root
        )
        if len(node.parents) > 1:
            self._warn_of_undone(node, name, given)
        _require(node.selector.names, given.schema)
        selector = node.selector
        if selector.all and given.groups:
            selector = ColumnSelector(given.alone, given.groups)
        if node.op is not None:
            return self._applied(node, number, name, given, selector)
        selector = selector.resolve(given.schema)
        if node.selector.tags and not selector:
            tags = ColumnSelector(tags=node.selector.tags)
            advice = "give the data a schema with those tags, as in Dataset(data, schema=schema)"
            warn(name, f"no column is tagged {tags}", advice)
        plain = () if node.grouped else (n for n in selector.grouped_names if isinstance(n, str))
        if isinstance(node.without, Node):
            gone = set(self._views[node.without].sources)
        else:
            _require((node.without or ColumnSelector()).names, given.schema)
            gone = set(node.without.resolve(given.schema).names if node.without else ())
        order = given.sources if node.selector.all else selector.names
        names = [name for name in order if name not in gone]
        groups = (
            [names] if node.grouped else [g for g in selector.grouped_names if isinstance(g, tuple)]
        )
        kept = (tuple(name for name in group if name not in gone) for group in groups)
        return _NodeOutput(
            given.schema.select_by_name(names),
            {name: given.sources[name] for name in names},
            given.rows_from,
            tuple(filter(None, kept)),
            given.lost.intersection(names),
            frozenset(plain),
            given.unchanged,
        )

    def _warn_of_undone(self, node: Node, name: str, joined: _NodeOutput) -> None:
        undone = {
            column: None
            for parent in node.parents
            for column, loser in self._views[parent].sources.items()
            if loser != (winner := joined.sources[column])
            and self._lineage.undoes(column, winner, loser)
        }
        if undone:
            message = f"the transformed {list(undone)} are lost, as the right side has them raw"
            warn(name, message, "leave them out of one side, or rename them to keep both")

    def _applied(
        self, node: Node, number: int, name: str, given: _NodeOutput, selector: ColumnSelector
    ) -> _NodeOutput:
        op, extras = node.op, self._dependencies(node, given)
        selector = op.compute_selector(given.schema, selector)
        ancestors = _joined([given, *extras], self._root)
        depended = (*(name for view in extras for name in view.sources), *op.partition_keys)
        depended = tuple(dict.fromkeys(depended))
        _require([*selector.names, *op.partition_keys], ancestors.schema)
        _refuse_shadowed(selector, given, ancestors)
        inputs = ancestors.schema.select_by_name([*selector.names, *depended])
        op._bind(selector, depended)
        outputs = op.compute_output_schema(inputs.copy(), selector)
        outputs, kept = after_operator(op, selector, inputs, outputs, bool(ancestors.unchanged))
        shown = self.observed.get(number, Schema())
        self._guessed[number] = frozenset(
            column.name for column in outputs if column.name not in shown and _guessed(op, column)
        )
        if shown:
            outputs = _retyped(outputs, shown)
        report = op.validate_schemas(
            ancestors.schema.copy(), inputs.copy(), outputs.copy(), self.strict_dtypes
        )
        sources = {name: ancestors.sources[name] for name in inputs.column_names}
        stated = self.root_schema
        if (stated.rules or stated.policies) and set(sources.values()) == {DATA}:
            stated = stated.select_by_name(list(sources))
        for finding in (*(report.warnings if report is not None else ()), *op._unchecked(stated)):
            warn(name, finding.message, finding.help)
        step = Step(name, op, selector, sources, depended, given.rows_from, inputs, outputs)
        step = step.with_dependencies_for_fit() if op._fits_to_dependencies else step
        lost: frozenset[str] = frozenset()
        if not ancestors.lost.isdisjoint(step.sources):
            step, lost = _without_inputs(step, ancestors.lost)
        self._steps[number] = step
        rows_from = given.rows_from if op.keeps_rows else number
        known = ancestors.unchanged if op.keeps_rows else {}
        unchanged = {new: known[old] for new, old in kept.items() if old in known}
        made = dict.fromkeys(outputs.keys(), number)
        return _NodeOutput(outputs, made, rows_from, lost=lost, unchanged=unchanged)

    def _dependencies(self, node: Node, given: _NodeOutput) -> list[_NodeOutput]:
        """A column that is named comes from the parent if that has it, and else from the data."""
        views = []
        for dependency in node.dependencies:
            if isinstance(dependency, Node):
                views.append(self._views[dependency])
                continue
            data = self._root if node._source is None else self._views[node._source]
            near = dependency.resolve(given.schema).names
            far = [n for n in dependency.resolve(data.schema).names if n not in given.sources]
            if absent := [n for n in dependency.names if n not in given.sources and n not in far]:
                node.op._explain_missing(_joined([data, given], self._root).schema)
                _require(absent, data.schema)
            if far and given.rows_from != data.rows_from:
                raise ValueError(
                    f"it depends on {far} of the input, whose rows differ from those after "
                    f"{self._steps[given.rows_from].name}; pass the columns through that node"
                )
            for view, names in ((given, near), (data, far)):
                sources = {name: view.sources[name] for name in names}
                lost = view.lost.intersection(names)
                views.append(
                    _NodeOutput(
                        view.schema.select_by_name(names),
                        sources,
                        given.rows_from,
                        lost=lost,
                        unchanged=view.unchanged,
                    )
                )
        return views

    def _trace(self, tracer: Tracer, node: Node, number: int) -> None:
        """Give a step its traced types, and remember those that other rows would give too."""
        step, view = self._steps[number], self._views[node]
        seen, certain = tracer.run(number, step, self._guessed)
        if seen:
            self._steps[number] = replace(step, output_schema=_retyped(step.output_schema, seen))
            self._views[node] = replace(view, schema=_retyped(view.schema, seen))
        if certain:
            earlier = self.observed.get(number, ())
            self.observed[number] = Schema([*earlier, *seen.select_by_name(certain)])
            self._guessed[number] = self._guessed[number].difference(certain)


def _refuse_shadowed(selector: ColumnSelector, given: _NodeOutput, ancestors: _NodeOutput) -> None:
    own = (name for name in selector.names if name in given.sources)
    if hidden := [name for name in own if ancestors.sources[name] != given.sources[name]]:
        raise ValueError(
            f"its input and a dependency give different columns named {hidden}; "
            "rename them in the dependency, or leave them out of it"
        )


def _require(names: Iterable[str], available: Schema) -> None:
    if missing := [name for name in names if name not in available]:
        validate_schemas(available, Schema(missing), Schema())


def _joined(views: Sequence[_NodeOutput], root: _NodeOutput) -> _NodeOutput:
    if len(views) == 1:
        return views[0]
    winners = {name: view for view in views for name in view.sources}
    unchanged = {n: view.unchanged[n] for n, view in winners.items() if n in view.unchanged}
    # A rule of the data may name columns that arrive by different branches.
    branches = [(root.schema, unchanged)] + [
        (view.schema, {name: name for name in view.sources if winners[name] is view})
        for view in views
    ]
    return _NodeOutput(
        side_by_side({name: view.schema[name] for name, view in winners.items()}, branches),
        {name: view.sources[name] for name, view in winners.items()},
        views[0].rows_from,
        tuple(dict.fromkeys(group for view in views for group in view.groups)),
        frozenset(name for name, view in winners.items() if name in view.lost),
        frozenset(name for view in views for name in view.alone),
        unchanged,
    )


def _guessed(op: Operator, output: ColumnSchema) -> bool:
    """Return whether an output's type is unknown, or not stated by a user's operator."""
    if is_untyped(output):
        return True
    return op.data_form != "columns" and not op.keeps_values and op.output_dtype is None


def _retyped(schema: Schema, seen: Schema) -> Schema:
    def retyped(column: ColumnSchema) -> ColumnSchema:
        found = seen.get(column.name) or column
        return (
            column.with_dtype(found.dtype).with_shape(found.shape).with_facts(fields=found.fields)
        )

    return Schema(map(retyped, schema), **schema.stated_facts())


def _without_inputs(step: Step, lost: frozenset[str]) -> tuple[Step, frozenset[str]]:
    """Return a step that does without some inputs, and the outputs that go with them."""
    selector = step.selector.filter_columns(ColumnSelector(lost))
    made_from = step.op.column_mapping(step.selector)
    can_run = step.op._maps_dependencies or lost.isdisjoint(step.dependencies)
    left = step.op.column_mapping(selector) if can_run else {}
    kept = [name for name in left if name in made_from and lost.isdisjoint(made_from[name])]
    if not kept and not step.op.keeps_rows:
        raise ValueError(
            f"it decides the rows by {sorted(lost & step.sources.keys())}, which were removed"
        )
    return step.keeping(selector, kept), frozenset(step.output_schema.keys() - set(kept))
