"""Profiles of what a command line names: saved ones as they are, and data after one pass."""

import argparse
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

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


def profile_at(
    paths: Sequence[str], arguments: argparse.Namespace, schema: Schema | None = None
) -> Profile:
    """Return the profile of the rows at these paths, or raise `InputError`. `schema` types text."""
    return table_at(paths, arguments, schema).profile


def table_at(
    paths: Sequence[str], arguments: argparse.Namespace, schema: Schema | None = None
) -> ComparedTable:
    """Return that profile, and for data the means to profile the segments of the same files."""
    options = flags.storage_options(arguments)
    saved = dict.fromkeys(path for path in paths if is_saved(path, options))
    data = [path for path in paths if path not in saved]
    if arguments.snapshot is not None and not data:
        raise UsageError(f"{without_credentials(paths[0])} is a profile, which has no snapshots")
    with reading(paths):
        parts = [Profile.load(path, options) for path in saved]
        if data:
            from merlin_io.dataset import profile_as_declared

            dataset, types = cache(partial(open_dataset, data, arguments)), schema or Schema()
            state = getattr(arguments, "state", None)
            work = partial(profile_as_declared, schema=types, state=state)
            parts += [with_progress("profiling", lambda: work(dataset()))]
        whole = sum(parts[1:], parts[0])

    def split(segments: Any) -> Any:
        with reading(paths):
            return with_progress(
                "profiling segments", lambda: dataset()._profile_segments(segments)
            )

    return ComparedTable(whole, None if saved else split)


def text_types(schema: Schema, sides: Sequence[str], arguments: argparse.Namespace) -> Schema:
    """Return the columns to parse text as: not those that a saved side holds in another kind."""
    options = flags.storage_options(arguments)
    as_saved = argparse.Namespace(**vars(arguments) | {"snapshot": None})
    saved = (profile_at([path], as_saved) for path in sides if schema and is_saved(path, options))
    return schema.excluding_by_name(
        held.name
        for profile in saved
        for held in profile
        if (column := schema.get(held.name)) and column.dtype != held.dtype
        if not (column.dtype.is_numeric and held.dtype.is_numeric)
    )


def with_outer_columns(
    profile: Profile, path: str, other: Profile, schema: Schema, arguments: argparse.Namespace
) -> Profile:
    """Return a path's profile with the declared columns that `key=value` folders above it give.

    Only those that the other side has are added, or any two days would differ in their `day`.
    """
    from merlin_io.discovery.find import find_files

    options, columns = flags.storage_options(arguments), dict(profile.columns)
    lacking = [column for column in other if column.name in schema and column.name not in profile]
    if not lacking or is_saved(path, options):
        return profile
    with reading([path]):
        keys = {key for file in find_files(path, options) for key, _ in file.outer_partition}
        for column in (column for column in lacking if column.name in keys):
            dataset = open_dataset([path], arguments)
            dataset.schema = Schema([ColumnSchema(column.name, dtype=column.dtype)])
            with suppress(ValueError):  # It is of another type, so it is not that column.
                columns |= dataset.profile().columns
    return Profile(profile.rows, columns)


def keys_of_partitions(
    sides: Sequence[str], profile: Profile, arguments: argparse.Namespace
) -> set[str]:
    """Return the columns by which both paths pick a partition of a Delta Lake or Iceberg table.

    They are not compared, or any two days would differ in their `day`.
    """
    from merlin_io.discovery.find import find_files

    base, current = (set(re.findall("([^/=]+)=", path)) for path in sides)
    keys, options = base & current & profile.columns.keys(), flags.storage_options(arguments)
    if not keys or is_saved(sides[1], options):
        return set()
    with reading(sides[1:]):
        entry = find_files(sides[1], options, arguments.snapshot)[0].entry
    return keys & entry.partition.keys() if entry else set()


def redacted(profile: Profile, console: Console) -> Profile:
    """Return a profile for showing, whose names and strings hold no credentials."""
    return Profile(profile.rows, with_text_changed(profile.columns, console.redact))


def is_saved(path: str, options: Options) -> bool:
    """Return whether a path names a saved profile."""
    try:
        return is_file(path, options) and is_profile(path, options)
    except (OSError, ValueError, ImportError):  # Opening it as data will say what is wrong.
        return False
