"""A format that merlin-schema lacks. An entry point in pyproject.toml adds it."""

import sqlite3
from contextlib import closing

import pyarrow as pa

from merlin_io import Format

_DECLARED = {
    pa.bool_(): "BOOLEAN",
    pa.int64(): "INTEGER",
    pa.float64(): "REAL",
    pa.string(): "TEXT",
    pa.binary(): "BLOB",
}
_TYPES = {declared: kind for kind, declared in _DECLARED.items()}


def write_sqlite(table, path, name):
    """Add an Arrow table to a database."""
    columns = ", ".join(f"{_quoted(field.name)} {_DECLARED[field.type]}" for field in table.schema)
    # SQLite would store NaN as null, so it goes in as text.
    rows = ([v if v == v else "NaN" for v in row.values()] for row in table.to_pylist())
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"CREATE TABLE {_quoted(name)} ({columns})")
        marks = ", ".join("?" * table.num_columns)
        database.executemany(f"INSERT INTO {_quoted(name)} VALUES ({marks})", rows)


def read_sqlite(file):
    """Return the batches of the one table in an open database file."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(file.read())
        ((name,),) = database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")
        declared = database.execute(
            "SELECT name, type FROM pragma_table_info(?)", [name]
        ).fetchall()
        rows = database.execute(f"SELECT * FROM {_quoted(name)} ORDER BY rowid").fetchall()
    columns = {}
    for place, (column, kind) in enumerate(declared):
        convert = {"BOOLEAN": bool, "REAL": float}.get(kind, lambda value: value)
        values = [None if row[place] is None else convert(row[place]) for row in rows]
        columns[column] = pa.array(values, _TYPES[kind])
    return pa.table(columns).to_reader()


SQLITE = Format(read_sqlite, suffixes=["sqlite"], signature=rb"SQLite format 3\0")


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'
