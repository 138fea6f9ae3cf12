"""A schema as a table, for terminals and notebooks."""

import html
import json
from collections.abc import Iterable, Iterator, Sequence

from merlin_schema.constraints import constraints_of
from merlin_schema.constraints.policies import policy_text
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.rules import CLAUSE_TYPES, Clause, ForeignKey, Policy
from merlin_schema.model.schema import Schema
from merlin_schema.model.tags import tag_name
from merlin_schema.model.values import stated_limits
from merlin_schema.render.alignment import aligned
from merlin_schema.text import counted, printable, shortened

_HEADER = ("column", "dtype", "shape", "tags", "constraints")


def schema_text(schema: Schema) -> str:
    """Return aligned text with a row for each column, then the facts of the whole table."""
    notes = [printable(note) for note in _table_notes(schema)]
    return "\n".join([*aligned([_HEADER, *_rows(schema)]), *([""] if notes else []), *notes])


def schema_html(schema: Schema) -> str:
    """Return the table of `schema_text` as HTML."""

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
    yield from filter(None, map(str, constraints_of(column)))
    yield from (f"unevaluated {shortened(text)}" for text in column.unevaluated)
    for stated, text in (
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
        if name in CLAUSE_TYPES:
            yield from map(_clause_text, value)
        elif name == "properties":
            yield from (f"property {key}: {_json(item)}" for key, item in value.items())
        elif not isinstance(value, bytes):
            if isinstance(value, tuple):
                value = ", ".join(v if isinstance(v, str) else f"({', '.join(v)})" for v in value)
            yield f"{name.replace('_', ' ')}: {value}"


def _json(value: object) -> str:
    return shortened(json.dumps(value, ensure_ascii=False))


def _clause_text(clause: Clause) -> str:
    if isinstance(clause, Policy):
        column = "" if clause.column is None else f" on {clause.column}"
        return f"policy {clause.rule}{column}: {policy_text(clause)}"
    if isinstance(clause, ForeignKey):
        ours, theirs = ", ".join(clause.columns), ", ".join(clause.references)
        return f"foreign key: ({ours}) references {clause.table} ({theirs})"
    text = f"each row has {clause.each_row}" if clause.table is None else clause.table
    if clause.where is not None:
        text += f", where {clause.where}"
    if clause.group_by:
        text += f", for each {', '.join(clause.group_by)}"
    if clause.min_group_rows:
        text += f" with at least {counted(clause.min_group_rows, 'row')}"
    return f"rule {clause.name}: {text}" + (
        f" ({clause.description})" if clause.description else ""
    )
