"""The facts that a schema states and that no check or drift can apply."""

from collections.abc import Iterator

from merlin_schema import dtypes
from merlin_schema.constraints import constraints_of
from merlin_schema.constraints.lists import layouts_of
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import is_text
from merlin_schema.model.facts import stated_among, unstated
from merlin_schema.model.shapes import is_scalar
from merlin_schema.model.tags import Tags
from merlin_schema.model.values import stated_limits


def ineffective_facts(column: ColumnSchema) -> Iterator[tuple[str, str]]:
    """Yield each fact without effect, such as `allow_nan` or `drift.histogram`, with the reason.

    The reason completes "it has no effect ...". A struct's fields are not looked at.
    """
    for constraint in constraints_of(column):
        if why := constraint.no_effect():
            yield from ((fact, why) for fact in constraint.stated)
    if column.min_allowed_fraction < 1 and column.allowed_values is None:
        yield "min_allowed_fraction", "without `allowed_values`"
    if column.allow_flat and len(layouts_of(column)) == 1:
        yield "allow_flat", "on a shape that has no flat form"
    for name in stated_among(column, ("drift", "skew")):
        yield from _ineffective_limits(column, name)


def without_ineffective_facts(column: ColumnSchema) -> ColumnSchema:
    """Return a column without its constraints that have no effect, as after a change of dtype."""
    facts = [fact for fact, _ in ineffective_facts(column) if "." not in fact]
    return column.with_facts(**unstated(facts)) if facts else column


def _ineffective_limits(column: ColumnSchema, name: str) -> Iterator[tuple[str, str]]:
    dtype, limits = column.dtype, stated_limits(getattr(column, name))
    on_dtype, is_struct = f"on {dtype} values", dtype == dtypes.struct
    if is_struct:
        yield from (
            (f"{name}.{key}", on_dtype) for key in ("l_infinity", "unseen") if key in limits
        )
    if is_struct and "jensen_shannon" in limits and is_scalar(column.shape):
        yield f"{name}.jensen_shannon", on_dtype  # On lists it limits their lengths.
    if "histogram" not in limits:
        return
    if "jensen_shannon" not in limits:
        yield f"{name}.histogram", f"without `{name}.jensen_shannon`"
    elif is_struct or is_text(dtype) or dtype == dtypes.boolean:
        yield f"{name}.histogram", on_dtype
    elif Tags.CATEGORICAL in column.tags:
        yield f"{name}.histogram", "on categories, which are compared one by one"
