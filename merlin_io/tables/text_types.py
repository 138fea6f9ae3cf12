"""Typing several text files alike, though each was typed from its own cells."""

import operator
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import pyarrow as pa

from merlin_io.formats.reader import Reader
from merlin_io.scan.files import FileFragment, ListedFile, naming
from merlin_schema.checking.matching import Widths

F = TypeVar("F", FileFragment, FileFragment | ListedFile)


def in_shared_types(listed: Sequence[ListedFile], opened: list[F]) -> list[F]:
    """Give text files the types that all their cells fit, as if they were one file."""
    texts = {f.index: f for f in opened if isinstance(f, FileFragment) and f.widths is Widths.NONE}

    def reopen(change: Callable[[Reader], Reader]) -> None:
        for at, file in texts.items():
            with naming(file.name):
                if (reader := change(file.reader)) is not file.reader:
                    texts[at] = replace(listed[at], open_reader=lambda _: reader).open()

    if len(texts) > 1 and any(file.reader.decimal_mark == "." for file in texts.values()):
        reopen(operator.methodcaller("beside_points"))
    disputed = _disputed(texts.values(), {})
    blank = {at: file.reader.blank_among(disputed) for at, file in texts.items()}
    for _ in range(2):  # A file that the widest type does not hold gives strings. Then all do.
        if disputed := _disputed(texts.values(), blank):
            reopen(operator.methodcaller("widened", disputed))
    return [texts.get(file.index, file) for file in opened]


def _disputed(
    texts: Iterable[FileFragment], blank: Mapping[int, Collection[str]]
) -> dict[str, list[pa.DataType]]:
    """Return the types of each column that has several. Those of blank columns are left out."""
    found: dict[str, dict[pa.DataType, bool]] = {}
    for file in texts:
        for column in (c for c in file.reader.arrow_schema if c.type != pa.null()):
            counts = found.setdefault(column.name, {})
            counts[column.type] = counts.get(column.type) or column.name not in blank.get(
                file.index, ()
            )
    return {n: [t for t in counts if counts[t]] for n, counts in found.items() if len(counts) > 1}
