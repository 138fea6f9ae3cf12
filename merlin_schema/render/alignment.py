"""Text in aligned columns, for terminals."""

import unicodedata
from collections.abc import Iterable, Sequence

from merlin_schema.text import printable


def aligned(cells: Iterable[Sequence[str]]) -> list[str]:
    """Return a printable line for each row of cells, in columns."""
    rows = [[printable(cell) for cell in row] for row in cells]
    widths = [max(map(display_width, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            c + " " * (w - display_width(c)) for c, w in zip(row, widths, strict=True)
        ).rstrip()
        for row in rows
    ]


def display_width(text: str) -> int:
    """Return how many cells of a terminal a text takes."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )
