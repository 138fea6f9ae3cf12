"""Compiling nodes to a plan: resolving each selector, and computing and checking schemas."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from merlin_dag.nodes.node import ColumnSelector, Node
from merlin_dag.nodes.operator import FittedToDependencies, Operator
from merlin_dag.plan.column_types import as_read, is_untyped
from merlin_dag.plan.errors import ErrorContext, warn
from merlin_dag.plan.lineage import Lineage
from merlin_dag.plan.node_outputs import NodeOutput, joined, unselected
from merlin_dag.plan.plan import Plan
from merlin_dag.plan.program import DATA, Projection, Step
from merlin_dag.plan.table_facts import after_operator
from merlin_dag.plan.tracing import Tracer
from merlin_schema import ColumnSchema, Schema, validate_schemas
from merlin_schema.constraints.surviving import has_carried_facts

_LEAK_ADVICE = (
    "tag it with Tags.TARGET if it is a label; for a feature, apply TargetEncoding with folds, "
    "Lag or Rolling to the target itself"
)


@dataclass
class Compiler:
    """Compiles one graph, once.

    Attributes:
        root_schema: The schema of the data.
        removed: Inputs to do without, along with all that is made from them.
        strict_dtypes: Whether operators' needs must be met by equal types.
        observed: Types that data showed earlier, by step. The compiler adds to them.
        warned: The warnings that the graph has had, which are not given again.
        tracer: Infers the output types of the operators that do not state theirs.
    """

    root_schema: Schema
    removed: Collection[str]
    strict_dtypes: bool
    observed: dict[int, Schema]
    warned: set[tuple[str, str]]
    tracer: Tracer | None = None

    def compile(self, nodes: Sequence[Node]) -> Plan:
        """Return the plan for nodes in order, the last of which is the output."""
        root, lost = as_read(self.root_schema), frozenset(self.removed)
        names = {c.name: c.name for c in root} if has_carried_facts(root) else {}
        sources = dict.fromkeys(root.keys(), DATA)
        self._root = NodeOutput(root, sources, DATA, lost=lost, unchanged=names)
        self._views: dict[Node, NodeOutput] = {}
        self._steps: dict[int, Step] = {}
        self._starts = {n.subgraph[1] for n in nodes if n.subgraph}
        self._starts.update(n._source for n in nodes if n._source)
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
        for message in self._lineage.leaks(projection, output):
            self._warn("workflow.leak", message, _LEAK_ADVICE)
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

    def _warn(self, name: str, message: str, advice: str) -> None:
        if (name, message) not in self.warned:
            warn(name, message, advice)
            self.warned.add((name, message))

    def _view(self, node: Node, number: int, name: str) -> NodeOutput:
        given = joined([self._views[parent] for parent in node.parents] or [self._root], self._root)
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
            self._warn(name, f"no column is tagged {tags}", advice)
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
        return NodeOutput(
            given.schema.select_by_name(names),
            {name: given.sources[name] for name in names},
            given.rows_from,
            tuple(filter(None, kept)),
            given.lost.intersection(names),
            frozenset(plain),
            given.unchanged,
        )

    def _warn_of_undone(self, node: Node, name: str, given: NodeOutput) -> None:
        undone = {
            column: None
            for parent in node.parents
            for column, loser in self._views[parent].sources.items()
            if loser != (winner := given.sources[column])
            and self._lineage.undoes(column, winner, loser)
        }
        if undone:
            message = f"the transformed {list(undone)} are lost, as the right side has them raw"
            self._warn(name, message, "leave them out of one side, or rename them to keep both")

    def _applied(
        self, node: Node, number: int, name: str, given: NodeOutput, selector: ColumnSelector
    ) -> NodeOutput:
        op, extras = node.op, self._dependencies(node, name, given)
        selector = op.compute_selector(given.schema, selector)
        ancestors = joined([given, *extras], self._root)
        depended = (*(name for view in extras for name in view.sources), *op.partition_keys)
        depended = tuple(dict.fromkeys(depended))
        _require(selector.names, ancestors.schema)
        _refuse_shadowed(selector, given, ancestors)
        inputs = ancestors.schema.select_by_name([*selector.names, *depended])
        if isinstance(op, FittedToDependencies):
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
        if coded := [key for key in op._raw_keys if self._lineage.holds_codes(sources[key], key)]:
            message = f"its keys {coded} hold the codes of Categorify, so it will mix up their ids"
            self._warn(name, message, "select from a node that has the raw ids")
        stated = self.root_schema
        if (stated.rules or stated.policies) and set(sources.values()) == {DATA}:
            stated = stated.select_by_name(list(sources))
        for finding in (*(report.warnings if report is not None else ()), *op._unchecked(stated)):
            self._warn(name, finding.message, finding.help)
        step = Step(name, op, selector, sources, depended, given.rows_from, inputs, outputs)
        step = step.with_dependencies_for_fit() if isinstance(op, FittedToDependencies) else step
        lost: frozenset[str] = frozenset()
        if not ancestors.lost.isdisjoint(step.sources):
            step, lost = _without_inputs(step, ancestors.lost)
        self._steps[number] = step
        rows_from = given.rows_from if op.keeps_rows else number
        known = ancestors.unchanged if op.keeps_rows else {}
        unchanged = {new: known[old] for new, old in kept.items() if old in known}
        made = dict.fromkeys(outputs.keys(), number)
        return NodeOutput(outputs, made, rows_from, lost=lost, unchanged=unchanged)

    def _dependencies(self, node: Node, name: str, given: NodeOutput) -> list[NodeOutput]:
        views = []
        for each in node.dependencies:
            if isinstance(each, Node):
                views.append(self._views[each])
            else:
                views += self._named(node, name, each, given)
        found = {column for view in (given, *views) for column in view.sources}
        if keys := [key for key in node.op.partition_keys if key not in found]:
            views += self._named(node, name, ColumnSelector(keys), given)
        return views

    def _named(
        self, node: Node, name: str, wanted: ColumnSelector, given: NodeOutput
    ) -> list[NodeOutput]:
        """Find columns in a node's input, else among those left out of it, else in the data.

        After a step that changes the rows, that step's output stands for the data.
        """
        near = given.only(wanted.resolve(given.schema).names)
        if not (wanted.all or wanted.tags) and len(near.sources) == len(wanted.names):
            return [near]
        data = self._root if node._source is None else self._views[node._source]
        same_rows = given.rows_from == data.rows_from
        base = data if same_rows else self._views[node.parents[0]._rows_from or node]
        scope = joined([base, *unselected(node, self._views, self._starts)], self._root)
        raw = [n for n in wanted.resolve(data.schema).names if n not in given.sources]
        far = [n for n in wanted.resolve(scope.schema).names if n not in given.sources]
        if dropped := [n for n in raw if n not in scope.sources]:
            raise ValueError(
                f"it depends on {dropped} of the input, whose rows differ from those after "
                f"{self._steps[given.rows_from].name}; pass the columns through that node"
            )
        if absent := [n for n in wanted.names if n not in given.sources and n not in far]:
            node.op._explain_missing(joined([data, scope, given], self._root).schema)
            _require(absent, scope.schema)
        if node.op._reads_unselected:
            return [near, scope.only(far)]
        # Saved workflows and programs rely on the other operators reading the data first.
        if not same_rows:
            return [near, scope.only([n for n in far if n in wanted.names or n in raw])]
        origin = self._lineage.origin
        if other := [n for n in raw if origin(scope.sources[n], n) != origin(data.sources[n], n)]:
            message = f"it reads {other} from the data, not from the node that it selects from"
            advice = "to use that node's, select them too, or give them as a node in dependency="
            self._warn(name, message, advice)
        rest = [n for n in far if n in wanted.names and n not in raw]
        return [near, data.only(raw), scope.only(rest)]

    def _trace(self, tracer: Tracer, node: Node, number: int) -> None:
        """Give a step its traced types, and remember those that other rows would give too."""
        step, view = self._steps[number], self._views[node]
        seen, certain = tracer.run(number, step, self._guessed)
        if changed := tracer.batch_dependent.get(number):
            self._warn(
                step.name,
                f"its results for {changed} change when its rows are cut in parts, so they depend "
                "on how the data is partitioned",
                "for work within a key, give UDF partition_by=; else use a fitted operator",
            )
        if seen:
            self._steps[number] = replace(step, output_schema=_retyped(step.output_schema, seen))
            self._views[node] = replace(view, schema=_retyped(view.schema, seen))
        if certain:
            earlier = self.observed.get(number, ())
            self.observed[number] = Schema([*earlier, *seen.select_by_name(certain)])
            self._guessed[number] = self._guessed[number].difference(certain)


def _refuse_shadowed(selector: ColumnSelector, given: NodeOutput, ancestors: NodeOutput) -> None:
    own = (name for name in selector.names if name in given.sources)
    if hidden := [name for name in own if ancestors.sources[name] != given.sources[name]]:
        raise ValueError(
            f"its input and a dependency give different columns named {hidden}; "
            "rename them in the dependency, or leave them out of it"
        )


def _require(names: Iterable[str], available: Schema) -> None:
    if missing := [name for name in names if name not in available]:
        validate_schemas(available, Schema(missing), Schema())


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
