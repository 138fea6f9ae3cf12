"""The work of checking one file, in steps that are short and may run anywhere."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Protocol

import pyarrow as pa

from merlin_io.checking.proofs import settle_from_footer
from merlin_io.discovery.data_file import DataFile
from merlin_io.formats.detect import format_of, open_reader
from merlin_io.formats.hive import PartitionColumns
from merlin_io.formats.parquet.reader import ParquetReader, Piece
from merlin_io.formats.reader import Reader, UnreadableFileError
from merlin_io.formats.text.options import TextOptions
from merlin_schema.arrays.block import Block
from merlin_schema.checking.matching import Widths
from merlin_schema.checking.table_plan import Checker, TablePlan
from merlin_schema.checking.tally import Tally
from merlin_schema.text import printable, without_credentials

_WIDTHS = {"csv": Widths.NONE, "jsonl": Widths.NONE, "parquet": Widths.NO_SECONDS}
_KEY_BYTES_A_STEP = 8 * 2**20
_LARGEST_KEYED_TRIP = 64 * 2**20  # A worker holds all the keys of a step until it answers.


@dataclass(frozen=True)
class Job:
    """What all steps of one check share."""

    checker: Checker
    engine: str | None
    text: TextOptions
    scan: bool


@dataclass
class Result:
    """What a step counted, the bytes of files that it stands for, and the steps that follow."""

    tally: Tally = field(default_factory=Tally)
    done_bytes: int = 0
    following: list["Step"] = field(default_factory=list)


class Step(Protocol):
    """A share of the work on the file numbered `index`."""

    @property
    def index(self) -> int:
        """The file's place in the list of files."""

    def suits_cluster(self) -> bool:
        """Return whether the step may be sent to a worker."""

    def fill(self, result: Result) -> None:
        """Do the work."""


def widths_of(format: str) -> Widths:
    """Return which widths of types a format keeps."""
    return _WIDTHS.get(format, Widths.ALL)


def run(step: Step) -> Result:
    """Do a step. If its file turns out unreadable, what was counted until then is kept."""
    result = Result()
    try:
        step.fill(result)
    except UnreadableFileError as error:
        result.tally.unreadable[step.index] = error.message, error.help
    except Exception as error:
        # Stores and decoders have classes of their own. A built-in one is no fault of the file.
        if type(error).__module__ == "builtins" and not isinstance(error, OSError | UnicodeError):
            raise
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        cause = printable(without_credentials(cause).partition("\n")[0])
        result.tally.unreadable[step.index] = cause, "is it there and whole, and may you read it?"
    return result


def run_remotely(step: Step) -> Result:
    """Do a step on a worker, with those that follow it and cannot be sent back."""
    result = run(step)
    while result.following and isinstance(result.following[0], _Reading):
        later = run(result.following.pop())
        result.tally.merge(later.tally)
        result.done_bytes += later.done_bytes
        result.following = later.following
    return result


@dataclass(frozen=True)
class OpenFile:
    """Hold a file's columns and its footer against the schema, and plan what is left to read."""

    job: Job
    index: int
    file: DataFile

    def suits_cluster(self) -> bool:
        """Return whether the step may be sent to a worker."""
        return not self.job.checker.has_keys or self.file.size <= _LARGEST_KEYED_TRIP

    def fill(self, result: Result) -> None:
        """Do the work."""
        job, tally = self.job, result.tally
        result.done_bytes = self.file.size
        format = format_of(self.file, job.engine)
        reader = open_reader(self.file, format, job.checker.schema, job.text)
        folders = PartitionColumns(self.file, reader.arrow_schema, job.checker.schema)
        plan = job.checker.plan(folders.arrow_schema, widths_of(format))
        plan.start_file(tally, self.index)
        if not isinstance(reader, ParquetReader):
            result.done_bytes = 0
            result.following = [_ReadBlock(self.index, _stream(self, reader, folders, plan))]
            return
        tally.rows = sum(reader.group_rows)
        lots = settle_from_footer(reader, plan, tally, trust=not job.scan)
        share = self.file.size // len(lots) if lots else 0
        steps = [_ReadPieces(job, self.index, reader, folders, lot, share) for lot in lots]
        result.done_bytes -= share * len(lots)
        result.following += steps


@dataclass(frozen=True)
class _ReadPieces:
    """Read and test column chunks of a Parquet file."""

    job: Job
    index: int
    reader: ParquetReader
    folders: PartitionColumns
    pieces: Sequence[Piece]
    share: int

    def suits_cluster(self) -> bool:
        sizes = (
            self.reader.decoded_bytes(self.reader.metadata.row_group(group), name)
            for group, columns in self.pieces
            for name in columns
            if name not in self.folders
        )
        return not self.job.checker.has_keys or sum(sizes) <= _LARGEST_KEYED_TRIP

    def fill(self, result: Result) -> None:
        result.done_bytes += self.share
        result.tally.chunks_read += sum(len(piece.columns) for piece in self.pieces)
        plan = self.job.checker.plan(self.folders.arrow_schema, _WIDTHS["parquet"])
        _TestBatches(self.index, plan, self._batches()).fill(result)

    def _batches(self) -> Iterator[tuple[int, Block]]:
        first_rows = [0, *accumulate(self.reader.group_rows)]
        stored = [
            Piece(group, [name for name in columns if name not in self.folders])
            for group, columns in self.pieces
        ]
        wanted = {
            id(piece): whole.columns for piece, whole in zip(stored, self.pieces, strict=True)
        }
        for piece, start, table in self.reader.read(stored, in_passing=True):
            rows = _rows_to_spell_out(table) if self.job.checker.has_keys else len(table)
            for at in range(0, len(table), max(rows, 1)):
                part = table.slice(at, rows) if rows < len(table) else table
                block = self.folders.added_to(Block(part), wanted[id(piece)])
                yield first_rows[piece.group] + start + at, block


def _rows_to_spell_out(table: pa.Table) -> int:
    """Return how many rows to take at once, given that a key holds a dictionary's strings whole."""
    coded = (c.chunk(0).dictionary for c in table.columns if pa.types.is_dictionary(c.type))
    row_bytes = sum(entries.nbytes // max(len(entries), 1) for entries in coded)
    return _KEY_BYTES_A_STEP // row_bytes + 1 if row_bytes else len(table)


@dataclass(frozen=True)
class _Reading:
    """A step that holds its file open, and so stays on the machine where it was made."""

    index: int

    def suits_cluster(self) -> bool:
        return False


@dataclass(frozen=True)
class _TestBatches(_Reading):
    """Test batches, each with its first row. Pause to hand keys over, as a group may be huge."""

    plan: TablePlan
    batches: Iterator[tuple[int, Block]]

    def fill(self, result: Result) -> None:
        keys, held = result.tally.keys, 0
        for first_row, block in self.batches:
            known = len(keys)
            self.plan.check(replace(block, file=self.index, first_row=first_row), result.tally)
            held += sum(table.nbytes for _, table in keys[known:])
            if held > _KEY_BYTES_A_STEP:
                result.following = [self]
                return


@dataclass(frozen=True)
class _ReadBlock(_Reading):
    """Read and test the next block of a file that has no footer."""

    stream: Iterator[tuple[Tally, int]]

    def fill(self, result: Result) -> None:
        if counted := next(self.stream, None):
            result.tally, result.done_bytes = counted
            result.following = [self]


def _stream(
    opened: OpenFile, reader: Reader, folders: PartitionColumns, plan: TablePlan
) -> Iterator[tuple[Tally, int]]:
    first_row, bytes_left = 0, opened.file.size
    for stored in reader.blocks([name for name in plan.columns if name not in folders]):
        block = folders.added_to(stored, plan.columns)
        tally = Tally(len(block.table), chunks_read=len(plan.columns))
        plan.check(replace(block, file=opened.index, first_row=first_row), tally)
        first_row += len(block.table)
        # Readers do not tell their position. This guess slows down, so it never runs out.
        done = min(block.table.nbytes // 2, bytes_left // 8)
        bytes_left -= done
        yield tally, done
    yield Tally(), bytes_left
