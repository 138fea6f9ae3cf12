"""The type of a column's values, and how other libraries spell it."""

import datetime
import decimal
import difflib
import re
import sys
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_schema.model.shapes import Dimension, Shape, ShapeLike


class ElementType(Enum):
    """The family that a dtype belongs to."""

    Bool = "bool"
    Int = "int"
    UInt = "uint"
    Float = "float"
    Decimal = "decimal"
    String = "string"
    Binary = "binary"
    Date = "date"
    Time = "time"
    DateTime = "timestamp"
    Duration = "duration"
    Struct = "struct"
    Unknown = "unknown"


class ElementUnit(Enum):
    """The step of a time, timestamp or duration."""

    Second = "s"
    Millisecond = "ms"
    Microsecond = "us"
    Nanosecond = "ns"


_WIDTHS = {
    ElementType.Int: (8, 16, 32, 64),
    ElementType.UInt: (8, 16, 32, 64),
    ElementType.Float: (16, 32, 64),
}
_TIMED = (ElementType.Time, ElementType.DateTime, ElementType.Duration)
_UTC_NAMES = {"utc", "etc/utc", "z", "+00:00", "-00:00"}
_MAX_DIGITS = 76
_PYTHON_TYPES: dict[ElementType, type] = {
    ElementType.Bool: bool,
    ElementType.Int: int,
    ElementType.UInt: int,
    ElementType.Float: float,
    ElementType.Decimal: decimal.Decimal,
    ElementType.String: str,
    ElementType.Binary: bytes,
    ElementType.Date: datetime.date,
    ElementType.Time: datetime.time,
    ElementType.DateTime: datetime.datetime,
    ElementType.Duration: datetime.timedelta,
    ElementType.Struct: dict,
    ElementType.Unknown: object,
}


@dataclass(frozen=True, repr=False)
class DType:
    """The type of single values. Get one from `dtype()` or from the `dtypes` module.

    A dtype can carry a shape to a column's constructor. A column's own dtype has none.
    """

    element_type: ElementType
    element_size: int | None = None
    element_unit: ElementUnit | None = None
    zone: str | None = None
    precision: int | None = None
    scale: int | None = None
    shape: Shape = field(default_factory=Shape)

    def __post_init__(self) -> None:
        family = self.element_type
        if self.element_size not in _WIDTHS.get(family, (None,)):
            raise ValueError(f"{family.value} has no width of {self.element_size} bits")
        if (self.element_unit is None) == (family in _TIMED):
            raise ValueError("times, timestamps and durations have a unit, and nothing else has")
        if self.zone is not None and family is not ElementType.DateTime:
            raise ValueError(f"{family.value} has no time zone")
        if self.zone and self.zone.lower() in _UTC_NAMES:
            object.__setattr__(self, "zone", "UTC")
        if family is ElementType.Decimal:
            if self.scale is None or not 1 <= (self.precision or 0) <= _MAX_DIGITS:
                raise ValueError(f"a decimal has a scale, and from 1 to {_MAX_DIGITS} digits")
        elif (self.precision, self.scale) != (None, None):
            raise ValueError(f"{family.value} has no precision or scale")

    @property
    def name(self) -> str:
        """The type as files spell it, such as `int32`, `decimal(8, 2)` or `timestamp[us, UTC]`."""
        family = self.element_type.value
        if self.element_unit:
            return f"{family}[{self.element_unit.value}{', ' + self.zone if self.zone else ''}]"
        if self.precision:
            return f"{family}({self.precision}, {self.scale})"
        return f"{family}{self.element_size or ''}"

    @property
    def is_integer(self) -> bool:
        """Whether values are signed or unsigned integers."""
        return self.element_type in (ElementType.Int, ElementType.UInt)

    @property
    def is_float(self) -> bool:
        """Whether values are floating-point numbers."""
        return self.element_type is ElementType.Float

    @property
    def signed(self) -> bool:
        """Whether values are numbers that may be negative."""
        return self.is_numeric and self.element_type is not ElementType.UInt

    @property
    def is_numeric(self) -> bool:
        """Whether values are integers, floats or decimals."""
        return self.is_integer or self.is_float or self.element_type is ElementType.Decimal

    @property
    def is_temporal(self) -> bool:
        """Whether values are dates, times, timestamps or durations."""
        return self.element_type in _TIMED or self.element_type is ElementType.Date

    @property
    def without_shape(self) -> "DType":
        """The same type with no shape."""
        return self if self.shape.is_unknown else self.with_shape(None)

    def with_shape(self, shape: ShapeLike) -> "DType":
        """Return a copy that carries a shape."""
        return replace(self, shape=Shape(shape))

    @property
    def to_python(self) -> type:
        """The Python type of one value."""
        return _PYTHON_TYPES[self.element_type]

    @property
    def to_numpy(self) -> np.dtype[Any]:
        """The NumPy type of one value; `object` where NumPy has none."""
        unit = self.element_unit.value if self.element_unit else "D"
        if self.element_type in (ElementType.Date, ElementType.DateTime):
            return np.dtype(f"datetime64[{unit}]")
        if self.element_type is ElementType.Duration:
            return np.dtype(f"timedelta64[{unit}]")
        plain = self.element_size or self.element_type is ElementType.Bool
        return np.dtype(self.name if plain else object)

    @property
    def to_arrow(self) -> pa.DataType:
        """The Arrow type of one value; Arrow's null type for `unknown`."""
        unit = self.element_unit.value if self.element_unit else None
        match self.element_type:
            case ElementType.Decimal:
                wide = (self.precision or 0) > 38
                return (pa.decimal256 if wide else pa.decimal128)(self.precision, self.scale)
            case ElementType.DateTime:
                return pa.timestamp(unit, self.zone)
            case ElementType.Time:
                return pa.time32(unit) if unit in ("s", "ms") else pa.time64(unit)
            case ElementType.Date:
                return pa.date32()
            case ElementType.Struct:
                return pa.struct([])
            case ElementType.Unknown:
                return pa.null()
        return pa.type_for_alias(self.name)

    def __repr__(self) -> str:
        shape = "" if self.shape.is_unknown else f".with_shape({self.shape.as_tuple})"
        return f"dtype({self.name!r}){shape}"

    def __str__(self) -> str:
        return self.name


_NAMED = {
    value.name: value
    for family in ElementType
    if family not in (*_TIMED, ElementType.Decimal)
    for value in (DType(family, bits) for bits in _WIDTHS.get(family, (None,)))
}
UNKNOWN, STRUCT = _NAMED["unknown"], _NAMED["struct"]
_ALIASES = {
    "boolean": "bool",
    "bytes": "binary",
    "datetime": "timestamp",
    "datetime64": "timestamp",
    "dict": "struct",
    "double": "float64",
    "float": "float64",
    "int": "int64",
    "object": "unknown",
    "str": "string",
    "timedelta": "duration",
}
_NUMPY_TIME = re.compile(r"(datetime|timedelta)64(\[([YMWDhms]|[mun]s)\])?")
_NAME = re.compile(r"\s*(\w+)\s*(?:[\[(]\s*([^,\])]*?)\s*(?:,\s*([^,\])]+?)\s*)?[\])])?\s*")
_LIST_SPELLING = re.compile(r"^(?:(?:large_|fixed_size_)?list|array|vector)\b|\[\d*\]$|^\[")
_STRING_SPELLING = re.compile(r"(?:n?(?:var)?char(?:acter)?|text|(?:large_?)?utf8|large_string)\b")


def dtype(value: Any) -> DType:
    """Return the dtype for a name, or for a Python, NumPy, pandas or Arrow type.

    Arrow list types give their element's dtype, carrying the lists' shape.
    """
    if isinstance(value, DType):
        return value
    if isinstance(value, str):
        return _from_name(value)
    if isinstance(value, pa.DataType):
        return from_arrow_type(value)
    # Another thread may be halfway through importing pandas.
    if extension := getattr(sys.modules.get("pandas.api.extensions"), "ExtensionDtype", None):
        if isinstance(value, type) and issubclass(value, extension):
            value = value()  # As in `pd.Int64Dtype`, without its brackets.
        if isinstance(value, extension):
            return _from_pandas(value, sys.modules["pandas"])
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return _from_numpy(np.dtype(value))
    if isinstance(value, type) and value in _PYTHON_TYPES.values():
        return _from_name(value.__name__)
    raise TypeError(f"{value!r} is not a dtype: give a name, or a Python, NumPy or Arrow type")


def is_text(dtype: DType) -> bool:
    """Return whether values are strings or binary."""
    return dtype.element_type in (ElementType.String, ElementType.Binary)


def integer_limits(dtype: DType) -> tuple[int, int]:
    """Return the least and the greatest value of an integer dtype."""
    count = 1 << (dtype.element_size or 0)
    low = 0 if dtype.element_type is ElementType.UInt else -count // 2
    return low, low + count - 1


@lru_cache(maxsize=256)
def _from_name(name: str) -> DType:
    if _NUMPY_TIME.fullmatch(name):
        return _from_numpy(np.dtype(name))
    match = _NAME.fullmatch(name)
    base, first, second = match.groups() if match else (name, None, None)
    base = _ALIASES.get(base.lower(), base.lower())
    if base in _NAMED and first is None:
        return _NAMED[base]
    if base in (family.value for family in _TIMED):
        if (first or "us") not in (unit.value for unit in ElementUnit):
            raise ValueError(f"the unit of {name!r} must be s, ms, us or ns")
        zone = second and second.removeprefix("tz=")
        return DType(ElementType(base), element_unit=ElementUnit(first or "us"), zone=zone)
    if base == "decimal":
        if not re.fullmatch(r"\d{1,2},-?\d{1,2}", f"{first},{second}"):
            raise ValueError(f"{name!r} needs its digits and scale, as in 'decimal(8, 2)'")
        return DType(ElementType.Decimal, precision=int(first or 0), scale=int(second or 0))
    raise ValueError(f"{name!r} is not a dtype; {_hint(name.strip().lower(), base)}")


def _hint(name: str, base: str) -> str:
    if _LIST_SPELLING.search(name):
        return "give the type of one element, and state the list as a shape (`dims` in Python)"
    if _STRING_SPELLING.match(name):
        return "did you mean 'string'?"
    if name.startswith("categor"):
        return "did you mean 'string'? Give the values' type, and add the tag 'categorical'"
    known = [*_NAMED, "decimal(8, 2)", "time[us]", "timestamp[us]", "duration[us]"]
    near = difflib.get_close_matches(base, known, n=1)
    return f"did you mean {near[0]!r}?" if near else f"the dtypes are {', '.join(known)}"


def _from_numpy(value: np.dtype[Any]) -> DType:
    if value.kind in "Mm":
        unit = np.datetime_data(value)[0]
        if value.kind == "M" and unit in ("Y", "M", "W", "D"):
            return _NAMED["date"]
        unit = {"generic": "ns", "ms": "ms", "us": "us", "ns": "ns"}.get(unit, "s")
        return _from_name(f"{'timestamp' if value.kind == 'M' else 'duration'}[{unit}]")
    name = {"U": "string", "T": "string", "S": "binary", "O": "unknown"}.get(value.kind, value.name)
    if name not in _NAMED:
        raise TypeError(f"NumPy's {value} has no matching dtype")
    return _NAMED[name]


def _from_pandas(value: Any, pandas: Any) -> DType:
    if isinstance(value, pandas.ArrowDtype):
        return from_arrow_type(value.pyarrow_dtype)
    if isinstance(value, pandas.CategoricalDtype):
        if value.categories is None:
            return UNKNOWN
        # Before pandas 3, strings are objects.
        textual = value.categories.inferred_type == "string"
        return _NAMED["string"] if textual else dtype(value.categories.dtype)
    if isinstance(value, pandas.SparseDtype):
        return dtype(value.subtype)
    if isinstance(value, pandas.DatetimeTZDtype):
        return from_arrow_type(pa.timestamp(value.unit, value.tz))
    if isinstance(value, pandas.StringDtype):
        return _NAMED["string"]
    return _from_numpy(value.numpy_dtype) if hasattr(value, "numpy_dtype") else _NAMED["unknown"]


def is_list_type(arrow: pa.DataType) -> bool:
    """Return whether an Arrow type is a list in any layout. A map is a list of structs."""
    return isinstance(arrow, _LIST_TYPES)


_LIST_TYPES = (
    pa.ListType,
    pa.LargeListType,
    pa.FixedSizeListType,
    pa.ListViewType,
    pa.LargeListViewType,
    pa.MapType,
)


def unwrap_arrow_type(arrow: pa.DataType) -> tuple[pa.DataType, list[Dimension]]:
    """Return the type of the innermost values and the axes of the lists around them."""
    dims: list[Dimension] = []
    while True:
        if isinstance(arrow, pa.FixedShapeTensorType):
            sizes = (arrow.shape[axis] for axis in arrow.permutation or range(len(arrow.shape)))
            dims += [Dimension(size, size) for size in sizes]
            arrow = arrow.value_type
        elif isinstance(arrow, pa.BaseExtensionType):
            arrow = pa.bool_() if isinstance(arrow, pa.Bool8Type) else arrow.storage_type
        elif isinstance(arrow, pa.DictionaryType | pa.RunEndEncodedType):
            arrow = arrow.value_type
        elif is_list_type(arrow):
            size = getattr(arrow, "list_size", None)
            dims.append(Dimension(size or 0, size))
            arrow = arrow.field(0).type
        else:
            return arrow, dims


def from_arrow_type(arrow: pa.DataType) -> DType:
    """Return the dtype of an Arrow type, whatever its layout."""
    leaf, dims = unwrap_arrow_type(arrow)
    element = _from_arrow_leaf(leaf)
    return element.with_shape([None, *dims]) if dims else element


def _from_arrow_leaf(leaf: pa.DataType) -> DType:
    types = pa.types
    if types.is_integer(leaf):
        return _NAMED[str(leaf)]
    if types.is_floating(leaf):
        return _NAMED[f"float{leaf.bit_width}"]
    if types.is_decimal(leaf):
        return DType(ElementType.Decimal, precision=leaf.precision, scale=leaf.scale)
    if types.is_timestamp(leaf):
        return DType(ElementType.DateTime, element_unit=ElementUnit(leaf.unit), zone=leaf.tz)
    if types.is_time(leaf) or types.is_duration(leaf):
        return _from_name(f"{'time' if types.is_time(leaf) else 'duration'}[{leaf.unit}]")
    for name in ("struct", "bool", "date", "string", "binary"):
        if name in str(leaf).partition("<")[0]:
            return _NAMED[name]
    return _NAMED["unknown"]
