"""The dtype, shape and padding of each column's arrays. Bad ones are refused before any read."""

import math
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from merlin_io.loader.options import BatchOptions
from merlin_schema import ColumnSchema, Schema
from merlin_schema.constraints.guarantees import guaranteed_once_read
from merlin_schema.constraints.lists import lengths_for
from merlin_schema.model.dtype import (
    DType,
    ElementType,
    from_arrow_type,
    is_text,
    unwrap_arrow_type,
)
from merlin_schema.model.shapes import Dimension

_ADVICE = {
    ElementType.String: "encode it as numbers",
    ElementType.Binary: "encode it as numbers",
    ElementType.Struct: "make columns of its fields",
    ElementType.Unknown: "declare its dtype in the schema",
}


class Axis(NamedTuple):
    """A level of lists as a dense axis: they are `exact`, or get `padded`, or also `cut`."""

    size: int
    fit: Literal["exact", "padded", "cut"]


class ArraySpec(NamedTuple):
    """The arrays that one column becomes in a batch.

    Attributes:
        ragged: Whether the outermost lists come as values and offsets.
        axes: The other levels of lists.
        shape: The values' axes after the first: those of `axes`, or what flat lists stand for.
        fill: What a null value becomes, as an array without axes. None makes it an error.
        fills_lists: Whether a null list of open length becomes an empty one, and not an error.
        pads_left: Whether lists are padded, and cut, at their start.
    """

    name: str
    dtype: np.dtype[Any]
    ragged: bool
    axes: tuple[Axis, ...]
    shape: tuple[int, ...]
    fill: Any
    fills_lists: bool
    pad_value: Any
    pads_left: bool

    @property
    def keys(self) -> tuple[str, ...]:
        """The names of the column's arrays in a batch."""
        return (f"{self.name}__values", f"{self.name}__offsets") if self.ragged else (self.name,)


def array_specs(
    schema: Schema, types: pa.Schema, options: BatchOptions, without: Collection[str] = ()
) -> list[ArraySpec]:
    """Return each column's spec, given the Arrow types that the columns are read in.

    The options may name the columns in `without`, but those get no spec.
    """
    if not len(schema):
        raise ValueError("there are no columns to feed")
    for option, value in (("pad", options.pad), ("fill", options.fill)):
        for name in value if isinstance(value, Mapping) else ():
            if name not in schema:
                raise ValueError(f"{option} names {name!r}, which is not among the columns")
    specs = [
        _spec(c, types.field(c.name).type, options)
        for c in guaranteed_once_read(schema)
        if c.name not in without
    ]
    one_fill = options.fill is not None and not isinstance(options.fill, Mapping)
    if one_fill and not without and not any(spec.fills_lists for spec in specs):
        raise ValueError(f"fill {options.fill!r} fits none of the columns {schema.column_names}")
    dense = {spec.name for spec in specs if not spec.ragged}
    for spec in specs:
        if spec.ragged and (taken := dense.intersection(spec.keys)):
            raise ValueError(
                f"column {spec.name!r} is fed as {min(taken)!r}, which is another column's name"
            )
    return specs


def _spec(column: ColumnSchema, kind: pa.DataType, options: BatchOptions) -> ArraySpec:
    name, (leaf, stored) = column.name, unwrap_arrow_type(kind)
    held = from_arrow_type(leaf)
    dtype = _array_type(name, held, options.framework)
    dims = stored if column.shape.is_unknown else lengths_for(column, len(stored), False) or []
    ragged, axes = _axes(name, dims, options.pad)
    is_flat = 0 < len(dims) < len(column.shape.list_dims)
    shape = column.shape.min[1:] if is_flat else tuple(axis.size for axis in axes)
    given, pad_value = _fill_for(name, held, options.fill), None
    fill = _native_null(dtype, options.framework)
    if given is not None:
        fill = _as_scalar(given, "fill", name, held, dtype)
    if any(axis.fit != "exact" for axis in axes):
        blank = is_text(held) and not isinstance(options.pad_value, str | bytes)
        padding = held.to_python() if blank else options.pad_value
        pad_value = _as_scalar(padding, "pad_value", name, held, dtype)
    left = options.pad_side == "left"
    return ArraySpec(name, dtype, ragged, axes, shape, fill, given is not None, pad_value, left)


def _array_type(name: str, held: DType, framework: str) -> np.dtype[Any]:
    family = held.element_type
    if family in _ADVICE and not (is_text(held) and framework in ("numpy", "tensorflow")):
        raise ValueError(
            f"column {name!r} holds {held} values, which cannot be fed to {framework}; "
            f"{_ADVICE[family]}, or leave it out with columns="
        )
    if held.is_temporal and framework != "numpy":
        return np.dtype(np.int64)
    if family is ElementType.Time and held.element_unit:
        return np.dtype(f"timedelta64[{held.element_unit.value}]")
    return held.to_numpy


def _axes(
    name: str, dims: list[Dimension], pad: bool | int | Mapping[str, int]
) -> tuple[bool, tuple[Axis, ...]]:
    """Return whether the outermost lists stay ragged, and the dense axes."""
    length = pad.get(name, False) if isinstance(pad, Mapping) else pad
    varying = [level for level, dim in enumerate(dims) if dim.is_variable]
    if not varying and length and isinstance(pad, Mapping):
        raise ValueError(f"pad names {name!r}, which does not hold ragged lists")
    if not varying or (not length and varying == [0]):
        return bool(varying), tuple(Axis(dim.min, "exact") for dim in dims[len(varying) :])
    if not length:
        raise ValueError(
            f"column {name!r} holds ragged lists within lists, which one array of offsets cannot "
            "describe; declare their maximum lengths and pass pad=True"
        )
    axes = []
    for level, dim in enumerate(dims):
        if level == varying[0] and length is not True:
            axes.append(Axis(length, "cut"))
        elif dim.max is not None:
            axes.append(Axis(dim.max, "exact" if dim.is_fixed else "padded"))
        else:
            other = f", or pass pad={{{name!r}: length}}" if level == varying[0] else ""
            raise ValueError(
                f"column {name!r} has lists with no maximum length to pad to; "
                f"declare one in the schema{other}"
            )
    return False, tuple(axes)


def _fill_for(name: str, held: DType, fill: Any) -> Any:
    """One fill for all columns is for those of text if it is text, and else for the others."""
    if isinstance(fill, Mapping):
        return fill.get(name)
    return fill if isinstance(fill, str | bytes) == is_text(held) else None


def _native_null(dtype: np.dtype[Any], framework: str) -> Any:
    """Return the value by which an array holds a null itself, if it has one."""
    if dtype.kind in "fmM":
        return np.array(math.nan if dtype.kind == "f" else "NaT", dtype)
    return np.array(None, object) if dtype.kind == "O" and framework == "numpy" else None


def _as_scalar(value: Any, option: str, name: str, held: DType, dtype: np.dtype[Any]) -> Any:
    """Return `value` as an array of `dtype`. Floats may round; nothing else may change."""
    plain: Any = value.item() if isinstance(value, np.bool_ | np.integer | np.floating) else value
    if dtype.kind == "O":
        fits = isinstance(plain, held.to_python)
    elif not isinstance(plain, Real):
        fits = False
    elif dtype.kind == "f":
        size: Any = abs(plain)
        fits = not float(np.finfo(dtype).max) < size < math.inf
    elif fits := isinstance(plain, Integral) or float(plain).is_integer():
        plain = math.floor(plain)
        limits = np.iinfo(dtype if dtype.kind in "iu" else np.dtype(np.int64))
        fits = plain in (0, 1) if dtype.kind == "b" else limits.min <= plain <= limits.max
    if not fits:
        unit = " (it takes a whole number of its unit)" if held.is_temporal else ""
        raise ValueError(f"{option} {value!r} does not fit column {name!r} of {held}{unit}")
    return np.array(plain, dtype)
