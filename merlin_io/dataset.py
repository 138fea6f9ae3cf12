"""A table in files."""

from collections.abc import Iterable, Mapping
from typing import Any

from merlin_io.checking.running import Progress, check_files
from merlin_io.checking.steps import Job
from merlin_io.formats.text.options import TextOptions
from merlin_io.locating.find import PathLike, find_files
from merlin_schema import Report, Schema
from merlin_schema.checking.table_plan import Checker


class Dataset:
    """A table in files, folders, globs or URLs."""

    def __init__(
        self,
        path_or_source: PathLike | Iterable[PathLike],
        engine: str | None = None,
        *,
        storage_options: Mapping[str, Any] | None = None,
        **text_options: Any,
    ) -> None:
        self._files = find_files(path_or_source, storage_options)
        self._engine, self._text = engine, TextOptions(**text_options)

    def check(
        self,
        schema: Schema,
        *,
        scan: bool = False,
        strict_dtypes: bool = False,
        environment: str | None = None,
        progress: Progress | None = None,
    ) -> Report:
        """Return every way in which the data fails a schema."""
        job = Job(Checker(schema, strict_dtypes, environment), self._engine, self._text, scan)
        return check_files(self._files, job, progress)
