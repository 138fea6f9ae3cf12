"""Profiles of what a command line names: saved ones as they are, and data after one pass."""

import argparse
import copy
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from merlin_cli import flags
from merlin_cli.console import Console
from merlin_cli.inputs import open_dataset, reading
from merlin_cli.long_work import with_progress
from merlin_cli.outcome import UsageError
from merlin_schema import ColumnSchema, Profile, Schema
from merlin_schema.drifting.segments import ComparedTable
from merlin_schema.profiling.columns import with_text_changed
from merlin_schema.profiling.storage import is_profile
from merlin_schema.stores.small_files import Options, is_file
from merlin_schema.text import without_credentials

if TYPE_CHECKING:
    from merlin_io import Dataset


def profile_at(paths: Sequence[str], arguments: argparse.Namespace) -> Profile:
    """Return the profile of the rows at these paths, or raise `InputError`."""
    options, state = flags.storage_options(arguments), getattr(arguments, "state", None)
    saved = dict.fromkeys(path for path in paths if is_saved(path, options))
    data = [path for path in paths if path not in saved]
    if saved and arguments.where is not None:
        name = without_credentials(next(iter(saved)))
        raise UsageError(f"{name} is a profile, which has no rows for --where to pick")
    if not data:
        _refuse_snapshot(paths[0], arguments)
    with reading(paths):
        parts = [Profile.load(path, options) for path in saved]
        if data:
            parts.append(
                with_progress(
                    "profiling", lambda: open_dataset(data, arguments).profile(state=state)
                )
            )
        return sum(parts[1:], parts[0])


class DriftSide:
    """A saved profile or data, as one side of `drift`.

    Attributes:
        saved: The profile at the path, unless that is data.
    """

    def __init__(self, path: str, arguments: argparse.Namespace) -> None:
        self._path, self._arguments, options = path, arguments, flags.storage_options(arguments)
        self._dataset: Dataset | None = None
        self.saved: Profile | None = None
        if is_saved(path, options):
            _refuse_snapshot(path, arguments)
            with reading([path]):
                self.saved = Profile.load(path, options)

    def table(self, types: Schema) -> ComparedTable:
        """Profile the data, with text parsed as these types, or raise `InputError`."""
        if self.saved is not None:
            return ComparedTable(self.saved)

        def work() -> ComparedTable:
            self._dataset = open_dataset([self._path], self._arguments)
            return _as_declared(self._dataset, types, self._arguments.by)

        def segments(chosen: Any) -> Any:
            with reading([self._path]):
                return with_progress("profiling segments", lambda: table.segments(chosen))

        with reading([self._path]):
            table: Any = with_progress("profiling", work)
        return ComparedTable(table.profile, segments)

    def with_outer_columns(self, profile: Profile, other: Profile, schema: Schema) -> Profile:
        """Return its profile with the declared columns that `key=value` folders above it give.

        Only those that the other side has are added, or any two days would differ in their `day`.
        """
        if self._dataset is None:
            return profile
        keys = {key for file in _files(self._dataset).files for key, _ in file.outer_partition}
        dataset, columns = copy.copy(self._dataset), dict(profile.columns)
        for column in other:
            if column.name in keys and column.name in schema and column.name not in profile:
                dataset.schema = Schema([ColumnSchema(column.name, dtype=column.dtype)])
                # If it is of another type, it is not that column.
                with reading([self._path]), suppress(ValueError):
                    columns |= dataset.profile().columns
        return Profile(profile.rows, columns)

    def partition_keys(self, base_path: str) -> set[str]:
        """Return the columns by which both paths pick a partition of a Delta or Iceberg table.

        They are not compared, or any two days would differ in their `day`.
        """
        base, current = (set(re.findall("([^/=]+)=", path)) for path in (base_path, self._path))
        files = _files(self._dataset).files if self._dataset else ()
        return base & current & {k for f in files[:1] if f.entry for k in f.entry.partition}


def text_types(schema: Schema, sides: Sequence[DriftSide]) -> Schema:
    """Return the columns to parse text as: not those that a saved side holds in another kind."""
    return schema.excluding_by_name(
        held.name
        for side in sides
        for held in side.saved or ()
        if (column := schema.get(held.name)) and column.dtype != held.dtype
        if not (column.dtype.is_numeric and held.dtype.is_numeric)
    )


def _as_declared(dataset: "Dataset", schema: Schema, by: str | None) -> ComparedTable:
    """Profile a dataset, with text parsed as a schema's types where it can be."""
    import pyarrow as pa

    from merlin_io.dataset import file_source

    if not (schema and file_source(dataset).is_untyped_text()):
        return dataset._for_drift(by)
    stated = _files(dataset).text.dtypes or {}
    own = Schema(column.with_facts(optional=True) for column in dataset.schema)
    typed = {
        c.name: ColumnSchema(c.name, dtype=c.dtype, dims=c.shape, fields=c.fields, optional=True)
        for c in schema
        if c.name not in stated and c.dtype.to_arrow != pa.null()
    }
    dataset.schema = Schema(typed.get(column.name, column) for column in own)
    try:
        return dataset._for_drift(by)
    except ValueError:  # A column that does not parse keeps its own type, and drift reports that.
        failed = {error.column for error in dataset.check().errors}
    dataset.schema = Schema(own[c.name] if c.name in failed else c for c in dataset.schema)
    return dataset._for_drift(by)


def _files(dataset: "Dataset") -> Any:
    from merlin_io.dataset import file_source

    return file_source(dataset).files


def _refuse_snapshot(path: str, arguments: argparse.Namespace) -> None:
    if arguments.snapshot is not None:
        raise UsageError(f"{without_credentials(path)} is a profile, which has no snapshots")


def redacted(profile: Profile, console: Console) -> Profile:
    """Return a profile for showing, whose names and strings hold no credentials."""
    return Profile(profile.rows, with_text_changed(profile.columns, console.redact))


def is_saved(path: str, options: Options) -> bool:
    """Return whether a path names a saved profile."""
    try:
        return is_file(path, options) and is_profile(path, options)
    except (OSError, ValueError, ImportError):  # Opening it as data will say what is wrong.
        return False
