"""An expression as nodes of an ONNX model. Each function's own lowering stands with its kernel."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from merlin_schema.arrays.column import Numbers
from merlin_schema.arrays.tensors import MOST, OnnxBuilder
from merlin_schema.expressions import exact
from merlin_schema.expressions.function import LOWERINGS
from merlin_schema.expressions.symbols import Symbol, between, in_steps
from merlin_schema.expressions.tree import Call, Constant, Expression, Input, Instant, Tree
from merlin_schema.expressions.types import EXACT, UBIGINT, ValueType
from merlin_schema.expressions.values import both, column_of, either


def lowered(
    expression: Expression, columns: Mapping[str, Symbol], onnx: OnnxBuilder, now: Instant = None
) -> Symbol:
    """Return an expression's column in a model that `onnx` builds, in the step of its type.

    Raises:
        NotImplementedError: Standard ONNX cannot compute it. The message gives advice.
    """
    known: dict[int, Symbol] = {}  # `IN` and `nullif` use one subtree several times.

    def lower(node: Tree) -> Symbol:
        if id(node) not in known:
            known[id(node)] = symbol_of(node)
        return known[id(node)]

    def symbol_of(node: Tree) -> Symbol:
        if isinstance(node, Call):
            return _applied(node, [lower(argument) for argument in node.arguments])
        if isinstance(node, Input):
            return _read(node, columns[node.name])
        if isinstance(node, Constant):
            return _literal(node, onnx)
        if now is None:
            raise NotImplementedError("a model has no clock; pass the time as a column, not now()")
        return _literal(node.at(now), onnx)

    result, to = lower(expression.root), expression.type
    while to.item:
        to = to.item
    if to.kind not in EXACT:
        return result
    result = in_steps(result, to.dtype)
    if to.dtype.is_temporal and to.dtype.to_arrow.bit_width == 32 and not expression.type.item:
        return between(result, -(2**31), 2**31 - 1)
    return result


def _read(node: Input, column: Symbol) -> Symbol:
    own = node.type.item or node.type
    if own == UBIGINT:
        raise NotImplementedError(
            f"`{node.name}` is uint64, and the model computes in int64; declare it as int64"
        )
    storage = np.int64 if own.kind in EXACT else own.dtype.to_numpy
    values = column.values if own.kind == "string" else column.values.astype(storage)
    return replace(column, dtype=column.dtype if own.kind in EXACT else own.dtype, values=values)


def _literal(node: Constant, onnx: OnnxBuilder) -> Symbol:
    if node.type.kind in ("list", "struct", "binary"):
        raise NotImplementedError(f"ONNX has no tensor for a constant {node.type}")
    column, text = column_of(node.type, [node.value]), None
    valid = onnx.constant(False, bool) if node.value is None else None
    if isinstance(column, Numbers):
        storage = np.int64 if node.type.kind in EXACT else column.values.dtype
        return Symbol(column.dtype, onnx.constant(column.values.tolist()[0], storage), valid)
    text = (node.value or b"").decode()
    return Symbol(node.type.dtype, onnx.constant(text, object), valid, literal=text)


def _applied(call: Call, given: list[Symbol]) -> Symbol:
    """Return what `Call.apply` does."""
    function = call.function
    try:
        if call.is_lenient and _outgrows_int64(call.type):
            raise NotImplementedError("it needs more than 64 bits; choose a narrower type")
        bare = (
            given if function.sees_nulls else [replace(x, valid=None, failed=None) for x in given]
        )
        result: Symbol = LOWERINGS[function](call.type, *bare, *call.constants)
    except NotImplementedError as error:
        raise NotImplementedError(f"`{function.name}`: {error}") from None
    valid, failed = result.valid, result.failed
    if not function.sees_nulls:
        valid = both(valid, *(x.valid for x in given))
        if call.is_lenient and failed is not None:
            valid, failed = both(valid, ~failed), None
        if (failed := either(failed, result.unsupported)) is not None:
            failed = both(failed, *(x.valid for x in given))
        failed = either(failed, *(x.failed for x in given))
    valid = valid if failed is None else both(valid, ~failed)
    return replace(result, valid=valid, failed=failed, unsupported=None, literal=None)


def _outgrows_int64(to: ValueType) -> bool:
    return to.kind in EXACT and exact.limits_of(to, to.dtype)[1] > MOST
