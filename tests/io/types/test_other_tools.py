"""The types that pandas, Polars, DuckDB, Spark, Avro and ORC have of their own."""

import datetime as dt
import decimal

import dask.dataframe as dd
import duckdb
import fastavro
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

from merlin_dag import Workflow, ops
from merlin_io import Dataset
from merlin_io.discovery.find import find_files
from merlin_io.formats.parquet.reader import ParquetReader
from merlin_schema import ColumnSchema, Schema, ValidationError, check, infer, load
from tests.io.types.samples import LOGICAL, SIZES, UUIDS, ordered, table_of

WORN = ["L", "S", "M"]
PANDAS = {
    "sizes": pd.Categorical(WORN, SIZES, ordered=True),
    "countdown": pd.Categorical([1, 3, 2], [3, 2, 1], ordered=True),
    "bins": pd.cut([9, 1, 5], [0, 2, 6, 10]),
    "period": pd.period_range("2020-01", periods=3, freq="M"),
    "interval": pd.interval_range(0, 3),
    "sparse": pd.arrays.SparseArray([0, 1, 0]),
}


def column(dataset, name="x"):
    return dataset.to_arrow()[name].to_pylist()


def rules(report):
    return [(finding.rule, finding.column) for finding in (*report.errors, *report.unchecked)]


@pytest.mark.parametrize("name", PANDAS)
def test_pandas_gets_its_own_types_back(name, tmp_path):
    frame = pd.DataFrame({"x": PANDAS[name]})
    pd.testing.assert_frame_equal(Dataset(frame, npartitions=2).compute(), frame)
    if name != "sparse":
        Dataset(frame).to_parquet(tmp_path)
        pd.testing.assert_frame_equal(Dataset(tmp_path).compute(), frame)
        pd.testing.assert_frame_equal(Dataset(tmp_path).to_ddf().compute(), frame)
        pd.testing.assert_frame_equal(Workflow(["x"]).transform(frame), frame)


@pytest.fixture(params=["pandas", "polars", "dask", "pandas file", "polars file"])
def sizes(request, tmp_path):
    if request.param.startswith("polars"):
        frame = pl.DataFrame({"k": 1, "x": pl.Series(WORN, dtype=pl.Enum(SIZES))})
        frame.write_parquet(tmp_path / "a.parquet")
    else:
        frame = pd.DataFrame({"k": 1, "x": PANDAS["sizes"]})
        frame.to_parquet(tmp_path / "a.parquet")
    if request.param == "dask":
        return dd.from_pandas(frame, 2)
    return tmp_path / "a.parquet" if request.param.endswith("file") else frame


def test_an_ordered_categorical_goes_by_its_own_order(sizes, tmp_path):
    assert column(Dataset(sizes).sort_by_keys("x", npartitions=2)) == ["S", "M", "L"]
    assert column(Dataset(sizes, filters=[("x", ">", "S")])) == ["L", "M"]
    assert list(map(column, Dataset(sizes).split(by="x", at=["M", "L"]))) == [["S"], ["M"], ["L"]]
    with pytest.raises(ValueError, match=r"only with one of \['S', 'M', 'L', 'XL'\]"):
        Dataset(sizes, filters=[("x", ">", "XS")]).to_arrow()
    for options in ({"aggs": "max"}, {"aggs": "first", "sort_cols": "x"}):
        with pytest.raises(ValueError, match=r"`x` is an ordered categorical.*Categorify"):
            Workflow(["x"] >> ops.Groupby("k", **options)).transform(Dataset(sizes))
    Dataset(sizes).to_parquet(tmp_path / "out")
    assert pd.read_parquet(tmp_path / "out")["x"].dtype == PANDAS["sizes"].dtype


def test_groupby_takes_categories_once_they_are_encoded_as_it_advises():
    frame = pd.DataFrame({"k": 1, "x": PANDAS["sizes"]})
    encoded = ["x"] >> ops.Categorify(vocabs={"x": SIZES})
    assert list(Workflow(encoded).fit_transform(frame)["x"]) == [5, 3, 4]
    grouped = encoded + "k" >> ops.Groupby("k", aggs="max")
    assert list(Workflow(grouped).fit_transform(frame)["x_max"]) == [5]


def test_categories_that_are_in_the_order_of_their_values_compare_with_any_value():
    table = table_of(ordered([10, 20, 30], 0, 2, 1))
    assert column(Dataset(table, filters=[("x", "<", 25)])) == [10, 20]


def test_polars_gets_its_enums_back():
    enum = pl.Enum(SIZES)
    frame = pl.DataFrame({"x": WORN, "xs": [WORN] * 3}, {"x": enum, "xs": pl.List(enum)})
    frame = frame.with_columns(both=pl.struct("x", "xs"))
    for result in (Dataset(frame).compute(), Workflow(frame.columns).transform(frame)):
        assert result.schema == frame.schema
        assert result.equals(frame)


@pytest.mark.parametrize(
    ("first", "second", "order"),
    [("SL", "SML", "SML"), ("SML", "", "SML"), ("AC", "BC", "ABC"), ("SM", "MS", None)],
)
def test_files_share_an_order_only_if_it_is_beyond_doubt(first, second, order, tmp_path):
    for at, letters in enumerate((first, second)):
        values = pd.Categorical(list(letters), pd.Index(list(letters), "string"), ordered=True)
        pd.DataFrame({"x": values}).to_parquet(tmp_path / f"{at}.parquet")
    if order:
        assert column(Dataset(tmp_path).sort_by_keys("x")) == sorted(
            first + second, key=order.index
        )
        return
    data = Dataset(tmp_path)
    with pytest.warns(UserWarning, match="so it has no order"):
        assert column(data) == list("SMMS")
    with pytest.raises(ValueError, match="do not agree on the order"):
        data.sort_by_keys("x")


@pytest.mark.filterwarnings("error")
def test_files_without_an_order_take_that_of_the_others(tmp_path):
    Dataset({"x": ["M", "XL"]}).to_parquet(tmp_path)
    Dataset(pd.DataFrame({"x": PANDAS["sizes"]})).to_parquet(tmp_path, mode="append")
    assert column(Dataset(tmp_path).sort_by_keys("x")) == ["S", "M", "M", "L", "XL"]


def test_a_value_that_only_a_later_row_group_has_is_read_but_not_ordered(tmp_path):
    tables = [table_of(ordered(letters, 0, 1, 1)) for letters in (["S", "M"], ["S", "L"])]
    with pq.ParquetWriter(tmp_path / "a.parquet", tables[0].schema) as writer:
        for table in tables:
            writer.write_table(table)
    assert column(Dataset(tmp_path)) == ["S", None, "M", "M", "S", None, "L", "L"]
    with pytest.raises(ValueError, match="its parts do not agree on the order"):
        Dataset(tmp_path).sort_by_keys("x").to_arrow()


@pytest.mark.parametrize("writer", [pq.ParquetWriter, pa.ipc.new_stream])
def test_a_later_row_group_may_bring_the_order(writer, tmp_path):
    tables = [table_of(ordered(["M"], 0, 0, 0)), table_of(ordered(SIZES, 2, 0, 1))]
    with writer(path := str(tmp_path / "a"), tables[0].schema) as file:
        for table in tables:
            file.write_table(table)
    assert column(Dataset(path, filters=[("x", ">", "M")])) == ["L"]
    assert column(Dataset(path).sort_by_keys("x"))[:6] == list("SMMMML")


def test_a_file_without_dictionaries_has_no_order(tmp_path):
    pd.DataFrame({"x": PANDAS["sizes"]}).to_parquet(tmp_path / "a.parquet", use_dictionary=False)
    assert column(Dataset(tmp_path)) == WORN
    with pytest.raises(ValueError, match="is an ordered categorical, but"):
        Dataset(tmp_path).sort_by_keys("x")


def test_days_and_months_are_not_one_column(tmp_path):
    frames = {f: pd.DataFrame({"x": pd.period_range("2020", periods=1, freq=f)}) for f in "DM"}
    for freq, frame in frames.items():
        frame.to_parquet(tmp_path / f"{freq}.parquet")
    for attempt in (Dataset(tmp_path).head, lambda: Dataset(frames["D"]).merge(frames["M"])):
        with pytest.raises(ValueError, match=r"is pandas.period\[D\] in .* but pandas.period\[M\]"):
            attempt()


def test_a_uuid_beside_plain_bytes_is_bytes_with_a_warning(tmp_path):
    pq.write_table(table_of(LOGICAL["uuid"]), tmp_path / "a.parquet")
    pq.write_table(table_of(pa.array([b"x"])), tmp_path / "b.parquet")
    with pytest.warns(UserWarning, match=r"is arrow.uuid in .*, so it is read as binary"):
        assert column(Dataset(tmp_path))[-2:] == [UUIDS[2].bytes, b"x"]


@pytest.mark.parametrize(
    ("frame", "kind"),
    [
        (pd.DataFrame({"n": 1, "x": [1j]}), "complex128"),
        (pl.DataFrame({"n": 1, "x": pl.Series([1], dtype=pl.Int128)}), "Int128"),
        (pl.DataFrame({"n": 1, "x": pl.Series([object()], dtype=pl.Object)}), "Python objects"),
    ],
)
def test_a_type_that_arrow_lacks_is_refused_by_name(frame, kind):
    assert check(frame, Schema(["n"])).ok
    (error,) = check(frame, Schema(["x"])).errors
    assert f"`x` holds {kind}" in error.message
    with pytest.raises(TypeError, match=f"column 'x' holds {kind}"):
        Dataset(frame)


def test_a_type_that_pyarrow_cannot_read_is_not_called_damage(tmp_path):
    pl.DataFrame({"x": pl.Series([1], dtype=pl.Int128)}).write_parquet(tmp_path / "a.parquet")
    (finding,) = Dataset(tmp_path).check(Schema(["x"])).unchecked
    assert "has a type or an encoding that PyArrow" in finding.message


def test_an_extension_type_that_is_not_registered_keeps_its_name(tmp_path):
    notes = {b"ARROW:extension:name": b"shop.sku", b"ARROW:extension:metadata": b"v2"}
    field = pa.field("x", pa.large_string(), metadata=notes)
    nested = pa.field("xs", pa.list_(field))
    table = pa.table([["a"], [["b"]]], schema=pa.schema([field, nested]))
    Dataset(table).to_parquet(tmp_path)
    for found in (Dataset(tmp_path).to_arrow(), pq.read_table(tmp_path / "part_0.parquet")):
        assert found.to_pylist() == table.to_pylist()
        assert found.schema.field("x").metadata == notes
        assert found.schema.field("xs").type.value_field.metadata == notes


def by_duckdb(expression, folder):
    path = str(folder / "a.parquet")
    offline = {"autoinstall_known_extensions": False}
    duckdb.connect(config=offline).sql(f"SELECT 1 AS n, {expression} AS x").to_parquet(path)
    return path


def test_a_uuid_stays_one_and_a_filter_names_it_as_text(tmp_path):
    path = by_duckdb(f"'{UUIDS[0]}'::UUID", tmp_path)
    for value, rows in ((str(UUIDS[0]), 1), (UUIDS[0], 1), (UUIDS[0].bytes, 1), (UUIDS[1].hex, 0)):
        assert Dataset(path, filters=[("x", "in", [value])]).num_rows == rows
    with pytest.raises(ValueError, match=r"arrow\.uuid values of 'x' with 'abc'"):
        Dataset(path, filters=[("x", "==", "abc")]).head()
    Dataset(path).to_parquet(tmp_path / "out")
    assert duckdb.read_parquet(str(tmp_path / "out/*.parquet")).fetchall() == [(1, UUIDS[0])]


@pytest.mark.parametrize(
    ("expression", "kind"),
    [
        ("INTERVAL 1 MONTH", "INTERVAL"),
        ("[INTERVAL 1 MONTH]", "INTERVAL"),
        ("1::VARIANT", "VARIANT"),
        ("'POINT(1 1)'::GEOMETRY", "GEOMETRY"),
    ],
)
def test_a_parquet_type_that_pyarrow_cannot_write_is_refused(expression, kind, tmp_path):
    data = Dataset(by_duckdb(expression, tmp_path))
    assert kind in str(data.to_arrow()["x"].type)
    assert data.check(data.infer()).ok
    with pytest.raises(ValueError, match=f"'x' holds Parquet's {kind}"):
        data.to_parquet(tmp_path / "out")
    data.to_parquet(tmp_path / "out", dtypes={"x": data.schema["x"].dtype})
    assert column(Dataset(tmp_path / "out")) == column(data)


@pytest.mark.parametrize("name", ["tensor", "permuted"])
def test_a_tensor_has_its_own_shape(name, tmp_path):
    tensors = LOGICAL[name][2:]
    stored = np.array(tensors.to_pylist(), tensors.type.value_type.to_pandas_dtype())
    axes = np.add(tensors.type.permutation or [0, 1], 1)
    expected = stored.reshape(2, *tensors.type.shape).transpose(0, *axes)
    pq.write_table(table := table_of(tensors), tmp_path / "a.parquet")
    for data in (Dataset(table), Dataset(tmp_path)):
        np.testing.assert_array_equal(next(iter(data.batches(2)))["x"], expected, strict=True)
        for dims, fits in ((expected.shape[1:], True), ((6,), True), ((2,), False)):
            schema = Schema([ColumnSchema("x", dims=(None, *dims))])
            assert check(table, schema).ok == data.check(schema).ok == fits
        turned = Schema([ColumnSchema("x", dims=(None, *expected.shape[:0:-1]))])
        assert rules(data.check(turned)) == [("list.length", "x")]


def test_a_schema_may_declare_the_storage_of_a_tensor_or_a_bool8():
    table = pa.table({"x": LOGICAL["tensor"][2:], "flag": LOGICAL["bool8"][2:]})
    flat = ColumnSchema("x", dtype="float32", dims=(None, 6))
    schema = Schema([flat, ColumnSchema("flag", dtype="int8", max=1)])
    assert check(table, schema, strict_dtypes=True).ok
    (batch,) = Dataset(table, schema=schema).batches(2)
    assert (batch["x"].tolist(), batch["flag"].tolist()) == (table["x"].to_pylist(), [1, 1])


def test_sparks_timestamps_are_instants(corpus, tmp_path):
    data = Dataset(corpus / "spark/default-timestamps")
    schema = load(corpus / "spark/schema.pbtxt")
    assert (data.infer()["ts"].dtype.zone, data.infer()["ntz"].dtype.zone) == ("UTC", None)
    naive = schema.copy()
    naive["ts"] = schema["ts"].with_facts(min=dt.datetime(2024, 3, 1)).with_dtype("timestamp[us]")
    for at, contract in enumerate((schema, naive)):
        assert rules(data.check(contract)) == rules(Dataset(data).check(contract[["ts"]])) == []
        assert rules(data.quarantine(tmp_path / str(at), contract, scan=True)) == []
        for rows in (Dataset(data, schema=contract[["ts"]]), Dataset(tmp_path / str(at) / "valid")):
            assert rows.to_arrow()["ts"].type == contract["ts"].dtype.to_arrow


def test_a_schema_without_a_zone_takes_sparks_timestamps_everywhere(corpus, tmp_path):
    path = corpus / "spark/default-timestamps"
    data = Dataset(path, columns=["ts"])
    least = ColumnSchema("ts", dtype="timestamp[us]", min=dt.datetime(2024, 3, 1))
    zoneless = Dataset(data, schema=(contract := Schema([least])))
    zoneless.to_parquet(tmp_path / "old")
    data.to_parquet(tmp_path / "new")
    encode = Workflow(["ts"] >> ops.Categorify()).fit(zoneless)
    codes = column(encode.transform(zoneless), "ts")
    validate = Workflow(["ts"] >> ops.Validate(contract))
    for rows in (data, data.compute(), data.to_arrow(), Dataset(tmp_path / "new")):
        assert Dataset(rows).check(contract).ok
        assert isinstance(rows, Dataset) or check(rows, contract).ok
        assert column(Dataset(encode.transform(rows)), "ts") == codes
        assert Dataset(validate.fit_transform(rows)).num_rows == len(codes)
        Dataset(rows).to_parquet(tmp_path / "old", mode="append")
    both = Dataset([tmp_path / "old", path], columns=["ts"])
    assert column(both, "ts") == column(zoneless, "ts") * 6
    assert infer(data.compute())["ts"] == data.infer()["ts"]
    instants = pa.table({"ts": data.to_arrow()["ts"]})
    assert rules(check(instants, contract)) == [("column.type", "ts")]
    with pytest.raises(ValidationError, match=r"column\.type"):
        validate.fit_transform(instants)


def test_a_bool8_is_appended_to_a_folder_of_its_storage(tmp_path):
    flags = LOGICAL["bool8"][2:]
    Dataset(table_of(flags.storage)).to_parquet(tmp_path)
    Dataset(table_of(flags)).to_parquet(tmp_path, mode="append")
    assert column(Dataset(tmp_path)) == [1] * 4


def test_int96_from_another_writer_has_no_zone(tmp_path):
    table = table_of(pa.array([0], pa.timestamp("us")))
    table = table.replace_schema_metadata({"org.apache.spark.sql.parquet.row.metadata": "{}"})
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    assert Dataset(tmp_path).schema["x"].dtype.zone is None


@pytest.mark.parametrize("ids", [[10, 11, 12, 13], [9, 6, 3, 0], [5, 1, 7, 2]])
def test_a_named_index_is_a_column_however_pandas_stores_it(ids, tmp_path):
    frame = pd.DataFrame({"user_id": ids, "x": list("abcd")}).set_index("user_id")
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=3)
    assert column(Dataset(tmp_path), "user_id") == ids
    assert column(Dataset(tmp_path, filters=[("user_id", "==", ids[3])])) == ["d"]
    schema = Schema([ColumnSchema("user_id", dtype="int64", max=max(ids) - 1, unique=True), "x"])
    for scan in (False, True):
        (error,) = Dataset(tmp_path).check(schema, scan=scan).errors
        assert [example.row for example in error.examples] == [ids.index(max(ids))]
    assert infer(frame)["user_id"] == Dataset(tmp_path).infer()["user_id"]


def test_a_range_index_is_read_from_feather_and_elsewhere_is_not_lost_silently(tmp_path):
    frame = pd.DataFrame({"x": list("abab"), "n": 1}, pd.RangeIndex(10, 14, name="id"))
    frame.to_feather(path := tmp_path / "a.feather", chunksize=3)
    assert Dataset(path).to_arrow().to_pydict() == Dataset(frame).to_arrow().to_pydict()
    assert column(Dataset(path, columns=["id"]), "id") == [10, 11, 12, 13]
    frame.to_parquet(tmp_path / "parts", partition_cols=["x"])
    for data in (tmp_path / "parts", pa.table(frame).sort_by("x")):
        with pytest.warns(UserWarning, match=r"the index 'id' is not a column.*reset_index"):
            assert "id" not in Dataset(data).schema


@pytest.mark.filterwarnings("ignore:the index")
def test_an_index_of_the_frame_that_rows_were_cut_from_is_no_column(tmp_path):
    frame = pd.DataFrame({"x": range(4)}, pd.RangeIndex(4, name="id"))
    pq.write_table(pa.Table.from_pandas(frame)[2:], tmp_path / "a.parquet")
    assert Dataset(tmp_path).schema.column_names == ["x"]


@pytest.mark.parametrize(("step", "on_device"), [(1, ["x"]), (2, [])])
def test_a_file_whose_index_has_a_step_is_decoded_on_the_host(step, on_device, tmp_path):
    index = pd.RangeIndex(0, 3 * step, step, name="id")
    pd.DataFrame({"x": range(3)}, index).to_parquet(tmp_path / "a.parquet")
    reader = ParquetReader(*find_files(tmp_path))
    assert (
        reader.decodable_on_device(["x", "id"], dict.fromkeys(["x", "id"], pa.int64())) == on_device
    )


def as_avro(path, kind, values):
    fields = [{"name": "x", "type": kind}, {"name": "n", "type": "long"}]
    with open(path, "wb") as file:
        schema = {"type": "record", "name": "Row", "fields": fields}
        fastavro.writer(file, schema, [{"x": value, "n": 1} for value in values])
    return path


def test_bigquerys_decimals_are_read_as_far_as_arrow_reaches(tmp_path):
    kind = {"type": "bytes", "logicalType": "decimal", "precision": 77, "scale": 38}
    small, huge = decimal.Decimal("-1.5"), decimal.Decimal("5" * 39)
    assert column(Dataset(as_avro(tmp_path / "small.avro", kind, [small]))) == [small]
    path = as_avro(tmp_path / "huge.avro", kind, [small, huge])
    assert column(Dataset(path, columns="n"), "n") == [1, 1]
    with pytest.raises(ValueError, match="column 'x' has a decimal of more than 76 digits"):
        column(Dataset(path))


def test_avros_fixed_types_keep_their_names(tmp_path):
    for logical, size, name in (("uuid", 16, "arrow.uuid"), ("duration", 12, "duration")):
        kind = {"type": "fixed", "name": "F", "size": size, "logicalType": logical}
        data = Dataset(as_avro(tmp_path / f"{logical}.avro", kind, [bytes(size)]))
        assert name in str(data.to_arrow()["x"].type)


def test_an_orc_timestamp_past_the_limit_is_named(tmp_path):
    table = pa.table({"x": pa.array([dt.datetime(9999, 12, 31)], pa.timestamp("us")), "n": [1]})
    orc.write_table(table, path := tmp_path / "a.orc")
    assert (Dataset(path).num_rows, column(Dataset(path, columns="n"), "n")) == (1, [1])
    with pytest.raises(ValueError, match="'x' has a timestamp outside the years 1677 to 2262"):
        column(Dataset(path))


@pytest.mark.parametrize("name", ["sizes", "countdown", "period"])
@pytest.mark.filterwarnings("error")
def test_a_partition_key_keeps_its_logical_type(name, tmp_path):
    frame = pd.DataFrame({"x": PANDAS[name], "n": range(3)})
    frame.loc[2, "x"] = None
    for mode in ("error", "append"):
        Dataset(frame).to_parquet(tmp_path, partition_on="x", mode=mode)
    data = Dataset(tmp_path)
    assert data.check().ok
    expected = frame["x"].repeat(2).sort_values(ignore_index=True)
    pd.testing.assert_series_equal(data.sort_by_keys("x").compute()["x"], expected)
    if name == "sizes":
        assert column(Dataset(tmp_path, filters=[("x", ">", "S")])) == ["L", "L"]


def test_a_uuid_is_written_as_its_text_on_request(tmp_path):
    data = Dataset(pa.table({"x": LOGICAL["uuid"], "n": range(4)}))
    with pytest.raises(ValueError, match=r"a UUID, pass dtypes=\{'x': 'string'\}"):
        data.to_parquet(tmp_path, partition_on="x")
    data.to_parquet(tmp_path, partition_on="x", dtypes={"x": "string"})
    assert column(Dataset(tmp_path).sort_by_keys("n")) == [u and str(u) for u in column(data)]


def test_allowed_values_may_name_uuids_as_text():
    table = table_of(LOGICAL["uuid"])
    for allowed, errors in ((UUIDS, []), (UUIDS[:1], [("value.allowed", "x")])):
        schema = Schema([ColumnSchema("x", dtype="binary", allowed_values=list(map(str, allowed)))])
        assert rules(check(table, schema)) == rules(Dataset(table).check(schema)) == errors


def test_files_without_a_category_in_common_have_no_order(tmp_path):
    for size in "SL":
        frame = pd.DataFrame({"x": pd.Categorical([size], ordered=True)})
        frame.to_parquet(tmp_path / f"{size}.parquet")
    with pytest.warns(UserWarning, match="no order"), pytest.raises(ValueError, match="agree"):
        Dataset(tmp_path).sort_by_keys("x")


def test_tensors_of_two_shapes_are_refused_with_their_shapes(tmp_path):
    for at, shape in enumerate([(1, 2, 3), (1, 3, 2)]):
        tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.zeros(shape))
        pq.write_table(table_of(tensors), tmp_path / f"{at}.parquet")
    with pytest.raises(ValueError, match=r"shape=\[2,3\].* but .*shape=\[3,2\]"):
        Dataset(tmp_path).head()


@pytest.mark.parametrize(
    "step",
    [
        ops.Filter(lambda frame: frame[frame["x"] > "S"]),
        ops.Filter(lambda frame: frame["x"].between("S", "M")),
        ops.UDF(lambda sizes: sizes >= "M"),
        ops.UDF(lambda sizes: sizes == sizes.max()),
        ops.Groupby("k", aggs="max"),
    ],
)
@pytest.mark.parametrize("before", [ops.AddTags(["a"]), ops.FillMissing("S"), ops.FillMissing("?")])
def test_no_step_compares_an_ordered_categorical_by_value(before, step):
    frame = pd.DataFrame({"k": "a", "x": PANDAS["sizes"]})
    for data in (frame, Dataset(frame)):
        with pytest.raises(ValueError, match=r"`x` is an ordered categorical.*Categorify"):
            Workflow(["k", "x"] >> before >> step).fit_transform(data)


def test_steps_that_need_no_order_take_an_ordered_categorical():
    frame = pd.DataFrame({"n": range(3), "x": pd.Categorical(["L", None, "M"], SIZES, True)})
    kept = ops.Filter(lambda frame: (frame["n"] < 2) & ((frame["x"] + "!") != "M!"))
    workflow = Workflow((["x"] >> ops.FillMissing("S")) + "n" >> kept)
    assert column(workflow.fit_transform(Dataset(frame)).sort_by_keys("x")) == ["S", "L"]
