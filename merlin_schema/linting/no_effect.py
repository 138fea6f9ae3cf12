"""The facts that a schema states and that no check or drift can apply."""

from collections.abc import Iterator

from merlin_schema import dtypes
from merlin_schema.constraints.lists import layouts_of
from merlin_schema.linting.suitability import has_floats
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import is_text
from merlin_schema.model.schema import Schema
from merlin_schema.model.tags import Tags
from merlin_schema.model.tfmd_fields import has_version_comparator
from merlin_schema.model.values import stated_limits


def ineffective_facts(column: ColumnSchema) -> Iterator[tuple[str, str]]:
    """Yield each fact without effect, such as `allow_nan` or `drift.histogram`, with the reason.

    The reason completes "it has no effect ...". A struct's fields are not looked at.
    """
    stated = column.stated_facts()
    for name in ("drift", "skew"):
        stated |= {f"{name}.{k}": v for k, v in stated_limits(getattr(column, name)).items()}
    return ((fact, why) for fact, why in _inapplicable(column).items() if fact in stated)


def without_ineffective_facts(column: ColumnSchema) -> ColumnSchema:
    """Return a column without its constraints that have no effect, as after a change of dtype."""
    facts = [fact for fact, _ in ineffective_facts(column) if "." not in fact]
    return column.with_facts(**dict.fromkeys(facts)) if facts else column


def ineffective_table_facts(schema: Schema) -> Iterator[tuple[str, str, str]]:
    """Yield each fact of the table without effect, the part of it that is meant, and why."""
    deprecated = {column.name for column in schema if column.deprecated}
    for key in schema.unique_keys:
        if not deprecated.isdisjoint(key):
            yield "unique_keys", f"the unique key ({', '.join(key)})", "with a deprecated column"
    for group in schema.equal_lengths:
        if len(set(group) - deprecated) < 2:
            title = f"the group of equal lengths ({', '.join(group)})"
            yield "equal_lengths", title, "without two columns that are checked"
    if has_version_comparator(schema):
        yield "tfmd_fields", "`num_examples_version_comparator`", "on checks or on drift"


def _inapplicable(column: ColumnSchema) -> dict[str, str]:
    """Return why each fact would have no effect on this column, whether it is stated or not."""
    dtype, why = column.dtype, {}
    on_dtype, is_struct = f"on {dtype} values", dtype == dtypes.struct
    is_scalar = not (column.is_list or column.shape.is_unknown)
    if column.allowed_values is None:
        why["min_allowed_fraction"] = "without `allowed_values`"
    if not has_floats(column):
        where = 'without `parses_as: "float32"`' if is_text(dtype) else on_dtype
        why |= dict.fromkeys(("allow_nan", "allow_infinity"), where)
    if is_scalar:
        why["allow_null_elements"] = "on a scalar"
    if len(layouts_of(column)) == 1:
        why["allow_flat"] = "on a shape that has no flat form"
    if is_struct:
        why |= dict.fromkeys(("unique", "min_distinct", "max_distinct"), on_dtype)
    for name in ("drift", "skew"):
        if is_struct:
            why[f"{name}.l_infinity"] = on_dtype
        if is_struct and is_scalar:  # On lists it limits their lengths.
            why[f"{name}.jensen_shannon"] = on_dtype
        if getattr(column, name).jensen_shannon is None:
            why[f"{name}.histogram"] = f"without `{name}.jensen_shannon`"
        elif is_struct or is_text(dtype) or dtype == dtypes.boolean:
            why[f"{name}.histogram"] = on_dtype
        elif Tags.CATEGORICAL in column.tags:
            why[f"{name}.histogram"] = "on categories, which are compared one by one"
    return why
