"""The same data and schema get one answer, whichever way they come in."""

import datetime as dt
import random
from decimal import Decimal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_dag import Workflow, ops
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, check, infer, profile, quarantine
from tests.oracle import expected, random_case, verdicts


def counts(report):
    return [(f.rule, f.column, f.rows) for f in (*report.errors, *report.unchecked)]


def in_memory(table):
    frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    return [table, frame, dict(zip(table.column_names, table.columns, strict=True))]


def datasets(table, folder):
    pq.write_table(table, parquet := folder / "a.parquet", row_group_size=3)
    with pa.ipc.new_file(ipc := folder / "a.arrow", table.schema) as writer:
        writer.write_table(table, max_chunksize=3)
    held = [Dataset(data, npartitions=2) for data in in_memory(table)]
    return [
        *held,
        Dataset(table.to_reader()),
        Dataset(parquet),
        Dataset(ipc),
        Dataset(Dataset(ipc)),
    ]


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 8))]
)
def test_random_tables_get_the_oracles_verdicts(seed, tmp_path):
    rng = random.Random(seed)
    for _ in range(20):
        table, schema = random_case(rng)
        reports = [check(data, schema) for data in (*in_memory(table), table.to_reader())]
        reports += [quarantine(table, schema)[2]]
        reports += [data.check(schema) for data in datasets(table, tmp_path)]
        for report in reports:
            assert verdicts(report) == expected(table, schema), (schema, table)


EDGES = {
    "int64": [2**53 + 1, -(2**63)],
    "uint64": [2**64 - 1],
    "int16": [1, 300],
    "float64": [0.1, 1.0],
    "float32": [float("inf")],
    "bool": [True],
    "string": ["1"],
    "binary": [b"\xff"],
    "decimal(20, 2)": [Decimal("1.50")],
    "date": [dt.date(9999, 1, 1)],
    "timestamp[us]": [dt.datetime(2024, 1, 1, 0, 0, 1)],
    "timestamp[ms]": [dt.datetime(9999, 1, 1)],
    "timestamp[us, Asia/Tokyo]": [dt.datetime(2024, 1, 1)],
    "duration[ms]": [1500],
    "time[us]": [dt.time(1)],
}
DECLARED = [
    *(ColumnSchema("x", dtype=name) for name in EDGES),
    *(ColumnSchema("x", dtype=name) for name in ("int8", "float16", "decimal(2, 1)", "time[s]")),
    *(ColumnSchema("x", dtype=f"timestamp[{unit}]") for unit in ("s", "ns", "s, UTC")),
    *(ColumnSchema("x", dtype=name, open_width=True) for name in ("int64", "float64", "string")),
]


@pytest.mark.slow
@pytest.mark.parametrize("nested", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("held", EDGES)
def test_what_passes_a_check_can_be_read_written_and_transformed(held, nested, tmp_path):
    values = pa.array(EDGES[held], ColumnSchema("x", dtype=held).dtype.to_arrow)
    table = pa.table(
        {"x": pa.ListArray.from_arrays([0, len(values)], values) if nested else values}
    )
    sources, passed = datasets(table, tmp_path), 0
    for column in DECLARED:
        schema = Schema([column.with_shape((None, None) if nested else (None,))])
        report = check(table, schema)
        assert [counts(data.check(schema)) for data in sources] == [counts(report)] * len(sources)
        if report.ok:
            passed += 1
            dataset = Dataset(tmp_path / "a.parquet", schema=schema)
            workflow = Workflow(["x"] >> ops.Validate()).fit(dataset)
            assert workflow.transform(table)["x"].to_pylist() == dataset.to_arrow()["x"].to_pylist()
            dataset.to_parquet(tmp_path / "out", mode="overwrite", check=True)
    assert passed


@pytest.mark.parametrize("index", [["year"], ["year", "shop"]])
def test_a_named_index_is_a_column_everywhere(index, tmp_path):
    frame = pd.DataFrame({"year": [2023, 2024], "shop": ["a", "b"], "n": 1}).set_index(index)
    frame.to_parquet(tmp_path / "a.parquet")
    schema = Schema([ColumnSchema("year", dtype="int64", max=2023)])
    sources = [Dataset(frame), Dataset(tmp_path)]
    sources += [Dataset(dd.from_pandas(frame, 2))] if len(index) == 1 else []
    valid, invalid, report = quarantine(frame, schema)
    for found in (check(frame, schema), report, *(data.check(schema) for data in sources)):
        assert counts(found) == [("value.max", "year", 1)]
    assert (len(valid), list(invalid.index.get_level_values("year"))) == (1, [2024])
    for data in sources:
        assert data.infer() == infer(frame)
        assert data.profile().columns.keys() == profile(frame).columns.keys()
    assert infer(frame, update=schema)["year"].max >= 2024


def test_a_stream_is_read_once():
    table, schema = pa.table({"x": [1, 5]}), Schema([ColumnSchema("x", dtype="int64", max=1)])
    assert infer(table.to_reader(), update=schema) == infer(table, update=schema)
    encode = Workflow(["x"] >> ops.Categorify())
    assert encode.fit_transform(table.to_reader()) == encode.fit_transform(table)
    assert Workflow(["x"]).transform(table.to_reader()) == table


@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame({"x": [1.5, np.nan]}),
        pd.DataFrame({"x": ["a", None]}, dtype=object),
        pd.DataFrame({"x": pd.Categorical(["a", None])}),
        pd.DataFrame({"x": pd.array([1, None], "Int8")}),
        pd.DataFrame({"x": [[1.0, np.nan], None]}),
        pd.DataFrame({"x": [None, None]}),
        pl.DataFrame({"x": [1.5, float("nan"), None]}),
        {"x": np.array([1.5, np.nan])},
        {"x": np.ma.MaskedArray([1, 2], [False, True])},
        {"x": np.array([1, 2], ">i4")},
        {"x": np.array(["2024-01-01", "NaT"], "M8[D]")},
        {"x": np.zeros((2, 3), np.float16)},
        {"x__values": np.array([1.0, np.nan]), "x__offsets": np.array([0, 0, 2])},
    ],
)
def test_nulls_and_nan_are_told_apart_alike(data):
    schema = Schema([ColumnSchema("x", nullable=False, allow_nan=False)])
    sources = [Dataset(data)]
    if isinstance(data, pd.DataFrame):
        with dask.config.set({"dataframe.convert-string": False}):
            sources.append(Dataset(dd.from_pandas(data, 2)))
    for dataset in sources:
        assert counts(dataset.check(schema)) == counts(check(data, schema))
        assert dataset.infer() == infer(data)
