"""What a folder's `.merlin` says: its last committed write, how far that got, and its schema."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from merlin_io.discovery.data_file import SchemaFile
from merlin_io.discovery.listing import Entry, list_tree
from merlin_io.discovery.location import Location
from merlin_io.discovery.manifest import (
    BOOKKEEPING,
    SCHEMA_FILES,
    Manifest,
    manifest_path,
    newest_number,
)
from merlin_schema.limits import MAX_SCHEMA_BYTES


@dataclass(frozen=True)
class Commit:
    """A folder's committed state.

    Attributes:
        folder: The dataset's folder.
        manifest: Its newest manifest. Folders from other tools have none.
        waiting: The files that are committed but still staged, by the path that each is to get.
        schema_file: The schema that goes with this state.
    """

    folder: Location
    manifest: Manifest | None = None
    waiting: Mapping[str, Entry] = field(default_factory=dict)
    schema_file: SchemaFile | None = None

    @property
    def number(self) -> int:
        """The number of writes so far."""
        return self.manifest.number if self.manifest else 0

    @property
    def pending_removals(self) -> Iterable[str]:
        """The files that may still have to go. They all do before the last staged file moves."""
        return self.manifest.removals if self.manifest and self.waiting else ()


def list_bookkeeping(folder: Location) -> list[Entry]:
    """Return what is in a folder's `.merlin` now."""
    try:
        with folder.scrubbing():
            return [e for e in list_tree(folder.child(BOOKKEEPING), lambda _: True) if e.parts]
    except (FileNotFoundError, NotADirectoryError):
        return []


def read_manifest(folder: Location, bookkeeping: list[Entry]) -> Manifest | None:
    """Return the newest manifest in a listing of `.merlin`."""
    if not (number := newest_number(bookkeeping)):
        return None
    file = folder.child(manifest_path(number))
    return Manifest.parse(file.read(), number, file.name)


def waiting_files(manifest: Manifest, bookkeeping: list[Entry]) -> dict[str, Entry]:
    """Return a write's staged files by the path that each is to get. A link is not one of them."""
    listed = {"/".join((BOOKKEEPING, *e.parts)): e for e in bookkeeping if not e.linked}
    staged = {path: f"{manifest.staging}/{name}" for path, name in manifest.moves.items()}
    return {path: listed[source] for path, source in staged.items() if source in listed}


def read_commit(folder: Location, bookkeeping: list[Entry], may_have_pbtxt: bool) -> Commit:
    """Return a folder's state, given a listing of its `.merlin`."""
    manifest = read_manifest(folder, bookkeeping)
    waiting = waiting_files(manifest, bookkeeping) if manifest else {}
    removed = set(Commit(folder, manifest, waiting).pending_removals)
    in_place = (any(e.parts == ("schema.json",) for e in bookkeeping), may_have_pbtxt)
    schema_file = None
    for path, is_in_place in zip(SCHEMA_FILES, in_place, strict=True):
        if not schema_file and (path in waiting or (is_in_place and path not in removed)):
            source = "/".join((BOOKKEEPING, *waiting[path].parts)) if path in waiting else path
            schema_file = _schema_file(folder, path, source)
    return Commit(folder, manifest, waiting, schema_file)


def _schema_file(folder: Location, path: str, source: str) -> SchemaFile | None:
    name = folder.child(path).name
    try:
        return SchemaFile(name, folder.child(source).read(MAX_SCHEMA_BYTES + 1), folder=folder)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:  # It matters only to those who ask for the schema.
        return SchemaFile(name, problem=str(error))
