"""What Merlin's `to_parquet` has beyond ours: file names, shuffles, and files about the files."""

import io
import json
import os
import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.parquet as pq

import merlin_io
from merlin.io._reading import grouped
from merlin.io._stores import uncached
from merlin.io.shuffle import Shuffle

_PART = re.compile(r"(?:[^/]+=[^/]*/)*part_(\d+)\.parquet")
_OTHER_THAN_A_PART = re.compile(r"(?:[^/]+=[^/]*/)*(?![._]|part[._]\d)[^/]+")
_FORMAT = re.compile(r"\.(parquet|avro|orc|csv)$")


@dataclass(frozen=True)
class Layout:
    """The arguments that say which rows go to which file."""

    shuffle: Any
    output_files: Any
    files_per_worker: int | None
    suffix: str


def write(
    dataset: merlin_io.Dataset,
    path: str | os.PathLike[str],
    layout: Layout,
    roles: Mapping[str, Sequence[str] | None],
    **options: Any,
) -> None:
    """Write a dataset as Merlin does. `options` are those of `merlin_io.Dataset.to_parquet`."""
    names, count = _file_names(layout.output_files), layout.output_files
    if "mode" not in options:
        _refuse_other_files(path, names or [], options.get("storage_options") or {})
    options = {"mode": "overwrite", "write_pbtxt": True, **options}
    renames = names is not None or layout.suffix != ".parquet"
    if renames and options["mode"] not in ("error", "overwrite"):
        raise ValueError(f"mode={options['mode']!r} does not go with file names or a suffix")
    if names and isinstance(layout.output_files, Mapping):
        groups, lengths = list(layout.output_files.values()), dataset.partition_lens
        filled = [i for i, group in enumerate(groups) if any(lengths[part] for part in group)]
        names, count = [names[i] for i in filled or [0]], None  # No file is written without rows.
        dataset = grouped(dataset, [groups[i] for i in filled]) if filled else dataset.take(0)
    elif names:
        count = len(names)
    elif count is None and layout.files_per_worker:
        client = merlin_io.global_dask_client()
        count = layout.files_per_worker * (len(client.nthreads()) if client else 1)
    mixes_files = not isinstance(layout.output_files, Mapping)
    _shuffled(dataset, layout.shuffle, mixes_files).to_parquet(path, output_files=count, **options)
    if options["mode"] in ("error", "overwrite"):  # Else the folder may hold files of any name.
        folder = _WrittenFolder(path, options.get("storage_options") or {})
        folder.rename(names or [n.removesuffix(".parquet") + layout.suffix for n in folder.names])
        folder.describe(roles)


def named_after(by_file: Mapping[str, Any], suffix: str) -> dict[str, Any]:
    """Return `output_files` that mirror the files that were read."""
    named = {(_FORMAT.sub("", n) + suffix if suffix else n): parts for n, parts in by_file.items()}
    if len(named) < len(by_file):
        raise ValueError("preserve_files would give two files one name; use output_files")
    return named


def _refuse_other_files(
    path: str | os.PathLike[str], names: Sequence[str], storage_options: Mapping[str, Any]
) -> None:
    """Merlin leaves such files alone, so old code does not expect an overwrite to delete them."""
    store, root = uncached(path, storage_options)
    for file, facts in (store.find(root, detail=True) if store.isdir(root) else {}).items():
        name = posixpath.relpath(file, root)
        is_other = name not in names and _OTHER_THAN_A_PART.fullmatch(name)
        if is_other and facts["size"] and store.head(file, 4) == b"PAR1":
            raise FileExistsError(
                f"an overwrite would delete {name}, which Merlin would keep; write to another "
                "folder, or pass mode='overwrite' to delete it"
            )


def _shuffled(dataset: merlin_io.Dataset, shuffle: Any, mixes_files: bool) -> merlin_io.Dataset:
    """Return the rows in the order that `shuffle` asks for. `np.random.seed` fixes it."""
    if shuffle is None or shuffle is False:
        return dataset
    if shuffle is not True and shuffle not in (Shuffle.PER_PARTITION, Shuffle.PER_WORKER):
        raise ValueError(f"shuffle is Shuffle.PER_PARTITION, PER_WORKER or a bool, not {shuffle!r}")
    seed = int(np.random.randint(2**31))
    if mixes_files and shuffle is not Shuffle.PER_PARTITION:
        return dataset.shuffle(seed)
    frame = dataset.to_ddf().sample(frac=1, random_state=seed)
    return merlin_io.Dataset(frame, schema=dataset.schema)


def _file_names(output_files: Any) -> list[str] | None:
    """Return the names that `output_files` gives, if it gives any, or refuse them."""
    if output_files is None or isinstance(output_files, int | np.integer):
        return None
    names = [output_files] if isinstance(output_files, str) else list(map(str, output_files))
    for name in names:
        if "/" in name or name[:1] in ("", ".", "_") or name == "schema.pbtxt":
            raise ValueError(f"{name!r} cannot name a data file: readers would not find it")
    if not names or len(set(names)) < len(names):
        raise ValueError("output_files must name at least one file, and each only once")
    return names


class _WrittenFolder:
    """A folder whose write has been committed. What happens here no longer changes its rows."""

    def __init__(self, path: str | os.PathLike[str], storage_options: Mapping[str, Any]) -> None:
        self._fs, root = uncached(path, storage_options)
        self._root = root.removesuffix("/")
        # Not the URL as it was given, which may hold credentials.
        is_url = "://" in os.fspath(path)
        self._shown = self._fs.unstrip_protocol(self._root) if is_url else self._root
        found = (posixpath.relpath(file, self._root) for file in self._fs.find(self._root))
        numbered = {name: int(match[1]) for name in found if (match := _PART.fullmatch(name))}
        self.names = sorted(numbered, key=numbered.__getitem__)

    def rename(self, names: Sequence[str]) -> None:
        """Give the data files other names, in order."""
        moves = [pair for pair in zip(self.names, names, strict=False) if pair[0] != pair[1]]
        if not moves:
            return
        # Without a manifest, readers take the files that they find.
        for file in self._fs.ls(f"{self._root}/.merlin", detail=False):
            if posixpath.basename(file).startswith("manifest-"):
                self._fs.rm_file(file)
        if any(new in self.names for _, new in moves):  # A move would land on another part.
            aside = [(old, f"{old}.moving.parquet") for old, _ in moves]
            moves = aside + [(step[1], new) for step, (_, new) in zip(aside, moves, strict=True)]
        for old, new in moves:
            self._fs.mv(f"{self._root}/{old}", f"{self._root}/{new}")
        self.names = list(names[: len(self.names)])

    def describe(self, roles: Mapping[str, Sequence[str] | None]) -> None:
        """Write `_metadata`, `_metadata.json` and `_file_list.txt`. The next write deletes them."""
        footers = []
        for name in self.names:
            with self._fs.open(f"{self._root}/{name}", "rb") as file:
                footers.append(pq.read_metadata(file))
            footers[-1].set_file_path(name)
        columns = footers[0].schema.to_arrow_schema().names
        counts = zip(self.names, (footer.num_rows for footer in footers), strict=True)
        summary: dict[str, Any] = {
            "file_stats": [{"file_name": name, "num_rows": rows} for name, rows in counts]
        }
        for role, names in roles.items():
            held = [name for name in names or () if name in columns]
            summary[role] = [{"col_name": name, "index": columns.index(name)} for name in held]
        lines = [str(len(self.names)), *(f"{self._shown}/{name}" for name in self.names), ""]
        self._fs.pipe_file(f"{self._root}/_metadata.json", json.dumps(summary).encode())
        self._fs.pipe_file(f"{self._root}/_file_list.txt", "\n".join(lines).encode())
        combined, *others = footers
        for footer in others:
            combined.append_row_groups(footer)
        content = io.BytesIO()
        combined.write_metadata_file(content)
        self._fs.pipe_file(f"{self._root}/_metadata", content.getvalue())
