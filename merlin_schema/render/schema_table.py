"""A schema as a table, for terminals and notebooks."""

import html
from collections.abc import Iterable, Iterator, Sequence

from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema
from merlin_schema.model.tags import tag_name
from merlin_schema.model.value_text import bound_text, span_text, values_text
from merlin_schema.model.values import stated_limits
from merlin_schema.render.alignment import aligned
from merlin_schema.text import printable

_HEADER = ("column", "dtype", "shape", "tags", "constraints")


def schema_text(schema: Schema) -> str:
    """Return aligned text with a row for each column, then the facts of the whole table."""
    notes = [printable(note) for note in _table_notes(schema)]
    return "\n".join([*aligned([_HEADER, *_rows(schema)]), *([""] if notes else []), *notes])


def schema_html(schema: Schema) -> str:
    """Return the same table as HTML."""

    def row(cells: Sequence[str], tag: str) -> str:
        escaped = (html.escape(printable(cell)) for cell in cells)
        return "".join(f'<{tag} style="text-align: left">{cell}</{tag}>' for cell in escaped)

    body = "".join(f"<tr>{row(cells, 'td')}</tr>" for cells in _rows(schema))
    notes = "".join(f"<p>{html.escape(printable(note))}</p>" for note in _table_notes(schema))
    return (
        f"<table><thead><tr>{row(_HEADER, 'th')}</tr></thead><tbody>{body}</tbody></table>{notes}"
    )


def _rows(columns: Iterable[ColumnSchema], prefix: str = "") -> Iterator[Sequence[str]]:
    for column in columns:
        yield (
            prefix + column.name,
            column.dtype.name + (" (any width)" if column.open_width else ""),
            str(column.shape),
            ", ".join(map(tag_name, column.tags)),
            "; ".join(_constraints(column)),
        )
        yield from _rows(column.fields, f"{prefix}{column.name}.")


def _constraints(column: ColumnSchema) -> Iterator[str]:
    if column.parses_as:
        yield f"parses as {column.parses_as}"
    if (column.min, column.max) != (None, None):
        ends = (
            None if end is None else bound_text(column, end) for end in (column.min, column.max)
        )
        yield span_text(*ends)
    if column.allowed_values is not None:
        share = column.min_allowed_fraction
        among = "one of" if share == 1 else f"{share * 100:g}% among"
        yield f"{among} {values_text(column.allowed_values) or 'no values'}"
    if column.pattern is not None:
        yield f"matches {column.pattern}"
    for label, low, high in (
        ("length", column.min_string_length, column.max_string_length),
        ("distinct", column.min_distinct, column.max_distinct),
    ):
        if (low, high) != (None, None):
            yield f"{label} {span_text(low, high)}"
    share = column.min_non_null_fraction
    for stated, text in (
        (share, "not null" if share == 1 else f"{share * 100:g}% not null"),
        (column.min_non_null_count, f"at least {column.min_non_null_count} not null"),
        (not column.allow_null_elements, "no null elements"),
        (not column.allow_nan, "no NaN"),
        (not column.allow_infinity, "no infinity"),
        (column.unique, "unique"),
        (column.optional, "optional"),
        (column.deprecated, "deprecated"),
        (column.in_environments, f"in {', '.join(column.in_environments)}"),
        (column.not_in_environments, f"not in {', '.join(column.not_in_environments)}"),
    ):
        if stated:
            yield text
    for label, limits in (("drift", column.drift), ("skew", column.skew)):
        for name, fact in stated_limits(limits).items():
            yield f"{label} {name} {fact if isinstance(fact, str) else f'up to {fact:g}'}"


def _table_notes(schema: Schema) -> Iterator[str]:
    for name, value in schema.stated_facts().items():
        if isinstance(value, tuple):
            value = ", ".join(v if isinstance(v, str) else f"({', '.join(v)})" for v in value)
        if not isinstance(value, bytes):
            yield f"{name.replace('_', ' ')}: {value}"
