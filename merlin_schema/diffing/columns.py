"""The rule that each fact of a column falls under, and whom a change of it breaks."""

import math
from collections.abc import Callable
from typing import Any

from merlin_schema import dtypes
from merlin_schema.constraints.lists import layouts_of
from merlin_schema.constraints.spans import spans_within
from merlin_schema.diffing.admitting import admits_range, admits_type, admits_values
from merlin_schema.diffing.harm import CODE, MODEL, Harm, Harms, to_data, to_readers
from merlin_schema.linting.casts import is_a_width_of
from merlin_schema.linting.promised_values import parses_as_needed
from merlin_schema.linting.suitability import has_floats
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.embeddings import cardinality_of
from merlin_schema.model.shapes import Dimension
from merlin_schema.model.tags import Tags
from merlin_schema.model.tfmd_fields import unevaluated, unsuited_domains
from merlin_schema.model.values import kind_of

Judge = Callable[[ColumnSchema, ColumnSchema], Harms]


def _type(old: ColumnSchema, new: ColumnSchema) -> Harms:
    if not admits_type(new, old):
        yield to_data()
    settled = old.open_width and not new.open_width and is_a_width_of(old.dtype, new.dtype)
    if old.dtype != dtypes.unknown and not settled:
        yield to_readers("code and models that take the old dtype need a cast")


def _shape(old: ColumnSchema, new: ColumnSchema) -> Harms:
    if not _admits_layouts(new, old):
        yield to_data()
    if not _admits_layouts(old, new):
        yield to_readers("code and models expect the old nesting")
    batch = (old.shape.dims or [Dimension()])[0]
    if not batch.is_unknown and batch != (new.shape.dims or [Dimension()])[0]:
        yield Harm((MODEL,), "the size of a model's batches changes")


def _admits_layouts(new: ColumnSchema, old: ColumnSchema) -> bool:
    if new.shape.is_unknown or old.shape.is_unknown:
        return new.shape.is_unknown
    if len(old.shape.list_dims) == len(new.shape.list_dims):  # `_length` judges the rest.
        return all(_is_among(layout, layouts_of(new)) for layout in layouts_of(old)[1:])
    return all(_is_among(layout, layouts_of(new)) for layout in layouts_of(old))


def _is_among(layout: tuple[Dimension, ...], others: list[tuple[Dimension, ...]]) -> bool:
    return any(
        all(
            spans_within((a.min, a.max), (b.min, b.max)) for a, b in zip(layout, other, strict=True)
        )
        for other in others
        if len(other) == len(layout)
    )


def _length(old: ColumnSchema, new: ColumnSchema) -> Harms:
    was, now = layouts_of(old), layouts_of(new)
    # A change of lengths can also end, or begin, what `allow_flat` permits.
    flat = slice(None if old.allow_flat == new.allow_flat else 1)
    if not all(_is_among(layout, now) for layout in was[flat]):
        yield to_data()
    if not all(_is_among(layout, was) for layout in now[flat]):
        yield Harm((CODE,), "code may get lists of a length that it has not met")
    pairs = zip(was[0], now[0], strict=True)
    if any(a.is_fixed != b.is_fixed or a.max not in (None, b.max) for a, b in pairs):
        yield Harm((MODEL,), "a model's input changes shape, so pad or slice it, or train again")


def _holds_ids(column: ColumnSchema) -> bool:
    tagged = Tags.CATEGORICAL in column.tags or Tags.ID in column.tags
    return tagged or "embedding_sizes" in column.free_properties


def _range(old: ColumnSchema, new: ColumnSchema) -> Harms:
    if not admits_range(new, old):
        yield to_data()
    if not _holds_ids(old):
        return
    (was_low, was_high), (low, high) = _numeric_bounds(old), _numeric_bounds(new)
    if high > was_high and high >= (cardinality_of(old) or -math.inf):
        yield Harm((MODEL,), "ids outrun the embedding table, so resize it and train again")
    if low < 0 <= was_low:
        yield Harm((MODEL,), "a negative id has no row in an embedding table")


def _numeric_bounds(column: ColumnSchema) -> list[Any]:
    ends = ((column.min, -math.inf), (column.max, math.inf))
    return [end if end is not None and kind_of(end) == "number" else far for end, far in ends]


def _allowed(old: ColumnSchema, new: ColumnSchema) -> Harms:
    if not admits_values(new, old):
        yield to_data()
    if not admits_values(old, new):
        yield Harm((CODE,), "code may get values that it has not met")
        if _holds_ids(old):
            yield Harm((MODEL,), "a model has no embedding for them")


def _null(old: ColumnSchema, new: ColumnSchema) -> Harms:
    if (
        new.min_non_null_fraction > old.min_non_null_fraction
        or new.min_non_null_count > old.min_non_null_count
        or (_has_null_elements(old) and not new.allow_null_elements)
    ):
        yield to_data()
    if (new.nullable and not old.nullable) or (
        _has_null_elements(new) and not old.allow_null_elements
    ):
        yield to_readers("fill or drop the nulls before code and models see them")


def _has_null_elements(column: ColumnSchema) -> bool:
    return column.allow_null_elements and (column.is_list or column.shape.is_unknown)


def _nan(old: ColumnSchema, new: ColumnSchema) -> Harms:
    if old.allow_nan and has_floats(old):
        yield to_data()
    if new.allow_nan and has_floats(new):
        yield to_readers("replace NaN before code and models see it")


def _infinity(old: ColumnSchema, new: ColumnSchema) -> Harms:
    def can_be_infinite(column: ColumnSchema) -> bool:
        unbounded = any(abs(end) == math.inf for end in _numeric_bounds(column))
        return column.allow_infinity and has_floats(column) and unbounded

    if can_be_infinite(old):
        yield to_data()
    if can_be_infinite(new):
        yield to_readers("clip infinite values before code and models see them")


def _pattern(old: ColumnSchema, new: ColumnSchema) -> Harms:
    if new.pattern is not None:
        yield to_data()
    if old.pattern is not None:
        yield Harm((CODE,), "code may rely on the old pattern")


def _parse(old: ColumnSchema, new: ColumnSchema) -> Harms:
    if not parses_as_needed(old, new):
        yield to_data()
    if old.parses_as and not parses_as_needed(new, old):
        yield Harm((CODE,), f"code may parse the strings as {old.parses_as}")


def counts(noun: str) -> Callable[[Any, Any], Harms]:
    """Return the judge of the facts `min_NOUN` and `max_NOUN`, of a column or a table."""

    def judge(old: Any, new: Any) -> Harms:
        was, now = ((getattr(x, f"min_{noun}") or 0, getattr(x, f"max_{noun}")) for x in (old, new))
        if not spans_within(was, now):
            yield to_data()

    return judge


def _string_length(old: ColumnSchema, new: ColumnSchema) -> Harms:
    stated = (new.min_string_length, new.max_string_length) != (None, None)
    unstated = (old.min_string_length, old.max_string_length) == (None, None)
    if stated and unstated and old.dtype not in (dtypes.string, dtypes.binary):
        yield to_data()  # Even a minimum of 0 cannot be checked on other values.
    yield from counts("string_length")(old, new)


def _unique(old: ColumnSchema, new: ColumnSchema) -> Harms:
    yield to_data() if new.unique else Harm((CODE,), "code may rely on it, as a join does")


def _tags(old: ColumnSchema, new: ColumnSchema) -> Harms:
    if lost := [tag for tag in old.tags if tag not in new.tags]:
        standard = any(isinstance(tag, Tags) for tag in lost)
        advice = "whatever selects by a lost tag no longer finds the column"
        yield to_readers(advice) if standard else Harm((CODE,), advice)
    if Tags.TARGET in new.tags and Tags.TARGET not in old.tags:
        yield to_readers("batches now give it as a label, and no longer as a feature")


def _embedding(old: ColumnSchema, new: ColumnSchema) -> Harms:
    sizes = old.free_properties.get("embedding_sizes")
    resized = sizes not in (None, new.free_properties.get("embedding_sizes"))
    if resized or old.domain_name not in (None, new.domain_name):
        yield Harm((MODEL,), "trained embeddings no longer fit, so train again")


def uninterpreted(old: Any, new: Any) -> Harms:
    """Judge the kept TensorFlow Metadata fields of a column or a table."""
    if unevaluated(new) or (isinstance(new, ColumnSchema) and unsuited_domains(new, old.dtype)):
        yield to_data("nothing shows that existing data meets these constraints")


def nobody(old: Any, new: Any) -> Harms:
    """Judge facts that no check, code or model depends on."""
    return iter(())


# `levels` and `lengths` are the two parts of the shape, as `facts.py` splits it.
COLUMN_RULES: dict[str, tuple[tuple[str, ...], Judge]] = {
    "change.type": (("dtype", "open_width"), _type),
    "change.shape": (("levels", "batch_size", "allow_flat"), _shape),
    "change.length": (("lengths",), _length),
    "change.range": (("min", "max", "float32_bounds"), _range),
    "change.allowed": (("allowed_values", "min_allowed_fraction"), _allowed),
    "change.null": (("min_non_null_fraction", "min_non_null_count", "allow_null_elements"), _null),
    "change.nan": (("allow_nan",), _nan),
    "change.infinity": (("allow_infinity",), _infinity),
    "change.pattern": (("pattern",), _pattern),
    "change.parse": (("parses_as",), _parse),
    "change.string_length": (("min_string_length", "max_string_length"), _string_length),
    "change.unique": (("unique",), _unique),
    "change.distinct": (("min_distinct", "max_distinct"), counts("distinct")),
    "change.tags": (("tags",), _tags),
    "change.embedding": (("embedding_sizes", "domain_name"), _embedding),
    "change.drift": (("drift", "skew"), nobody),
    "change.metadata": (("description", "properties"), nobody),
    "change.other": (("tfmd_fields",), uninterpreted),
}
