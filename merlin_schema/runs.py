"""What a report says of the run that made it."""

import os
from collections.abc import Iterable
from datetime import UTC, datetime

from merlin_schema.model.schema import Schema
from merlin_schema.report import RunInfo
from merlin_schema.text import without_credentials


def run_of(
    schema: Schema | None, data: object = (), base: object = (), now: datetime | None = None
) -> RunInfo:
    """Return the circumstances of a run. Of `data` and `base`, only paths and URLs are named."""
    contract = () if schema is None else (schema.origin.file, schema.name, schema.version)
    return RunInfo(now or datetime.now(UTC), paths_in(data), paths_in(base), *contract)


def paths_in(source: object) -> tuple[str, ...]:
    """Return a path or URL, or those in a collection, without credentials."""
    given: Iterable[object] = source if isinstance(source, list | tuple | set) else [source]
    paths = [os.fsdecode(path) for path in given if isinstance(path, str | os.PathLike)]
    return tuple(map(without_credentials, sorted(paths) if isinstance(source, set) else paths))
