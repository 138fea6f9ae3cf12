"""What a sample holds where its schema leaves the choice: data that a model can take."""

import datetime
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

from merlin_schema import dtypes
from merlin_schema.constraints.thresholds import steps_per_unit
from merlin_schema.linting.suitability import STRING_FACTS
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, ElementType
from merlin_schema.model.shapes import Dimension
from merlin_schema.model.tags import Tags
from merlin_schema.model.values import kind_of
from merlin_schema.sampling.limits import DAY

_YEAR = tuple((datetime.date(year, 1, 1) - datetime.date(1970, 1, 1)).days for year in (2024, 2025))
_CLASSES = (Tags.CLASSIFICATION, Tags.MULTI_CLASS, Tags.MULTI_CLASS_CLASSIFICATION)
_DTYPE_OF_KIND = {"zoned timestamp": "timestamp[us, UTC]"}
_CROWDED_ROW = 200  # Values. Beyond this, inner lists stay short so that nesting cannot explode.


def settled(column: ColumnSchema, as_list: bool) -> ColumnSchema:
    """Return a column with a definite dtype and shape."""
    dtype = _dtype(column)
    if dtype != column.dtype:
        column = column.with_dtype(dtype)
    if column.shape.is_unknown and as_list:
        column = column.with_shape((None, None))
    return column


def categories(column: ColumnSchema) -> int | None:
    """Return how many ids, from 0, a model of this column has room for, if the column tells."""
    if Tags.BINARY in column.tags or Tags.BINARY_CLASSIFICATION in column.tags:
        return 2
    sizes = column.free_properties.get("embedding_sizes")
    rows: Any = sizes.get("cardinality") if isinstance(sizes, Mapping) else None
    return int(rows) if type(rows) in (int, float) and 1 <= rows < 2**63 else None


def vocabulary(column: ColumnSchema) -> int:
    """Return how many different whole numbers or strings a column without a range gets."""
    if known := categories(column):
        return known
    if any(tag in column.tags for tag in _CLASSES):
        return 10
    return 10_000 if Tags.ID in column.tags or Tags.TEXT in column.tags else 100


def is_discrete(column: ColumnSchema) -> bool:
    """Return whether numbers stand for classes, and so should be whole."""
    labels = (Tags.CATEGORICAL, Tags.ID, *_CLASSES)
    return bool(categories(column)) or any(tag in column.tags for tag in labels)


def window(column: ColumnSchema, dtype: DType) -> tuple[Fraction, Fraction]:
    """Return the range for a column that states none, on the scale of its stored values."""
    low, high = {
        ElementType.Date: (_YEAR[0], _YEAR[1] - 1),
        ElementType.DateTime: (_YEAR[0] * DAY, _YEAR[1] * DAY - 1),
        ElementType.Time: (0, DAY - 1),
        ElementType.Duration: (0, 3600),
    }.get(dtype.element_type, (0, vocabulary(column) - 1))
    if dtype.is_float and not is_discrete(column):
        low, high = -(Tags.EMBEDDING in column.tags), 1
    return low * steps_per_unit(dtype), high * steps_per_unit(dtype)


def lengths(dim: Dimension, lists_per_row: int) -> tuple[int, int]:
    """Return the least and the greatest length of lists. They are not empty unless they must be."""
    low = dim.min if dim.max == 0 else max(dim.min, 1)
    spare = 7 if dim.max is None else min(dim.max - low, 99)
    return low, low + min(spare, _CROWDED_ROW // max(lists_per_row, 1))


def _dtype(column: ColumnSchema) -> DType:
    values: list[Any] = [*(column.allowed_values or ()), column.min, column.max]
    values = [value for value in values if value is not None]
    kind = kind_of(values[0]) if values else None
    numbers = [value for value in values if kind_of(value) == "number"]
    is_large = bool(numbers) and min(numbers) >= 0 and 2**63 <= max(numbers) < 2**64
    if column.open_width and column.dtype.is_integer and is_large:
        return dtypes.uint64
    if column.open_width and kind == "binary":
        return dtypes.binary
    if column.dtype != dtypes.unknown:
        return column.dtype
    if kind not in (None, "number"):
        return dtypes.dtype(_DTYPE_OF_KIND.get(kind, kind))
    if any(getattr(column, fact) is not None for fact in STRING_FACTS):
        return dtypes.string
    if any(isinstance(number, float | Decimal) for number in numbers):
        return dtypes.float64
    if Tags.CONTINUOUS in column.tags or Tags.EMBEDDING in column.tags:
        return dtypes.float64
    if not numbers and Tags.TEXT in column.tags and Tags.TOKENIZED not in column.tags:
        return dtypes.string
    return dtypes.uint64 if is_large else dtypes.int64
