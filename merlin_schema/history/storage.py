"""A history as a folder of Parquet files, one for each run. docs/how-to/history.md specifies it."""

import errno
import os
import posixpath
import re
import warnings
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from merlin_schema.arrays.arrow import from_bytes, from_numpy
from merlin_schema.history.measurements import Measured, Measurements
from merlin_schema.report import RunInfo, time_text
from merlin_schema.stores import small_files
from merlin_schema.stores.small_files import Options
from merlin_schema.text import shortened, without_credentials

FORMAT_VERSION = 1
_TIME = pa.timestamp("us", "UTC")
_EPOCH, _TICK = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_RUN_FILE = re.compile(r"(\d{8}T\d{6}\.\d{6}Z)-([a-z]+)-[0-9a-f]+\.parquet")
_OF_A_TABLE = re.compile(r".*\.parquet|.*=.*|_delta_log|metadata|\.merlin")
RUN_FACTS = (
    "run_id",
    "command",
    "data",
    "base",
    "where_clause",
    "snapshot",
    "schema_name",
    "schema_version",
)
_KEY = ("metric", "column_name", "rule", "segment")
_LONGEST_PATHS, _MOST_BYTES, _READERS = 1000, 2**28, 8


@dataclass(frozen=True)
class RecordedRun:
    """One file of a history. `data` and `base` are paths, joined by commas."""

    command: str
    run_time: datetime
    recorded_at: datetime
    numbers: Measurements
    run_id: str = ""
    data: str = ""
    base: str = ""
    where_clause: str = ""
    snapshot: str = ""
    schema_name: str = ""
    schema_version: str = ""


def require_history(folder: str, options: Options) -> None:
    """Raise `OSError` if a run must not be added here, as among a table's files."""
    try:
        names = _names(folder, options)
    except FileNotFoundError:
        return
    if not any(map(_RUN_FILE.fullmatch, names)) and any(map(_OF_A_TABLE.fullmatch, names)):
        raise OSError("it holds another table; give the history a folder of its own")


def add_run(
    folder: str, command: str, run: RunInfo, numbers: Measurements, options: Options
) -> None:
    """Write one new file, whole or not at all. No other is touched, so runs cannot collide."""
    run_id, first = os.urandom(8).hex(), from_numpy(np.zeros(len(numbers), np.int32))
    paths = (shortened(", ".join(given), _LONGEST_PATHS) for given in (run.data, run.base))
    texts = (run_id, command, *paths, run.where, run.snapshot, run.schema_name, run.schema_version)
    of_run = {
        "format_version": from_numpy(np.array([FORMAT_VERSION], np.int32)),
        "run_time": _time(run.time),
        "recorded_at": _time(datetime.now(UTC)),
        **{name: _strings([text]) for name, text in zip(RUN_FACTS, texts, strict=True)},
    }
    columns = {name: value.take(first) for name, value in of_run.items()}
    columns |= {name: _strings([key[at] for key in numbers]) for at, name in enumerate(_KEY)}
    columns["value"] = from_numpy(np.array([*numbers.values()], float))
    content = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), content, write_page_checksum=True)
    name = f"{_stamp(run.time)}-{command}-{run_id}.parquet"
    small_files.write(small_files.joined(folder, name), content.getvalue().to_pybytes(), options)


def read_runs(
    folder: str, count: int, until: datetime | None, options: Options
) -> tuple[list[RecordedRun], list[str]]:
    """Return each command's last runs in order of time, and what is wrong with other files.

    Of one command's runs with the same time, the one that was recorded last counts.
    """
    files: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    faults = []
    for name in sorted(_names(folder, options)):
        if match := _RUN_FILE.fullmatch(name):
            if until is None or match[1] <= _stamp(until):
                files[match[2]][match[1]].append(name)
        elif name.endswith(".parquet") and not name.startswith((".", "_")):
            faults.append(f"{name} is not named as the file of a run is")
    if not files:
        raise FileNotFoundError(errno.ENOENT, "it holds no runs", without_credentials(folder))
    names = [n for times in files.values() for same in [*times.values()][-count:] for n in same]
    with ThreadPoolExecutor(_READERS if "://" in folder else 1, "merlin-history") as pool:
        read = list(pool.map(partial(_run_or_fault, folder, options), names))
    runs = [run for run in read if isinstance(run, RecordedRun)]
    runs.sort(key=lambda run: (run.run_time, run.recorded_at))
    latest = {(run.run_time, run.command): run for run in runs}
    for run in runs:
        kept = latest[run.run_time, run.command]
        if (run.data, run.where_clause) != (kept.data, kept.where_clause):
            lost, shown = (
                " where ".join(filter(None, [r.data, r.where_clause])) for r in (run, kept)
            )
            message = (
                f"{run.command} of {lost} is left out, as a later run of {shown} has the same "
                f"time, {time_text(run.run_time)}; give each table or filter its own history"
            )
            warnings.warn(message, stacklevel=2)
    return [*latest.values()], faults + [fault for fault in read if isinstance(fault, str)]


def _run_or_fault(folder: str, options: Options, name: str) -> RecordedRun | str:
    try:
        content = small_files.content_of(small_files.joined(folder, name), options, _MOST_BYTES)
        file = pq.ParquetFile(pa.BufferReader(content or b""), page_checksum_verification=True)
        table = file.read(use_threads=False)
        if (version := table["format_version"][0].as_py()) > FORMAT_VERSION:
            return f"{name} has format version {version}; upgrade merlin-schema"
        keys = map(Measured, *(table[column].to_pylist() for column in _KEY))
        return RecordedRun(
            **{column: table[column][0].as_py() for column in RUN_FACTS},
            run_time=_EPOCH + table["run_time"][0].value * _TICK,
            recorded_at=_EPOCH + table["recorded_at"][0].value * _TICK,
            numbers=dict(zip(keys, table["value"].to_pylist(), strict=True)),
        )
    except (OSError, ValueError, LookupError, pa.ArrowException) as error:
        return f"{name} could not be read: {shortened(str(error), 200)}"


def _names(folder: str, options: Options) -> list[str]:
    if "://" not in folder:
        return os.listdir(os.path.expanduser(folder))
    with small_files.opened(folder, options) as (remote, path):
        if (info := remote.info(path)) and not remote.is_folder(path, info) and info["size"]:
            raise NotADirectoryError("it is a file, not a folder")
        return [posixpath.basename(child["name"].rstrip("/")) for child in remote.children(path)]


def _stamp(time: datetime) -> str:
    return f"{time.year:04}{time:%m%dT%H%M%S.%f}Z"


# These avoid `pa.array`, which would import pandas.
def _time(time: datetime) -> pa.Array:
    return from_numpy(np.array([(time - _EPOCH) // _TICK])).cast(_TIME)


def _strings(texts: list[str]) -> pa.Array:
    return from_bytes([text.encode(errors="backslashreplace") for text in texts]).cast(pa.string())
