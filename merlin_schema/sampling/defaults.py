"""Defaults for what a schema leaves open, chosen so that a model can take the sample."""

import datetime
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

from merlin_schema import dtypes
from merlin_schema.constraints import STRING_FACTS, all_constraints
from merlin_schema.constraints.foreign_keys import ForeignKeyConstraint
from merlin_schema.constraints.policies import Policies, column_of
from merlin_schema.constraints.thresholds import steps_per_unit
from merlin_schema.linting.lint import lint
from merlin_schema.model.arguments import require_schema
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, ElementType
from merlin_schema.model.environments import is_in_environment, require_environment
from merlin_schema.model.schema import Schema
from merlin_schema.model.shapes import Dimension
from merlin_schema.model.tags import Tags
from merlin_schema.model.values import kind_of
from merlin_schema.sampling.bounds import DAY
from merlin_schema.text import printable, shortened

_YEAR = tuple((datetime.date(year, 1, 1) - datetime.date(1970, 1, 1)).days for year in (2024, 2025))
_CLASSES = (Tags.CLASSIFICATION, Tags.MULTI_CLASS, Tags.MULTI_CLASS_CLASSIFICATION)
_DTYPE_OF_KIND = {"zoned timestamp": "timestamp[us, UTC]"}
_CROWDED_ROW = 200  # Values. Beyond this, inner lists stay short so that nesting cannot explode.
# The kinds of constraint that samples meet, each by its first rule. Any other is refused by name.
_MET = {
    *("table.rows", "table.unique", "list.length", "list.null_element", "list.equal_length"),
    *("value.parse", "value.null", "value.count", "value.min", "value.allowed", "value.pattern"),
    *("value.length", "value.nan", "value.infinity", "value.unique", "value.distinct"),
    *("list.order", "custom.NAME"),
}


def sampled_columns(schema: Schema, environment: str | None) -> dict[str, ColumnSchema]:
    """Return the columns that a sample has, with definite dtypes and shapes."""
    require_schema(schema)
    if errors := lint(schema).errors:
        raise ValueError(f"cannot sample: {'; '.join(printable(e.message) for e in errors[:5])}")
    require_environment(schema, environment)
    for path, constraint in all_constraints(schema):
        if isinstance(constraint, ForeignKeyConstraint):
            _refuse_foreign_key(constraint, environment)
        elif constraint.rules[0] not in _MET:
            whose = f"`{printable('.'.join(path))}`" if path else "the table"
            raise ValueError(f"cannot sample: no sampler meets `{constraint.facts[0]}` of {whose}")
    _refuse_unevaluated(schema, "the table")

    def definite(
        columns: Iterable[ColumnSchema], as_list: Mapping[str, bool]
    ) -> Iterator[ColumnSchema]:
        for column in columns:
            if column.deprecated or not is_in_environment(column, schema, environment):
                continue
            _refuse_unevaluated(column, f"`{column.name}`")
            if column.fields:
                column = column.with_facts(fields=definite(column.fields, {}))
            if (dtype := _dtype(column)) != column.dtype:
                column = column.with_dtype(dtype)
            is_list = column.shape.is_unknown and as_list.get(column.name, Tags.LIST in column.tags)
            yield column.with_shape((None, None)) if is_list else column

    as_list = {name: False for key in schema.unique_keys for name in key}
    as_list |= {name: True for group in schema.equal_lengths for name in group}
    alone = {key[0] for key in schema.unique_keys if len(key) == 1}
    columns = definite(schema, as_list)
    return {c.name: c.with_facts(unique=True) if c.name in alone else c for c in columns}


def categories(column: ColumnSchema) -> int | None:
    """Return the cardinality that a column's tags or embedding sizes state, if any."""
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


def value_range(column: ColumnSchema, dtype: DType) -> tuple[Fraction, Fraction]:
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


def _refuse_unevaluated(owner: Schema | ColumnSchema, whose: str) -> None:
    for text in owner.unevaluated:
        fault = printable(f"`{shortened(text)}` of {whose} cannot be evaluated")
        raise ValueError(f"cannot sample: {fault}; restate it as a rule, or remove it")


def _refuse_foreign_key(key: ForeignKeyConstraint, environment: str | None) -> None:
    """Raise unless no check of the sample could fail by this key."""
    schema = key.owner
    is_made = all(
        not c.deprecated and is_in_environment(c, schema, environment) for c in key.members
    )
    if is_made and not Policies(schema).warns("table.reference", column_of(key.key)):
        raise ValueError(
            f"cannot sample: {key} needs the other table's keys; sample a schema that lists some "
            "as allowed values in its place"
        )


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
