"""The index of a table by its columns' values."""

import threading
import uuid
from collections.abc import Sequence
from typing import Any, Self, cast
from weakref import WeakValueDictionary

import numpy as np
import pyarrow as pa

from merlin_dag.indexing.category_keys import keys_of, kind_of
from merlin_dag.indexing.indexes import Index, index_of
from merlin_schema import DType, dtype, dtypes
from merlin_schema.arrays.arrow import from_arrow, from_numpy, to_numpy
from merlin_schema.arrays.column import Array, Numbers, Strings, is_on_device, namespace_of
from merlin_schema.arrays.hashing import words_of

_Scalars = Numbers | Strings
_PART_CODES = 2, 1, 0  # `first`, `missing` and `null` for the parts of a key of several columns.

_in_this_process: "WeakValueDictionary[str, KeyIndex]" = WeakValueDictionary()


class KeyIndex:
    """Gives each key a code: by default the first row of a table that equals it, or else -1.

    Keys are equal if their values are, in any width. Null matches null, and NaN matches NaN. It
    never changes, so copies share what it has built.

    Args:
        table: The known keys.
        first: The code of the first row.
        missing: The code of a key that is in no row.
        null: A code for the key whose columns are all null, whether or not it is in a row.
    """

    _is_exact = True  # If not, floats are rounded to the keys' type, and other kinds are refused.

    def __init__(
        self, table: pa.Table, first: int = 0, missing: int = -1, null: int | None = None
    ) -> None:
        if null is None:
            rows = np.flatnonzero(np.all([_are_null(c) for c in table.columns], axis=0))
            null = first + int(rows[0]) if len(rows) else missing
        self.table, self.first, self.missing, self.null = table, first, missing, null
        self._token, self._lock = uuid.uuid4().hex, threading.Lock()
        self._indexes: dict[DType, Index] = {}
        self._parts: tuple[KeyIndex, KeyIndex, KeyIndex] | None = None

    def __len__(self) -> int:
        return len(self.table)

    def __deepcopy__(self, _: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared, (self._token, type(self), self.table, self.first, self.missing, self.null)

    def codes(self, columns: Sequence[_Scalars]) -> Array:
        """Return each row's code, in a new array."""
        if len(columns) > 1:
            head, rest, whole = self.parts()
            return whole.codes([_pairs(head, rest, columns)])
        (column,) = columns
        index = self._indexes.get(column.dtype) or self._index(column.dtype)
        if isinstance(column, Strings) and len(column.strings) <= len(column):
            codes = column.spread(index.find(column.strings))  # A dictionary is looked up once.
        else:
            codes = index.find(keys_of(column))
        if column.validity is not None:
            codes[~column.validity] = self.null
        return codes

    def in_type(self, wanted: DType) -> tuple[_Scalars, Array]:
        """Return the first column's values that some type can hold, and their codes.

        Converting the table rather than the data is exact, and is done only once.
        """
        values, codes = self.table[0].combine_chunks(), np.arange(len(self)) + self.first
        if values.null_count:
            values, codes = values.drop_null(), codes[~_are_null(self.table[0])]
        if not len(values) or wanted == dtypes.unknown:
            return _scalars(pa.nulls(0, wanted.to_arrow)), codes[:0]
        given = _scalars(values)
        if not self._is_exact and kind_of(held := dtype(values.type)) != kind_of(wanted):
            raise TypeError(f"the vocabulary holds {held}, but the data holds {wanted}")
        if given.dtype == wanted or kind_of(given.dtype) == "text":
            return given, codes
        if given.dtype.is_integer and wanted.precision:  # Arrow refuses a narrow decimal at once.
            values = values.cast(pa.decimal128(20))
        converted = values.cast(wanted.to_arrow, safe=False)
        before, after = words_of(given), words_of(_scalars(converted))
        exact = (before.kind == after.kind) & (before.body == after.body)
        kept = np.flatnonzero(exact)
        if not self._is_exact and given.dtype.is_float and wanted.is_float:
            # Whoever lists 0.1 means it for float32 too.
            kept = np.concatenate(
                [kept, np.flatnonzero(~exact & np.isfinite(converted.to_numpy()))]
            )
        return _scalars(converted.take(from_numpy(kept))), codes[kept]

    def parts(self) -> tuple["KeyIndex", "KeyIndex", "KeyIndex"]:
        """Return the indexes of the first column, of the others, and of pairs of their codes."""
        with self._lock:
            if self._parts is None:
                tables = self.table.select([0]), self.table.remove_column(0)
                head, rest = (_made(type(self), table, *_PART_CODES) for table in tables)
                known = _pairs(head, rest, columns_of(self.table))
                pairs = pa.table([from_numpy(known.values)], ["pair"])
                self._parts = head, rest, KeyIndex(pairs, self.first, self.missing, self.null)
            return self._parts

    def _index(self, wanted: DType) -> Index:
        with self._lock:
            if wanted not in self._indexes:
                values, codes = self.in_type(wanted)
                codes = codes.astype(np.int64 if self.first + len(self) >= 2**31 else np.int32)
                self._indexes[wanted] = index_of(keys_of(values), codes, self.missing)
            return self._indexes[wanted]


def columns_of(table: pa.Table) -> list[_Scalars]:
    """Return a table's columns of single values in the inner form."""
    return list(map(_scalars, table.columns))


def _scalars(values: pa.Array | pa.ChunkedArray) -> _Scalars:
    return cast(_Scalars, from_arrow(values))


def _are_null(column: pa.ChunkedArray) -> Array:
    return to_numpy(column.combine_chunks().is_null())


def _pairs(head: KeyIndex, rest: KeyIndex, columns: Sequence[_Scalars]) -> Numbers:
    """Return one integer for each row's two codes. It is 0, and null, if both parts are null."""
    left, right = head.codes(columns[:1]), rest.codes(columns[1:])
    xp = namespace_of(left if is_on_device(left) else right)  # Strings are always on the host.
    pairs = xp.asarray(left, np.int64) * (rest.first + len(rest)) + xp.asarray(right)
    return Numbers(dtypes.int64, pairs, pairs != 0)


def _made(kind: type[KeyIndex], *arguments: Any) -> KeyIndex:
    KeyIndex.__init__(index := kind.__new__(kind), *arguments)
    return index


def _shared(token: str, *arguments: Any) -> KeyIndex:
    """Unpickle to one object for each process, so that a worker indexes the values once."""
    arrived = _made(*arguments)
    arrived._token = token
    return _in_this_process.setdefault(token, arrived)
