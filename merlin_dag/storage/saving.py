"""Saving a graph to a folder."""

import inspect
import warnings
from collections.abc import Mapping
from itertools import chain, count
from typing import Any

import pyarrow as pa

from merlin_dag.graph import Graph
from merlin_dag.nodes.node import ColumnSelector, Node
from merlin_dag.nodes.operator import Operator, StatOperator
from merlin_dag.plan.errors import ErrorContext
from merlin_dag.storage.code import BUILTINS, functions_argument, path_of
from merlin_dag.storage.folder import FORMAT_VERSION, Folder
from merlin_dag.storage.values import selector_message, stored
from merlin_schema.model.messages import column_to_message
from merlin_schema.v1 import workflow_pb2 as pb


def save_graph(graph: Graph, folder: Folder) -> None:
    """Write a graph, and warn of the functions that `load` will have to be given."""
    plan, numbers = graph._plan, {node: number for number, node in enumerate(graph.nodes)}
    message = pb.Workflow(
        format_version=FORMAT_VERSION,
        root_schema=folder.put_schema(plan.root_schema) if plan else None,
        input_schema=folder.put_schema(plan.input_schema) if plan else None,
        strict_dtypes=graph.strict_dtypes,
        removed_input=graph.removed_inputs,
    )
    supplied: dict[str, tuple[str, Any]] = {}
    for node, number in numbers.items():
        message.node.append(_node(node, numbers))
        observed = plan.observed.get(number, ()) if plan else ()
        message.node[-1].observed.extend(map(column_to_message, observed))
        if node.op is not None:
            with ErrorContext(f"node {number} ({node.label})"):
                label = _label(node)
                message.node[-1].operator.CopyFrom(_operator(node.op, label, folder, supplied))
    folder.commit(message)
    if supplied:
        warnings.warn(
            "functions without an import path are saved as their labels; load the workflow with "
            f"Workflow.load({folder.name!r}, {functions_argument(supplied)})",
            stacklevel=3,
        )


def _node(node: Node, numbers: Mapping[Node, int]) -> pb.WorkflowNode:
    def reference(columns: Node | ColumnSelector) -> pb.ColumnReference:
        if isinstance(columns, Node):
            return pb.ColumnReference(node=numbers[columns])
        return pb.ColumnReference(selector=selector_message(columns))

    named = node.subgraph
    return pb.WorkflowNode(
        parent=[numbers[parent] for parent in node.parents],
        selector=selector_message(node.selector),
        dependency=map(reference, node.dependencies),
        source=None if node._source is None else numbers[node._source],
        without=None if node.without is None else reference(node.without),
        grouped=node.grouped,
        subgraph=pb.Subgraph(name=named[0], start=numbers[named[1]]) if named else None,
    )


def _label(node: Node) -> str:
    """Return a node's label. One that only says what kind of operator it is gains the columns.

    They are named as they were written, so that a fit does not change the label.
    """
    if node.label not in (type(node.op).__name__, *BUILTINS):
        return node.label
    source = node
    while source.selector.all and len(source.parents) == 1:
        source = source.parents[0]
    names = str(source.selector).split(", ")
    return f"{node.label}({', '.join(names[:3] + ['...'] * (len(names) > 3))})"


def _operator(
    op: Operator, label: str, folder: Folder, supplied: dict[str, tuple[str, Any]]
) -> pb.WorkflowOperator:
    def label_for(function: Any) -> str:
        known = (name for name, (of, f) in supplied.items() if f is function and of == op.label)
        free = (n for n in chain([label], (f"{label} {n}" for n in count(2))) if n not in supplied)
        supplied[name := next(chain(known, free))] = op.label, function
        return name

    def all_stored(values: Mapping[str, Any], what: str) -> dict[str, pb.StoredValue]:
        messages = {}
        for name, value in values.items():
            try:
                messages[name] = stored(value, folder, label_for)
            except (TypeError, ValueError, pa.ArrowException) as error:
                raise TypeError(f"its {what} {name!r} cannot be saved: {error}") from None
        return messages

    kind, message = (
        type(op),
        pb.WorkflowOperator(argument=all_stored(_arguments(op), "argument")),
    )
    if BUILTINS.get(kind.__name__) is kind:
        message.builtin = kind.__name__
    else:
        message.import_path = path_of(kind)
    if isinstance(op, StatOperator) and op.fitted:
        state = all_stored(op._saved_state(), "statistic")
        message.MergeFrom(pb.WorkflowOperator(state=state, fitted=True, frozen=op._frozen))
    return message


def _arguments(op: Operator) -> dict[str, Any]:
    """Return the arguments from which an operator can be made again."""
    arguments = {}
    is_ours = getattr(type(op).__init__, "__module__", "").startswith("merlin_dag.")
    for name, parameter in inspect.signature(type(op)).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            # Built-in operators keep what those bring in their named arguments.
            if not is_ours:
                raise TypeError(f"{parameter} cannot be saved; take each argument by its name")
        elif not hasattr(op, name):
            raise TypeError(f"to be saved, it must keep its argument {name!r} as self.{name}")
        else:
            arguments[name] = getattr(op, name)
    return arguments
