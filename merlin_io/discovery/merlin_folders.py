"""The parts of earlier writes that Merlin leaves in a folder."""

from collections.abc import Collection, Mapping

from merlin_io.discovery.listing import Parts
from merlin_io.discovery.snapshot import Snapshot

_FILE_LIST = "_file_list.txt"


def unlisted_files(snapshot: Snapshot) -> set[Parts]:
    """Return the files in folders that Merlin wrote which its last write there does not list.

    Merlin overwrites without deleting, and reads only the listed files of a folder. A glob gets
    every match, there as here.
    """
    if snapshot.pattern.segments:
        return set()
    files = {entry.parts for entry in snapshot.entries if entry.kind == "file"}
    written: dict[Parts, set[Parts]] = {}
    for parts in files:
        is_list = parts[-1:] == (_FILE_LIST,) and snapshot.pattern.may_match_below(parts[:-1])
        if is_list and not snapshot.has_manifest_over(parts):
            text = snapshot.place(parts).read().decode("utf-8-sig", "replace")
            written[parts[:-1]] = _written(text, parts[:-1], files)
    if not written:
        return set()
    return {parts for parts in files if (own := _list_over(parts, written)) and parts not in own}


def _written(text: str, folder: Parts, present: Collection[Parts]) -> set[Parts]:
    """Return the files of a list; none if it is cut short, or names a file that is gone.

    The list has a count, then paths that start wherever the folder was when it was written.
    """
    count, *lines = [line.strip() for line in text.splitlines() if line.strip()] or [""]
    if count != str(len(lines)):
        return set()
    paths = [tuple(line.split("/")) for line in lines]
    for start in range(min(map(len, paths), default=0)):
        if all((*folder, *path[start:]) in present for path in paths):
            return {(*folder, *path[start:]) for path in paths}
    return set()


def _list_over(parts: Parts, written: Mapping[Parts, set[Parts]]) -> set[Parts] | None:
    """Return the list of the folder that a file is in, directly or through `key=value` folders."""
    for depth in reversed(range(len(parts))):
        if parts[:depth] in written:
            return written[parts[:depth]]
        if depth and "=" not in parts[depth - 1][1:]:
            break
    return None
