"""Which rows fail which rules, at one bit for each row."""

from collections.abc import Iterator

import numpy as np

from merlin_schema.arrays.block import Block
from merlin_schema.arrays.column import Array, to_host
from merlin_schema.checking.tally import Subject

_PAGE_ROWS = 2**16


def label_of(rule: str, column: str) -> str:
    """Return a rule and its column as `Report.ignoring` names them."""
    return f"{rule}:{column}" if column else rule


class FailedRows:
    """The failing rows of each file, by label. Only pages that hold a failure take memory."""

    def __init__(self) -> None:
        self._pages: dict[tuple[int, int], dict[str, Array]] = {}

    def add(self, subject: Subject, file: int, rows: Array) -> None:
        """Add rows of a file, which come in rising order."""
        label, rows = label_of(subject.rule, ".".join(subject.path)), to_host(rows)
        for some in np.split(rows, np.flatnonzero(np.diff(rows // _PAGE_ROWS)) + 1):
            if len(some):
                mask = np.zeros(_PAGE_ROWS, bool)
                mask[some % _PAGE_ROWS] = True
                page = self._pages.setdefault((file, int(some[0]) // _PAGE_ROWS), {})
                page[label] = np.packbits(mask) | page.get(label, np.uint8(0))

    def merge(self, other: "FailedRows") -> None:
        """Add the failing rows that were found elsewhere."""
        for key, labels in other._pages.items():
            page = self._pages.setdefault(key, {})
            for label, bits in labels.items():
                page[label] = bits | page.get(label, np.uint8(0))

    def between(self, file: int, start: int, stop: int | None) -> "FailedRows":
        """Return the part that a reader of some rows of one file needs."""
        part = FailedRows()
        if stop is None:
            part._pages = {key: page for key, page in self._pages.items() if key[0] == file}
        else:
            part._pages = {key: self._pages[key] for key in self._keys(file, start, stop)}
        return part

    def masks(self, block: Block) -> dict[str, Array]:
        """Return, for each label, which of a block's rows fail."""
        if block.offsets is None or not len(block):
            return self.masks_between(block.file, block.first_row, block.first_row + len(block))
        offsets = block.offsets - block.offsets[0]
        start = int(block.row_numbers(0))
        masks = self.masks_between(block.file, start, start + int(offsets[-1]) + 1)
        return {label: mask[offsets] for label, mask in masks.items()}

    def masks_between(self, file: int, start: int, stop: int) -> dict[str, Array]:
        """Return, for each label, which of a file's rows from `start` to `stop` fail."""
        masks: dict[str, Array] = {}
        for key in self._keys(file, start, stop):
            first = key[1] * _PAGE_ROWS
            low, high = max(start, first), min(stop, first + _PAGE_ROWS)
            for label, bits in self._pages[key].items():
                if label not in masks:
                    masks[label] = np.zeros(stop - start, bool)
                failing = np.unpackbits(bits)[low - first : high - first]
                masks[label][low - start : high - start] = failing
        return masks

    def _keys(self, file: int, start: int, stop: int) -> Iterator[tuple[int, int]]:
        pages = range(start // _PAGE_ROWS, -(-stop // _PAGE_ROWS))
        return ((file, page) for page in pages if (file, page) in self._pages)
