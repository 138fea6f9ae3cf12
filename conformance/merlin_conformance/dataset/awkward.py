"""One table whose values are easily damaged, with a schema whose facts are easily lost."""

import pyarrow as pa

from merlin_conformance.backends import Backend
from merlin_conformance.dataset.samples import extreme, table_of
from merlin_schema import Schema, Tags

_TYPES = {
    "big": "int64",
    "unsigned": "uint64",
    "float": "float32",
    "flag": "bool",
    "text": "string",
    "bytes": "binary",
    "price": "decimal(30, 2)",
    "day": "date",
    "when": "timestamp[us, Europe/Paris]",
    "items": "list<int64>",
    "point": "struct<x: int64, names: list<string>>",
}
_WITHOUT_NULLS = {"whole": "uint64", "wholes": "list<int64>", "pair": "fixed_list<float64, 2>"}


def awkward(backend: Backend, rows: int = 24) -> tuple[pa.Table, Schema]:
    """Return the columns that a backend can hold. `id` counts the rows, and `k` repeats."""
    columns = {
        "id": pa.array(range(24)),
        "k": pa.array([row * 5 % 7 for row in range(24)], pa.int32()),
        "late": pa.array([None] * 13 + list("abcdefghijk")),
    }
    for part in (table_of(_TYPES, extreme, 24), table_of(_WITHOUT_NULLS, extreme, 24, nulls=False)):
        columns |= dict(zip(part.column_names, part.columns, strict=True))
    table = pa.table(columns)
    table = table.select([name for name in columns if not backend.cannot_hold(table[name])])
    schema = Schema.from_arrow(table.schema).with_facts(name="clicks", unique_keys=[["id", "k"]])
    schema["k"] = schema["k"].with_tags(Tags.USER_ID).with_facts(min=0, max=6, nullable=False)
    schema["wholes"] = schema["wholes"].with_tags([Tags.ITEM, "own"]).with_properties({"size": 16})
    return table[:rows], schema
