"""The record of a folder's last write. It is a stored format: see docs/how-to/writing.md."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

FORMAT_VERSION = 2
METADATA_FOLDER = ".merlin"
SCHEMA_JSON, SCHEMA_PBTXT = f"{METADATA_FOLDER}/schema.json", "schema.pbtxt"
SCHEMA_FILES = (SCHEMA_JSON, SCHEMA_PBTXT)
PART_NAME = re.compile(r"part_[0-9]+\.parquet")

_MANIFEST = r"manifest-([1-9][0-9]{0,17})\.json"
_STAGING = r"staging-([1-9][0-9]{0,17})-[0-9a-f]{16}"
_IN_FOLDER_NAME = r"(?:[\w %.~-]|[^\0-\x7f])"
_PART = rf"(?a)({_IN_FOLDER_NAME}+={_IN_FOLDER_NAME}*/)*{PART_NAME.pattern}"


class Manifest(NamedTuple):
    """One committed write. Paths start in the dataset's folder.

    Attributes:
        number: Counts the folder's writes from 1. It is in the file's name.
        writes: The IDs of this write and of some before it, newest first.
        files: The size of every data file that the folder holds after this write.
        moves: For each path that this write fills, the name that its file is staged under.
        removals: The files that this write deletes.
        others: Files that this write found, and left alone because they are not data.
    """

    number: int
    writes: Sequence[str]
    files: Mapping[str, int]
    moves: Mapping[str, str]
    removals: Sequence[str]
    others: Sequence[str]

    @property
    def staging(self) -> str:
        """The folder where this write's files wait until they are moved."""
        return staging_path(self.number, self.writes[0])

    def to_bytes(self) -> bytes:
        """Return the content of its file."""
        # The lowest version that will do, so that older releases can read most folders.
        version = 1 if all(path.isascii() and " " not in path for path in self.moves) else 2
        fields = {"format_version": version, **self._asdict()}
        del fields["number"]
        return json.dumps(fields, indent=1).encode() + b"\n"

    @classmethod
    def parse(cls, content: bytes, number: int, name: str) -> "Manifest":
        """Return the manifest in the file called `name`, or raise `ValueError`."""
        try:
            fields = json.loads(content)
            if not _is_count(version := fields["format_version"]) or not version:
                raise ValueError(f"{version!r} is not a format version")
            if version <= FORMAT_VERSION:
                return cls(number, **_validated(fields))
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(
                f"{name} is damaged ({cause}); remove it to use the files as they lie"
            ) from None
        raise ValueError(
            f"{name} has format version {version}, and this release knows those up to "
            f"{FORMAT_VERSION}; upgrade merlin-schema"
        )


def manifest_path(number: int) -> str:
    """Return where the manifest of a folder's n-th write lies."""
    return f"{METADATA_FOLDER}/manifest-{number}.json"


def staging_path(number: int, write_id: str) -> str:
    """Return where a write that means to be the n-th stages its files."""
    return f"{METADATA_FOLDER}/staging-{number}-{write_id}"


def manifest_number(name: str) -> int:
    """Return the number in a manifest's name, or 0 for any other name."""
    return int(match[1]) if (match := re.fullmatch(_MANIFEST, name)) else 0


def obsolete_names(names: Collection[str], number: int) -> list[str]:
    """Return the staging folders and then the manifests that the n-th commit makes obsolete."""
    # No write that staged its files for this number, or a lower one, can be committed any more.
    stagings = (m[0] for n in names if (m := re.fullmatch(_STAGING, n)) and int(m[1]) <= number)
    return sorted(stagings) + sorted(name for name in names if 0 < manifest_number(name) < number)


def _is_count(value: Any) -> bool:
    return type(value) is int and value >= 0


def _validated(fields: Any) -> dict[str, Any]:
    kinds = {"writes": list, "files": dict, "moves": dict, "removals": list, "others": list}
    for key, kind in kinds.items():
        if not isinstance(fields[key], kind) or not all(isinstance(x, str) for x in fields[key]):
            raise TypeError(f"{key!r} has the wrong type")
    if not all(map(_is_count, fields["files"].values())):
        raise TypeError("'files' does not hold sizes")
    if not fields["writes"] or not all(re.fullmatch("[0-9a-f]{16}", w) for w in fields["writes"]):
        raise ValueError("'writes' does not hold IDs")
    # Nothing is done to `others`, and in a store their names may well have empty segments.
    for path in (*fields["files"], *fields["moves"], *fields["removals"]):
        if {"", ".", ".."} & set(path.split("/")):
            raise ValueError(f"the path {path!r} leaves the folder")
    for path, staged in fields["moves"].items():
        is_part = re.fullmatch(_PART, path) and path in fields["files"]
        if not (is_part or path in SCHEMA_FILES) or not re.fullmatch("[a-z0-9-]+", staged):
            raise ValueError(f"no write moves {staged!r} to {path!r}")
    if both := fields["moves"].keys() & set(fields["removals"]):
        raise ValueError(f"{min(both)!r} is both written and removed")
    return {key: fields[key] for key in kinds}
