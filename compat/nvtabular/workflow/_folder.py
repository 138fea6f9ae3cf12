"""A saved workflow's folder, which has the format of merlin-schema."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import fsspec

import merlin_dag
from merlin.dag._restoring import restored
from merlin.dag._running import Run
from merlin.dag._translating import Translation
from merlin.dag.adapters import Adapted
from merlin.dag.graph import Graph
from merlin.dag.operator import Operator
from merlin.dag.ops import UDF
from merlin.dag.ops.stat_operator import StatOperator
from nvtabular.ops import Categorify, DataStats, Filter

Options = Mapping[str, Any] | None


def save(graph: Graph, path: Any, options: Options) -> None:
    """Write a graph with its schemas and statistics."""
    if graph.output_schema is None:
        raise RuntimeError("call fit or fit_schema before save")
    if _is_nvtabulars(path, options):
        raise FileExistsError(
            "the folder holds a workflow that NVTabular saved, whose vocabularies would be "
            "replaced; save to another folder, or remove that one"
        )
    operators = _stat_operators(graph)
    for op in operators:  # It may change the attributes that are saved.
        if not isinstance(op, Categorify):
            op.set_storage_path(os.fspath(path), copy=True)
    Run(graph, Translation()).workflow.save(path, options)
    for op in operators:
        if isinstance(op, Categorify):
            op.set_storage_path(path, copy=True, storage_options=options)


def load(
    path: Any,
    allow: Iterable[Any],
    functions: Mapping[str, Callable[..., Any]] | None,
    options: Options,
) -> Graph:
    """Return the graph in a folder. For NVTabular's own, the error tells the way over."""
    allowed = [allow] if isinstance(allow, str) or callable(allow) else list(allow)
    # The classes of a script or a notebook are saved as labels, which by default are their names.
    classes = {kind.__name__: kind for kind in allowed if isinstance(kind, type)}
    native = merlin_dag.Workflow.load(
        path,
        allow=[Adapted, DataStats, Filter, Operator, UDF, *allowed],
        functions={**classes, **(functions or {})},
        storage_options=options,
    )
    graph = restored(native.graph)
    for op in _stat_operators(graph):
        op.set_storage_path(os.fspath(path), copy=False)
    if (schema := native.graph.root_schema) is not None:
        graph.construct_schema(schema, preserve_dtypes=True)
        if native.graph.removed_inputs:
            graph.remove_inputs(native.graph.removed_inputs)
    return graph


def _is_nvtabulars(path: Any, options: Options) -> bool:
    filesystem, folder = fsspec.url_to_fs(os.fspath(path), **(options or {}))
    return bool(filesystem.exists(f"{folder}/workflow.pkl"))


def _stat_operators(graph: Graph) -> list[StatOperator]:
    graphs = (graph, *graph.subgraphs.values())
    nodes = Graph.get_nodes_by_op_type([one.output_node for one in graphs], StatOperator)
    return [node.op for node in nodes]
