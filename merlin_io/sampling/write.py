"""Where a sample goes, and in which format."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext, suppress
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from merlin_io.dataset import Dataset
from merlin_io.discovery.data_file import DataFile
from merlin_io.discovery.location import StorePath, locate
from merlin_io.execute.clusters import Serial, global_dask_client
from merlin_io.jobs.check import check
from merlin_io.sampling.lines import csv_header, csv_lines, json_lines
from merlin_io.sampling.parts import PIECE_BYTES, sampled_parts, sampled_table
from merlin_io.sources import FileSource, TableSource
from merlin_io.tables.files import Files
from merlin_io.tables.frame_kind import FrameKind
from merlin_io.tables.lazy_table import for_each
from merlin_io.tables.partitions import joined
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
    source = TableSource(sampled_table(sampler, ROW_GROUP_BYTES), FrameKind("arrow"))
    Dataset(source, schema=sampler.schema.excluding_by_name(absent)).to_parquet(
        path, mode="overwrite" if overwrite else "error", storage_options=storage_options
    )


def _write_file(sampler: Sampler, target: StorePath, engine: str, overwrite: bool) -> None:
    """Write under another name first, so that a failure leaves the old file whole."""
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
    """Yield the encoded rows in order. A few pieces at a time are made in parallel."""
    parts = sampled_parts(sampler, PIECE_BYTES)
    while some := list(islice(parts, _PIECES_AT_ONCE)):
        yield from for_each(some, list(sampler.columns), partial(_encoded, encode))


def _encoded(encode: Callable[[pa.Table], Any], tables: Iterator[pa.Table]) -> Any:
    return encode(joined(tables))


def _cast(types: pa.Schema, table: pa.Table) -> pa.Table:
    return table.cast(types).combine_chunks()


def _read_back(file: DataFile, engine: str, sampler: Sampler) -> None:
    """Refuse a text file that does not read as it was meant, since text has no types."""
    fragments = FileSource(Files([file], engine)).fragments(sampler.schema)
    # Workers need not see a local disk.
    with Serial() if global_dask_client() and not file.filesystem else nullcontext():
        report = check(fragments, Checker(sampler.schema, False, sampler.environment))
    unreadable = [finding for finding in report.unchecked if finding.rule == "file.unreadable"]
    problems = [finding.message for finding in (*unreadable, *report.errors)]
    if report.rows != sampler.rows:
        problems.append(f"it has {report.rows:,} rows")
    if problems:
        raise ValueError(
            f".{engine} cannot hold this sample: when it is read back, {problems[0]}; "
            "write .parquet or .arrow"
        )
