"""Importing NVTabular's `categories` folder, and giving its codes where ours would differ.

Each vocabulary is `unique.NAME.parquet`, a file or a folder of parts, whose pandas index holds the
codes. `meta.NAME.parquet` counts the reserved codes, but a saved workflow has none of these.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from merlin_dag.ops.categorify.learning import given_values
from merlin_dag.ops.categorify.vocabulary import UNKNOWN, Vocabulary
from merlin_dag.ops.kernels.numbers import Scalars, nan_as_null
from merlin_io.discovery.listing import list_level
from merlin_io.discovery.location import PathLike, StorePath, locate
from merlin_schema.arrays.column import Array, namespace_of

_FILE = re.compile(r"(unique|meta)\.(.+)\.parquet", re.DOTALL)
_PART = re.compile(r"part\.[0-9]+\.parquet")
_FIRST = UNKNOWN + 1


class _Stored(NamedTuple):
    table: pa.Table
    first: int


def read_categories(
    folder: PathLike,
    names: Collection[str] | None,
    single_table: bool,
    other_buckets: bool,
    storage_options: Mapping[str, Any] | None,
) -> tuple[dict[str, pa.Table], int | dict[str, int] | None]:
    """Return a folder's vocabularies in the order of their codes, and their `num_buckets`."""
    place = locate(folder, storage_options or {})
    files = _files_in(place)
    found = sorted({name for _, name in files})
    wanted = found if names is None else [names] if isinstance(names, str) else list(names)
    if missing := [name for name in wanted if name not in found]:
        raise FileNotFoundError(f"{place.name} has no vocabulary {missing[0]!r}; it has {found}")
    if not wanted:
        raise ValueError("names is empty; leave it out to import every vocabulary")
    stored = {name: _vocabulary(name, files, single_table) for name in wanted}
    stored = dict(sorted(stored.items(), key=lambda item: (item[1].first, len(item[1].table))))
    firsts = [first for _, first in stored.values()]
    sizes = [len(table) for table, _ in stored.values()]
    in_one_range = firsts == list(accumulate(sizes[:-1], initial=firsts[0]))
    if single_table and not in_one_range:
        raise ValueError(
            f"the codes of {list(stored)} do not follow one another, so they are not a single "
            "table; leave out single_table, or give names= with just that table's vocabularies"
        )
    hashed = {name: first - UNKNOWN for name, (_, first) in stored.items() if first > _FIRST}
    buckets = firsts[0] - UNKNOWN if single_table else hashed
    if buckets not in (1, {}) and not other_buckets:
        raise _hashed(hashed, may_be_one_table=in_one_range and not single_table)
    tables = {name: table for name, (table, _) in stored.items()}
    return tables, None if buckets in (1, {}) else buckets


def nvtabular_codes(vocabulary: Vocabulary, columns: Sequence[Scalars]) -> Array:
    """Return `vocabulary.codes`, but take NaN for null, as pandas does, unless it has a code."""
    codes, nulled = vocabulary.codes(columns), list(map(nan_as_null, columns))
    if all(after is before for after, before in zip(nulled, columns, strict=True)):
        return codes
    return namespace_of(codes).where(codes == UNKNOWN, vocabulary.codes(nulled), codes)


def _hashed(buckets: Mapping[str, int], may_be_one_table: bool) -> ValueError:
    name, *others = buckets
    return ValueError(
        f"the codes of {name!r} start at {UNKNOWN + buckets[name]}"
        + f" (and those of {others} start late too)" * bool(others)
        + ". If NVTabular had single_table=True, pass that here as well" * may_be_one_table
        + (". Otherwise it" if may_be_one_table else ", so NVTabular")
        + " hashed unknown values into buckets. Those cannot be reproduced, as they depend on the "
        "device and, on a CPU, on a row's index. Pass other_buckets=True to keep the codes of "
        "known values and hash the unknown ones differently"
    )


def _files_in(folder: StorePath) -> dict[tuple[str, str], list[StorePath]]:
    """Return the files by their kind and their vocabulary, with parts in order."""
    try:
        place = folder.child("categories") if "categories" in _listing(folder) else folder
    except FileNotFoundError:
        raise FileNotFoundError(f"{folder.name} does not exist") from None
    files = {}
    for name, kind in _listing(place).items():
        if named := _FILE.fullmatch(name):
            at = place.child(name)
            inside = filter(_PART.fullmatch, _listing(at)) if kind == "folder" else ()
            parts = sorted(inside, key=lambda part: int(part.split(".")[1]))
            if found := [at] if kind == "file" else list(map(at.child, parts)):
                files[named[1], named[2]] = found
    if not files:
        raise FileNotFoundError(
            f"{folder.name} has no unique.NAME.parquet files; give NVTabular's `categories` "
            "folder, or the folder that holds it"
        )
    return files


def _listing(folder: StorePath) -> dict[str, str]:
    return {entry.parts[0]: entry.kind for entry in list_level(folder) if entry.parts}


def _vocabulary(
    name: str, files: Mapping[tuple[str, str], list[StorePath]], single_table: bool
) -> _Stored:
    parts = [(file, _read(file)) for file in files.get(("unique", name), ())]
    table, first = _joined(name, parts)
    reserved = _reserved(files["meta", name][0]) if ("meta", name) in files else None
    starts_with_null = len(table) > 1 and not any(column[0].is_valid for column in table.columns)
    if starts_with_null or ((first or 0) < _FIRST and not reserved):
        raise ValueError(
            f"the vocabulary {name!r} is from a release of NVTabular before 23.06, which had other "
            "reserved codes and did not store them, so it cannot be imported. "
            "Categorify(vocabs={name: path}) keeps its order, and gives row i the code i + 3"
        )
    if reserved:
        offset, count = reserved
        if count != len(table):
            raise ValueError(
                f"the vocabulary {name!r} has {len(table):,} values, but its meta file counts "
                f"{count:,}; a file is missing, or is from another fit"
            )
        if (first := first or offset) != offset and not single_table:
            raise ValueError(
                f"the codes of {name!r} were moved to start at {first}; "
                "pass single_table=True, as NVTabular had it"
            )
    assert first is not None
    return _Stored(given_values(name, table), first)


def _joined(name: str, parts: Sequence[tuple[StorePath, pa.Table]]) -> tuple[pa.Table, int | None]:
    """Return the values in some parts, and the first one's code if that is stored."""
    if not parts:  # A column of just nulls leaves only its `meta` file.
        return pa.table({name: pa.nulls(0)}), None
    parts = [(file, table) for file, table in parts if len(table)] or parts[:1]
    first, before = _first_code(*parts[0]), 0
    for file, table in parts:
        if first and _first_code(file, table) != first + before:
            raise ValueError(f"the codes in {file.name} do not follow on; a part is missing")
        before += len(table)
    tables = [_values(name, table) for _, table in parts]
    return pa.concat_tables(tables, promote_options="permissive"), first


def _values(name: str, table: pa.Table) -> pa.Table:
    """Return the vocabulary's column, or a combination's columns, which come before the counts."""
    if name in table.column_names:
        return table.select([name])
    others = [n for n in table.column_names if n not in _index_of(table)]
    return table.select([n for n in others if not (n.startswith(name) and n.endswith("size"))])


def _index_of(table: pa.Table) -> list[Any]:
    return list((table.schema.pandas_metadata or {}).get("index_columns", ()))


def _first_code(file: StorePath, table: pa.Table) -> int | None:
    match _index_of(table):
        case [{"start": int(start), "stop": int(stop)}] if stop - start == len(table):
            return start
        case [str(column)] if len(table) and pa.types.is_integer(table[column].type):
            codes = table[column].to_numpy()
            if (codes[1:] - codes[:-1] == 1).all():
                return int(codes[0])
        case []:
            return None
    raise ValueError(f"the index of {file.name} does not count its rows, so it has been edited")


def _reserved(file: StorePath) -> tuple[int, int]:
    """Return the first code of the values, and their number."""
    for row in _read(file).to_pylist():
        match row:
            case {"kind": "unique", "offset": int(offset), "num_indices": int(count)}:
                return offset, count
    raise ValueError(f"{file.name} does not count the codes, as NVTabular's does")


def _read(file: StorePath) -> pa.Table:
    content = pa.BufferReader(file.read())
    try:
        return pq.ParquetFile(content).read()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"cannot read {file.name}: {error}") from None
