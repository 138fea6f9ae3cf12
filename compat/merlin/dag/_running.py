"""Having merlin-schema run Merlin's nodes, and bringing back what it has learned."""

import operator
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

import merlin_dag
from merlin.dag import _formats
from merlin.dag._schemas import is_typed, joined, retyped
from merlin.dag._translating import Translation
from merlin.dag._walking import is_subgraph, iter_nodes
from merlin.dag.adapters import Adapted, require_dtypes
from merlin.dag.graph import Graph
from merlin.dag.node import Node
from merlin.dag.ops._built_in import BuiltInStat, state_of
from merlin.dag.ops.stat_operator import StatOperator
from merlin.io import Dataset
from merlin.schema import Schema


class Run:
    """A workflow of merlin-schema for a graph, as the graph is now.

    Args:
        graph: A graph whose schemas are computed.
        translation: How to translate it.
        more: Columns of the data to add to the output.
        untyped: Take the inputs' types from the data, and not from the graph's schemas.
    """

    def __init__(
        self,
        graph: Graph,
        translation: Translation,
        more: Sequence[str] = (),
        untyped: bool = False,
    ) -> None:
        self._graph, self._translation = graph, translation
        output = graph.output_node
        known = Schema(output.output_schema)
        self._more = [name for name in dict.fromkeys(more) if name not in known]
        self._output = translation.of(output, is_sole=not self._more)
        root = Schema(output._root)
        root = root + Schema([name for name in self._more if name not in root])
        if untyped:
            root = Schema([column.with_dtype("unknown") for column in root])
        self._output += self._more
        self.workflow = merlin_dag.Workflow(self._output).fit_schema(root.to_native())
        # NVTabular leaves out a fold in every transform, so old code never says which is training.
        self._has_folds = bool(self.workflow.graph.operators(merlin_dag.ops.TargetEncoding))
        self._keep_table_facts()
        self._fingerprint, self._is_typed = _fingerprint(output), self._knows_types()

    def is_current(self) -> bool:
        """Return whether the graph is still as it was translated."""
        now = _fingerprint(self._graph.output_node)
        return len(now) == len(self._fingerprint) and all(map(operator.is_, now, self._fingerprint))

    def transform(self, data: Any, capture_dtypes: bool) -> Any:
        """Return the output for a Dataset or a table, as the same kind of thing."""
        is_lazy = isinstance(data, Dataset)
        given = data.to_native() if is_lazy else _formats.to_native(data)
        if self._translation.strict:
            sample = given.take(0).to_arrow() if is_lazy else given
            require_dtypes(sample, self._graph.input_schema.to_native())
        if is_lazy and self._has_folds:
            self._warn_of_other_positions(data)
        result = self.workflow.transform(given, history=[], out_of_fold=self._has_folds)
        if capture_dtypes and not self._is_typed:
            self._capture()
        found = self.workflow.output_schema or Schema()
        stated = self._graph.output_schema or Schema()
        names = [name for name in (*stated.column_names, *self._more) if name in found]
        if is_lazy:
            schema = retyped(joined([Schema(found), stated]), found).with_facts(
                **found.stated_facts()
            )
            return Dataset(
                result, schema=schema.select_by_name(names), base_dataset=data.base_dataset
            )
        kind = self._translation.preferred
        ordered = result[names] if kind is _formats.FRAME else result.select(names)
        return _formats.from_native(ordered, kind, found)

    def fit(self, dataset: Dataset) -> None:
        """Fit the translation's chosen nodes, and give their operators the statistics."""
        self.workflow.fit(dataset.to_native())
        for node, own in self._twins():
            is_native = isinstance(node.op, BuiltInStat) and not isinstance(own.op, Adapted)
            if is_native and own.op.fitted:
                node.op.fit_finalize(state_of(own.op))
                if isinstance(own.op, merlin_dag.ops.TargetEncoding) and own.op.kfold > 1:
                    node.op._fitted_files = dataset._base_files()
        self._capture()

    def _warn_of_other_positions(self, data: Dataset) -> None:
        """NVTabular counted rows within each partition, so each file kept its folds by itself."""
        fits = [own for node, _ in self._twins() if (own := getattr(node.op, "_fitted_files", []))]
        files = data._base_files() if fits else []  # Listing them asks the store.
        for fitted in fits:
            if files[: len(fitted)] != fitted[: len(files)] and not set(fitted).isdisjoint(files):
                warnings.warn(
                    "TargetEncoding was fitted to these files among others, or in another order, "
                    "so their rows' encodings include their own targets; transform all the files "
                    "of the fit as one Dataset, and split the output",
                    stacklevel=6,
                )

    def _capture(self) -> None:
        """Give the nodes the types that data has shown, and the facts that were fitted."""
        schemas = self.workflow.graph.node_schemas()
        for node, own in self._twins():
            if isinstance(own.op, Adapted):
                node._seen = schemas[own]
        output = self._graph.output_node
        root = retyped(Schema(output._root), self.workflow.input_schema or Schema())
        self._graph.construct_schema(root, preserve_dtypes=True)
        self._keep_table_facts()
        self._fingerprint, self._is_typed = _fingerprint(output), self._knows_types()

    def _keep_table_facts(self) -> None:
        """Give the output the rules that still hold. Merlin's hooks know only of columns."""
        output, found = self._graph.output_node, self.workflow.output_schema
        if found is not None and (stated := output.output_schema) is not None:
            facts = found.select_by_name(stated.column_names).stated_facts()
            if facts != stated.stated_facts():
                output.output_schema = Schema(list(stated), **facts)

    def _knows_types(self) -> bool:
        schemas = self.workflow.input_schema, self.workflow.output_schema
        return all(is_typed(column) for schema in schemas for column in schema or ())

    def _twins(self) -> Iterator[tuple[Node, merlin_dag.Node]]:
        """Yield each of Merlin's nodes that transforms, with the workflow's node for it."""
        pairs, seen = [(self._output, self.workflow.graph.output_node)], set()
        while pairs:
            given, own = pairs.pop()
            if given not in seen:
                seen.add(given)
                pairs += zip(given.upstream, own.upstream, strict=True)
                if given.op is not None:
                    yield self._translation.origins[id(given.op)], own


class Runner:
    """Keeps its last run, so that a graph is not translated again for each batch."""

    def __init__(self, untyped: bool = False) -> None:
        self._untyped = untyped
        self._last: tuple[Any, Run] | None = None
        self._changes_rows: list[Node] = []

    def transform(
        self,
        data: Any,
        outputs: list[Node],
        more: Sequence[str] = (),
        capture: bool = False,
        strict: bool = False,
    ) -> Any:
        """Return the columns of some nodes, and more of the data's, for a Dataset or a table."""
        for output in outputs:
            require_fitted(output)
        kind = _formats.FRAME if isinstance(data, Dataset) else _formats.format_of(data)
        if isinstance(data, pd.DataFrame) and outputs != self._changes_rows:
            # A frame keeps its index if all operators keep the rows, which only a try can show.
            with suppress(ValueError):
                run = self._run(data, outputs, more, Translation(kind, strict, False))
                return run.transform(data, capture)
        result = self._run(data, outputs, more, Translation(kind, strict)).transform(data, capture)
        if isinstance(data, pd.DataFrame):
            self._changes_rows = list(outputs)
        return result

    def _run(self, data: Any, outputs: list[Node], more: Sequence[str], how: Translation) -> Run:
        key = list(outputs), list(more), how.preferred, how.strict, how.rows_may_change
        if (last := self._last) and last[0] == key and last[1].is_current():
            return last[1]
        graph = Graph._around(sum(outputs[1:], outputs[0]))
        if graph.output_schema is None or graph.output_node._root is None:
            held = data if isinstance(data, Dataset) else Dataset(_formats.to_native(data))
            stated = joined(output._root for output in outputs)
            graph.construct_schema(stated or held.schema, preserve_dtypes=True)
        run = Run(graph, how, more, self._untyped)
        self._last = key, run
        return run

    def __reduce__(self) -> tuple[Any, ...]:
        return Runner, (self._untyped,)


def stat_nodes(output: Node) -> list[Node]:
    """Return the nodes that a fit is for. A subgraph that loops fits its own."""
    found = []
    for node in iter_nodes(output):
        if is_subgraph(node) and node.op.loop_until is None:
            found += stat_nodes(node.op.graph.output_node)
        elif isinstance(node.op, StatOperator):
            found.append(node)
    return found


def require_fitted(output: Node) -> None:
    """Raise a RuntimeError if any operator up to a node still needs statistics."""
    for node in iter_nodes(output, flatten_subgraphs=True):
        if isinstance(node.op, StatOperator) and not (node.op.fitted or is_subgraph(node)):
            raise RuntimeError(
                f"{node.label} has no statistics. Fit such operators before "
                "attempting to use them to transform data."
            )


def fit(graph: Graph, dataset: Dataset, nodes: Collection[Node]) -> None:
    """Fit some nodes of a graph whose schemas are computed."""
    Run(graph, Translation(to_fit=nodes)).fit(dataset)
    for node in nodes:  # Also those whose columns never reach the output, which were skipped.
        node.op.fitted = True


def _fingerprint(output: Node) -> list[Any]:
    """Return all the objects that a translation goes by. An edit replaces one of them."""
    parts = []
    for node in iter_nodes(output, flatten_subgraphs=True):
        parts += [node, node.op, getattr(node.op, "native", None), node.selector]
        parts += [node.input_schema, node.output_schema, *node.parents, None, *node.dependencies]
    return parts
