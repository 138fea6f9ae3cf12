"""A vocabulary: values in the order of their codes."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from merlin_dag.indexing.key_index import KeyIndex, columns_of
from merlin_dag.ops.kernels.numbers import Scalars, as_scalars
from merlin_schema import DType
from merlin_schema.arrays.column import Array, namespace_of
from merlin_schema.arrays.hashing import hash_rows
from merlin_schema.arrays.selection import take

NULL, UNKNOWN = 1, 2  # 0 is left for padding.


class Vocabulary(KeyIndex):
    """Row `i` of a table has the code `first + i`. A table of several columns holds combinations.

    A row of just nulls reserves a code, but nulls in the data still get `NULL`.
    """

    _is_exact = False

    def __init__(self, table: pa.Table, first: int = UNKNOWN + 1) -> None:
        super().__init__(table, first, UNKNOWN, NULL)

    def repeated(self) -> Array:
        """Return the positions of the rows that equal an earlier one."""
        codes = self.codes(columns_of(self.table))
        return np.flatnonzero((codes != np.arange(len(self)) + self.first) & (codes != NULL))


def numbered(
    parts: Mapping[str, tuple[pa.Table, int]], single_table: bool, dtype: DType
) -> dict[str, Vocabulary]:
    """Return vocabularies, given the values of each and the number of codes that it reserves."""
    vocabularies, before = {}, 0
    for name, (table, reserved) in parts.items():
        vocabularies[name] = Vocabulary(table, reserved + before)
        if (last := reserved + before + len(table) - 1) > np.iinfo(dtype.to_numpy).max:
            raise ValueError(
                f"the codes of {name!r} reach {last:,}, which {dtype} cannot hold; "
                "choose a wider dtype, or set max_size"
            )
        before += len(table) * single_table
    return vocabularies


def hash_unknown(codes: Array, columns: Sequence[Scalars], buckets: int) -> None:
    """Spread the unknown values' codes over some buckets, in place."""
    if len(rows := namespace_of(codes).flatnonzero(codes == UNKNOWN)):
        hashes = hash_rows(as_scalars(take(column, rows)) for column in columns)
        codes[rows] = (hashes % np.uint64(buckets)).astype(codes.dtype) + UNKNOWN
