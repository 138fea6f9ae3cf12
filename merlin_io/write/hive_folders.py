"""Hive partitioning: `key=value` folders whose names read back as exactly their values."""

import re
import sys
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from urllib.parse import quote

import numpy as np
import pyarrow as pa

from merlin_io.discovery.data_file import DataFile
from merlin_io.discovery.patterns import HIVE_NULL, partition_of
from merlin_io.formats.hive import PartitionColumns
from merlin_io.tables.casting import cast_table
from merlin_schema import Schema
from merlin_schema.arrays.arrow import table_of_rows
from merlin_schema.arrays.block import Block
from merlin_schema.model.logical_types import is_uuid

_MAX_NAME_BYTES = 255
_ASCII = re.compile("[\0-\x7f]+")


class HiveFolders:
    """The folders for some columns of a table, which is to be stored with `schema`.

    `beside` is the path of a file that the new ones are to join, if there is one.
    """

    def __init__(
        self, keys: Sequence[str], found: pa.Schema, schema: Schema, beside: str = ""
    ) -> None:
        self.keys, self._schema = list(keys), schema[list(keys)]
        self._spelled = {key: _key_name(key, beside) for key in keys}
        self._types = {key: found.field(key).type for key in keys}
        self._names: dict[tuple[str, str | None], str] = {}
        for key, kind in self._types.items():
            if pa.types.is_nested(kind) or not key:
                raise ValueError(f"cannot partition on {key!r}: it must be a named scalar column")
            if is_uuid(found.field(key)):
                raise ValueError(f"to partition on a UUID, pass dtypes={{{key!r}: 'string'}}")
        if len(self._types) < len(keys):
            raise ValueError(f"partition_on names a column twice: {self.keys}")
        if len(keys) == len(found):
            raise ValueError("partition_on takes every column, which leaves none for the files")

    def split(self, table: pa.Table) -> Iterator[tuple[str, pa.Table]]:
        """Yield each folder with its rows, in their order and without the folder's columns."""
        values = [table[key].combine_chunks() for key in self.keys]
        codes = np.stack([_codes(array) for array in values])
        order = np.lexsort(codes)
        changes = np.flatnonzero(np.diff(codes[:, order]).any(axis=0)) + 1
        rows = table.drop_columns(self.keys).take(order)
        for start, stop in pairwise([0, *changes.tolist(), len(table)]):
            cells = (array.slice(order[start], 1) for array in values)
            yield "/".join(map(self._name, self.keys, cells)), rows.slice(start, stop - start)

    def canonical_folder(self, file: DataFile) -> str | None:
        """Return our name for the folder of a file, which another tool may spell otherwise."""
        with suppress(ValueError):
            return "/".join(self._name(key, self._read(key, text)) for key, text in file.partition)
        return None

    def _name(self, key: str, cell: pa.Array) -> str:
        try:
            text = _text(cell)
        except pa.ArrowException:
            raise ValueError(f"column {key!r} holds a value that is not text in UTF-8") from None
        if (key, text) not in self._names:
            name = f"{self._spelled[key]}={HIVE_NULL if text is None else _escaped(text)}"
            if len(name.encode()) > _MAX_NAME_BYTES:
                raise ValueError(f"column {key!r} holds a value too long for a folder: {name:.50}")
            if not self._reads_back(name, text):
                raise ValueError(f"{text!r} in column {key!r} would not read back from a folder")
            self._names[key, text] = name
        return self._names[key, text]

    def _reads_back(self, name: str, text: str | None) -> bool:
        with suppress(ValueError):
            return _text(self._read(*partition_of((name,))[0])) == text
        return False

    def _read(self, key: str, text: str | None) -> pa.Array:
        """Return the value that a reader takes a folder for."""
        file = DataFile("", "", 0, partition=((key, text),))
        columns = PartitionColumns(file, pa.schema([]), self._schema)
        block = columns.added_to(Block(table_of_rows(1)), [key])
        if block.unparsed:
            raise ValueError(text)
        return cast_table(block.table, self._types, [key])[key].combine_chunks()


def refuse_case_collisions(new: Iterable[str], old: Iterable[str]) -> None:
    """Raise if a new folder would be one with another, on a disk that ignores case."""
    seen = {_folded(folder): folder for folder in old}
    for folder in new:
        if (other := seen.setdefault(_folded(folder), folder)) != folder:
            raise ValueError(f"this disk ignores case, so it cannot tell {folder} from {other}")


def warn_of_empty_values(folders: Iterable[str]) -> None:
    """Warn of the one value that Spark cannot read from a folder, however it is spelled."""
    pairs = (pair for folder in folders for pair in partition_of(tuple(folder.split("/"))))
    for key in sorted({key for key, text in pairs if text == ""}):
        warnings.warn(
            f"column {key!r} holds an empty string, and Spark refuses a folder with an empty "
            "partition value; if Spark is to read it, replace that value, say with null",
            stacklevel=2,
        )


def _folded(name: str) -> str:
    # macOS also takes an accented letter for the same as a letter and an accent.
    return unicodedata.normalize("NFD", name).casefold()


def _codes(array: pa.Array) -> np.ndarray:
    if pa.types.is_null(array.type):
        return np.zeros(len(array), np.int32)
    if pa.types.is_floating(array.type):  # By their bits, since -0.0 is not 0.0 in a name.
        array = array.view(getattr(pa, f"int{array.type.bit_width}")())
    return np.asarray(array.dictionary_encode("encode").indices)


def _text(cell: pa.Array) -> str | None:
    if pa.types.is_timestamp(cell.type) and cell.type.tz:  # An old offset may have seconds.
        in_utc = _text(cell.cast(pa.timestamp(cell.type.unit)))
        return in_utc and f"{in_utc}Z"
    text: str | None = cell.cast(pa.string())[0].as_py()
    if text and pa.types.is_floating(cell.type):  # Spark parses only Java's spelling.
        return text.replace("nan", "NaN").replace("inf", "Infinity").replace("e+", "e")
    return text


def _key_name(key: str, beside: str) -> str:
    """Spell a key as older folders do, since Spark and DuckDB refuse a mix of spellings."""
    in_ascii = _escaped(key, only_ascii=True)
    if f"/{in_ascii}=" in f"/{beside}":
        return in_ascii
    return _escaped(key).replace("%20", " ")  # DuckDB and Polars do not decode keys.


def _escaped(text: str, only_ascii: bool = False) -> str:
    if only_ascii or sys.getfilesystemencoding() != "utf-8":
        name = quote(text, safe="")
    else:  # Spark reads each escape as one character, so all beyond ASCII has to stay as it is.
        name = _ASCII.sub(lambda run: quote(run[0], safe=""), text)
    # Readers skip names that start so, and take one of them for null. Windows drops a last dot.
    if name.startswith(("_", ".")):
        name = f"%{ord(name[0]):X}{name[1:]}"
    return name[:-1] + "%2E" if name.endswith(".") else name
