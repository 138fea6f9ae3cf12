"""A text file as chunks: all of them, or those of one split.

Only the text before a line break tells whether it is in quotes. So splits after the first need an
index of where chunks start, from one pass that parses nothing. It goes to workers with the reader.
"""

import codecs
import threading
import uuid
from abc import abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from functools import cached_property, partial
from typing import Any

from merlin_io.discovery.data_file import DataFile
from merlin_io.formats.reader import Reader, Split, UnreadableFileError, byte_splits
from merlin_io.formats.resuming import resumed
from merlin_io.formats.text.chunks import SAMPLE_BYTES, Chunk, cut_into_chunks
from merlin_io.formats.text.decoding import raw_pieces, utf8_pieces
from merlin_schema.arrays.block import Block

_HEAD_BYTES = 4096


class TextFile:
    """The records of a file from an `offset` in its UTF-8, which is at `line`.

    `cut` is `cut_into_chunks`, with the format's own way to measure records.
    """

    def __init__(
        self,
        file: DataFile,
        encoding: str | None,
        block_bytes: int,
        offset: int = 0,
        line: int = 1,
        cut: Callable[..., Iterator[Chunk]] = cut_into_chunks,
    ) -> None:
        self._file, self._decode = file, partial(utf8_pieces, encoding=encoding)
        self._block_bytes, self._first, self._cut = block_bytes, (offset, line), cut
        self._starts: dict[int, list[tuple[int, int]]] = {}  # By chunk size: offsets and lines.
        self._length, self._step = 0, 0
        self._key, self._lock = uuid.uuid4().hex, threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def chunks(self, size: int) -> Iterator[Chunk]:
        """Yield all chunks. A pass that gets to the end leaves the index for that size."""
        (offset, line), starts = self._first, []
        for chunk in self._cut(self._measured(), size, offset=offset, line=line):
            starts.append((offset, chunk.line))
            offset += len(chunk.data)
            yield chunk
        if size in (self._block_bytes, self._step):
            self._starts[size] = starts

    def splits(self, size: int, streams: bool) -> Sequence[Split]:
        """Return what `Reader.cut` does."""
        if not streams and (self._file.size <= size or self._skipped is None):
            return [Split()]
        if self._skipped is None:
            self._step = self._step_for(size)
            self._index(self._step)
        splits = byte_splits(self._length if self._skipped is None else self._file.size, size)
        self._step = self._step_for(size) if splits[1:] else 0
        return splits

    def index_if_cut(self) -> bool:
        """Make the index now if the file is cut, and return whether it is."""
        return bool(self._step and self._index(self._step))

    def chunks_of(self, split: Split) -> Iterator[Chunk]:
        """Yield the chunks that start in a split."""
        if split == Split():
            yield from self.chunks(self._block_bytes)
            return
        step = self._step_for(split.size)
        starts = self._index(step) if split.number else [self._first]
        for offset, line in [start for start in starts if split.holds(start[0])][:1]:
            with closing(self._pieces(offset, split)) as pieces:
                for chunk in self._cut(pieces, step, line=line):
                    yield chunk
                    if not split.holds(offset := offset + len(chunk.data)):
                        return

    def _step_for(self, size: int) -> int:
        return min(self._block_bytes, -(-size // 4))

    def _index(self, step: int) -> list[tuple[int, int]]:
        with self._lock:
            for _ in () if step in self._starts else self.chunks(step):
                pass
        return self._starts[step]

    def _measured(self) -> Iterator[bytes]:
        length = 0
        for piece in self._decode(self._file):
            length += len(piece)
            yield piece
        self._length = length

    @cached_property
    def _skipped(self) -> int | None:
        """The bytes of a byte order mark, or None if the file does not start as plain UTF-8."""
        head = self._file.head(_HEAD_BYTES)
        text = head.removeprefix(codecs.BOM_UTF8)
        return len(head) - len(text) if next(self._decode(self._file)).startswith(text) else None

    def _pieces(self, offset: int, split: Split) -> Generator[bytes, None, None]:
        if self._skipped is not None and self._skipped + self._length == self._file.size:
            return raw_pieces(self._file, self._skipped + offset)  # The index has validated it.
        return resumed(self._file, self._decode, self._key, offset, (split.number + 1) * split.size)


class TextReader(Reader):
    """A reader whose `blocks_of` parses the chunks of a `TextFile`."""

    _is_settled = False

    @property
    @abstractmethod
    def _text(self) -> TextFile: ...

    def __getstate__(self) -> dict[str, Any]:
        with suppress(UnreadableFileError, OSError):  # An error is the worker's to meet.
            self.locate_splits()
        return dict(vars(self))

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        """Yield every row in order, in bounded memory."""
        return self.blocks_of(columns, Split())

    def cut(self, size: int, streams: bool = False) -> Sequence[Split]:
        """Return splits of about `size` bytes of text."""
        return self._text.splits(size, streams)

    def locate_splits(self) -> None:
        """Make the index of chunks now, and settle how the first rows write numbers and dates."""
        if self._text.index_if_cut() and not self._is_settled:
            # If those leave it open, the whole file is searched, which no worker should repeat.
            with suppress(UnreadableFileError):
                start = Split(size=4 * SAMPLE_BYTES, is_last=False)
                next(self.blocks_of(self.arrow_schema.names, start), None)
            self._is_settled = True
