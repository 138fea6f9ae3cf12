"""Time checks of Delta Lake and Iceberg tables: `python -m benchmarks.lakes`."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.harness import apart, arguments, race, show

FILES, ROWS, COMMITS = 1000, 50_000, 10
# A feature table: each column's type, and a number that its values stay below.
COLUMNS = {
    "user_id": ("int64", 10**8),
    "item_id": ("int64", 10**6),
    "ts": ("int64", 2 * 10**9),
    "category": ("int32", 1000),
    "position": ("int32", 50),
    "clicked": ("int32", 2),
    "price": ("float64", 500),
    "dwell": ("float32", 60),
    "score": ("float32", 1),
    "country": ("string", 200),
}


def make(root: Path, rows: int) -> Path:
    """Link one file many times into a plain folder, a Delta Lake table and an Iceberg table."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq
    from deltalake import convert_to_deltalake
    from pyiceberg.catalog.sql import SqlCatalog

    folder = (root / f"lakes-{rows}").absolute()
    if (done := folder / "done").exists():
        return folder
    shutil.rmtree(folder, ignore_errors=True)
    homes = [folder / name for name in ("plain", "delta", "iceberg/data")]
    for home in homes:
        home.mkdir(parents=True)
    rng, names = np.random.default_rng(0), [f"part_{n}.parquet" for n in range(FILES)]
    table = pa.table(
        {
            name: pa.array(
                (rng.random(rows) * stop).astype("int32" if kind == "string" else kind)
            ).cast(kind)
            for name, (kind, stop) in COLUMNS.items()
        }
    )
    pq.write_table(table, folder / "rows.parquet")
    for name in names:
        for home in homes:
            os.link(folder / "rows.parquet", home / name)
    convert_to_deltalake(homes[1])
    catalog = SqlCatalog("local", uri=f"sqlite:///{folder}/catalog.db")
    catalog.create_namespace("n")
    iceberg = catalog.create_table("n.t", table.schema, location=str(folder / "iceberg"))
    for commit in range(COMMITS):
        paths = [str(homes[2] / name) for name in names[commit::COMMITS]]
        iceberg.add_files(paths, check_duplicate_files=False)
    done.touch()
    return folder


def by_merlin(folder: Path, scan: bool = False) -> int:
    """Check bounds and nulls, and return the rows."""
    from merlin_io import Dataset
    from merlin_schema import ColumnSchema, Schema

    schema = Schema(
        ColumnSchema(
            name, dtype=kind, nullable=False, **{} if kind == "string" else {"min": 0, "max": stop}
        )
        for name, (kind, stop) in COLUMNS.items()
    )
    report = Dataset(folder).check(schema, scan=scan, progress=False)
    assert report.ok
    return report.rows


def without_data(folder: Path) -> int:
    """Check a copy of a table's log alone, which passes only if no data file is opened."""
    copy = folder.with_name(f"{folder.name}-log")
    shutil.copytree(folder, copy, ignore=shutil.ignore_patterns("part_*"), dirs_exist_ok=True)
    return by_merlin(copy)


def by_deltalake(folder: Path) -> int:
    """Scan the table, and test nothing."""
    from deltalake import DeltaTable

    return sum(batch.num_rows for batch in DeltaTable(folder).scan())


def by_pyiceberg(folder: Path) -> int:
    """Scan the table, and test nothing."""
    from pyiceberg.table import StaticTable

    table = StaticTable.from_metadata(str(max(folder.glob("metadata/*.metadata.json"))))
    return sum(batch.num_rows for batch in table.scan().to_arrow_batch_reader())


def decode(folder: Path) -> int:
    """Decode the files with PyArrow on all cores, and test nothing."""
    import pyarrow.parquet as pq

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return sum(
            pool.map(lambda p: len(pq.ParquetFile(p).read(use_threads=False)), folder.iterdir())
        )


def main() -> None:
    """Run the chosen parts."""
    options = arguments(__doc__, ["log", "scan"], rounds=2)
    rows = max(1, int(ROWS * options.scale))
    folder = apart(make, options.data, rows)
    plain, delta, iceberg = (folder / name for name in ("plain", "delta", "iceberg"))
    ours = {"Delta Lake": delta, "Iceberg": iceberg}
    assert all(apart(without_data, table) == FILES * rows for table in ours.values())
    parts = {
        "log": {"footers": partial(by_merlin, plain)}
        | {f"the log of {name}": partial(by_merlin, table) for name, table in ours.items()},
        "scan": {
            "bare decode": partial(decode, plain),
            "deltalake's scan": partial(by_deltalake, delta),
            "pyiceberg's scan": partial(by_pyiceberg, iceberg),
        }
        | {f"`--scan` of {name}": partial(by_merlin, table, True) for name, table in ours.items()},
    }
    for part in options.only:
        timings = race(parts[part], options.rounds)
        assert {timing.result for timing in timings.values()} == {FILES * rows}
        show(f"{FILES:,} files, {part}", timings, against=next(iter(timings)))


if __name__ == "__main__":
    main()
