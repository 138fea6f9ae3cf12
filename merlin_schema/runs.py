"""What a report says of the run that made it."""

import os
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from merlin_schema.model.schema import Schema
from merlin_schema.report import RunInfo
from merlin_schema.text import without_credentials


class DataName(NamedTuple):
    """Which rows a caller asked for, in words that hold no credentials."""

    paths: tuple[str, ...] = ()
    where: str = ""
    snapshot: str = ""


def data_name(source: object, where: str | None = None, snapshot: object = None) -> DataName:
    """Return the name of a path or URL, or of a collection of them. Other sources have no paths."""
    given: Iterable[object] = source if isinstance(source, list | tuple | set) else [source]
    paths = [without_credentials(os.fsdecode(p)) for p in given if isinstance(p, str | os.PathLike)]
    return DataName(
        tuple(sorted(paths) if isinstance(source, set) else paths),
        without_credentials(where) if isinstance(where, str) else "",
        "" if snapshot is None else str(snapshot),
    )


def run_of(schema: Schema | None, now: datetime | None = None) -> RunInfo:
    """Return a run against a contract, if there is one. It names no data yet."""
    contract = () if schema is None else (schema.origin.file, schema.name, schema.version)
    run = RunInfo(now or datetime.now(UTC), (), (), *contract)
    return run if schema is None else replace(run, schema_owner=schema.owner)


def on_data(run: RunInfo, data: DataName, base: tuple[str, ...] = ()) -> RunInfo:
    """Return a run that names its data, and the paths of a drift's base."""
    return replace(run, data=data.paths, base=base, where=data.where, snapshot=data.snapshot)
