"""A check that reads only the files whose tallies the state lacks."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from merlin_io.execute.executor import map_on_threads
from merlin_io.jobs.check import CheckJob, Tables
from merlin_io.scan.files import ListedFile
from merlin_io.scan.fragment import Fragment, Scan
from merlin_io.scan.job import Fragments, Mapper, scan_all
from merlin_io.sources import FileSource, Source
from merlin_io.state.digests import digest, files_of, fragment_versions, reading_version
from merlin_io.state.folder import DamagedStateError, StateFolder
from merlin_io.state.tally_json import parse_tally, tally_text
from merlin_schema import ColumnSchema, Rule, Schema, dumps
from merlin_schema.arrays.arrow import from_numpy
from merlin_schema.arrays.block import Block
from merlin_schema.checking.tally import Key, Tally
from merlin_schema.sql import ExpressionError, parse

_LARGEST_IN_INDEX = 2**16


class _Entry(NamedTuple):
    """What the index stores for one file. A large tally is empty here, and is the last blob."""

    tally: str
    blobs: list[str]
    has_orphans: bool


class IncrementalCheck:
    """Runs a `CheckJob` on new and changed files, and takes the others' tallies from a state."""

    def __init__(self, folder: StateFolder, source: Source, schema: Schema, tables: Tables) -> None:
        self._folder, self._files = folder, files_of(source)
        self._references = sorted(
            digest(name, version)
            for name, table in tables.items()
            for version in _table_versions(table, schema, name)
        )

    def __call__(self, job: CheckJob, fragments: Fragments) -> None:
        """Add every file's tally to the job's total, and save the state."""
        assert job.total is not None
        job.cut = True  # So that rows are numbered alike on threads, clusters and in quarantines.
        files: Sequence[Any] = job.unsettled_by_logs(fragments)
        digests = fragment_versions(self._files, files)
        versions = dict(zip((file.index for file in files), digests, strict=True))
        settings = self._settings(job)
        stored = self._still_valid(self._folder.load(settings))
        known = {file: stored[version] for file, version in versions.items() if version in stored}
        for tally in self._stored_tallies(known):
            job.total.add(tally)
        entries = {versions[file]: entry for file, entry in known.items()}
        unknown = [file for file in files if file.index not in known]
        with closing(scan_all(_KeepingKeys(job, self._folder), unknown)) as scanned:
            for file, parts in groupby(scanned, itemgetter(0)):
                tally, keys = Tally(), []
                for _, part, blobs in parts:
                    tally.merge(part)
                    keys += blobs
                # An empty file is unreadable once it is the only one.
                is_empty = any(subject.rule == "file.empty" for subject in tally.violations)
                if versions[file] and not (tally.unreadable or is_empty):
                    entries[versions[file]] = self._entry(tally, keys)
                job.total.add(tally)
        content = {"references": self._references, "files": entries}
        self._folder.save(settings, content, {b for e in entries.values() for b in e.blobs})

    def _settings(self, job: CheckJob) -> str:
        checker, is_quarantine = job.checker, job.total and job.total.repeats is not None
        contract = dumps(checker.schema, "binary", "native")
        now = any(_tests_rows_by_now(rule, checker.schema) for rule in checker.schema.rules)
        options = job.trust_statistics, checker.strict_dtypes, checker.environment
        # Where a foreign key is looked up decides whether a tally holds its failures or its keys.
        others = sorted(
            repr((key, [*map(sorted, o.kinds)], o.problem, "scans" if o.index else is_quarantine))
            for key, o in checker.referenced.items()
        )
        reading = reading_version(self._files)
        return digest(reading, contract, options, now and checker.now, others)

    def _still_valid(self, content: Any) -> dict[str | None, _Entry]:
        """Return the stored entries that no change in a foreign table has outdated.

        If those tables have only gained files, a file without orphans still has none.
        """
        if content is None or not set(content["references"]) <= set(self._references):
            return {}
        has_grown = content["references"] != self._references
        entries = {version: _Entry(*entry) for version, entry in content["files"].items()}
        return {v: entry for v, entry in entries.items() if not (has_grown and entry.has_orphans)}

    def _entry(self, tally: Tally, keys: list[Any]) -> _Entry:
        chunks = tally.chunks_proved + tally.chunks_read
        kept = replace(tally, keys=keys, keys_sent=0, chunks_proved=chunks, chunks_read=0)
        text, blobs = tally_text(kept), [name for _, name in keys]
        has_orphans = any(subject.rule == "table.reference" for subject in tally.violations)
        if len(text) > _LARGEST_IN_INDEX:
            return _Entry("", [*blobs, self._folder.put(text.encode())], has_orphans)
        return _Entry(text, blobs, has_orphans)

    def _stored_tallies(self, known: Mapping[int, _Entry]) -> Iterator[Tally]:
        """Yield the files' tallies, and then their keys, a blob at a time."""
        waiting: list[Any] = []
        for file, entry in known.items():
            try:
                tally = parse_tally(entry.tally or self._folder.get(entry.blobs[-1]).decode(), file)
            except (ValueError, LookupError, TypeError):
                raise DamagedStateError("is damaged") from None
            waiting += [(file, *stored) for stored in tally.keys]
            tally.keys, tally.files_from_state = [], 1
            yield tally
        yield from map_on_threads(lambda stored: self._keys(*stored), waiting)

    def _keys(self, file: int, key: Key, blob: str) -> Tally:
        table = pa.ipc.open_stream(self._folder.get(blob)).read_all()
        if "row" in table.column_names:
            table = table.append_column("file", from_numpy(np.full(len(table), file, np.int32)))
        return Tally(keys=[(key, table)])


_Scanned = tuple[int, Tally, list[tuple[Key, str]]]


@dataclass
class _KeepingKeys(Mapper[_Scanned]):
    """Gives each of a job's tallies with its file, and with the blobs that hold its keys."""

    job: CheckJob
    folder: StateFolder
    small_blocks = True

    def for_workers(self, client: Any) -> Any:
        sent = self.job.for_workers(client)
        return self if sent is self.job else client.submit(_KeepingKeys, sent, self.folder)

    def plan(self, fragment: Fragment | ListedFile) -> tuple[list[_Scanned], list[Scan]]:
        tallies, scans = self.job.plan(fragment)
        return [(fragment.index, tally, []) for tally in tallies], scans

    def fold(self, scan: Scan, blocks: Iterator[Block]) -> _Scanned:
        blobs: list[tuple[Key, str]] = []

        def keep(tally: Tally) -> None:
            for key in dict.fromkeys(key for key, _ in tally.keys):
                tables = [table for own, table in tally.keys if own == key]
                blobs.append((key, self.folder.put(_serialized(tables))))

        return scan.fragment.index, self.job.fold(scan, blocks, keep), blobs


def _serialized(tables: list[Any]) -> bytes:
    """Return keys as an Arrow stream, without their file's number, which varies between runs."""
    table = pa.concat_tables(tables, promote_options="default").combine_chunks()
    table = table.select([name for name in table.column_names if name != "file"])
    sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream(sink, table.schema, options=options) as stream:
        stream.write_table(table)
    return bytes(sink.getvalue())


def _table_versions(source: Source, schema: Schema, name: str) -> Iterator[object]:
    """Yield a version for each part of a table that foreign keys refer to."""
    wanted = {
        other: ColumnSchema(other, dtype=schema[own].dtype)
        for key in schema.foreign_keys
        for own, other in zip(key.columns, key.references, strict=False)
        if key.table == name and own in schema
    }
    if isinstance(source, FileSource):
        fragments: Any = source.fragments(Schema(wanted.values()))
        reading, versions = (
            reading_version(source.files),
            fragment_versions(source.files, fragments),
        )
        yield from ((reading, version or os.urandom(16)) for version in versions)
        return
    table = source.open(None)[0]
    for partition in table.partitions:
        for rows in partition.read([n for n in table.arrow_schema.names if n in wanted]):
            yield digest(_serialized([rows.rename_columns(list(map(repr, rows.column_names)))]))


def _tests_rows_by_now(rule: Rule, schema: Schema) -> bool:
    """Return whether a rule makes each file's tally depend on the time.

    `ts <= now()` does. `max(ts) >= now()` does not, since only the final comparison uses the time.
    """
    from merlin_schema.expressions import compile_expression

    with suppress(ExpressionError):
        if any(parse(text).calls("now") for text in (rule.each_row, rule.where) if text):
            return True
        if not rule.table or not parse(rule.table).calls("now"):
            return False
        test = compile_expression(rule.table, schema, aggregates=True, group_by=rule.group_by)
        return any(call.argument and call.argument.uses_now for call in test.aggregates)
    return True
