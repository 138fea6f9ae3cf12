"""The hash vectors themselves are in the conformance kit."""

import pyarrow as pa

from merlin_schema.arrays.arrow import from_arrow
from merlin_schema.arrays.hashing import hash_rows


def hashed(array):
    return hash_rows([from_arrow(array)]).tolist()


def test_neighbours_slices_and_dictionaries_change_no_hash():
    values = ["a", "", "abcdefghi", None, "abcdefgh", "a"]
    alone = [hashed(pa.array([value], "string"))[0] for value in values]
    assert hashed(pa.array(values)) == alone
    assert hashed(pa.array(values)[2:]) == alone[2:]
    assert hashed(pa.array(values).dictionary_encode()) == alone
