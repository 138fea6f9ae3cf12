"""A vocabulary: values in the order of their codes."""

import numpy as np
import pyarrow as pa

from merlin_dag.indexing.key_index import KeyIndex, columns_of
from merlin_schema.arrays.column import Array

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
