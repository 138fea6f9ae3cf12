"""Opening what a command line names. Whatever cannot be opened becomes a finding."""

import argparse
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from typing import TYPE_CHECKING, Literal

from merlin_cli import flags
from merlin_cli.flags import suggestion
from merlin_cli.outcome import UsageError
from merlin_schema import Example, Finding, Report, RunInfo, Schema, SchemaError, SchemaWarning
from merlin_schema.dialects import loads
from merlin_schema.runs import data_name, on_data, run_of
from merlin_schema.sql import ExpressionError
from merlin_schema.stores import small_files
from merlin_schema.stores.small_files import Options
from merlin_schema.text import without_credentials

if TYPE_CHECKING:
    from merlin_io import Dataset

_WORKFLOW_FILE = "workflow.json"  # Named here so that other runs need not import merlin_dag.
_FOLDER_ADVICE = (
    "name a schema file in its place; `infer FOLDER -o SCHEMA` writes one, "
    "and `validate SCHEMA --data FOLDER` checks the folder"
)


class InputError(Exception):
    """An input is missing, unreadable or not a schema. `report` says which and why."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report


@dataclass(frozen=True)
class SchemaInput:
    """A schema file that has been read. For a folder, `path` is the file inside it."""

    content: bytes
    path: str
    belongs_to: Literal["dataset", "workflow"] | None = None
    restore_types: Callable[[Schema], Schema] | None = None

    @classmethod
    def read(cls, path: str, storage_options: Options) -> "SchemaInput":
        """Return a file, a dataset's schema or a workflow's inputs, or raise `InputError`."""
        with reading([path]):
            if (content := small_files.content_of(path, storage_options)) is None:
                return cls._of_folder(path, storage_options)
            if os.path.basename(path) == _WORKFLOW_FILE and b'"node"' in content:
                return cls._of_workflow(os.path.dirname(path) or ".", storage_options)
            return cls(content, path)

    @classmethod
    def _of_folder(cls, path: str, storage_options: Options) -> "SchemaInput":
        from merlin_io.discovery.stored_schema import committed_schema_file, with_lost_types

        if stored := committed_schema_file(path, storage_options):
            return cls(
                stored.content, stored.name, "dataset", partial(with_lost_types, file=stored)
            )
        if small_files.is_file(small_files.joined(path, _WORKFLOW_FILE), storage_options):
            return cls._of_workflow(path, storage_options)
        raise small_files.without_schema(path)

    @classmethod
    def _of_workflow(cls, path: str, storage_options: Options) -> "SchemaInput":
        """No operator is built, so none of the workflow's code is needed or imported."""
        from merlin_dag.storage.folder import Folder

        folder = Folder(path, storage_options)
        if not (name := folder.graph().input_schema):
            raise ValueError(
                f"the workflow in {folder.name} was saved before it saw a schema, so its inputs "
                "are not known; call fit or fit_schema, and save it again"
            )
        folder.schema(name)  # This refuses a file that is not the one that was saved.
        return cls(*small_files.read(small_files.joined(path, name), storage_options), "workflow")

    def parse(self, arguments: argparse.Namespace | None = None) -> Schema:
        """Return the schema, read as the flags say, or raise `InputError`."""
        options = {name: getattr(arguments, name, None) for name in ("table_name", "sql_dialect")}
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", SchemaWarning)  # They are findings too.
                schema = loads(self.content, self.path, **options)
                return self.restore_types(schema) if self.restore_types else schema
        except SchemaError as error:
            raise InputError(error.report) from None


def open_dataset(paths: Sequence[str], arguments: argparse.Namespace) -> "Dataset":
    """Return the data at these paths, read as the flags say, or raise `InputError`."""
    from merlin_io import Dataset

    options = flags.reading_options(arguments)
    with reading(paths):
        return Dataset(paths, **options)


def run_on(
    paths: Sequence[str],
    schema: Schema | None,
    arguments: argparse.Namespace,
    base: Sequence[str] = (),
) -> RunInfo:
    """Return what a report says of a run on these paths, whether or not they could be opened."""
    data = data_name(paths, arguments.where, arguments.snapshot)
    return on_data(run_of(schema, arguments.now), data, data_name(base).paths)


@contextmanager
def reading(paths: Sequence[str]) -> Iterator[None]:
    """Turn a failure to read these paths into an `InputError`."""
    try:
        yield
    except ExpressionError as error:
        raise UsageError(*str(error).splitlines()) from None
    except (OSError, ValueError, ImportError) as error:
        raise InputError(Report(unchecked=(_unreadable(error, paths),))) from None


def reason_for(error: Exception) -> str:
    """Return what went wrong, without Python's error numbers."""
    return " ".join(str(getattr(error, "strerror", None) or error).split()) or type(error).__name__


def _unreadable(error: Exception, paths: Sequence[str]) -> Finding:
    reason = reason_for(error)
    shown = [without_credentials(path) for path in paths]
    named = str(getattr(error, "filename", None) or "")
    mentioned = max((path for path in shown if path.rstrip("/") in reason), key=len, default="")
    path = named or mentioned or ", ".join(shown)
    message = reason if mentioned and not named else f"cannot read {path}: {reason}"
    advice = ""
    if isinstance(error, FileNotFoundError):
        advice = _similar_file(path) or "check the path"
        if named and os.path.isdir(named):
            advice = _FOLDER_ADVICE
    elif isinstance(error, OSError) and "://" in path:
        advice = "check the URL, the credentials and --storage-option"
    return Finding("file.unreadable", "", message, advice, examples=(Example(path),))


def _similar_file(path: str) -> str:
    folder, name = os.path.split(path)
    try:
        others = [] if os.path.exists(path) else os.listdir(folder or ".")
    except (OSError, ValueError):
        return ""
    # A shared suffix alone makes any two short names look alike.
    stems = get_close_matches(_stem(name), set(map(_stem, others)))
    return suggestion(name, (other for other in others if _stem(other) in stems))


def _stem(name: str) -> str:
    return os.path.splitext(name)[0].casefold()
