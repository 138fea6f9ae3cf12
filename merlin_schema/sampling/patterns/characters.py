"""Which characters a part of a pattern stands for. RE2 is asked, so it cannot disagree later."""

import string
from functools import cache, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from merlin_schema.arrays.arrow import offsets_of, to_numpy
from merlin_schema.arrays.column import Array

_MOST = 2**12
_ODD = "\u2028\u200d\u202e\ufeff\ufffd\uffff\u4e2d\U0001f600\U0010ffff"
# The first pool with a match is used.
_PLAIN_POOLS = ("letters and digits", "printable", "letters beyond ASCII", "basic", "all")
_WIDE_POOLS = ("odd", "basic", "all")


@lru_cache(maxsize=1024)
def matching(pattern: str, binary: bool, plain: bool) -> frozenset[int]:
    """Return the codes of characters that match: the plainest ones, or a wide choice."""
    whole = rf"\A{pattern}\z".encode("latin-1" if binary else "utf-8")

    def among(pool: str) -> frozenset[int]:
        codes, characters = _pool(pool, binary)
        matches = to_numpy(pc.match_substring_regex(characters, whole))
        return frozenset(codes[matches][:_MOST].tolist())

    pools = _PLAIN_POOLS if plain else _WIDE_POOLS
    found = next(filter(None, map(among, pools)), frozenset[int]())
    # An odd character stands for its neighbours too.
    return found if found.isdisjoint(map(ord, _ODD)) else found | among("basic")


def strings_from_codes(codes: Array, lengths: Array, binary: bool) -> pa.Array:
    """Return strings of these lengths, from the codes of all their characters in a row."""
    offsets = offsets_of(lengths)
    if binary or not len(codes) or codes.max() < 0x80:
        data = codes.astype(np.uint8).tobytes()
    else:
        data = codes.astype("<u4").tobytes().decode("utf-32-le").encode()
        offsets = offsets_of(1 + np.searchsorted([0x80, 0x800, 0x10000], codes, "right"))[offsets]
    buffers = [None, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.binary() if binary else pa.string(), len(lengths), buffers)


@cache
def _pool(name: str, binary: bool) -> tuple[Array, pa.Array]:
    if name == "letters and digits":
        codes = np.array([*map(ord, string.digits + string.ascii_letters)])
    elif name == "odd":
        codes = np.array([*range(0x500), *map(ord, _ODD)])
    else:
        ends = {"printable": (0x20, 0x7F), "letters beyond ASCII": (0xC0, 0x500)}
        codes = np.arange(*ends.get(name, (0, 0x10000 if name == "basic" else 0x110000)))
    codes = codes[codes < 0x100 if binary else (codes < 0xD800) | (codes > 0xDFFF)]
    return codes, strings_from_codes(codes, np.ones(len(codes), np.int64), binary)
