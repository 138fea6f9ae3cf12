"""What `valid/` and `invalid/` hold: their schemas, and their rows from each block."""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_io.scan.fragment import Fragment
from merlin_io.tables.casting import cast_table, target_field, target_fields, types_of
from merlin_io.tables.common_types import common_schema, common_type
from merlin_io.tables.filters import rows_where
from merlin_schema import ColumnSchema, Schema
from merlin_schema.arrays.block import Block
from merlin_schema.linting.no_effect import without_ineffective_facts
from merlin_schema.model.logical_types import plain_type
from merlin_schema.quarantining.blame import RULES_TYPE, Verdicts, free_prefix

_ADDED = {
    "file": pa.string(),
    "row": pa.int64(),
    "rules": RULES_TYPE,
    "cells": pa.string(),
    "line": pa.int64(),
    "record": pa.string(),
}


@dataclass(frozen=True)
class ValidRows:
    """The valid rows, as these fields. Integers may round in the `checked` columns."""

    fields: pa.Schema
    checked: Collection[str]

    def __call__(self, file: str | None, block: Block, verdicts: Verdicts) -> pa.Table:
        """Return a block's valid rows."""
        rows = rows_where(block, ~verdicts.invalid).table
        return cast_table(rows, types_of(self.fields), self.fields.names, file or "", self.checked)


@dataclass(frozen=True)
class InvalidRows:
    """The invalid rows: the data's columns, in these types, and then where and why they failed."""

    held: Mapping[str, pa.Field]

    @property
    def fields(self) -> pa.Schema:
        """All the columns."""
        prefix = free_prefix(self.held)
        return pa.schema([*self.held.values(), *((prefix + n, kind) for n, kind in _ADDED.items())])

    def __call__(self, file: str | None, block: Block, verdicts: Verdicts) -> pa.Table:
        """Return a block's invalid rows, and then its records that are not rows."""
        invalid = rows_where(block, verdicts.invalid)
        rows, columns = invalid.table, {}
        unheld: dict[str, Any] = {n: pa.chunked_array([c]) for n, c in invalid.unparsed.items()}
        for name in rows.column_names:
            if (values := _exactly(rows.select([name]), self.held[name].type)) is not None:
                columns[name] = values
            else:
                unheld[name] = _either(unheld.get(name), rows[name])
        failed = {
            "file": [file] * len(rows),
            "row": invalid.row_numbers(np.arange(len(rows))),
            "rules": verdicts.rules,
            "cells": _as_json(unheld, len(rows)),
        }
        malformed = {
            "file": [file] * len(block.malformed),
            "rules": [["row.malformed"]] * len(block.malformed),
            "line": [record.line for record in block.malformed],
            "record": [record.text for record in block.malformed],
        }
        return pa.concat_tables([self._table(columns, failed), self._table({}, malformed)])

    def _table(self, columns: Mapping[str, Any], added: Mapping[str, Any]) -> pa.Table:
        prefix, types = free_prefix(self.held), types_of(self.fields)
        more = {prefix + name: pa.array(values, _ADDED[name]) for name, values in added.items()}
        return cast_table(pa.table({**columns, **more}), types, list(types))


def valid_rows(
    schema: Schema, fragments: Sequence[Fragment], loose: Collection[str]
) -> tuple[Schema, ValidRows]:
    """Return the contract, as far as it describes these rows, with their undeclared columns.

    The `loose` columns keep the type that they have, since nothing held it to the declared one.
    """
    checked = {c.name: c for c in schema if not (c.deprecated or c.name in loose)}
    found = common_schema(
        (part.name or "the table", _as_declared(part, checked)) for part in fragments
    )
    own = Schema.from_arrow(found)
    stored = (
        schema.select_by_name([n for n in schema.column_names if n in own]) if fragments else schema
    )
    for column in own:
        if (declared := stored.get(column.name)) is None:
            stored[column.name] = column
        elif column.name not in checked:
            retyped = declared.with_dtype(column.dtype).with_shape(column.shape)
            stored[column.name] = without_ineffective_facts(retyped)
    for names in {frozenset(part.arrow_schema.names) for part in fragments}:
        for name in set(found.names) - names:  # Those files' rows are null here.
            stored[name] = _allowing_nulls(stored[name])
    return stored, ValidRows(target_fields(stored, found), set(checked))


def invalid_rows(fragments: Sequence[Fragment]) -> InvalidRows:
    """Return the output whose types hold as many fragments as they can, the first ones first."""
    held: dict[str, pa.Field] = {}
    for part in fragments:
        name = part.name or "the table"
        for field in common_schema([(name, part.arrow_schema)]):
            if not held.setdefault(field.name, field).equals(field, check_metadata=True):
                both = (
                    ("an earlier file", pa.schema([held[field.name]])),
                    (name, pa.schema([field])),
                )
                with suppress(ValueError):
                    held[field.name] = common_schema(both).field(0)
    return InvalidRows(held)


def _as_declared(part: Fragment, checked: Mapping[str, ColumnSchema]) -> pa.Schema:
    """Return a fragment's columns as they will be cast. Its own types may clash with another's."""
    return pa.schema(
        target_field(checked[field.name], field)
        if field.name in checked and not pa.types.is_null(field.type)
        else field
        for field in part.arrow_schema
    )


def _gains_floats(old: pa.DataType, new: pa.DataType) -> bool:
    return _floats_in(new) > _floats_in(old)


def _floats_in(kind: pa.DataType) -> int:
    inner = (kind.field(at).type for at in range(kind.num_fields))
    return int(pa.types.is_floating(kind)) + sum(map(_floats_in, inner))


def _allowing_nulls(column: ColumnSchema) -> ColumnSchema:
    return column.with_facts(nullable=True)


def _exactly(column: pa.Table, kind: pa.DataType) -> pa.ChunkedArray | None:
    """Return a table's one column in a type, unless that would change what it holds."""
    (name,) = column.column_names
    with suppress(ValueError):
        if common_type(kind, own := plain_type(column[name].type)) == kind:
            cast = cast_table(column, {name: kind}, [name])
            if not _gains_floats(own, kind):
                return cast[name]
            before, after = (cast_table(table, {name: own}, [name]) for table in (column, cast))
            return cast[name] if before.equals(after) else None
    return None


def _either(texts: pa.ChunkedArray | None, values: pa.ChunkedArray) -> Sequence[Any]:
    if texts is None:
        return _python_values(values)
    pairs = zip(texts.to_pylist(), _python_values(values), strict=True)
    return [value if text is None else text for text, value in pairs]


def _python_values(values: pa.ChunkedArray) -> list[Any]:
    """Times go as Arrow spells them, since Python's own end at microseconds."""
    spelled = values.cast(pa.string()) if pa.types.is_temporal(values.type) else values
    return list(spelled.to_pylist())


def _as_json(unheld: Mapping[str, Any], rows: int) -> list[str | None]:
    if not unheld:
        return [None] * rows
    lists = [v.to_pylist() if isinstance(v, pa.ChunkedArray) else v for v in unheld.values()]
    cells = (
        {name: value for name, value in zip(unheld, row, strict=True) if value is not None}
        for row in zip(*lists, strict=True)
    )
    return [json.dumps(row, ensure_ascii=False, default=_spelled) if row else None for row in cells]


def _spelled(value: Any) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)
