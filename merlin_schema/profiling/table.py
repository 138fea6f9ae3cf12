"""The profile of a table, and how to get one for a table in memory."""

from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_arrow
from merlin_schema.arrays.frames import named_columns, naming_column, to_arrow
from merlin_schema.arrays.streams import is_stream, stream_of
from merlin_schema.profiling.batches import BATCH_VALUES, profile_batch
from merlin_schema.profiling.columns import ColumnProfile
from merlin_schema.profiling.merging import merged, merged_columns
from merlin_schema.profiling.storage import compared_form, read_profile, to_message, write_profile
from merlin_schema.stores.small_files import Options, PathOrUrl
from merlin_schema.text import counted
from merlin_schema.views import view


@dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """Summaries of a table's columns, from `profile`, `Dataset.profile` or `Profile.load`.

    `profile[name]` is one column's, and iterating gives them all. `a + b` is the profile of the
    rows of both, in which a column that one of them lacks is null there.

    Attributes:
        rows: The table's rows.
        columns: Each column's profile by its name, in the table's order.
    """

    rows: int
    columns: Mapping[str, ColumnProfile]

    def __getitem__(self, name: str) -> ColumnProfile:
        return self.columns[name]

    def __iter__(self) -> Iterator[ColumnProfile]:
        return iter(self.columns.values())

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Profile):
            return NotImplemented
        return compared_form(self.rows, self.columns) == compared_form(other.rows, other.columns)

    def __repr__(self) -> str:
        return (
            f"<Profile of {counted(self.rows, 'row')} and {counted(len(self.columns), 'column')}>"
        )

    def __str__(self) -> str:
        return view("profile_text", self)

    def __add__(self, other: "Profile") -> "Profile":
        if not isinstance(other, Profile):
            return NotImplemented
        rows = (self.rows, other.rows)
        return Profile(sum(rows), merged_columns(self.columns, other.columns, rows))

    def save(self, path: PathOrUrl, storage_options: Options = None) -> None:
        """Write the profile to a path or fsspec URL. A failure leaves the old file whole."""
        write_profile(to_message(self.rows, self.columns), path, storage_options)

    @classmethod
    def load(cls, path: PathOrUrl, storage_options: Options = None) -> "Profile":
        """Return a saved profile. Any other file raises a `ValueError` that says what is wrong."""
        return cls(*read_profile(path, storage_options))

    def to_json(self) -> str:
        """Return the figures as JSON, for other programs to read. It cannot be loaded again."""
        return view("profile_json", self)

    def to_html(self) -> str:
        """Return the profile as one HTML page that needs no network."""
        return view("profile_page", self)

    def _repr_html_(self) -> str:
        return view("notebook_frame", self.to_html())


def profile(data: Any) -> Profile:
    """Return summaries of each column of a table.

    Args:
        data: A table, a frame, a dict of arrays, a lazy source or a stream, as for `check`.
    """
    if is_stream(data):
        return reduce(add, map(profile, stream_of(data).tables()))
    arrays, rows = arrow_columns(data)
    with ThreadPoolExecutor(pa.cpu_count(), "merlin-profile") as pool:
        spread = pool.map if rows >= 2**14 else map  # Small arrays never let go of the GIL.
        columns = spread(profile_array, arrays, arrays.values())
        return Profile(rows, dict(zip(arrays, columns, strict=True)))


def arrow_columns(data: Any) -> tuple[dict[str, pa.ChunkedArray], int]:
    """Return the columns of a table in memory, and its rows."""
    named, rows = named_columns(data)
    for name, times in Counter(name for name, _ in named).items():
        if times > 1:
            raise ValueError(f"the table has {times} columns named {name!r}")
    return {name: _as_arrow(name, values) for name, values in named}, rows


def profile_array(name: str, array: pa.ChunkedArray) -> ColumnProfile:
    """Return the profile of one Arrow column, a batch at a time."""
    if len(array) >= 2**16:
        # Once glibc has freed one block this large, it keeps twice as much for reuse. Otherwise
        # it returns each column's temporary arrays to the system, and faults them in again.
        np.empty(2**24, np.uint8)
    batches = [array.slice(start, BATCH_VALUES) for start in range(0, len(array), BATCH_VALUES)]
    return reduce(
        merged, (profile_batch(name, from_arrow(b)) for b in batches or [pa.nulls(0, array.type)])
    )


def _as_arrow(name: str, values: Any) -> pa.ChunkedArray:
    with naming_column(name):
        return to_arrow(values)
