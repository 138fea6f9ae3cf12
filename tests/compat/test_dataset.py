import json
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import merlin.dtypes as md
import merlin_io
import nvtabular as nvt
from merlin.core.dispatch import read_parquet_metadata
from merlin.io import DataFrameIter, Dataset, Shuffle, shuffle_df
from merlin.schema import ColumnSchema, Schema, Tags
from merlin_dag import Workflow, ops

BIG = 2**53 + 1


@pytest.fixture
def dataset():
    frame = pd.DataFrame({"n": range(12), "key": [0, 1, 2] * 4})
    dataset = Dataset(frame, None, 4)
    dataset.schema["key"] = dataset.schema["key"].with_tags(Tags.USER_ID)
    return dataset


def numbers(frames):
    return [frame["n"].tolist() for frame in frames]


def files_in(folder):
    """The numbers in each data file, by name. No reader warns of the folder."""
    with warnings.catch_warnings(action="error"):
        assert Dataset(folder).num_rows == pq.read_metadata(folder / "_metadata").num_rows
    files = [f for f in folder.iterdir() if f.name[0] not in "._" and f.suffix != ".pbtxt"]
    return {file.name: pq.read_table(file)["n"].to_pylist() for file in sorted(files)}


def test_numpy_backs_every_frame_and_no_value_changes(tmp_path):
    columns = {
        "whole": pa.array([1, 2], "uint64"),
        "nullable": [None, BIG],
        "flag": [None, True],
        "text": [None, "a"],
        "day": pa.array([0, 1], pa.date32()),
        "floats": pa.array([None, [1.5]], pa.list_(pa.float32())),
        "holes": [[], [BIG, None]],
        "nested": [[], [[1], [2, 3]]],
        "struct": [{"x": None}, {"x": BIG}],
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    dataset = Dataset(tmp_path)
    reads = [dataset.compute(), dataset.head(), dataset.tail(), *dataset.to_iter()]
    for frame in [*reads, dataset.persist().compute(), Dataset(pa.table(columns)).compute()]:
        assert list(map(str, frame.dtypes[:4])) == ["uint64", "Int64", "boolean", "object"]
        assert [dtype.kind for dtype in frame.dtypes[4:]] == ["M", "O", "O", "O", "O"]
        assert (frame["nullable"][1], frame["struct"][1]) == (BIG, {"x": BIG})
        assert (frame["floats"][0], frame["floats"][1].dtype) == (None, np.float32)
        assert frame["holes"][1].tolist() == [BIG, None]
        assert [inner.tolist() for inner in frame["nested"][1]] == [[1], [2, 3]]
        frame.loc[0, "whole"] = 5  # Arrow's own memory is read-only.


def test_a_pandas_frame_comes_back_as_it_was():
    frame = pd.DataFrame(
        {"s": ["a"], "c": pd.Categorical(["x"]), "l": [[1, 2]], "f": [np.ones(2, "float32")]}
    )
    for source in (frame, Dataset(frame).to_ddf()):
        back = Dataset(source).to_ddf().compute()
        assert (back["l"][0], back["f"][0].dtype) == ([1, 2], np.float32)
    pd.testing.assert_frame_equal(Dataset(frame).compute(), frame)


def test_the_schema_is_merlins_and_can_be_assigned_or_inferred(dataset):
    assert (type(dataset.schema), dataset.schema["n"].dtype) == (Schema, md.int64)
    assert (dataset.cpu, dataset.base_dataset, dataset.engine) == (True, dataset, None)
    dataset.schema = Schema([ColumnSchema("key", ["x"], dtype="int8")])
    assert dataset.compute().dtypes.to_dict() == {"n": np.int64, "key": np.int8}
    assert dataset.repartition(2).schema.column_names == ["key"]
    assert dataset.to_native().to_arrow().column_names == ["key"]
    expected = Schema([ColumnSchema(name, dtype=int) for name in ("n", "key")])
    assert dataset.infer_schema() == dataset.schema == expected
    with pytest.raises(TypeError, match="Schema"):
        Dataset({"a": [1]}, schema=["a"])


def test_sample_dtypes():
    dataset = Dataset({"a": [1.5, 2], "l": [None, [1]]})
    assert dataset.sample_dtypes().to_dict() == {"a": np.float64, "l": object}
    assert dataset.sample_dtypes(annotate_lists=True) == {
        "a": {"dtype": np.float64, "is_list": False},
        "l": {"dtype": np.int64, "is_list": True},
    }


def test_iterating_partitions(dataset):
    frames = dataset.to_iter(columns=["n"], indices=[3, 0], epochs=2)
    assert len(frames) == 12
    assert numbers(frames) == numbers(frames) == [[9, 10, 11], [0, 1, 2]] * 2
    assert list(next(iter(frames))) == ["n"]
    assert list(dataset.to_iter(indices=[])) == []
    mixed = numbers(dataset.to_iter(shuffle=True, seed=2))
    assert mixed != sorted(mixed) == numbers(dataset.to_iter())
    assert numbers(direct := DataFrameIter(dataset.to_ddf(shuffle=True, seed=2))) == mixed
    assert len(direct) == 12
    with pytest.raises(IndexError, match="4 partitions"):
        dataset.to_iter(indices=[4])


def test_reshaping_keeps_tags(dataset):
    names = pd.DataFrame({"key": [0, 1], "name": ["a", "b"]})
    by_key = dataset.shuffle_by_keys(["key"], None, 2)
    assert sum(frame["key"].nunique() for frame in by_key.to_iter()) == 3
    merged = [Dataset.merge(dataset, names, on="key"), Dataset.merge(names, dataset, on="key")]
    assert [one.num_rows for one in merged] == [8, 8]
    assert dataset.repartition(npartitions=5).partition_lens == [2, 2, 3, 2, 3]
    for one in (by_key, *merged):
        assert (type(one), Tags.USER_ID in one.schema["key"].tags) == (Dataset, True)


def test_our_own_functions_take_it_and_their_results_convert(dataset):
    encoded = Workflow(["key"] >> ops.Categorify()).fit_transform(dataset)
    assert Dataset(encoded).compute()["key"].to_numpy().tolist() == [3, 4, 5] * 4
    assert Tags.USER_ID in Dataset(encoded).schema["key"].tags
    assert dataset.check().ok
    assert [len(batch["n"]) for batch in dataset.batches(8)] == [8, 4]
    assert type(dataset.to_native()) is merlin_io.Dataset


def test_arguments_for_files(tmp_path):
    pq.write_table(pa.table({"n": range(8)}), path := tmp_path / "t.parquet", row_group_size=2)
    cases = [
        ({"npartitions": 3, "engine": "parquet", "cpu": True, "part_mem_fraction": 0.1}, [8]),
        ({"row_groups_per_part": True}, [2, 2, 2, 2]),
        ({"row_groups_per_part": 2}, [4, 4]),
        ({"part_size": 1, "filters": [("n", ">", 4)]}, [1, 2]),
    ]
    assert [Dataset(path, **given).partition_lens for given, _ in cases] == [c[1] for c in cases]
    assert Dataset([path], dtypes={"n": np.float32}).compute()["n"].dtype == np.float32


def test_text_is_read_in_given_types(tmp_path):
    (path := tmp_path / "day_0").write_text("1\tffffffff\t007\n0\t\t1\n1\t10\t2\n")
    dtypes = {"label": np.int8, "hash": "hex", "code": str}
    dataset = Dataset(path, engine="csv", names=list(dtypes), sep="\t", dtypes=dtypes)
    assert [column.dtype for column in dataset.schema] == [md.int8, md.int32, md.string]
    assert dataset.compute()["hash"].tolist() == [-1, pd.NA, 16]
    assert dataset.compute()["code"].tolist() == ["007", "1", "2"]


@pytest.mark.parametrize(
    ("keywords", "rows"),
    [
        ({"header": 0}, {"a": ["c"], "b": [1]}),
        ({"header": 0, "names": ["p", "q"], "usecols": ["q"]}, {"q": [1]}),
        ({"header": None, "names": ["p", "q"]}, {"p": ["a", "c"], "q": ["b", "1"]}),
        ({"names": ["p", "q"], "low_memory": False}, {"p": ["a", "c"], "q": ["b", "1"]}),
        ({"names": ["p", "q"], "skiprows": 1, "dtype": {"q": str}}, {"p": ["c"], "q": ["1"]}),
    ],
)
def test_keywords_for_text_mean_what_they_do_in_pandas(tmp_path, keywords, rows):
    (path := tmp_path / "t.csv").write_text("a;b\nc;1\n")
    for read in (pd.read_csv, lambda *args, **given: Dataset(*args, **given).compute()):
        assert read(path, delimiter=";", **keywords).to_dict("list") == rows


def test_a_frame_is_read_under_a_schema_that_is_wrong(tmp_path):
    schema = Schema([ColumnSchema("title", ["item"], dtype=str), "absent"])
    dataset = Dataset(pd.DataFrame({"title": [0.5, 1.5]}), schema=schema)
    for one in (dataset, dataset.repartition(2), Dataset(dataset)):
        assert one.to_ddf().compute().to_dict("list") == {"title": [0.5, 1.5]}
    dataset.to_parquet(tmp_path)
    assert Dataset(tmp_path).schema == Schema([ColumnSchema("title", ["item"], dtype=float)])
    assert (dataset.schema, len(dataset.check().errors)) == (schema, 2)


def test_merge_takes_merlins_keywords(dataset):
    keys = pd.DataFrame({"key": [0]})
    assert Dataset.merge(left=dataset, right=keys, on="key", sort=False).num_rows == 4


def test_merlins_faults_with_reading_are_gone(tmp_path):
    with pytest.raises(FileNotFoundError):
        Dataset(tmp_path)
    full = pa.table({"n": [None, BIG], "l": [None, [1]]})
    pq.write_table(full.slice(0, 0), tmp_path / "0.parquet")
    pq.write_table(full, tmp_path / "1.parquet")
    pq.write_table(pa.table({"n": pa.array([1], "int8"), "l": [[2]]}), tmp_path / "2.parquet")
    assert Dataset(tmp_path).schema["l"].is_list
    assert Dataset(tmp_path).to_ddf().compute()["n"].tolist() == [pd.NA, BIG, 1]
    Dataset({"other": ["a"]}).to_parquet(tmp_path / "parent")
    (child := tmp_path / "parent" / "child").mkdir()
    pq.write_table(full, child / "t.parquet")
    assert Dataset(child).schema.column_names == ["n", "l"]


def test_writing_overwrites_and_leaves_merlins_files(dataset, tmp_path):
    dataset.to_parquet(tmp_path)
    assert list(files_in(tmp_path)) == [f"part_{i}.parquet" for i in range(4)]
    dataset.to_parquet(tmp_path, output_files=2, dtypes={"n": md.int8}, cats=["key"])
    assert list(files_in(tmp_path).values()) == [[0, 1, 2, 3, 4, 5], [6, 7, 8, 9, 10, 11]]
    names = ["part_0.parquet", "part_1.parquet"]
    assert json.loads((tmp_path / "_metadata.json").read_text()) == {
        "file_stats": [{"file_name": name, "num_rows": 6} for name in names],
        "cats": [{"col_name": "key", "index": 1}],
        "conts": [],
        "labels": [],
    }
    listed = (tmp_path / "_file_list.txt").read_text().splitlines()
    assert listed == ["2", *(str(tmp_path / name) for name in names)]
    assert 'tag: "user"' in (tmp_path / "schema.pbtxt").read_text()
    assert Dataset(tmp_path).schema["n"].dtype == md.int8
    with pytest.raises(FileExistsError):
        dataset.to_parquet(tmp_path, mode="error")


def test_files_take_given_names_and_never_outlive_an_overwrite(dataset, tmp_path):
    first, second = list(range(6)), list(range(6, 12))
    cases = [
        ({"output_files": ["x", "y.parquet"]}, {"x": first, "y.parquet": second}),
        ({"output_files": {"a": [3, 0], "b": [1]}}, {"a": [9, 10, 11, 0, 1, 2], "b": [3, 4, 5]}),
        ({"out_files_per_proc": 1, "suffix": ".pq"}, {"part_0.pq": first + second}),
        (
            {"output_files": ["part_1.parquet", "part_0.parquet"]},
            {"part_1.parquet": first, "part_0.parquet": second},
        ),
    ]
    for arguments, expected in cases:
        dataset.to_parquet(tmp_path, mode="overwrite", **arguments)
        assert files_in(tmp_path) == expected
    for names in (["a", "a"], ["../a"], ["_a"], []):
        with pytest.raises(ValueError, match="name"):
            dataset.to_parquet(tmp_path, output_files=names)


def test_an_overwrite_deletes_other_names_only_when_told(dataset, tmp_path):
    for _ in range(2):
        dataset.to_parquet(tmp_path, output_files=["train.parquet"])
    for arguments in ({}, {"output_files": ["valid.parquet"]}):
        with pytest.raises(FileExistsError, match=r"train\.parquet.*mode='overwrite'"):
            dataset.to_parquet(tmp_path, **arguments)
    assert files_in(tmp_path) == {"train.parquet": list(range(12))}
    (day := tmp_path / "raw" / "day=1").mkdir(parents=True)
    dataset.compute().to_parquet(day / "input")
    with pytest.raises(FileExistsError, match="day=1/input"):
        Dataset(day.parent).to_parquet(day.parent)
    assert [file.name for file in day.iterdir()] == ["input"]


def test_written_files_mirror_those_that_were_read(tmp_path):
    (raw := tmp_path / "raw").mkdir()
    (raw / "_SUCCESS").touch()
    pq.write_table(pa.table({"n": [3]}), raw / "day_10.parquet")
    pq.write_table(pa.table({"n": [1, 2]}), raw / "day_2.parquet", row_group_size=1)
    for source in (raw, raw / "day_*", [raw / "day_10.parquet", raw / "day_2.parquet"]):
        days = Dataset(source, part_size=1)
        found = {name: list(parts) for name, parts in days.file_partition_map.items()}
        assert found == {"day_2.parquet": [0, 1], "day_10.parquet": [2]}
    negated = nvt.Workflow(nvt.ColumnSelector("n") >> (lambda n: -n)).fit_transform(days)
    negated.to_parquet(tmp_path / "out", preserve_files=True, suffix=".pq")
    assert files_in(tmp_path / "out") == {"day_2.pq": [-1, -2], "day_10.pq": [-3]}
    with pytest.raises(NotImplementedError, match="output_files"):
        days.repartition(3).to_parquet(tmp_path / "out", preserve_files=True)


def test_shuffled_writes(dataset, tmp_path):
    np.random.seed(0)
    partitions = numbers(dataset.to_iter())
    dataset.to_parquet(tmp_path, Shuffle.PER_PARTITION)
    written = list(files_in(tmp_path).values())
    assert written != list(map(sorted, written)) == partitions
    dataset.to_parquet(tmp_path, shuffle=True)
    written = list(files_in(tmp_path).values())
    assert list(map(sorted, written)) != partitions
    assert sorted(n for part in written for n in part) == list(range(12))
    assert Tags.USER_ID in Dataset(tmp_path).schema["key"].tags
    with pytest.raises(ValueError, match="FULL"):
        dataset.to_parquet(tmp_path, Shuffle.FULL)


def test_merlins_faults_with_writing_are_gone(dataset, tmp_path):
    dataset.to_parquet(url := f"memory://{tmp_path.name}", partition_on=["key"])
    assert (Dataset(url).schema, Dataset(url).num_rows) == (dataset.schema, 12)
    Dataset({"n": [1]}, npartitions=3).to_parquet(tmp_path)
    failing = Dataset({"n": [1, 2, 300]}, npartitions=3)
    with pytest.raises(ValueError, match="'n'"):
        failing.to_parquet(tmp_path, dtypes={"n": "int8"})
    assert files_in(tmp_path) == {"part_0.parquet": [1]}
    with pytest.raises(ValueError, match="partition_on"):
        dataset.to_parquet(tmp_path, partition_on="key", out_files_per_proc=1)


def test_to_npy(tmp_path):
    dataset = Dataset({"f": [[1, 2], [3, 4]], "a": [5, 6]}, npartitions=2)
    dataset.to_npy(file := tmp_path / "m.npy")
    dataset.to_npy(file, append=True)
    for bad, reason in [([None, 1], "nulls"), (["a"], "numbers"), ([1], "no matrix")]:
        with pytest.raises(ValueError, match=reason):
            Dataset({"a": bad}).to_npy(file, append=True)
    assert np.load(file).tolist() == [[5, 1, 2], [6, 3, 4]] * 2


def test_shuffle_df():
    np.random.seed(0)
    frame = pd.DataFrame({"n": range(9)})
    mixed = shuffle_df(frame)
    assert mixed["n"].tolist() != sorted(mixed["n"]) == mixed.index.tolist()
    some = shuffle_df(frame, size=3, keep_index=True)
    assert (len(some), some["n"].tolist()) == (3, some.index.tolist())


def test_what_is_not_supported_says_what_to_use(dataset, tmp_path):
    calls = [
        *[dataset.validate_dataset, dataset.regenerate_dataset, dataset.to_hugectr],
        lambda: dataset.file_partition_map,
        lambda: dataset.to_parquet(tmp_path, preserve_files=True),
        lambda: dataset.to_parquet(tmp_path, write_hugectr_keyset=True),
        lambda: dataset.merge(dataset, left_index=True),
        lambda: Dataset(tmp_path, engine=object),
        lambda: Dataset(tmp_path, dtype=str),
    ]
    for call in calls:
        with pytest.raises(NotImplementedError, match=r"does not support .+; \w+"):
            call()
    assert list(tmp_path.iterdir()) == []


def test_asking_for_a_gpu(dataset, monkeypatch):
    monkeypatch.setitem(vars(merlin_io), "HAS_GPU", False)
    with pytest.raises(RuntimeError, match="no GPU"):
        Dataset({"a": [1]}, cpu=False)
    monkeypatch.setitem(vars(merlin_io), "HAS_GPU", True)
    with pytest.warns(UserWarning, match="stay on the host"):
        dataset.to_gpu()
    dataset.to_cpu()
    assert dataset.cpu


def test_a_store_gets_named_files_and_keeps_the_schema(dataset, s3):
    dataset.to_parquet(f"{s3.url}/t", output_files=["a.parquet"], storage_options=s3.options)
    stored = Dataset(f"{s3.url}/t", storage_options=s3.options)
    assert (stored.schema, stored.partition_lens) == (dataset.schema, [12])
    assert s3.filesystem.cat(f"{s3.url}/t/_file_list.txt") == f"1\n{s3.url}/t/a.parquet\n".encode()


def test_no_count_of_files_means_the_default_and_their_footers_can_be_read(tmp_path):
    frame = pd.DataFrame({"user": range(6), "seen": [[1]] * 6})
    Dataset(frame, npartitions=2).to_parquet(tmp_path, output_files=0)
    assert read_parquet_metadata(tmp_path / "_metadata") == (6, 2, ["user", "seen"])
    assert read_parquet_metadata(tmp_path / "part_1.parquet")[:2] == (3, 1)
    written = Dataset(tmp_path, calculate_divisions=False, legacy=False)
    assert written.to_ddf("user").compute().tolist() == list(range(6))


def test_a_matrix_of_objects_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"'n' does not hold numbers.*pickle"):
        Dataset(pd.DataFrame({"n": ["a"], "v": [1]})).to_npy(tmp_path / "x.npy")


def test_small_files_are_aggregated(tmp_path):
    for number, day in enumerate([1, 1, 1, 2]):
        (folder := tmp_path / f"day={day}").mkdir(exist_ok=True)
        pd.DataFrame({"n": [number] * 100}).to_parquet(folder / f"{number}.parquet")
    whole = Dataset(tmp_path, engine="parquet", aggregate_files=True)
    assert (whole.partition_lens, whole.compute()["n"].unique().tolist()) == ([400], [0, 1, 2, 3])
    assert Dataset(tmp_path, aggregate_files="day").partition_lens == [300, 100]
    assert Dataset(tmp_path, aggregate_files=True, part_size="3.5kB").partition_lens == [200, 200]
    with pytest.raises(ValueError, match="a column's name, not 'week'"):
        Dataset(tmp_path, aggregate_files="week")
