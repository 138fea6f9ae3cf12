"""Lowering a plan to one ONNX model, or refusing it with every obstacle named."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from merlin_dag.export import OnnxBuilder, OnnxColumn, OnnxTensor
from merlin_dag.export.columns import storage_of
from merlin_dag.export.model import in_order, model_of, require_valid_nodes, stored_bytes
from merlin_dag.export.signature import (
    Ports,
    column_of,
    input_ports,
    output_ports,
    row_count,
    tensor_names,
)
from merlin_dag.nodes.operator import Operator
from merlin_dag.plan.errors import ErrorContext
from merlin_dag.plan.plan import Plan
from merlin_dag.plan.program import DATA, Step
from merlin_schema import ColumnSchema
from merlin_schema.dialects import dumps

FORMAT_VERSION = "1"  # Of the tensors' names and layout, and of the metadata.
MAX_BYTES = 2**31 - 2**24  # Protobuf's limit, less room for the names and the schemas.


def to_model(plan: Plan, require_valid: bool) -> Any:
    """Return a fitted plan as a `ModelProto`, or raise `NotImplementedError`."""
    onnx, refusals = OnnxBuilder(), list[str]()
    ports: dict[str, dict[str, Ports]] = {"inputs": {}, "outputs": {}}
    for column in plan.read_schema:
        with _refusing(f"the input `{column.name}`", refusals):
            ports["inputs"][column.name] = input_ports(onnx, column)
    if ports["inputs"]:
        onnx.rows = row_count(ports["inputs"])
    results = {
        DATA: {n: column_of(onnx, plan.read_schema[n], p) for n, p in ports["inputs"].items()}
    }
    read = {source for step in plan.program.steps.values() for source in step.sources.items()}
    read.update(plan.projection.sources.items())
    for number, step in plan.program.steps.items():
        needed = [name for name in step.output_schema.column_names if (name, number) in read]
        step = replace(step, output_schema=step.output_schema.select_by_name(needed))
        given = {n: results[at][n] for n, at in step.sources.items() if n in results[at]}
        results[number] = _placeholders(onnx, step)  # With these, later steps are tried too.
        with ErrorContext(step.name), _refusing(step.name, refusals):
            try:
                results[number] = _lowered(onnx, step, given, plan.guessed[number])
            except KeyError as error:  # If it is an input that was refused, that has been named.
                if not any(name in error.args for name in step.sources.keys() - given.keys()):
                    raise
    if not (refusals or plan.output_schema):
        refusals.append("it has no output columns")
    if not (refusals or plan.read_schema):
        refusals.append("it reads no column, so a model could not count the rows; pass one through")
    if refusals:
        raise _refusal(refusals)
    for column in plan.output_schema:
        result = results[plan.projection.sources[column.name]][column.name]
        ports["outputs"][column.name] = output_ports(onnx, column, result)
    _check_size(plan, results, ports["outputs"])
    return _model(plan, results, ports, require_valid)


def _lowered(
    onnx: OnnxBuilder, step: Step, given: dict[str, OnnxColumn], guessed: frozenset[str]
) -> dict[str, OnnxColumn]:
    op = step.op
    if not op.keeps_rows:
        advice = op._onnx_advice or "apply it to the data before the workflow"
        raise NotImplementedError(f"it changes the rows, which a model cannot; {advice}")
    definer = next(c for c in type(op).__mro__ if vars(c).keys() & {"to_onnx", "transform"})
    is_current = "to_onnx" in vars(definer) and "transform" not in vars(op)
    lower = op.to_onnx if is_current else partial(Operator.to_onnx, op)  # That one refuses.
    if not isinstance(columns := lower(step.selector, given, onnx), Mapping):
        raise TypeError(f"to_onnx must give a dict of OnnxColumns, not {columns!r}")
    if unknown := sorted(guessed.intersection(step.output_schema.keys())):
        raise NotImplementedError(
            f"the types of {unknown} are not known; state output_dtype, or fit the workflow to data"
        )
    return {c.name: _conformed(columns.get(c.name), c) for c in step.output_schema}


def _conformed(column: object, schema: ColumnSchema) -> OnnxColumn:
    """Return an operator's output in the type that its schema states, as `transform`'s is."""
    if not isinstance(column, OnnxColumn):
        raise TypeError(f"to_onnx must give an OnnxColumn for {schema.name!r}, not {column!r}")
    storage, is_list = storage_of(schema.dtype), column.offsets is not None
    if is_list != schema.is_list or (storage.kind == "O") != (column.values.dtype.kind == "O"):
        raise TypeError(
            f"to_onnx gave {'lists of ' * is_list}{column.dtype} for {schema.name!r}, "
            f"but its schema says {'lists of ' * schema.is_list}{schema.dtype}"
        )
    return replace(column, dtype=schema.dtype, values=column.values.astype(storage))


def _placeholders(onnx: OnnxBuilder, step: Step) -> dict[str, OnnxColumn]:
    columns = {}
    for column in step.output_schema:
        with suppress(NotImplementedError):
            columns[column.name] = column_of(onnx, column, input_ports(onnx, column))
    return columns


def _check_size(
    plan: Plan, results: dict[int, dict[str, OnnxColumn]], outputs: dict[str, Ports]
) -> None:
    needed = in_order(port.tensor for ports in outputs.values() for port in ports.values())
    left = {tensor: stored_bytes(tensor) for tensor in needed}
    if (total := sum(left.values())) <= MAX_BYTES:
        return
    sizes = {}
    for number, step in plan.program.steps.items():
        for name, column in results[number].items():
            made = in_order(_tensors(column))
            sizes[f"`{name}` of {step.name}"] = sum(left.pop(tensor, 0) for tensor in made)
    largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:3]
    listed = ", ".join(f"{name} takes {sizes[name]:,}" for name in largest)
    advice = "limit the vocabularies with max_size or freq_threshold, or use HashBucket"
    raise _refusal([f"it takes {total:,} bytes, and a model holds 2 GB: {listed}; {advice}"])


def _tensors(column: OnnxColumn) -> list[OnnxTensor]:
    return [part for part in vars(column).values() if isinstance(part, OnnxTensor)]


def _model(
    plan: Plan,
    results: dict[int, dict[str, OnnxColumn]],
    ports: dict[str, dict[str, Ports]],
    require_valid: bool,
) -> Any:
    names = tensor_names(plan.read_schema, plan.output_schema)
    inputs, outputs = (
        {names[way][c][part]: port for c, own in ports[way].items() for part, port in own.items()}
        for way in ("inputs", "outputs")
    )
    for number, step in plan.program.steps.items():
        if not step.op.to_onnx.__module__.startswith("merlin_dag."):  # Ours are checked in tests.
            with ErrorContext(step.name):
                require_valid_nodes(
                    inputs, (t for c in results[number].values() for t in _tensors(c))
                )
    masks = {n for own in names["inputs"].values() for part, n in own.items() if "valid" in part}
    metadata = {
        "merlin.format_version": FORMAT_VERSION,
        "merlin.input_schema": dumps(plan.input_schema, "json", "native").decode(),
        "merlin.output_schema": dumps(plan.output_schema, "json", "native").decode(),
        "merlin.tensors": json.dumps(names),
    }
    return model_of(inputs, outputs, () if require_valid else masks, metadata)


@contextmanager
def _refusing(name: str, refusals: list[str]) -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        refusals.append(f"{name}: {error}")


def _refusal(reasons: list[str]) -> NotImplementedError:
    listed = "".join(f"\n- {reason}" for reason in reasons)
    return NotImplementedError(f"the workflow cannot be exported to ONNX:{listed}")
