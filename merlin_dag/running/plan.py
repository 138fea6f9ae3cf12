"""A graph compiled against a schema: each node once, with its schemas computed and checked."""

import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from merlin_dag.expressions.node import ColumnSelector, Node
from merlin_dag.expressions.operator import Operator
from merlin_dag.running.blame import blamed, naming
from merlin_dag.running.forms import Batch, observed
from merlin_dag.running.program import DATA, Outlet, Program, Step, gathered
from merlin_dag.running.requests import Intake
from merlin_schema import ColumnSchema, Schema, dtypes, validate_schemas


@dataclass(frozen=True)
class Plan:
    """What a graph does to data of one schema. It never changes.

    Attributes:
        root_schema: The schema of the data.
        steps: The nodes with an operator, by their place in the graph's order.
        outlet: Where the output's columns come from.
        output_schema: The schema of the output.
        observed: For operators that do not state their types, the columns as data showed them.
        unsettled: The steps whose types no data has shown yet.
    """

    root_schema: Schema
    steps: Mapping[int, Step]
    outlet: Outlet
    output_schema: Schema
    observed: Mapping[int, Schema]
    unsettled: frozenset[int]

    @cached_property
    def program(self) -> Program:
        """The steps that the output needs."""
        return Program(self.steps, [self.outlet])

    @cached_property
    def input_schema(self) -> Schema:
        """The columns that the output needs, in the order of the data."""
        unused = self.root_schema.keys() - set(self.program.inputs)
        return self.root_schema.excluding_by_name(unused)

    @cached_property
    def intake(self) -> Intake:
        """What turns dicts into the program's input."""
        return Intake(self.input_schema)

    @cached_property
    def has_open_inputs(self) -> bool:
        """Whether the type or shape of an input is left for the data to show."""
        return any(map(is_open, self.input_schema))

    @cached_property
    def unfitted(self) -> list[str]:
        """The names of the needed steps that have no statistics yet."""
        return [step.name for step in self.program.steps.values() if not step.is_ready]


def is_open(column: ColumnSchema) -> bool:
    """Return whether a column's type or shape is unknown."""
    return column.dtype == dtypes.unknown or column.shape.is_unknown


@dataclass(frozen=True)
class _View:
    """A node's output: its columns, the step that gives each, and those lost to removed inputs."""

    schema: Schema
    sources: Mapping[str, int]
    rows_from: int
    groups: tuple[tuple[str, ...], ...] = ()
    lost: frozenset[str] = frozenset()


@dataclass
class Compiler:
    """Compiles one graph, once.

    Attributes:
        root_schema: The schema of the data.
        removed: Inputs to do without, along with all that is made from them.
        strict_dtypes: Whether operators' needs must be met by equal types.
        observed: Types that data showed earlier, by step.
        sample: Some rows, to show the types of the operators that do not state theirs.
        sampled: The steps that the rows are for, as an earlier plan's program narrowed them.
        library: Whose frames those operators get.
        strict: Whether to hold their output against their schemas.
    """

    root_schema: Schema
    removed: Collection[str] = ()
    strict_dtypes: bool = False
    observed: dict[int, Schema] = field(default_factory=dict)
    sample: Batch | None = None
    sampled: Mapping[int, Step] = field(default_factory=dict)
    library: str = "pandas"
    strict: bool = False

    def compile(self, nodes: Sequence[Node]) -> Plan:
        """Return the plan for nodes in order, the last of which is the output."""
        root, lost = self.root_schema, frozenset(self.removed)
        self._root = _View(root, dict.fromkeys(root.keys(), DATA), DATA, lost=lost)
        self._views: dict[Node, _View] = {}
        self._steps: dict[int, Step] = {}
        self._unsettled: set[int] = set()
        self._results = {} if self.sample is None else {DATA: self.sample}
        for number, node in enumerate(nodes):
            name = f"node {number} ({node.label})"
            try:
                self._views[node] = self._view(node, number, name)
            except Exception as error:
                raise blamed(error, name)  # noqa: B904 - the same error
            if self._results and number in self._steps:
                self._try_on_sample(node, number)
        last = self._views[nodes[-1]]
        output = last.schema.excluding_by_name(last.lost)
        outlet = Outlet({name: last.sources[name] for name in output.column_names}, last.rows_from)
        unsettled = frozenset(self._unsettled & Program(self._steps, [outlet]).steps.keys())
        return Plan(root, self._steps, outlet, output, self.observed, unsettled)

    def sample_output(self, plan: Plan) -> Batch:
        """Return what became of the sample, if every step was ready for it."""
        return gathered(plan.outlet, self._results)

    def _view(self, node: Node, number: int, name: str) -> _View:
        given = _joined([self._views[parent] for parent in node.parents] or [self._root])
        _require(node.selector.names, given.schema)
        selector = node.selector
        if selector.all and given.groups:
            grouped = {name for group in given.groups for name in group}
            selector = ColumnSelector([n for n in given.sources if n not in grouped], given.groups)
        if node.op is not None:
            return self._applied(node, number, name, given, selector)
        selector = selector.resolve(given.schema)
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
        return _View(
            given.schema.select_by_name(names),
            {name: given.sources[name] for name in names},
            given.rows_from,
            tuple(filter(None, kept)),
            given.lost.intersection(names),
        )

    def _applied(
        self, node: Node, number: int, name: str, given: _View, selector: ColumnSelector
    ) -> _View:
        op, extras = node.op, self._dependencies(node, given)
        selector = op.compute_selector(given.schema, selector)
        ancestors = _joined([given, *extras])
        depended = tuple(dict.fromkeys(name for view in extras for name in view.sources))
        _require([*selector.names, *op.partition_keys], ancestors.schema)
        inputs = ancestors.schema.select_by_name([*selector.names, *depended])
        outputs = op.compute_output_schema(inputs.copy(), selector)
        if number in self.observed:
            outputs = _retyped(outputs, self.observed[number])
        elif _guessed(op, outputs):
            self._unsettled.add(number)
        report = op.validate_schemas(
            ancestors.schema.copy(), inputs.copy(), outputs.copy(), self.strict_dtypes
        )
        for finding in naming(report, name).warnings if report is not None else ():
            warnings.warn(f"{finding.message} ({finding.help})", stacklevel=2)
        sources = {name: ancestors.sources[name] for name in inputs.column_names}
        step = Step(name, op, selector, sources, depended, given.rows_from, inputs, outputs)
        lost: frozenset[str] = frozenset()
        if not ancestors.lost.isdisjoint(sources):
            step, lost = _without_inputs(step, ancestors.lost)
        self._steps[number] = step
        rows_from = given.rows_from if op.keeps_rows else number
        return _View(outputs, dict.fromkeys(outputs.keys(), number), rows_from, lost=lost)

    def _dependencies(self, node: Node, given: _View) -> list[_View]:
        """A column that is named comes from the parent if that has it, and else from the data."""
        views = []
        for dependency in node.dependencies:
            if isinstance(dependency, Node):
                views.append(self._views[dependency])
                continue
            data = self._root if node.source is None else self._views[node.source]
            near = dependency.resolve(given.schema).names
            far = [n for n in dependency.resolve(data.schema).names if n not in given.sources]
            _require([n for n in dependency.names if n not in given.sources], data.schema)
            if far and given.rows_from != data.rows_from:
                raise ValueError(
                    f"it depends on {far} of the input, whose rows differ from those after "
                    f"{self._steps[given.rows_from].name}; pass the columns through that node"
                )
            for view, names in ((given, near), (data, far)):
                sources = {name: view.sources[name] for name in names}
                lost = view.lost.intersection(names)
                views.append(
                    _View(view.schema.select_by_name(names), sources, given.rows_from, lost=lost)
                )
        return views

    def _try_on_sample(self, node: Node, number: int) -> None:
        step = self.sampled.get(number)
        if step is None or not step.is_ready:
            return
        if not self._results.keys() >= {step.rows_from, *step.sources.values()}:
            return
        step = self._steps[number].keeping(step.selector, step.output_schema.keys())
        given = gathered(step, self._results)
        if number in self._unsettled:
            output = replace(step, output_schema=_as_stated(step)).run(given, self.library)
            seen = Schema(observed(c, output.columns[c.name]) for c in step.output_schema)
            self._settle(node, number, seen, for_good=output.rows > 0)
            step = replace(step, output_schema=seen)
        else:
            output = step.run(given, self.library)
        if self.strict:
            step.verify(output)
        self._results[number] = output

    def _settle(self, node: Node, number: int, seen: Schema, for_good: bool) -> None:
        step, view = self._steps[number], self._views[node]
        self._steps[number] = replace(step, output_schema=_retyped(step.output_schema, seen))
        self._views[node] = replace(view, schema=_retyped(view.schema, seen))
        if for_good and not any(map(is_open, seen)):
            self.observed[number] = seen
            self._unsettled.remove(number)


def _as_stated(step: Step) -> Schema:
    """Return a step's outputs without the types and shapes that are only taken from inputs."""
    mapping, stated = step.op.column_mapping(step.selector), step.output_schema.copy()
    for column in step.output_schema if step.op.data_form != "columns" else ():
        for first in step.input_schema.select_by_name(mapping.get(column.name, [])[:1]):
            typed = step.op.output_dtype is not None or column.dtype != first.dtype
            shape = None if column.shape == first.shape else column.shape
            stated[column.name] = ColumnSchema(
                column.name, dtype=column.dtype if typed else None, dims=shape
            )
    return stated


def _require(names: Iterable[str], available: Schema) -> None:
    if missing := [name for name in names if name not in available]:
        validate_schemas(available, Schema(missing), Schema())


def _joined(views: Sequence[_View]) -> _View:
    if len(views) == 1:
        return views[0]
    winners = {name: view for view in views for name in view.sources}
    return _View(
        Schema(view.schema[name] for name, view in winners.items()),
        {name: view.sources[name] for name, view in winners.items()},
        views[0].rows_from,
        tuple(dict.fromkeys(group for view in views for group in view.groups)),
        frozenset(name for name, view in winners.items() if name in view.lost),
    )


def _guessed(op: Operator, outputs: Schema) -> bool:
    """Return whether some output's type is unknown, or not stated by a user's operator."""
    if any(map(is_open, outputs)):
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
    kept = step.op.column_mapping(selector) if lost.isdisjoint(step.dependencies) else {}
    if not kept and not step.op.keeps_rows:
        raise ValueError(
            f"it decides the rows by {sorted(lost & step.sources.keys())}, which were removed"
        )
    return step.keeping(selector, kept), frozenset(step.output_schema.keys() - kept.keys())
