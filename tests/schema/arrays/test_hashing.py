import datetime as dt
import struct
from decimal import Decimal

import pyarrow as pa
import pytest

from merlin_schema.arrays.arrow import from_arrow
from merlin_schema.arrays.hashing import hash_rows

GOLDEN, WORD = 0x9E3779B97F4A7C15, 2**64


def mix(x):
    x = (x + GOLDEN) % WORD
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % WORD
    x = (x ^ x >> 27) * 0x94D049BB133111EB % WORD
    return x ^ x >> 31


def of_bytes(data):
    words = [int.from_bytes(data[at : at + 8], "little") for at in range(0, len(data), 8)]
    return 5 * 2**32 + len(data), sum(mix(w + (i + 1) * GOLDEN) for i, w in enumerate(words))


def hashed(*arrays, seed=0):
    return hash_rows(map(from_arrow, arrays), seed).tolist()


def test_mix_is_splitmix64():
    assert [mix(1234567), mix(1234567 + GOLDEN)] == [6457827717110365317, 3203168211198807973]


@pytest.mark.parametrize(
    ("value", "types", "words"),
    [
        (7, ["int8", "uint16", "int64", "uint64", "float32", "float64"], (0, 7)),
        (-1, ["int8", "int64", "float64"], (0, -1)),
        (-0.0, ["float32"], (0, 0)),
        (True, ["bool"], (0, 1)),
        (Decimal(7), [pa.decimal128(5, 0), pa.decimal128(9, 2), pa.decimal256(50, 30)], (0, 7)),
        (2**63, ["uint64"], (1, 2**63)),
        (2.0**63, ["float64"], (1, 2**63)),
        (0.5, ["float32", "float64"], (2, *struct.unpack("<Q", struct.pack("<d", 0.5)))),
        (float("nan"), ["float32", "float64"], (2, 0x7FF8000000000000)),
        (None, ["null", "int8", "string", "float64"], (3, 0)),
        (dt.date(1970, 1, 3), ["date32", "date64"], (2**32, 2)),
        (dt.time(0, 1), ["time32[s]", "time64[ns]"], (2 * 2**32, 60)),
        (
            dt.datetime(1969, 12, 31, 23, 59, 59, 500_000),
            ["timestamp[ms]", "timestamp[ns]"],
            (3 * 2**32 + 500_000_000, -1),
        ),
        (dt.timedelta(days=1), ["duration[s]", "duration[us]"], (4 * 2**32, 86_400)),
        (Decimal("-1.5"), [pa.decimal128(3, 1), pa.decimal128(30, 25)], of_bytes(b"-1.5")),
        ("", ["string", "binary"], of_bytes(b"")),
        ("12345678", ["string", "large_string"], of_bytes(b"12345678")),
        ("crème brûlée!", ["string", pa.string_view()], of_bytes("crème brûlée!".encode())),
    ],
)
def test_a_value_hashes_as_specified_however_it_is_stored(value, types, words):
    kind, body = words
    for stored in types:
        assert hashed(pa.array([value], stored), seed=42) == [mix(mix(42 + kind) + body)], stored


def test_neighbours_slices_and_dictionaries_change_no_hash():
    values = ["a", "", "abcdefghi", None, "abcdefgh", "a"]
    alone = [hashed(pa.array([value], "string"))[0] for value in values]
    assert hashed(pa.array(values)) == alone
    assert hashed(pa.array(values)[2:]) == alone[2:]
    assert hashed(pa.array(values).dictionary_encode()) == alone


def test_columns_are_taken_in_one_after_another():
    assert hashed(pa.array([1]), pa.array([2])) == [mix(mix(mix(mix(0) + 1)) + 2)]


@pytest.mark.parametrize("stored", ["string", "int8", "float32", pa.decimal128(5, 2)])
def test_no_rows_have_no_hashes(stored):
    assert hashed(pa.array([], stored)) == []
