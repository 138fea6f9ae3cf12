"""A vocabulary: values in the order of their codes, and the lookup of those codes."""

import threading
import uuid
from collections.abc import Sequence
from typing import Any, Self
from weakref import WeakValueDictionary

import numpy as np
import pyarrow as pa

from merlin_dag.ops.categorify.category_keys import keys_of, kind_of
from merlin_dag.ops.categorify.indexes import Index, index_of
from merlin_dag.ops.kernels.numbers import Scalars, as_scalars
from merlin_schema import DType, dtype, dtypes
from merlin_schema.arrays.arrow import from_arrow, from_numpy
from merlin_schema.arrays.column import Array, Numbers, Strings, is_on_device, namespace_of
from merlin_schema.arrays.hashing import words_of

NULL, UNKNOWN = 1, 2  # 0 is left for padding.

_in_this_process: "WeakValueDictionary[str, Vocabulary]" = WeakValueDictionary()


class Vocabulary:
    """Row `i` of a table has the code `first + i`. It never changes, so copies share its indexes.

    A table of several columns holds combinations. A row of just nulls reserves a code, but nulls
    in the data still get `NULL`.
    """

    def __init__(self, table: pa.Table, first: int = UNKNOWN + 1) -> None:
        self.table, self.first = table, first
        self._token, self._lock = uuid.uuid4().hex, threading.Lock()
        self._indexes: dict[DType, Index] = {}
        self._parts: tuple[Vocabulary, Vocabulary, Vocabulary] | None = None

    def __len__(self) -> int:
        return len(self.table)

    def __deepcopy__(self, _: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared, (self._token, self.table, self.first)

    def codes(self, columns: Sequence[Scalars]) -> Array:
        """Return each row's code, `NULL` or `UNKNOWN`, in a new array."""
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
            codes[~column.validity] = NULL
        return codes

    def repeated(self) -> Array:
        """Return the positions of the rows that equal an earlier one."""
        codes = self.codes(columns_of(self.table))
        return np.flatnonzero((codes != np.arange(len(self)) + self.first) & (codes != NULL))

    def _index(self, wanted: DType) -> Index:
        with self._lock:
            if wanted not in self._indexes:
                values, places = in_type(self.table[0].combine_chunks(), wanted)
                wide = self.first + len(self) >= 2**31
                codes = (places + self.first).astype(np.int64 if wide else np.int32)
                self._indexes[wanted] = index_of(keys_of(values), codes, UNKNOWN)
            return self._indexes[wanted]

    def parts(self) -> tuple["Vocabulary", "Vocabulary", "Vocabulary"]:
        """Return the vocabularies of the first column, of the others, and of pairs of codes."""
        with self._lock:
            if self._parts is None:
                head, rest = map(Vocabulary, (self.table.select([0]), self.table.remove_column(0)))
                known = _pairs(head, rest, columns_of(self.table))
                pairs = pa.table([from_numpy(known.values)], ["pair"])
                self._parts = head, rest, Vocabulary(pairs, self.first)
            return self._parts


def columns_of(table: pa.Table) -> list[Scalars]:
    """Return a table's columns in the inner form."""
    return [as_scalars(from_arrow(column)) for column in table.columns]


def _pairs(head: Vocabulary, rest: Vocabulary, columns: Sequence[Scalars]) -> Numbers:
    left, right = head.codes(columns[:1]), rest.codes(columns[1:])
    xp = namespace_of(left if is_on_device(left) else right)  # Strings are always on the host.
    left, right = xp.asarray(left, np.int64), xp.asarray(right)
    pairs = left * (rest.first + len(rest)) + right
    return Numbers(dtypes.int64, pairs, (left != NULL) | (right != NULL))


def in_type(values: pa.Array, wanted: DType) -> tuple[Scalars, Array]:
    """Return those of the values that a column of some type can hold, and their positions.

    Converting the vocabulary rather than the data is exact, and is done only once.
    """
    held, places = dtype(values.type), np.arange(len(values))
    if values.null_count:
        places = places[as_scalars(from_arrow(values)).validity]
        values = values.drop_null()
    if not len(values) or wanted == dtypes.unknown:
        return as_scalars(from_arrow(pa.nulls(0, wanted.to_arrow))), places[:0]
    if kind_of(held) != kind_of(wanted):
        raise TypeError(f"the vocabulary holds {held}, but the data holds {wanted}")
    given = as_scalars(from_arrow(values))
    if held == wanted or kind_of(held) == "text":
        return given, places
    cast = values.cast(wanted.to_arrow, safe=False)
    before, after = words_of(given), words_of(as_scalars(from_arrow(cast)))
    exact = (before.kind == after.kind) & (before.body == after.body)
    kept = np.flatnonzero(exact)
    if held.is_float and wanted.is_float:  # Whoever lists 0.1 means it for float32 too.
        kept = np.concatenate([kept, np.flatnonzero(~exact & np.isfinite(cast.to_numpy()))])
    return as_scalars(from_arrow(cast.take(from_numpy(kept)))), places[kept]


def _shared(token: str, table: pa.Table, first: int) -> Vocabulary:
    """Unpickle to one object for each process, so that a worker indexes the values once."""
    arrived = Vocabulary(table, first)
    arrived._token = token
    return _in_this_process.setdefault(token, arrived)
