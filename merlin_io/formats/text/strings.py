"""Kernels for arrays of strings. Only `map_distinct` makes PyArrow load pandas."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from merlin_schema.arrays.arrow import string_buffers, table_of_rows


def string_array(texts: Sequence[bytes]) -> pa.Array:
    """Return texts in UTF-8 as an array."""
    offsets = np.fromiter(itertools.accumulate(map(len, texts), initial=0), np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(texts))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def search(data: bytes, pattern: str) -> bool:
    """Return whether an RE2 pattern occurs in a long text. Other threads run meanwhile."""
    return any_true(pc.match_substring_regex(string_array([data]).view(pa.binary()), pattern))


def any_true(mask: pa.Array) -> bool:
    """Return whether any entry of a mask is true."""
    return bool(pc.any(mask).as_py())


def matching(cells: pa.Array, pattern: str) -> pa.Array:
    """Return a mask of the cells that an RE2 pattern matches in full."""
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def is_in(cells: pa.Array, texts: Sequence[str]) -> pa.Array:
    """Return a mask of the cells that equal one of the texts."""
    return pc.is_in(cells, value_set=string_array([text.encode() for text in texts]))


def keep_where(values: pa.Array, mask: pa.Array) -> pa.Array:
    """Return the values, with null wherever the mask is not true."""
    return pc.if_else(mask, values, pa.nulls(1, values.type)[0])


def null_where(values: pa.Array, mask: pa.Array) -> pa.Array:
    """Return the values, with null wherever the mask is true."""
    return keep_where(values, pc.invert(mask)) if any_true(mask) else values


def keep_matching(cells: pa.Array, pattern: str) -> pa.Array:
    """Return the cells, with null for each that an RE2 pattern does not match in full."""
    return keep_where(cells, matching(cells, pattern))


def unparsed(cells: pa.Array, values: pa.Array) -> pa.Array:
    """Return the cells whose values are null, with null in place of the others."""
    return keep_where(cells, values.is_null())


def raw_bytes(cells: pa.Array) -> bytes:
    """Return the cells' bytes, joined. Null cells may add some, so this only rules things out."""
    offsets, codes = string_buffers(cells)
    return bytes(codes[offsets[0] :].data)


def has_empty(cells: pa.Array) -> bool:
    """Return whether any cell has no characters."""
    offsets, _ = string_buffers(cells)
    return bool((offsets[1:] == offsets[:-1]).any())


def has_padding(cells: pa.Array) -> bool:
    """Return whether any cell may start or end with white space."""
    offsets, codes = string_buffers(cells)
    if offsets[0] == offsets[-1]:
        return False
    edges = (codes.take(at, mode="clip") for at in (offsets[:-1], offsets[1:] - 1))
    return any(edge.min() <= ord(" ") for edge in edges)


def table_of(columns: Mapping[str, pa.Array], rows: int) -> pa.Table:
    """Return a table, which has its rows even if it has no columns."""
    if columns:
        return pa.Table.from_arrays(list(columns.values()), list(columns))
    return table_of_rows(rows)


def map_distinct(cells: pa.Array, convert: Callable[[str], Any], arrow: pa.DataType) -> pa.Array:
    """Convert in Python, once for each distinct text. This is the slow path."""
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), arrow)
    encoded = cells.dictionary_encode()
    converted = [convert(text) for text in encoded.dictionary.to_pylist()]
    if all(value is None for value in converted):
        return pa.nulls(len(cells), arrow)
    return pa.array(converted, arrow).take(encoded.indices)


def parse_rest(values: pa.Array, cells: pa.Array, convert: Callable[[str], Any]) -> pa.Array:
    """Return the values, with the cells that Arrow left unparsed converted in Python."""
    return pc.coalesce(values, map_distinct(unparsed(cells, values), convert, values.type))
