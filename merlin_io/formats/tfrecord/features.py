"""The features of some examples, as Arrow arrays.

A feature is a list of bytes, floats or integers, or has no kind and is null. The Arrow type that
it is read in says which kind it must have, and whether it must have exactly one value.
"""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_io.formats.tfrecord.wire import (
    FIELD_1,
    FIELD_2,
    FIELD_3,
    Spans,
    UnusualEncodingError,
    stable_order,
)
from merlin_schema.arrays.arrow import from_numpy, offsets_of, to_numpy
from merlin_schema.arrays.column import Array
from merlin_schema.arrays.selection import runs

SEQUENCE = "##SEQUENCE##"  # TFX's name for the struct of a `SequenceExample`'s feature lists.

_BYTES, _FLOATS, _INTEGERS = FIELD_1, FIELD_2, FIELD_3
_NAMES = {_BYTES: "bytes_list", _FLOATS: "float_list", _INTEGERS: "int64_list"}
_IS_KIND = np.isin(np.arange(256), list(_NAMES))
_KINDS = {
    pa.string(): _BYTES,
    pa.binary(): _BYTES,
    pa.float32(): _FLOATS,
    pa.int64(): _INTEGERS,
    pa.bool_(): _INTEGERS,
}


class FeatureColumn:
    """One `Feature` message for each row. An absent one is empty."""

    def __init__(self, messages: Spans) -> None:
        self._kinds = messages.first_tags()
        if (_IS_KIND.take(self._kinds) != (messages.starts < messages.stops)).any():
            raise UnusualEncodingError
        self._short = messages.short_inner()
        self._spans = self._short or messages.fields(self._kinds)[0]

    def seen_type(self) -> pa.DataType:
        """Return the narrowest type that holds the rows of the kind that comes first."""
        if not (is_set := self._kinds > 0).any():
            return pa.null()
        kind = int(self._kinds[is_set.argmax()])
        _, counts, values = self._values(kind)
        leaf = values.type if kind != _BYTES else pa.string() if _is_utf8(values) else pa.binary()
        return leaf if (counts == 1).all() else pa.list_(leaf)

    def read(self, wanted: pa.DataType) -> tuple[pa.Array, Array]:
        """Return the rows in a type, and which of them do not fit it and so are null."""
        is_list, total = pa.types.is_list(wanted), len(self._kinds)
        leaf = wanted.value_type if is_list else wanted
        if leaf not in _KINDS:
            return pa.nulls(total, wanted), self._kinds > 0
        rows, counts, values = self._values(_KINDS[leaf])
        fits = np.ones(len(rows), bool) if is_list else counts == 1
        if leaf == pa.string():
            with suppress(pa.ArrowInvalid):
                values = values.cast(leaf)
        if values.type != leaf and (wrong := _wrong_values(values, leaf)) is not None:
            fits[np.repeat(np.arange(len(rows)), counts)[wrong]] = False
        if not fits.all():
            values = values.filter(from_numpy(np.repeat(fits, counts)))
            rows, counts = rows[fits], counts[fits]
        array = values if values.type == leaf else values.cast(leaf)
        if len(rows) == total and not is_list:
            return array, np.zeros(total, bool)
        lengths, is_valid = np.zeros(total, np.int64), np.zeros(total, bool)
        lengths[rows], is_valid[rows] = counts, True
        if is_list:
            array = _lists(lengths, array, is_valid)
        else:
            array = array.take(_with_nulls(np.cumsum(lengths) - lengths, is_valid))
        return array, (self._kinds > 0) & ~is_valid

    def texts(self, rows: Array) -> list[str]:
        """Return some rows as their kind and their values, such as `int64_list [1, 2]`."""
        texts = ["null"] * len(rows)
        for kind, name in _NAMES.items():
            if len(chosen := np.flatnonzero(self._kinds[rows] == kind)):
                of_kind, counts, values = self._values(kind)
                lists = _lists(counts, values, np.ones(len(counts), bool))
                listed = lists.take(from_numpy(np.searchsorted(of_kind, rows[chosen]))).to_pylist()
                for at, row in zip(chosen.tolist(), listed, strict=True):
                    texts[at] = f"{name} {row}"
        return texts

    def _values(self, kind: int) -> tuple[Array, Array, pa.Array]:
        """Return the rows of one kind, how many values each has, and all the values."""
        rows = np.flatnonzero(self._kinds == kind)
        spans = self._spans if len(rows) == len(self._kinds) else self._spans.take(rows)
        if kind == _BYTES:
            counts, strings = (np.ones_like(rows), spans) if self._short else spans.repeated()
            return rows, counts, strings.to_arrow()
        packed = spans if self._short else spans.fields(FIELD_1)[0]
        counts, numbers = packed.floats() if kind == _FLOATS else packed.varints()
        return rows, counts, from_numpy(numbers)


class FeatureListColumn:
    """One `FeatureList` message for each row where it is present: a feature for each step."""

    def __init__(self, messages: Spans, is_present: Array) -> None:
        self._lengths, steps = messages.repeated()
        self._steps, self._is_present = FeatureColumn(steps), is_present

    def seen_type(self) -> pa.DataType:
        """Return the type of lists of its steps."""
        return pa.list_(self._steps.seen_type())

    def read(self, wanted: pa.DataType) -> tuple[pa.Array, Array]:
        """Return the rows in a type, and which of them have a step that does not fit it."""
        steps, wrong = self._steps.read(wanted.value_type)
        misfits = np.zeros(len(self._lengths), bool)
        misfits[np.repeat(np.arange(len(misfits)), self._lengths)[wrong]] = True
        return _lists(self._lengths, steps, self._is_present), misfits

    def texts(self, rows: Array) -> list[str]:
        """Return some rows as lists of their steps."""
        offsets, positions = runs(offsets_of(self._lengths)[rows], self._lengths[rows])
        steps = self._steps.texts(positions)
        return [
            f"[{', '.join(steps[start:stop])}]" if is_present else "null"
            for start, stop, is_present in zip(
                offsets[:-1], offsets[1:], self._is_present[rows], strict=True
            )
        ]


class Entries:
    """One map from names to messages for each row."""

    def __init__(self, maps: Spans) -> None:
        self._data, self._rows = maps.data, np.arange(len(maps.starts))
        self._found: dict[str, list[tuple[Array, Spans]]] = {}
        # Most writers give all rows the same names in the same order, so a round has one name.
        for rows, entries in (rounds := maps.rounds()):
            if same := entries.after_same_key():
                self._found.setdefault(same[0].decode(), []).append((rows, same[1]))
            else:
                self._add_by_name(*maps.joined([(rows, entries), *rounds]))

    @property
    def names(self) -> Collection[str]:
        """Every name that some row has."""
        return self._found.keys()

    def get(self, name: str) -> tuple[Spans, Array]:
        """Return each row's message of this name, and whether it has one. The last one counts."""
        groups, total = self._found.get(name, []), len(self._rows)
        if groups and np.array_equal(groups[-1][0], self._rows):
            return groups[-1][1], np.ones(total, bool)
        (starts, stops), is_present = np.zeros((2, total), np.int64), np.zeros(total, bool)
        for rows, found in groups:
            starts[rows], stops[rows], is_present[rows] = found.starts, found.stops, True
        return Spans(self._data, starts, stops), is_present

    def _add_by_name(self, rows: Array, entries: Spans) -> None:
        keys, values = entries.fields(FIELD_1, FIELD_2)
        encoded = keys.to_arrow().dictionary_encode()
        names, codes = encoded.dictionary.to_pylist(), to_numpy(encoded.indices)
        groups = np.split(stable_order(codes, len(names)), np.cumsum(np.bincount(codes))[:-1])
        for name, group in zip(names, groups, strict=True):
            self._found.setdefault(name.decode(), []).append((rows[group], values.take(group)))


class SequenceColumn:
    """All the feature lists of each row, as a struct."""

    def __init__(self, entries: Entries, rows: int) -> None:
        self._entries, self._rows = entries, rows

    def seen_type(self) -> pa.DataType:
        """Return the struct of every feature list that some row has."""
        return pa.struct([(name, self._field(name).seen_type()) for name in self._entries.names])

    def read(self, wanted: pa.DataType) -> tuple[pa.Array, Array]:
        """Return the rows in a type, and which of them do not fit it and so are null."""
        fields, misfits = [], np.zeros(self._rows, bool)
        for field in wanted:
            array, wrong = self._field(field.name).read(field.type)
            fields.append(array)
            misfits |= wrong
        validity = from_numpy(~misfits).buffers()[1:]
        return pa.Array.from_buffers(wanted, self._rows, validity, children=fields), misfits

    def texts(self, rows: Array) -> list[str]:
        """Return some rows as their names and lists."""
        fields = {name: self._field(name).texts(rows) for name in self._entries.names}
        return ["; ".join(f"{n}: {t[at]}" for n, t in fields.items()) for at in range(len(rows))]

    def _field(self, name: str) -> FeatureListColumn:
        return FeatureListColumn(*self._entries.get(name))


class Examples:
    """Some `Example` or `SequenceExample` messages, as columns that are decoded on demand.

    Attributes:
        names: The columns that some row has.
    """

    def __init__(self, messages: Spans) -> None:
        context, lists = map(Entries, messages.fields(FIELD_1, FIELD_2))
        if SEQUENCE in context.names:
            raise ValueError(f"a feature is named {SEQUENCE}, which is kept for feature lists")
        self.names = [*context.names, *[SEQUENCE] * bool(lists.names)]
        self._rows = len(messages.starts)
        self._context, self._sequence = context, SequenceColumn(lists, self._rows)

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, name: str) -> FeatureColumn | SequenceColumn:
        return self._sequence if name == SEQUENCE else FeatureColumn(self._context.get(name)[0])


def _wrong_values(values: pa.Array, leaf: pa.DataType) -> Any:
    """Return which values are not of a type that is narrower than their kind, if any may be."""
    if leaf == pa.bool_():
        return to_numpy(values) >> 1 != 0
    if leaf == pa.string():
        return np.array([v.decode(errors="ignore").encode() != v for v in values.to_pylist()])
    return None


def _is_utf8(values: pa.Array) -> bool:
    with suppress(pa.ArrowInvalid):
        values.cast(pa.large_string())
        return True
    return False


def _lists(lengths: Array, items: pa.Array, is_valid: Array) -> pa.Array:
    offsets = pa.py_buffer(offsets_of(lengths).astype(np.int32))
    buffers = [from_numpy(is_valid).buffers()[1], offsets]
    return pa.Array.from_buffers(pa.list_(items.type), len(lengths), buffers, children=[items])


def _with_nulls(positions: Array, is_valid: Array) -> pa.Array:
    buffers = [from_numpy(is_valid).buffers()[1], pa.py_buffer(positions)]
    return pa.Array.from_buffers(pa.int64(), len(positions), buffers)
