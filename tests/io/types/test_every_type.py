"""Each type is read, checked, filtered, sorted and written with its meaning, or refused by name."""

import pyarrow as pa
import pytest

from merlin_dag import Workflow, ops
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, check, hash_rows, infer
from tests.io.types.samples import (
    LOGICAL,
    ORDERED,
    PLAIN,
    SEALED,
    UNORDERED,
    assert_same,
    table_of,
)

pytestmark = pytest.mark.filterwarnings("error")
SORTABLE = PLAIN | ORDERED


def as_ipc(table, path):
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=3)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("name", LOGICAL)
def test_a_logical_type_survives_reshaping(name, tmp_path):
    table = table_of(values := LOGICAL[name])
    # PyArrow cannot read back a file with a dictionary of intervals.
    files = [] if name == "bins" else [Dataset(as_ipc(table, tmp_path / "a.arrow"))]
    for data in (Dataset(table, npartitions=2), *files):
        assert_same(data.to_arrow()["x"], values)
        assert_same(data.take(0).to_arrow()["x"], values, [])
        assert_same(
            data.sort_by_keys("row", False, npartitions=1).to_arrow()["x"], values, [3, 2, 1, 0]
        )
        assert_same(Dataset(data, filters=[("row", ">", 0)]).to_arrow()["x"], values, [1, 2, 3])
        assert_same(Dataset({"row": [3, 0]}).merge(data).to_arrow()["x"], values, [3, 0])
        assert len(data.compute()) == len(data.to_ddf().compute()) == 4


@pytest.mark.slow
@pytest.mark.parametrize("name", LOGICAL)
def test_a_logical_type_survives_writing_and_quarantine(name, tmp_path):
    values = LOGICAL[name]
    Dataset(table_of(values), npartitions=2).to_parquet(tmp_path / "once", check=True)
    Dataset(tmp_path / "once").take(1).to_parquet(tmp_path / "once", mode="append")
    written = Dataset(tmp_path / "once")
    assert_same(written.to_arrow()["x"], values, [0, 1, 2, 3, 0])
    schema = written.schema.copy()
    schema["row"] = schema["row"].with_facts(max=1)
    written.quarantine(tmp_path, schema)
    assert_same(Dataset(tmp_path / "valid").to_arrow()["x"], values, [0, 1, 0])
    assert_same(Dataset(tmp_path / "invalid").to_arrow()["x"], values, [2, 3])


@pytest.mark.parametrize("name", LOGICAL)
def test_a_logical_type_survives_the_steps_that_only_move_values(name, tmp_path):
    table = table_of(values := LOGICAL[name])
    renamed = ["x"] >> ops.Rename(name="y") >> ops.Filter(lambda f: f.index != 2)
    grouped = ["x"] >> ops.Groupby("row", aggs=["first", "list"])
    joined = ["row"] >> ops.JoinExternal(table, "row")
    Workflow(joined).fit(table).save(tmp_path)
    for run in (lambda w: w.transform(table), lambda w: w.transform(Dataset(table)).to_arrow()):
        assert_same(run(Workflow(renamed))["y"], values, [0, 1, 3])
        assert_same(run(Workflow(grouped))["x_first"], values)
        assert_same(run(Workflow(grouped))["x_list"].combine_chunks().flatten(), values)
        assert_same(run(Workflow.load(tmp_path))["x"], values)


@pytest.mark.slow
@pytest.mark.parametrize("name", PLAIN | LOGICAL)
def test_data_meets_its_own_types_and_its_inferred_schema(name, tmp_path):
    table = table_of((PLAIN | LOGICAL)[name])
    Dataset(table).to_parquet(tmp_path)
    for schema in (Schema.from_arrow(table.schema), infer(table), Dataset(tmp_path).infer()):
        assert check(table, schema).ok
        assert Dataset(table).check(schema).ok
        assert Dataset(tmp_path).check(schema).ok
        assert Dataset(tmp_path, schema=schema).num_rows == 4


@pytest.mark.slow
@pytest.mark.parametrize("name", SORTABLE)
def test_values_are_sorted_filtered_and_split_in_their_own_order(name, tmp_path):
    table = table_of(values := SORTABLE[name])
    Dataset(table).to_parquet(tmp_path, row_group_size=1)
    middle = values[3].as_py()
    for source in (table, tmp_path):
        data = Dataset(source)
        assert data.sort_by_keys("x").to_arrow()["row"].to_pylist() == [0, 3, 2, 1]
        if name == "time64[ns]":  # Python has no time that is so fine.
            continue
        for relation, rows in (("<", [0]), (">=", [2, 3]), ("==", [3]), ("!=", [0, 2])):
            kept = Dataset(source, filters=[("x", relation, middle)])
            assert kept.to_arrow()["row"].to_pylist() == rows
        parts = [part.to_arrow()["row"].to_pylist() for part in data.split(by="x", at=middle)]
        assert parts == [[0], [1, 2, 3]]


@pytest.mark.parametrize("name", UNORDERED)
def test_a_type_without_a_known_order_is_not_ordered(name):
    table = table_of(values := UNORDERED[name])
    for attempt in (
        lambda: Dataset(table).sort_by_keys("x"),
        lambda: Dataset(table, filters=[("x", "<", b"b")]),
        lambda: Workflow(["x"] >> ops.Groupby("row", aggs="max")).transform(table),
    ):
        with pytest.raises(ValueError, match=r"'x' holds postgis\.geometry values"):
            attempt()
    assert_same(Dataset(table, filters=[("x", "==", b"b")]).to_arrow()["x"], values, [3])


@pytest.mark.parametrize("name", SEALED)
def test_a_sealed_type_is_passed_on_or_refused(name, tmp_path):
    table = table_of(values := SEALED[name])
    data = Dataset(table)
    assert_same(data.sort_by_keys("row").to_arrow()["x"], values)
    assert check(table, Schema([ColumnSchema("x", unique=True)])).unchecked
    for attempt in (
        lambda: data.sort_by_keys("x"),
        lambda: data.merge(data, on="x"),
        lambda: data.split(0.5, key="x"),
        lambda: data.to_parquet(tmp_path),
        lambda: data.batches(1),
        lambda: Dataset(table, filters=[("x", "==", 1)]),
        lambda: hash_rows(table),
        lambda: Workflow(["row", "x"]).transform(table),
        lambda: Workflow(["row", "x"]).transform(data),
        lambda: ops.JoinExternal(table, "row"),
    ):
        with pytest.raises(ValueError, match="'x'"):
            attempt()
