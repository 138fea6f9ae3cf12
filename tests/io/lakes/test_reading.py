"""Ways to name a table, what its log proves, and what is refused."""

import datetime as dt
import json
import os
import shutil
import struct
import subprocess
import sys
import time
import zlib
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_cli import main
from merlin_dag import Workflow, ops
from merlin_io import Dataset
from merlin_io.discovery.find import find_files
from merlin_schema import ColumnSchema, Schema, save
from tests.io.lakes.lake_tables import Delta, Iceberg, in_any_order, roaring, table_of

ROWS = pa.table({"day": ["a", "a", "a", "b"], "id": [1, 2, 3, 40]})
SCHEMA = Schema(
    [
        ColumnSchema("day", dtype="string", allowed_values=["a", "b"]),
        ColumnSchema("id", dtype="int64", min=1, max=40, nullable=False),
    ]
)
STRICTER = SCHEMA + Schema([SCHEMA["id"].with_facts(max=2)])
slow = pytest.mark.slow
pytestmark = pytest.mark.filterwarnings("ignore:.*only the catalog knows")


@pytest.fixture(params=[Delta, pytest.param(Iceberg, marks=slow)])
def kind(request):
    return request.param


@pytest.fixture
def table(kind, tmp_path):
    return table_of(kind, tmp_path, ROWS, partition_by=["day"], evolving=True)


def ids(source, **options):
    return sorted(Dataset(source, **options).to_arrow()["id"].to_pylist())


def file_of_day_a(table):
    return next(path for path, rows in table.files() if rows == 3)


def remove_data_files(table):
    for path in table.path.rglob("*.parquet"):
        if not path.name.endswith("-deletes.parquet"):
            path.unlink()


def test_the_log_proves_rules_with_no_data_file_and_a_scan_misses_them(table):
    table.delete_positions(file_of_day_a(table), [0])
    remove_data_files(table)
    report = Dataset(table.path).check(SCHEMA)
    assert (report.ok, report.rows) == (True, 3)
    for other in (
        Dataset(table.path).check(SCHEMA, scan=True),
        Dataset(table.path).check(STRICTER),
    ):
        assert [finding.rule for finding in other.unchecked] == ["file.unreadable"] * 2


def test_files_that_are_proved_together_count_one_by_one(kind, tmp_path):
    table = table_of(
        kind, tmp_path, ROWS.append_column("n", [[None, 1, 1, None]]), partition_by=["day"]
    )
    schema = Schema([SCHEMA["id"], ColumnSchema("n", dtype="int64", min_non_null_fraction=0.5)])
    scanned = Dataset(table.path).check(schema, scan=True)
    remove_data_files(table)
    proved = Dataset(table.path).check(schema)
    assert (proved.ok, proved.rows, proved.warnings) == (True, 4, scanned.warnings)
    assert len(proved.warnings[0].examples) == 2


@pytest.mark.parametrize("filters", [[("day", "=", "a")], [("id", "<", 10)]])
def test_the_log_prunes_for_a_filter(kind, tmp_path, filters):
    table = table_of(kind, tmp_path, ROWS, partition_by=["day"])
    shutil.rmtree(next(table.path.rglob("day=b")))
    assert ids(table.path, filters=filters) == [1, 2, 3]
    assert Dataset(table.path, filters=filters).check(SCHEMA).rows == 3
    assert ids(table.path, filters=[("id", ">", 0), ("day", "=", "c")]) == []


@pytest.mark.parametrize("choice", [{"where": "day = 'a'"}, {"filters": [("day", "=", "a")]}])
def test_under_a_filter_the_log_speaks_only_for_files_whose_rows_all_pass(table, tmp_path, choice):
    remove_data_files(table)
    for state in (None, tmp_path / "state"):
        whole = Dataset(table.path, **choice).check(SCHEMA, state=state)
        assert (whole.ok, whole.rows, whole.coverage.files) == (True, 3, 1)
        for part in ({"where": "id > 2"}, {"filters": [("id", "=", 3)]}):
            report = Dataset(table.path, **part).check(SCHEMA, state=state)
            assert [finding.rule for finding in report.unchecked] == ["file.unreadable"]
            assert (report.ok, report.rows) == (False, int("where" in part))


def test_a_footer_settles_the_row_groups_that_the_log_cannot(tmp_path):
    from deltalake import convert_to_deltalake

    pq.write_table(pa.table({"id": [1, 2, 3, 40]}), tmp_path / "p.parquet", row_group_size=2)
    convert_to_deltalake(tmp_path)
    report = Dataset(tmp_path).check(STRICTER[["id"]])
    assert [example.row for example in report.errors[0].examples] == [2, 3]
    assert (report.coverage.chunks_proved, report.coverage.chunks_read) == (1, 1)


def test_every_job_sees_only_live_rows(table, tmp_path):
    table.delete_positions(file_of_day_a(table), [0])
    data = Dataset(table.path)
    assert (data.profile()["id"].min, data.infer().column_names) == (2, ["day", "id"])
    assert ids(table.path, filters=[("id", "<", 3)]) == [2]
    assert sorted(n for batch in data.batches(2, ["id"]) for n in batch["id"]) == [2, 3, 40]
    assert ids(Workflow(["id"] >> ops.Clip(max_value=3)).fit_transform(data)) == [2, 3, 3]
    report = data.quarantine(tmp_path / "out", STRICTER)
    assert sorted(example.row for example in report.errors[0].examples) == [0, 2]
    assert (ids(tmp_path / "out/valid"), ids(tmp_path / "out/invalid")) == ([2], [3, 40])


def test_a_partition_a_glob_and_a_parent_give_live_rows(table, tmp_path):
    table.delete("id = 2")
    data = table.path / "data" if isinstance(table, Iceberg) else table.path
    assert ids(data / "day=a") == [1, 3]  # With column mapping, Delta has no such folder.
    assert ids(data / "*/*.parquet") == ids(data) == ids(tmp_path / "t*/**/*.parquet") == [1, 3, 40]
    with pytest.raises(FileNotFoundError, match="has no live file in"):
        Dataset(data / "day=c")
    with pytest.raises(ValueError, match="cannot write to"):
        Dataset(ROWS).to_parquet(table.path, mode="append")


def test_snapshots_by_number_and_by_time(table, tmp_path, capsys):
    first, then = table.snapshot, dt.datetime.now(dt.UTC)
    time.sleep(0.02)  # A file's time of change is only as fine as the kernel's tick.
    table.overwrite(ROWS[:1])
    assert ids(table.path) == ids(table.table) == [1]
    for snapshot in (first, then, then.isoformat()):
        assert ids(table.path, snapshot=snapshot) == [1, 2, 3, 40]
    assert ids(table.table, snapshot=first) == [1, 2, 3, 40]
    for absent in (77, -1, "nightly", "2001-01-01"):
        with pytest.raises(ValueError, match=f"(?i)(snapshot|version).*{absent}"):
            Dataset(table.path, snapshot=absent)
    with pytest.raises(ValueError, match=r"its last version is 2, not 3|it has no snapshot 3"):
        Dataset(table.path, snapshot=3)
    save(STRICTER, schema := tmp_path / "schema.json")
    path, old = str(table.path), f"--snapshot={first}"
    assert [main(["validate", str(schema), "--data", path, *f]) for f in ([], [old])] == [0, 1]
    for command in (["profile", path, old], ["drift", path, path, old]):
        capsys.readouterr()
        main([*command, "--format=json"])
        assert int(json.loads(capsys.readouterr().out)["rows"]) == 4
    main(["drift", path, path, f"--base-snapshot={first}"])
    assert "of 1 row with a base of 4" in capsys.readouterr().out


def test_two_partitions_do_not_drift_in_the_column_that_names_them(tmp_path, capsys):
    path = table_of(Delta, tmp_path, ROWS, partition_by=["day"]).path
    main(["drift", f"{path}/day=a", f"{path}/day=b", "--format=json"])
    compared = {
        distance.get("column") for distance in json.loads(capsys.readouterr().out)["distances"]
    }
    assert compared & {"day", "id"} == {"id"}


def test_other_data_has_no_snapshots(tmp_path):
    pq.write_table(ROWS, tmp_path / "p.parquet")
    for data in (ROWS, tmp_path):
        with pytest.raises(ValueError, match="is for Delta Lake and Iceberg tables"):
            Dataset(data, snapshot=0)
    with pytest.raises(TypeError, match="snapshot is a number"):
        Dataset(tmp_path, snapshot=1.5)


def test_a_dataset_stays_at_the_snapshot_that_it_was_opened_at(table):
    table.delete_positions(file_of_day_a(table), [0])
    data = Dataset(handle := table.table)
    table.delete_positions(file_of_day_a(table), [1])
    getattr(handle, "update_incremental", lambda: None)()
    assert ids(data) == [2, 3, 40]


def test_a_files_version_covers_its_deletes_and_its_columns(table):
    def versions():
        return {file.entry.rows: file.entry.version for file in find_files(table.path)}

    first = versions()
    table.append(ROWS[:2])
    assert first.items() < versions().items()
    seen = [first]
    for position in (0, 1):
        table.delete_positions(file_of_day_a(table), [position])
        seen.append(versions())
    table.rename("id", "key")
    seen.append(versions())
    assert [len({each[rows] for each in seen}) for rows in (3, 1)] == [4, 2]


def test_a_table_without_files_has_its_columns(kind, tmp_path):
    data = Dataset(table_of(kind, tmp_path, ROWS[:0]).path)
    assert data.to_arrow().equals(ROWS[:0])
    assert data.profile().rows == 0
    report = data.check(SCHEMA + Schema(["absent"]))
    assert (report.rows, [error.rule for error in report.errors]) == (0, ["column.missing"])


def test_without_its_library_a_table_names_the_extra_and_its_files_still_open(
    kind, tmp_path, monkeypatch
):
    path = table_of(kind, tmp_path, ROWS).path
    for name in [name for name in sys.modules if name.startswith(("deltalake", "pyiceberg"))]:
        monkeypatch.setitem(sys.modules, name, None)
    advice = rf"pip install 'merlin-schema\[{kind.__name__.lower()}\]'"
    with pytest.raises(ImportError, match=advice):
        Dataset(path)
    with pytest.warns(UserWarning, match=advice):
        assert ids(files := list(path.rglob("*.parquet"))) == [1, 2, 3, 40]
    assert [warning.rule for warning in Dataset(files).check(SCHEMA).warnings] == [
        "file.unconfirmed"
    ]


def test_delta_fields_are_renamed_dropped_and_added_at_any_depth(tmp_path):
    rows = pa.table({"id": [1, 2], "l": [[{"a": 1, "b": 2, "c": "x"}, None], None]})
    table = table_of(Delta, tmp_path, rows, evolving=True)

    def new(name, id):
        mapping = {"delta.columnMapping.id": id, "delta.columnMapping.physicalName": f"col-{id}"}
        return {"name": name, "type": "long", "nullable": True, "metadata": mapping}

    def edit(fields):
        a, b, _ = fields[1]["type"]["elementType"]["fields"]
        fields[1]["type"]["elementType"]["fields"] = [
            b | {"name": "a"},
            a | {"name": "b"},
            new("c", 8),
        ]
        fields[0] = new("id", 9)

    table.edit_fields(edit)
    expected = [{"id": None, "l": [{"a": 2, "b": 1, "c": None}, None]}, {"id": None, "l": None}]
    assert Dataset(table.path).to_arrow().to_pylist() == expected
    assert Dataset(table.path).check(SCHEMA[["id"]]).errors[0].rows == 2


def test_widened_delta_columns_are_read_but_their_old_bounds_prove_nothing(tmp_path):
    rows = pa.table({"n": pa.array([1], pa.int8()), "f": pa.array([3.4], pa.float32())})
    table = table_of(Delta, tmp_path, rows)
    (add,) = table.actions("add")
    stats = {"numRecords": 1, "minValues": {"f": 3.4}, "maxValues": {"f": 3.4}}  # As Spark has it.
    features = {"readerFeatures": ["typeWidening"], "writerFeatures": ["typeWidening"]}
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, **features}
    table.commit({"protocol": protocol}, {"add": add | {"stats": json.dumps(stats)}})

    def widen(fields):
        for field, kind in zip(fields, ["decimal(12,2)", "double"], strict=True):
            changes = [{"fromType": field["type"], "toType": kind}]
            field.update(type=kind, metadata={"delta.typeChanges": changes})

    table.edit_fields(widen)
    data = Dataset(table.path)
    assert data.to_arrow().to_pylist() == [{"n": Decimal("1.00"), "f": rows["f"][0].as_py()}]
    assert not data.check(Schema([ColumnSchema("f", dtype="float64", max=3.4)])).ok


def test_a_lost_deletion_vector_leaves_its_file_unchecked(corpus, tmp_path):
    table = shutil.copytree(corpus / "delta/table-with-dv-small", tmp_path / "t")
    next(table.glob("*.bin")).unlink()
    (finding,) = Dataset(table).check(Schema(["value"])).unchecked
    assert "its deleted rows are unknown" in finding.message


@slow
def test_iceberg_fields_are_found_by_id_at_any_depth(tmp_path):
    from pyiceberg.types import DoubleType, LongType, StringType

    inner = pa.struct([("a", pa.int32()), ("b", pa.string())])
    rows = pa.table(
        {
            "amt": pa.array([1, 2], pa.int32()),
            "f": pa.array([3.4, None], pa.float32()),
            "m": pa.array([[("k", {"a": 1, "b": "x"})], None], pa.map_(pa.string(), inner)),
            "l": pa.array([[{"a": 2, "b": "y"}, None], []], pa.list_(inner)),
            "u": pa.array([b"0" * 16, None], pa.uuid()),
        }
    )
    table = table_of(Iceberg, tmp_path, rows)
    with table.table.update_schema() as update:
        update.update_column("amt", LongType()).update_column("f", DoubleType())
        update.rename_column("m.value.a", "z").delete_column("l.element.b")
    table.rename("amt", "old")
    with table.table.update_schema() as update:
        update.add_column("amt", LongType()).add_column(("l", "element", "b"), StringType())
        update.add_column("at", StringType(), default_value="home")
    data = Dataset(table.path)
    assert in_any_order(data.to_arrow()) == in_any_order(table.scan())
    assert data.to_arrow().select(["old", "amt", "at"])[:1].to_pylist() == [
        {"old": 1, "amt": None, "at": "home"}
    ]
    schema = Schema(
        [ColumnSchema("f", dtype="float64", max=3.4), ColumnSchema("old", dtype="int64", max=2)]
    )
    assert [error.column for error in data.check(schema).errors] == ["f"]


@slow
def test_iceberg_by_catalog_tag_and_name_mapping(tmp_path):
    table = table_of(Iceberg, tmp_path, ROWS[:0])
    pq.write_table(ROWS, file := tmp_path / "outside.parquet")
    table.table.add_files([str(file)])
    table.table.manage_snapshots().create_tag(table.snapshot, "first").commit()
    table.rename("day", "date")
    assert Dataset(table.path).to_arrow().equals(ROWS.rename_columns(["date", "id"]))
    assert Dataset(table.table.metadata_location, snapshot="first").to_arrow().equals(ROWS)
    # pyiceberg reads its configuration once, as it is imported.
    settings = os.environ | {"PYICEBERG_CATALOG__LOCAL__URI": table.catalog_uri}
    command = [
        sys.executable,
        "-m",
        "merlin_cli",
        "profile",
        "iceberg://local/n.t",
        "--format=json",
    ]
    done = subprocess.run(command, env=settings, capture_output=True, check=True)
    assert int(json.loads(done.stdout)["rows"]) == 4
    with pytest.raises(ValueError, match=r"is named as iceberg://CATALOG/NAMESPACE\.TABLE"):
        Dataset("iceberg://local")


@slow
def test_an_iceberg_path_is_no_partition_once_the_spec_has_changed(tmp_path):
    table = table_of(Iceberg, tmp_path, ROWS)
    table.table.update_spec().add_identity("day").commit()
    table.append(ROWS[:1])
    for path in ("day=a", "day=b", "day=a/*", "day=*"):
        with pytest.raises(ValueError, match=r"only some files of .* are partitioned by 'day'"):
            Dataset(table.path / "data" / path)
    with pytest.warns(UserWarning, match="only the catalog knows whether it was committed"):
        assert ids(table.path, where="day = 'a'") == [1, 1, 2, 3]
    table.compact()
    assert ids(table.path / "data/day=a") == [1, 1, 2, 3]


@slow
def test_iceberg_deletion_vectors(tmp_path):
    table = table_of(Iceberg, tmp_path, ROWS)
    vector = b"\xd1\xd3\x39\x64" + roaring([1, 3])
    blob = struct.pack(">i", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector))
    described = {
        "type": "deletion-vector-v1",
        "fields": [],
        "snapshot-id": -1,
        "sequence-number": -1,
    }
    described |= {"offset": 4, "length": len(blob)}
    described["properties"] = {"referenced-data-file": table.files()[0][0], "cardinality": "2"}
    footer = json.dumps({"blobs": [described]}).encode()
    content = b"PFA1" + blob + b"PFA1" + footer + struct.pack("<ii", len(footer), 0) + b"PFA1"
    (puffin := table.path / "data/vectors.puffin").write_bytes(content)
    table.add_file(puffin, content=1, format="PUFFIN")
    assert ids(table.path) == table.scan()["id"].to_pylist() == [1, 3]


@slow
@pytest.mark.parametrize(
    ("content", "format", "cause"), [(2, "PARQUET", "equality deletes"), (0, "ORC", "ORC files")]
)
def test_iceberg_files_that_we_cannot_apply_are_refused(tmp_path, content, format, cause):
    table = table_of(Iceberg, tmp_path, ROWS)
    before = table.snapshot
    (file := table.path / "data/other").write_bytes(b"any")
    table.add_file(file, content, format)
    with pytest.raises(ValueError, match=f"is an Iceberg table, and it has {cause}"):
        Dataset(table.path)
    assert ids(table.path, snapshot=before) == [1, 2, 3, 40]


@slow
def test_an_iceberg_manifest_that_is_cut_short_is_no_smaller_table(tmp_path):
    table = table_of(Iceberg, tmp_path, ROWS)
    for file in table.path.glob("metadata/*.avro"):
        whole = file.read_bytes()
        for end in (len(whole) - 20, whole.index(whole[-16:]) + 16):
            file.write_bytes(whole[:end])
            with pytest.raises(ValueError, match="cannot read the log of an Iceberg table"):
                Dataset(table.path)
        file.write_bytes(whole)


@slow
def test_on_s3_and_a_cluster(table, s3, client, tmp_path):
    table.delete_positions(file_of_day_a(table), [0])
    s3.filesystem.put(f"{table.path}/", url := f"{s3.url}/t", recursive=True)
    shutil.rmtree(table.path)
    data = Dataset(url, storage_options=s3.options)
    report = data.quarantine(tmp_path / "out", STRICTER)
    assert (report.rows, report.errors[0].rows, data.profile().rows) == (3, 2, 3)
    assert report.errors[0].examples[0].file.startswith(f"{url}/")
    assert ids(tmp_path / "out/valid") == [2]


@slow
def test_a_remote_delta_table_is_read_where_the_options_say(s3):
    from deltalake import DeltaTable, write_deltalake

    options = {"AWS_ENDPOINT_URL": s3.options["endpoint_url"], "AWS_ALLOW_HTTP": "true"}
    options |= {"AWS_ACCESS_KEY_ID": "dummy-key", "AWS_SECRET_ACCESS_KEY": "dummy-secret"}
    write_deltalake(url := f"{s3.url}/a b", ROWS, storage_options=options)
    with pytest.raises(ValueError, match="needs storage_options"):
        Dataset(handle := DeltaTable(url, storage_options=options))
    assert ids(handle, storage_options=s3.options) == [1, 2, 3, 40]
    nested = {"client_kwargs": {"endpoint_url": s3.options["endpoint_url"]}}
    assert ids(url, storage_options=nested) == [1, 2, 3, 40]


@slow
def test_a_table_in_a_store_names_no_file_outside_it(s3, tmp_path):
    table = table_of(Delta, tmp_path, ROWS)
    (add,) = table.actions("add")
    elsewhere = (table.path / add["path"]).rename(tmp_path / "p.parquet").as_uri()
    table.commit({"remove": add}, {"add": add | {"path": elsewhere}})  # As in a shallow clone.
    assert ids(table.path) == [1, 2, 3, 40]
    s3.filesystem.put(f"{table.path}/", url := f"{s3.url}/t", recursive=True)
    with pytest.raises(ValueError, match="is in another store"):
        Dataset(url, storage_options=s3.options)
