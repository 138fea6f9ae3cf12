"""Seeded tables that meet the contracts, but for a few rows of their last file."""

import gzip
import os
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.contracts import CONTRACTS, FAULTS, ROWS, Feature
from merlin_schema import ColumnSchema, Schema, save

FILES = 8
ROW_GROUP = 125_000
TEXT_ROWS = 2_000_000


def generated(root: Path, name: str, scale: float, statistics: bool = True) -> Path:
    """Return a folder with the table `name` and its schema, and write it if it is not there."""
    folder = root / f"{name}-{scale:g}{'' if statistics else '-no-statistics'}"
    if not (folder / "schema.pbtxt").exists():
        folder.mkdir(parents=True, exist_ok=True)
        rows = int(ROWS[name] * scale) // FILES
        for part in range(FILES):
            table = _table(name, part, rows, spoiled=part == FILES - 1)
            path = folder / f"part_{part}.parquet"
            pq.write_table(table, path, ROW_GROUP, write_statistics=statistics)
        save(schema_of(name), folder / "schema.pbtxt")
    return folder


def as_text(root: Path, scale: float) -> Path:
    """Return a folder with clicks as CSV and as Parquet, and fewer of them as JSON Lines."""
    import polars as pl

    folder = root / f"text-{scale:g}"
    if not (folder / "contract.pbtxt").exists():
        (folder / "parquet").mkdir(parents=True, exist_ok=True)
        rows = int(TEXT_ROWS * scale) // FILES
        with (
            (folder / "clicks.csv").open("wb") as csv,
            (folder / "clicks.jsonl").open("wb") as json,
        ):
            for part in range(FILES):
                table = _table("clicks", part, rows, spoiled=part == FILES - 1)
                pq.write_table(table, folder / f"parquet/part_{part}.parquet", ROW_GROUP)
                pl.DataFrame(table).write_csv(csv, include_header=not part)
                pl.DataFrame(table[: rows * 2 // 5]).write_ndjson(json)
        save(schema_of("clicks"), folder / "contract.pbtxt")
    return folder


def long_csv(root: Path, megabytes: int) -> Path:
    """Return a folder with about so much CSV, plain and as gzip. The same clicks recur in it."""
    folder = root / f"csv-{megabytes}"
    if not (folder / "done").exists():
        folder.mkdir(parents=True, exist_ok=True)
        header, rows = (as_text(root, 0.1) / "clicks.csv").read_bytes().split(b"\n", 1)
        for name, pack in (
            ("clicks.csv", bytes),
            ("clicks.csv.gz", partial(gzip.compress, compresslevel=1)),
        ):
            with (folder / name).open("wb") as file:
                file.write(pack(header + b"\n"))
                file.writelines([pack(rows)] * max(round(megabytes * 1e6 / len(rows)), 1))
        (folder / "done").touch()
    return folder


def repeated(folder: Path, times: int) -> Path:
    """Return a folder with each file of `folder` several times over, as hard links."""
    longer = folder.with_name(f"{folder.name}-x{times}")
    if not longer.exists():
        longer.mkdir()
        os.link(folder / "schema.pbtxt", longer / "schema.pbtxt")
        for copy in range(times):
            for file in folder.glob("*.parquet"):
                os.link(file, longer / f"{copy}_{file.name}")
    return longer


def grid(root: Path, files: int, columns: int, rows: int = 1000) -> Path:
    """Return a folder of small files of bounded integers."""
    folder = root / f"grid-{files}x{columns}"
    if not (folder / "schema.pbtxt").exists():
        folder.mkdir(parents=True, exist_ok=True)
        table = pa.table({f"c{i}": np.arange(rows, dtype=np.int32) for i in range(columns)})
        for part in range(files):
            pq.write_table(table, folder / f"part_{part}.parquet")
        facts = {"dtype": "int32", "dims": (None,), "min": 0, "max": rows, "nullable": False}
        schema = Schema(ColumnSchema(name, **facts) for name in table.column_names)
        save(schema, folder / "schema.pbtxt")
    return folder


def ids(root: Path, rows: int) -> Path:
    """Return a folder of scattered ids that should be unique, and of which one repeats."""
    folder = root / f"ids-{rows}"
    if not (folder / "schema.pbtxt").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for part, numbers in enumerate(np.array_split(np.arange(rows) % (rows - 1), FILES)):
            table = pa.table({"id": numbers * 2_147_483_647 % 2**40})
            pq.write_table(table, folder / f"part_{part}.parquet", ROW_GROUP)
        save(Schema([ColumnSchema("id", dtype="int64", unique=True)]), folder / "schema.pbtxt")
    return folder


def items(root: Path) -> Path:
    """Return a folder with a million shuffled ids. They lack a few values of the clicks' `C5`."""
    folder = root / "items"
    if not (folder / "part_0.parquet").exists():
        folder.mkdir(parents=True, exist_ok=True)
        numbers = np.delete(np.arange(1_000_010, dtype=np.int32), np.s_[500_000:500_010])
        table = pa.table({"id": np.random.default_rng(0).permutation(numbers)})
        pq.write_table(table, folder / "part_0.parquet", ROW_GROUP)
    return folder


def schema_of(name: str) -> Schema:
    """Return a contract as our schema."""
    return Schema(
        ColumnSchema(
            feature.name,
            dtype=feature.dtype,
            dims=(None, feature.lengths) if feature.lengths else (None,),
            min=feature.bounds and feature.bounds[0],
            max=feature.bounds and feature.bounds[1],
            allowed_values=feature.allowed,
            nullable=feature.nullable,
        )
        for feature in CONTRACTS[name]
    )


def _table(name: str, part: int, rows: int, spoiled: bool) -> pa.Table:
    rng = np.random.default_rng([part, rows])
    faults = FAULTS[name] if spoiled else {}
    columns = {f.name: _column(rng, f, part, rows, faults.get(f.name, 0)) for f in CONTRACTS[name]}
    return pa.table(columns)


def _column(rng: np.random.Generator, feature: Feature, part: int, rows: int, bad: int) -> pa.Array:
    """Return a column whose first `bad` rows each break one rule."""
    if feature.allowed:
        codes = rng.integers(len(feature.allowed), size=rows)
        codes[:bad] = len(feature.allowed)
        return pa.array([*feature.allowed, "??"]).take(codes)
    if feature.lengths:
        lengths = rng.integers(*feature.lengths, size=rows, endpoint=True)
        lengths[:bad] = feature.lengths[1] + 1
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        return pa.ListArray.from_arrays(offsets, _numbers(rng, feature, offsets[-1]))
    if feature.name == "session_id":
        return pa.array((np.arange(rows) + part * rows) * 2_147_483_647 % 2**40)
    values = _numbers(rng, feature, rows)
    nulls = rng.random(rows) < (0.1 if feature.nullable else 0)
    nulls[:bad], values[:bad] = feature.dtype == "int8", -1
    return pa.array(values, mask=nulls)


def _numbers(rng: np.random.Generator, feature: Feature, count: int) -> np.ndarray:
    low, high = feature.bounds or (0, 1)
    if feature.dtype == "int8":
        values = rng.binomial(1, 0.04, count)
    elif feature.dtype == "int32":  # A few ids are common and most are rare.
        values = rng.power(0.25, count) * (high + 0.999)
    elif feature.lengths:
        values = rng.uniform(low, high, count)
    else:  # Counts with a long tail.
        values = np.rint(np.exp(rng.normal(2, 1.5, count))).clip(low, high)
    return values.astype(feature.dtype)
