"""Which rows go into which batch of which rank. Only row counts are needed, and nothing is read.

The table is a list of chunks, such as row groups. An epoch orders them, and each rank takes one
contiguous shard of the result. A shuffled shard is cut again, into streams that take turns to give
a batch, so that loader workers who also take turns read different chunks. Each stream interleaves
several chunks, one in each lane, and shuffles one window of rows at a time.

Random orders come from the project's own hash, so they are the same on every platform and in every
release. NumPy's generators may change their streams.
"""

import hashlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise, tee
from typing import Any, NamedTuple

import numpy as np

from merlin_io.loader.options import BatchOptions
from merlin_schema.arrays.column import Array
from merlin_schema.arrays.hashing import GOLDEN, mix
from merlin_schema.text import counted

# These four are part of the order that a seed stands for.
_STREAMS = 4
_LANES = 4
_MEMORY_CHUNKS_PER_WINDOW = 64
_MOST_MEMORY_CHUNKS = 1024

_ROWS_AT_ONCE = 16_384
_CHUNK_ORDER, _FIRST_ROW, _ROW_ORDER = range(3)


class RowRange(NamedTuple):
    """A partition's rows from `start` to `stop`, of a read that goes on to `end` in its lane."""

    partition: int
    start: int
    stop: int
    end: int
    lane: int = 0


class Window(NamedTuple):
    """Row ranges end to end, the seed that shuffles them if any, and then each batch's rows."""

    pieces: list[RowRange]
    seed: int | None
    batches: list[range]


class BatchPlan:
    """One rank's batches in any epoch.

    Args:
        lengths: The rows of each partition.
        cuts: For each partition, where a read can start. None means at any row.
        options: Their `seed` is ignored, since each epoch may have another.

    Attributes:
        count: The number of batches, which is the same for every rank.
        streams: Batch `i` comes from stream `i % streams`.
        at_once: How many batches one task converts.
    """

    def __init__(
        self, lengths: Sequence[int], cuts: Sequence[Sequence[int] | None], options: BatchOptions
    ) -> None:
        self._options, self._total = options, sum(lengths)
        self._chunks = _chunks(lengths, cuts, options)
        self.count, self._shard = _shard(self._total, options)
        self._per_window = _ceil_div(options.window, options.batch_size)
        divisible = options.shuffle and self.count > self._per_window >= _STREAMS
        self.streams = _STREAMS if divisible else 1
        self.at_once = min(self._per_window, _ceil_div(_ROWS_AT_ONCE, options.batch_size))

    def fingerprint(self) -> dict[str, Any]:
        """Return all that decides the batches of the ranks, apart from the seed and the epoch."""
        names = ("batch_size", "global_size", "drop_last", "shuffle")
        fingerprint = {name: getattr(self._options, name) for name in names} | {"rows": self._total}
        if self._options.shuffle:
            sizes = repr([chunk.stop - chunk.start for chunk in self._chunks]).encode()
            digest = hashlib.sha256(sizes).hexdigest()[:16]
            fingerprint |= {"window": self._options.window, "row_groups": digest}
        return fingerprint

    def windows(self, seed: int, epoch: int, wanted: range) -> list[Iterator[Window]]:
        """Return, for each stream, the windows that hold any of the `wanted` batches."""
        seed = derived_seed(seed, epoch)
        batches = [range(stream, self.count, self.streams) for stream in range(self.streams)]
        bounds = [self._shard.start]
        for own in batches:
            bounds.append(bounds[-1] + self._rows_in(own))
        ranges = _cut(self._ordered(seed), pairwise(bounds))
        return [
            self._stream(chunks, own, wanted, seed)
            for chunks, own in zip(ranges, batches, strict=True)
        ]

    def _ordered(self, seed: int) -> list[RowRange]:
        if not self._options.shuffle:
            return self._chunks
        order = permutation(len(self._chunks), derived_seed(seed, _CHUNK_ORDER))
        chunks = [self._chunks[index] for index in order.tolist()]
        if len(self._shard) == self._total:
            return chunks
        # Starting at any row moves the shards and the dropped rows, even within a single chunk.
        first = derived_seed(seed, _FIRST_ROW) % self._total
        head, tail = _cut(chunks, [(0, first), (first, self._total)])
        return tail + head

    def _stream(
        self, chunks: list[RowRange], own: range, wanted: range, seed: int
    ) -> Iterator[Window]:
        options = self._options
        pieces: Iterable[RowRange] = [piece._replace(end=piece.stop) for piece in chunks]
        if options.shuffle:
            size = _ceil_div(self._per_window, self.streams)
            pieces = _interleaved(pieces, _ceil_div(size * options.batch_size, _LANES))
        else:
            size = self.at_once if wanted.step == 1 else 1
        needed, again = tee(
            at for at in range(0, len(own), size) if any(i in wanted for i in own[at : at + size])
        )
        bounds = ((self._rows_in(own[:at]), self._rows_in(own[: at + size])) for at in again)
        for at, held in zip(needed, _cut(pieces, bounds), strict=True):
            inside = own[at : at + size]
            rows = [
                range(self._rows_in(inside[:index]), self._rows_in(inside[: index + 1]))
                for index, batch in enumerate(inside)
                if batch in wanted
            ]
            row_seed = derived_seed(seed, _ROW_ORDER, options.global_rank, inside[0])
            yield Window(held, row_seed if options.shuffle else None, rows)

    def _rows_in(self, batches: range) -> int:
        """All are full but the last, and the one before if it has to lend the last one a row."""
        size, last = self._options.batch_size, self.count - 1
        left = len(self._shard) - size * last
        rows = size * len(batches)
        if last in batches:
            rows -= size - max(left, 1)
        return rows - 1 if not left and last - 1 in batches else rows


def derived_seed(seed: int, *path: int) -> int:
    """Return a seed of its own for each path: `seed = mix(mix(seed) + step)` for every step."""
    state = np.array([seed], np.uint64)
    for step in path:
        state = mix(mix(state) + np.uint64(step))
    return int(state[0])


def permutation(count: int, seed: int, xp: Any = np) -> Array:
    """Return the int64 numbers below `count`, sorted by `mix(seed + number * GOLDEN)`.

    The number takes the index of the hash's lowest `count.bit_length()` bits. So there are no
    ties for a sorting algorithm to settle, and a plain sort does the work of a slower argsort.
    """
    numbers = xp.arange(count, dtype=np.uint64)
    low_bits = np.uint64(2 ** count.bit_length() - 1)
    keys = mix(numbers * GOLDEN + np.uint64(seed))
    keys &= ~low_bits
    keys |= numbers
    keys.sort()
    keys &= low_bits
    return keys.view(np.int64)


def _shard(total: int, options: BatchOptions) -> tuple[int, range]:
    """Return each rank's number of batches, and this rank's rows among the epoch's."""
    ranks, size, rank = options.global_size, options.batch_size, options.global_rank
    count = total // (ranks * size) if options.drop_last else _ceil_div(total, ranks * size)
    if count * ranks > total:
        raise ValueError(
            f"{counted(total, 'row')} cannot give {ranks} ranks the same number of batches with "
            f"batch_size={size}; pass drop_last=True to leave out the rows that are over"
        )
    used = min(total, count * ranks * size)
    return count, range(used * rank // ranks, used * (rank + 1) // ranks)


def _chunks(
    lengths: Sequence[int], cuts: Sequence[Sequence[int] | None], options: BatchOptions
) -> list[RowRange]:
    """Return the runs of rows that are read together. Rows in memory are cut up to be shuffled."""
    total = sum(lengths)
    fine = min(total, options.window) // _MEMORY_CHUNKS_PER_WINDOW
    step = max(1, fine, total // _MOST_MEMORY_CHUNKS) if options.shuffle else total + 1
    return [
        RowRange(partition, start, stop, stop)
        for partition, (rows, inner) in enumerate(zip(lengths, cuts, strict=True))
        for start, stop in pairwise([0, *(range(0, rows, step) if inner is None else inner), rows])
        if start < stop
    ]


def _cut(pieces: Iterable[RowRange], bounds: Iterable[tuple[int, int]]) -> Iterator[list[RowRange]]:
    """Yield the parts of `pieces` between each pair of rows. The pairs ascend, without overlap."""
    rest, piece, passed = iter(pieces), RowRange(0, 0, 0, 0), 0
    for start, stop in bounds:
        parts = []
        while start < stop:
            while passed <= start:
                piece = next(rest)
                passed += piece.stop - piece.start
            shift, reached = piece.stop - passed, min(stop, passed)
            parts.append(piece._replace(start=start + shift, stop=reached + shift))
            start = reached
        yield parts


def _interleaved(chunks: Iterable[RowRange], step: int) -> Iterator[RowRange]:
    """Yield `step` rows from each lane in turn. A lane whose chunk is used up takes the next."""
    waiting = iter(chunks)
    lanes = deque(chunk._replace(lane=lane) for lane, chunk in enumerate(islice(waiting, _LANES)))
    while lanes:
        rest = lanes.popleft()
        stop = min(rest.start + step, rest.end)
        yield rest._replace(stop=stop)
        if stop < rest.end:
            lanes.append(rest._replace(start=stop))
        elif chunk := next(waiting, None):
            lanes.append(chunk._replace(lane=rest.lane))


def _ceil_div(count: int, size: int) -> int:
    return -(-count // size)
