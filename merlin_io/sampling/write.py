"""Writing a sample of any length: to a dataset's folder, or to one file."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from merlin_io.dataset import Dataset
from merlin_io.discovery.data_file import DataFile
from merlin_io.discovery.location import StorePath, locate
from merlin_io.execute.clusters import Serial, global_dask_client, is_serial, thread_count
from merlin_io.execute.executor import Executor
from merlin_io.jobs.check import check
from merlin_io.sampling.lines import csv_header, csv_lines, json_lines
from merlin_io.sources import FileSource, TableSource
from merlin_io.tables.files import Files
from merlin_io.tables.frame_kind import FrameKind
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import Partition
from merlin_io.write.contents import refuse_if_inside_table
from merlin_io.write.part_files import ROW_GROUP_BYTES, stored_types
from merlin_io.write.stores import store_for
from merlin_schema.checking.table_plan import Checker
from merlin_schema.sampling.sampler import Sampler

_FORMATS = ("parquet", "csv", "jsonl", "arrow")
_OTHER_SUFFIXES = {
    *("avro", "feather", "ipc", "json", "ndjson", "orc", "pb", "pbtxt", "pq", "tsv", "txt", "xlsx"),
    *("bz2", "gz", "lz4", "xz", "zip", "zst"),
}
_LINES = {"csv": csv_lines, "jsonl": json_lines}
_PIECES_AT_ONCE = 8
_PIECE_BYTES = 2**24


def write_sample(
    sampler: Sampler, path: str, overwrite: bool, storage_options: Mapping[str, Any] | None
) -> None:
    """Write a sample to the file that the suffix of `path` names, or else to a dataset's folder."""
    target = locate(path, storage_options or {})
    suffix = "" if path.endswith(("/", os.sep)) else os.path.splitext(target.path)[1][1:].lower()
    if suffix in _OTHER_SUFFIXES:
        formats = ", ".join(f".{name}" for name in _FORMATS)
        raise ValueError(
            f"a sample is not written as .{suffix}; name a folder, or one of {formats}"
        )
    if not sampler.columns:
        raise ValueError("the schema has no columns to sample")
    if suffix in _FORMATS:
        _write_file(sampler, target, suffix, overwrite)
        return
    # A dataset fills in the columns that it lacks, and a check would find those of no environment.
    absent = [c.name for c in sampler.schema if not (c.deprecated or c.name in sampler.columns)]
    spans = partial(_spans, sampler, range(sampler.rows), ROW_GROUP_BYTES)
    table = LazyTable(sampler.table(0, 0).schema, lambda: [_Part(sampler, s) for s in spans()])
    source = TableSource(table, FrameKind("arrow"))
    Dataset(source, schema=sampler.schema.excluding_by_name(absent)).to_parquet(
        path, mode="overwrite" if overwrite else "error", storage_options=storage_options
    )


def _write_file(sampler: Sampler, target: StorePath, engine: str, overwrite: bool) -> None:
    """Write under another name first, so that a failure leaves the old file whole."""
    refuse_if_inside_table(target)
    store, name = store_for(target.parent), target.path.rpartition("/")[2]
    if store.exists(name):
        if (target.filesystem.isdir if target.filesystem else os.path.isdir)(target.path):
            raise IsADirectoryError("it is a folder; end its name with / to write a dataset there")
        if not overwrite:
            raise FileExistsError(f"{target.name} exists")
    if engine == "jsonl" and not sampler.rows:
        raise ValueError("JSON Lines cannot hold a table without rows")
    found = sampler.table(0, 0).schema
    types = stored_types(found, "snappy") if engine == "parquet" else found
    staged = f".sample-{os.urandom(4).hex()}.tmp"
    store.make_folder("")
    try:
        with store.creating(staged) as file, target.scrubbing("write"):
            if engine in _LINES:
                file.write(csv_header(types.names) if engine == "csv" else b"")
                for lines in _pieces(sampler, _LINES[engine]):
                    file.write(lines)
            else:
                new_writer = pq.ParquetWriter if engine == "parquet" else pa.ipc.new_file
                with new_writer(file, types) as writer:
                    for table in _pieces(sampler, partial(_cast, types)):
                        writer.write_table(table)
            size = file.tell()
        if engine in _LINES:
            place = store.folder.child(staged)
            _read_back(DataFile(place.path, target.name, size, place.filesystem), engine, sampler)
        if not overwrite and store.exists(name):  # Writing may have taken hours.
            raise FileExistsError(f"{target.name} exists")
        store.move({staged: name})
    except BaseException:
        with suppress(OSError):
            store.clear(staged)
        raise


def _pieces(sampler: Sampler, encode: Callable[[pa.Table], Any]) -> Iterator[Any]:
    """Yield the encoded rows in order, while the next few pieces are made in parallel."""
    spans = _spans(sampler, range(sampler.rows), _PIECE_BYTES)
    with Executor(0 if is_serial() else thread_count(), global_dask_client()) as executor:
        calls = (executor.submit_anywhere(_encoded, encode, sampler, span) for span in spans)
        yield from executor.results(calls, _PIECES_AT_ONCE - 1)


def _spans(sampler: Sampler, rows: range, size: int) -> Iterator[range]:
    """Cut rows into ranges that take about `size` bytes each."""
    step = max(size // sampler.row_bytes, 1)
    return (rows[at : at + step] for at in range(0, len(rows), step))


def _encoded(encode: Callable[[pa.Table], Any], sampler: Sampler, rows: range) -> Any:
    return encode(sampler.table(rows.start, rows.stop))


def _cast(types: pa.Schema, table: pa.Table) -> pa.Table:
    return table.cast(types).combine_chunks()


def _read_back(file: DataFile, engine: str, sampler: Sampler) -> None:
    """Refuse a text file that does not read as it was meant, since text has no types."""
    fragments = FileSource(Files([file], engine)).fragments(sampler.schema)
    # Workers need not see a local disk.
    with Serial() if global_dask_client() and not file.filesystem else nullcontext():
        report = check(fragments, Checker(sampler.schema, False, sampler.environment, sampler.now))
    unreadable = [finding for finding in report.unchecked if finding.rule == "file.unreadable"]
    problems = [finding.message for finding in (*unreadable, *report.errors)]
    if report.rows != sampler.rows:
        problems.append(f"it has {report.rows:,} rows")
    if problems:
        raise ValueError(
            f".{engine} cannot hold this sample: when it is read back, {problems[0]}; "
            "write .parquet or .arrow"
        )


class _Part(Partition):
    """Rows of a sample, which are made where they are read."""

    is_fresh = True

    def __init__(self, sampler: Sampler, span: range) -> None:
        self._sampler, self._span, self.rows = sampler, span, len(span)

    def read(
        self, columns: Sequence[str], start: int = 0, stop: int | None = None
    ) -> Iterator[pa.Table]:
        for rows in [*_spans(self._sampler, self._span[start:stop], _PIECE_BYTES)] or [range(0)]:
            yield self._sampler.table(rows.start, rows.stop, columns)
