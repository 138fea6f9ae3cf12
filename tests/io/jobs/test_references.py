"""Foreign keys between files."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset
from merlin_schema import ColumnSchema, ForeignKey, Schema, ValidationError, check
from merlin_schema.checking import key_sets, key_store
from tests.oracle import random_foreign_key

ITEM = ForeignKey("item", "items", "id")
NUMBERS = Schema([ColumnSchema("item", dtype="int64")], foreign_keys=[ITEM])


@pytest.fixture(params=["looked up", "spilled"])
def budget(request, monkeypatch):
    if request.param == "spilled":
        monkeypatch.setattr(key_sets, "MEMORY_BYTES", 70)
        monkeypatch.setattr(key_store, "_FAN_OUT_BITS", 2)


def failures(report):
    assert not report.unchecked
    return [(f.message, [(e.row, e.value) for e in f.examples]) for f in report.errors]


def test_files_partitions_and_memory_agree(tmp_path, budget):
    rng = random.Random(1)
    for _ in range(5):
        table, schema, tables = random_foreign_key(rng)
        pq.write_table(table, ours := tmp_path / "ours.parquet", row_group_size=7)
        pq.write_table(tables["other"], theirs := tmp_path / "theirs.parquet", row_group_size=3)
        cut = {"other": Dataset(tables["other"], npartitions=2)}
        reports = [
            Dataset(ours).check(schema, tables={"other": theirs}),
            Dataset(ours).check(schema, tables=tables, scan=True),
            Dataset(table, npartitions=3).check(schema, tables=cut),
        ]
        assert [*map(failures, reports)] == [failures(check(table, schema, tables=tables))] * 3


def test_text_is_read_in_the_keys_type_and_examples_have_lines(tmp_path, budget):
    (items := tmp_path / "items.csv").write_text(
        "id,n\n" + "".join(f"{n:05},1\n" for n in [*range(9), *range(10, 30)])
    )
    rows = ['00001,"two\nlines"', "1,x", *["00002,x"] * 40, "", "00009,x"]
    (orders := tmp_path / "orders.csv").write_text("\n".join(["item,note", *rows, ""]))
    schema = Schema([ColumnSchema("item", dtype="string"), "note"], foreign_keys=[ITEM])
    data, tables = Dataset(orders, part_size=100), {"items": items}
    reports = (
        data.check(schema, tables=tables),
        data.quarantine(tmp_path / "q", schema, tables=tables),
    )
    for report in reports:
        assert [(e.file, e.row, e.line, e.value) for e in report.errors[0].examples] == [
            (str(orders), 1, 4, "1"),
            (str(orders), 42, 46, "00009"),
        ]
    assert Dataset(tmp_path / "q/invalid").to_arrow()["item"].to_pylist() == ["1", "00009"]
    assert Dataset(tmp_path / "q/valid").num_rows == 41


def test_one_text_column_serves_keys_of_two_types(tmp_path):
    (items := tmp_path / "items.csv").write_text("id\n007\n")
    keys = [ITEM, ForeignKey("code", "items", "id")]
    schema = Schema([*NUMBERS, ColumnSchema("code", dtype="string")], foreign_keys=keys)
    assert Dataset({"item": [7], "code": ["007"]}).check(schema, tables={"items": items}).ok


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("items.parquet", "PAR1 cut short", "items.parquet) could not be read"),
        ("items.csv", "", "could not be read"),
        ("items.csv", "key,n\n1,2\n", "items.csv) has no column `id`"),
        ("items.csv", "id,n\n1,2\nA7,2\n", "items.csv, line 3) holds 'A7', which is not int64"),
        ("items.csv", "id,n\n1,2\n2,2\n3,2\n4,2,2\n5,2\n", "line 5) has a malformed record"),
    ],
)
def test_a_reference_that_is_not_read_in_full_leaves_the_key_unchecked(
    tmp_path, name, content, why
):
    (tables := {"items": tmp_path / name})["items"].write_text(content)
    with pytest.raises(ValidationError) as refusal:
        Dataset({"item": [1]}).quarantine(tmp_path / "q", NUMBERS, tables=tables)
    (finding,) = refusal.value.report.unchecked
    assert (finding.rule, finding.column) == ("table.reference", "item")
    assert why in finding.message


def test_only_the_referenced_columns_are_read(tmp_path):
    pq.write_table(pa.table({"id": [1], "x": ["a" * 99]}), items := tmp_path / "items.parquet")
    chunk, content = pq.read_metadata(items).row_group(0).column(1), bytearray(items.read_bytes())
    content[chunk.dictionary_page_offset : chunk.data_page_offset + 9] = bytes(
        chunk.data_page_offset + 9 - chunk.dictionary_page_offset
    )
    items.write_bytes(content)
    assert Dataset({"item": [1]}).check(NUMBERS, tables={"items": items}).ok


def test_keys_may_be_in_folders_and_a_filter_keeps_the_lines(tmp_path, budget):
    Dataset({"id": range(14), "n": range(14)}).to_parquet(tmp_path / "items", partition_on="id")
    (orders := tmp_path / "orders.csv").write_text("item,n\n70,0\n1,1\n80,1\n")
    kept = Dataset(orders, filters=[("n", "==", 1)])
    (error,) = kept.check(NUMBERS, tables={"items": tmp_path / "items"}).errors
    assert [(e.row, e.line, e.value) for e in error.examples] == [(2, 4, "80")]


@pytest.mark.slow
def test_a_url_gets_the_datasets_storage_options(s3):
    for name, table in {"orders": {"item": [1, 2]}, "items": {"id": [1]}}.items():
        Dataset(table).to_parquet(f"{s3.url}/{name}", storage_options=s3.options)
    orders = Dataset(f"{s3.url}/orders", storage_options=s3.options)
    assert orders.check(NUMBERS, tables={"items": f"{s3.url}/items"}).errors[0].rows == 1


def test_a_write_is_held_to_its_foreign_keys(tmp_path):
    rows, items = Dataset({"item": [1, 2]}, schema=NUMBERS), {"id": [1, 2]}
    with pytest.raises(ValidationError, match="no data was given for `items`"):
        rows.to_parquet(tmp_path, check=True)
    rows.to_parquet(tmp_path, tables={"items": items})
    with pytest.raises(ValidationError, match="`item` is not in `items`"):
        Dataset({"item": [3]}).to_parquet(tmp_path, mode="append", tables={"items": items})
    with pytest.raises(ValueError, match="no foreign key refers to the table 'users'"):
        rows.to_parquet(tmp_path, mode="append", tables={"users": items})
    with pytest.warns(UserWarning, match="was not checked"):
        rows.to_parquet(tmp_path, mode="append")
    assert Dataset(tmp_path).check(tables={"items": items}).rows == 4
