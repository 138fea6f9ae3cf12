"""A stand-in for a pandas frame on CuPy arrays, limited to what gives pandas' exact results.

A user's plain function is tried on it. Anything that it lacks raises, and the function gets pandas.
"""

import operator
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from merlin_dag.ops.kernels.numbers import present
from merlin_schema import dtype
from merlin_schema.arrays.column import Array, Column, Numbers, is_on_device, namespace_of

# On a pandas frame these names are attributes, even if a column has the same name.
_FRAME_VALUES = ("T", "columns", "dtypes", "empty", "index", "ndim", "shape", "size", "values")


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise TypeError("this needs pandas")


def _both(one: Array | None, other: Array | None) -> Array | None:
    return other if one is None else one if other is None else one & other


def _holds(kind: np.dtype[Any], number: int) -> bool:
    """Return whether an integer fits a type. If not, releases of pandas and NumPy disagree."""
    return kind.kind not in "iu" or np.iinfo(kind).min <= number <= np.iinfo(kind).max


def _arithmetic(function: Callable[[Any, Any], Any], compares: bool = False) -> Any:
    def method(self: "Series", other: Any) -> "Series":
        is_series = isinstance(other, Series)
        if not is_series and type(other) not in (bool, int, float):
            _refuse()
        if type(other) is int and not _holds(self._values.dtype, other):
            _refuse()
        validity = _both(self._validity, other._validity if is_series else None)
        kinds = self._values.dtype.kind + (other._values.dtype.kind if is_series else "")
        common = np.result_type(self._values.dtype, other._values.dtype if is_series else other)
        # pandas has rules of its own for NaN beside null, for bools, and for mixed signs.
        if validity is not None and ("f" in kinds or (common.kind == "f" and not compares)):
            _refuse()
        if ("b" in kinds and not compares) or (is_series and common.kind == "f" not in kinds):
            _refuse()
        right = other._values.astype(common, copy=False) if is_series else common.type(other)
        values = function(self._values.astype(common, copy=False), right)
        if validity is not None and values.dtype.kind == "f":
            _refuse()
        return Series(values, validity)

    return method


def _by_whole_number(function: Callable[[Any, Any], Any]) -> Any:
    def method(self: "Series", other: Any) -> Any:
        if self._values.dtype.kind not in "iu" or type(other) is not int or other <= 0:
            _refuse()
        return _arithmetic(function)(self, other)

    return method


class Series:
    """Numbers on a device. As in pandas, a missing float is NaN, and other nulls are unknown."""

    __array_ufunc__ = __hash__ = None  # type: ignore[assignment]
    __array__ = __bool__ = _refuse

    def __init__(self, values: Array, validity: Array | None = None) -> None:
        self._values, self._validity = values, validity

    __eq__, __ne__ = _arithmetic(operator.eq, True), _arithmetic(operator.ne, True)
    __lt__, __le__ = _arithmetic(operator.lt, True), _arithmetic(operator.le, True)
    __gt__, __ge__ = _arithmetic(operator.gt, True), _arithmetic(operator.ge, True)
    __add__ = __radd__ = _arithmetic(operator.add)
    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(lambda a, b: b - a)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv), _arithmetic(lambda a, b: b / a)
    __floordiv__, __mod__ = _by_whole_number(operator.floordiv), _by_whole_number(operator.mod)

    def __invert__(self) -> "Series":
        return Series(~self._values, self._validity)

    def __or__(self, other: "Series") -> "Series":
        true = mask_of(self) | mask_of(other)
        known = _both(self._validity, other._validity)
        return Series(true, None if known is None else known | true)

    def __and__(self, other: "Series") -> "Series":
        return ~(~self | ~other)

    def between(self, left: Any, right: Any) -> Any:
        """Return which values are from `left` to `right`."""
        return (self >= left) & (self <= right)

    def isin(self, values: Iterable[int]) -> "Series":
        """Return which whole numbers are in a list or a set of them."""
        is_listed = isinstance(values, list | tuple | set | frozenset | range)
        if not is_listed or self._values.dtype.kind not in "iu" or {*map(type, values)} != {int}:
            _refuse()
        if not all(_holds(self._values.dtype, value) for value in values):
            _refuse()
        xp, wanted = namespace_of(self._values), np.array(list(values), self._values.dtype)
        return Series(_both(xp.isin(self._values, xp.asarray(wanted)), self._validity))

    def notna(self) -> "Series":
        """Return which values are neither null nor NaN."""
        return Series(_both(self._values == self._values, self._validity))

    def isna(self) -> "Series":
        """Return which values are null or NaN."""
        return ~self.notna()

    notnull, isnull = notna, isna


@dataclass(frozen=True)
class FilteredFrame:
    """What `frame[mask]` gives."""

    _mask: Array
    __bool__ = _refuse


class Frame:
    """Columns by item or by attribute.

    Args:
        columns: The columns. Only bools and numbers on a device can be read.
        nan_is_null: Whether to allow columns with NaN, which pandas would keep apart from null.
    """

    __iter__ = __bool__ = _refuse

    def __init__(self, columns: Mapping[str, Column], nan_is_null: bool) -> None:
        self._columns, self._nan_is_null = columns, nan_is_null

    def __getitem__(self, key: Any) -> Series | FilteredFrame:
        if isinstance(key, Series):
            return FilteredFrame(mask_of(key))
        column = self._columns[key]
        if not isinstance(column, Numbers) or column.dtype.is_temporal:
            _refuse()
        values, validity = column.values, column.validity
        if not is_on_device(values) or values.dtype == np.float16:
            _refuse()
        if not column.dtype.is_float:
            return Series(values, None if validity is None or validity.all() else validity)
        if not self._nan_is_null and _both(values != values, validity).any():  # type: ignore[union-attr]
            _refuse()
        nan = values.dtype.type("nan")
        return Series(
            values if validity is None else namespace_of(values).where(validity, values, nan)
        )

    def __getattr__(self, name: str) -> Series | FilteredFrame:
        pandas_frame = getattr(sys.modules.get("pandas"), "DataFrame", None)
        if name in _FRAME_VALUES or hasattr(pandas_frame, name):
            _refuse()  # pandas would not give the column.
        return self[name]


def mask_of(chosen: Series | FilteredFrame) -> Array:
    """Return which rows are chosen. Null means no."""
    if isinstance(chosen, FilteredFrame):
        return chosen._mask
    if chosen._values.dtype != bool:
        _refuse()
    return _both(chosen._values, chosen._validity)


def column_of(series: Series) -> Numbers:
    """Return a series as a column. As from pandas, NaN becomes null."""
    column = Numbers(dtype(series._values.dtype), series._values, series._validity)
    kept = present(column)
    return Numbers(column.dtype, column.values, None if kept is None or kept.all() else kept)
