"""Time clicks as text beside PyArrow, Polars and DuckDB: `python -m benchmarks.text`.

Each text file has about 300 MB; `--scale 0.1` makes that 30 MB.
"""

import os
from argparse import Namespace
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from benchmarks import checkers
from benchmarks.contracts import FAULTS
from benchmarks.harness import Timing, arguments, race, show, table_folder

_READ, _CHECK, _INFER = "`Dataset.to_arrow()`", "`Dataset.check()`", "`Dataset.infer()`"
_ON_PARQUET, _TOGETHER = "`infer` on Parquet", "PyArrow's read plus `infer` on Parquet"
_NO_DOWNLOADS = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


def csv(options: Namespace) -> None:
    """Time reading CSV without a schema, checking it against one, and inferring one."""
    folder = _folder(options)
    path = folder / "clicks.csv"
    contenders = {
        _READ: partial(_read, path),
        _CHECK: partial(_check, path),
        **_peers(path),
        _INFER: partial(_infer, path),
        _ON_PARQUET: partial(_infer, folder / "parquet"),
    }
    timings = race(contenders, options.rounds)
    ours, binary, arrow = timings.pop(_INFER), timings.pop(_ON_PARQUET), timings["PyArrow"]
    assert ours.result == binary.result
    _show(path, timings)
    both = Timing(arrow.seconds + binary.seconds, max(arrow.megabytes, binary.megabytes), None)
    show("inferring", {_INFER: ours, _ON_PARQUET: binary, _TOGETHER: both}, against=_TOGETHER)


def json(options: Namespace) -> None:
    """Time checking JSON Lines against a schema."""
    path = _folder(options) / "clicks.jsonl"
    _show(path, race({_CHECK: partial(_check, path), **_peers(path)}, options.rounds))


def profile(options: Namespace) -> None:
    """Time the profile of the CSV file's rows as Parquet."""
    folder = _folder(options) / "parquet"
    contenders = {
        "`Dataset.profile()`": partial(_profile, folder),
        "bare decode": partial(checkers.decode, str(folder)),
    }
    show("profile of Parquet", race(contenders, options.rounds), against="bare decode")


def _folder(options: Namespace) -> Path:
    return Path(table_folder("as_text", options.data, options.scale))


def _show(path: Path, timings: Mapping[str, Timing]) -> None:
    assert len({timing.result for timing in timings.values()}) == 1, "the rows differ"
    show(f"{path.name}, {path.stat().st_size / 1e6:.0f} MB", timings, against="PyArrow")


def _peers(path: Path) -> dict[str, partial[int]]:
    readers = {"PyArrow": _by_pyarrow, "Polars": _by_polars, "DuckDB": _by_duckdb}
    return {name: partial(reader, path) for name, reader in readers.items()}


def _read(path: Path) -> int:
    from merlin_io import Dataset

    return len(Dataset(path).to_arrow())


def _check(path: Path) -> int:
    from merlin_io import Dataset
    from merlin_schema import load

    report = Dataset(path).check(load(path.with_name("contract.pbtxt")))
    assert {error.column: error.rows for error in report.errors} == FAULTS["clicks"], report
    assert not report.unchecked, report
    return report.rows


def _infer(path: Path) -> list[tuple[str, bool]]:
    from merlin_io import Dataset

    return [(column.name, column.nullable) for column in Dataset(path).infer()]


def _profile(path: Path) -> int:
    from merlin_io import Dataset

    return Dataset(path).profile().rows


def _by_pyarrow(path: Path) -> int:
    from pyarrow.csv import read_csv
    from pyarrow.json import read_json

    return len((read_csv if path.suffix == ".csv" else read_json)(path))


def _by_polars(path: Path) -> int:
    import polars as pl

    return len((pl.read_csv if path.suffix == ".csv" else pl.read_ndjson)(path))


def _by_duckdb(path: Path) -> int:
    import duckdb

    with duckdb.connect(config=_NO_DOWNLOADS) as connection:
        connection.execute("SET enable_progress_bar = false")
        read = connection.read_csv if path.suffix == ".csv" else connection.read_json
        return len(read(str(path)).to_arrow_table())


if __name__ == "__main__":
    os.environ["DO_NOT_TRACK"] = "1"
    parts = {part.__name__: part for part in (csv, json, profile)}
    chosen = arguments(__doc__, list(parts), rounds=3)
    for part in chosen.only:
        parts[part](chosen)
