"""A profile that reads only the partitions whose profiles the state lacks."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

from merlin_io.execute.executor import map_on_threads
from merlin_io.jobs.profile import ProfileJob
from merlin_io.scan.fragment import Scan
from merlin_io.scan.job import Mapper, scan_all
from merlin_io.sources import Source
from merlin_io.state.digests import digest, files_of, fragment_versions, reading_version
from merlin_io.state.folder import StateFolder
from merlin_io.tables.casting import conformed
from merlin_io.tables.file_partitions import FilePartition
from merlin_io.tables.lazy_table import LazyTable
from merlin_schema import Schema, dumps
from merlin_schema.arrays.block import Block
from merlin_schema.profiling.storage import from_message, to_message
from merlin_schema.profiling.table import Profile
from merlin_schema.v1 import profile_pb2


def incremental_profile(
    folder: StateFolder, source: Source, held: LazyTable, schema: Schema, columns: Sequence[str]
) -> Profile:
    """Return the profile of a source's rows as they are `held`, cast to a schema's types."""
    files, table = files_of(source), conformed(held, schema)
    types = [(t.arrow_schema.names, t.arrow_schema.types) for t in (held, table)]
    contract = dumps(schema, "binary", "native")  # It bears on how text is parsed.
    settings = digest(reading_version(files), types, contract, list(columns))
    fragments = [p.fragment for p in held.partitions if isinstance(p, FilePartition)]
    versions = fragment_versions(files, fragments) or [None]  # No rows make one empty partition.
    stored, job, saved = folder.load(settings) or {}, ProfileJob(columns), {}
    unknown = [f for f, v in zip(table.fragments(), versions, strict=True) if v not in stored]
    blobs = map_on_threads(folder.get, [stored[v] for v in versions if v in stored])

    def partials(scanned: Iterator[tuple[Profile, str]]) -> Iterator[Profile]:
        """The order is that of a full run, so floats round alike."""
        for version in versions:
            if version in stored:
                message = profile_pb2.Profile.FromString(next(blobs))
                profile, name = Profile(*from_message(message)), stored[version]
            else:
                profile, name = next(scanned)
            saved.update({version: name} if version else {})
            yield profile
        next(scanned, None)  # Its progress ends with it.

    with closing(scan_all(_KeepingProfiles(folder, columns), unknown)) as scanned:
        whole: Profile = job.finish(partials(scanned))
    folder.save(settings, saved, saved.values())
    return whole


@dataclass
class _KeepingProfiles(Mapper[tuple[Profile, str]]):
    """Gives each partition's profile, with the blob that holds it."""

    folder: StateFolder
    columns: Sequence[str] = ()

    def fold(self, scan: Scan, blocks: Iterator[Block]) -> tuple[Profile, str]:
        profile: Profile = ProfileJob(self.columns).fold(scan, blocks)
        message = to_message(profile.rows, profile.columns)
        return profile, self.folder.put(message.SerializeToString(deterministic=True))
