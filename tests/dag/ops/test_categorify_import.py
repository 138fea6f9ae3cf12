"""Importing NVTabular's vocabularies. The folders have the layout that 23.8 writes.

`scripts/real_merlin/run.sh` compares the codes with those of the real NVTabular.
"""

import pickle
from math import nan

import fsspec
import pandas as pd
import pyarrow as pa
import pytest

from merlin_conformance.dag.exported import Exported
from merlin_dag import Workflow
from merlin_dag.ops import Categorify, Decategorify, Normalize, get_embedding_sizes


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "categories").mkdir()
    return tmp_path / "categories"


def unique(folder, name, values, first=3, part=None, sep="_"):
    columns = values if isinstance(values, dict) else {name: values}
    frame = pd.DataFrame(columns).assign(**{f"{name}{sep}size": 1})
    path = folder / f"unique.{name}.parquet"
    if part is not None:
        path.mkdir(exist_ok=True)
        path /= f"part.{part}.parquet"
    frame.index = pd.RangeIndex(first or 0, (first or 0) + len(frame))
    frame.to_parquet(path, index=False if first is None else None)
    return path


def meta(folder, name, count, buckets=1):
    kinds = {"kind": ["pad", "null", "oov", "unique"]}
    counts = {"offset": [0, 1, 2, 2 + buckets], "num_indices": [1, 1, buckets, count]}
    pd.DataFrame(kinds | counts).to_parquet(folder / f"meta.{name}.parquet")


def codes(node, **columns):
    return Workflow(node).transform(pa.table(columns), strict=True).to_pydict()


def test_codes_and_sizes_survive_a_fit_an_update_and_a_save(folder, tmp_path):
    unique(folder, "x", ["b", "c", "a"])
    unique(folder, "unused", [1])
    data = pa.table({"x": ["a", "a", "b", "new", None], "y": [1.0, 2, 3, 4, 5]})
    graph = (["x"] >> Categorify.from_nvtabular(tmp_path)) + (["y"] >> Normalize())
    Workflow(graph).fit(data).update(data).save(tmp_path / "ours")
    loaded = pickle.loads(pickle.dumps(Workflow.load(tmp_path / "ours").fit(data)))
    assert loaded.transform(data)["x"].to_pylist() == [5, 5, 3, 2, 1]
    assert get_embedding_sizes(loaded) == {"x": (6, 16)}
    back = Workflow(Decategorify(loaded)).transform(pa.table({"x": [4, 2]}))
    assert back["x"].to_pylist() == ["c", None]


def test_nulls_follow_nvtabular_also_after_a_save(folder, tmp_path):
    unique(folder, "x", [2.0, -0.0])
    unique(folder, "l", ["a"])
    data = pa.table({"x": [nan, None, 0.0], "l": [["a", None], None, []]})
    Workflow(["x", "l"] >> Categorify.from_nvtabular(folder)).save(tmp_path / "ours")
    result = Workflow.load(tmp_path / "ours").transform(data, strict=True)
    assert result.to_pydict() == {"x": [1, 1, 4], "l": [[3, 2], None, []]}


def test_integers_match_the_floats_that_pandas_made_of_them(folder):
    unique(folder, "x", [7.0, 5.0])
    node = ["x"] >> Categorify.from_nvtabular(folder, dtype="int32")
    assert codes(node, x=[5, None, 6]) == {"x": [4, 1, 2]}


def test_groups(folder):
    unique(folder, "a-b", [9, 8], sep="-")
    unique(folder, "a_size", {"a": [1.0, None], "size": ["p", "q"]})
    joint = [["a", "b"]] >> Categorify.from_nvtabular(folder, name_sep="-")
    assert codes(joint, a=[8], b=[[9, 8]]) == {"a": [4], "b": [[3, 4]]}
    combo = [["a", "size"]] >> Categorify.from_nvtabular(folder, encode_type="combo")
    assert codes(combo, a=[1.0, nan, nan, 1.0], size=["p", "q", None, None]) == {
        "a_size": [3, 4, 1, 2]
    }


def test_a_column_without_a_vocabulary_is_not_fitted_instead(folder):
    unique(folder, "a_b", [9, 8])
    workflow = Workflow(["a", "b"] >> Categorify.from_nvtabular(folder))
    with pytest.raises(ValueError, match=r"no vocabulary 'a' was imported, only \['a_b'\]"):
        workflow.fit(pa.table({"a": [1], "b": [2]}))


def test_parts_are_joined_in_the_order_of_their_numbers(folder):
    paths = [unique(folder, "x", [100 - n], 3 + n, part=n) for n in range(11)]
    unique(folder, "x", [], 14, part=11)
    assert codes(["x"] >> Categorify.from_nvtabular(folder), x=[90, 98]) == {"x": [13, 5]}
    paths[4].unlink()
    with pytest.raises(ValueError, match=r"part\.5\.parquet do not follow on"):
        Categorify.from_nvtabular(folder)


def test_empty_vocabularies(folder):
    unique(folder, "rare", [])
    meta(folder, "null", 0)
    unique(folder, "no_rows", [None])
    data = pa.table(dict.fromkeys(["rare", "null", "no_rows"], ("a", None)))
    workflow = Workflow(data.column_names >> Categorify.from_nvtabular(folder)).fit(data)
    assert list(workflow.transform(data).to_pydict().values()) == [[2, 1]] * 3
    assert get_embedding_sizes(workflow) == {"rare": (3, 16), "null": (3, 16), "no_rows": (4, 16)}


def test_codes_come_from_an_index_column_or_else_from_the_meta_file(folder):
    pd.DataFrame({"x": ["b", "a"]}, [3, 4]).to_parquet(folder / "unique.x.parquet", index=True)
    unique(folder, "y", ["b", "a"], first=None)
    meta(folder, "y", 2)
    node = ["x", "y"] >> Categorify.from_nvtabular(folder)
    assert codes(node, x=["a"], y=["b"]) == {"x": [4], "y": [3]}


def test_buckets_are_refused_until_others_are_accepted(folder):
    unique(folder, "plain", [1])
    unique(folder, "x", [50, 40], first=7)
    with pytest.raises(ValueError, match=r"'x' start at 7, so NVTabular.*other_buckets=True"):
        Categorify.from_nvtabular(folder)
    assert codes(["plain"] >> Categorify.from_nvtabular(folder, "plain"), plain=[1])["plain"] == [3]
    node = ["x"] >> Categorify.from_nvtabular(folder, other_buckets=True)
    known, null, *unknown = codes(node, x=[40, None, *range(40)])["x"]
    assert (known, null, set(unknown)) == (8, 1, {2, 3, 4, 5, 6})


def test_a_single_table_keeps_its_order_and_its_codes_for_null_and_unknown(folder, tmp_path):
    unique(folder, "z", ["p", "q", "r"])
    unique(folder, "a", [7], first=6)
    with pytest.raises(ValueError, match=r"'a' start at 6\. If NVTabular had single_table=True"):
        Categorify.from_nvtabular(folder)
    meta(folder, "a", 1)
    with pytest.raises(ValueError, match="moved to start at 6; pass single_table=True"):
        Categorify.from_nvtabular(folder, other_buckets=True)
    data = pa.table({"a": [7, None, 9], "z": ["r", None, "new"]})
    op = Categorify.from_nvtabular(folder, single_table=True)
    Workflow(["a", "z"] >> op).fit(data).save(tmp_path / "ours")
    loaded = Workflow.load(tmp_path / "ours")
    assert loaded.transform(data, strict=True).to_pydict() == {"a": [6, 6, 7], "z": [5, 3, 4]}
    assert get_embedding_sizes(loaded) == {"a": (8, 16), "z": (8, 16)}
    unique(folder, "stale", [1])
    with pytest.raises(ValueError, match="not a single table"):
        Categorify.from_nvtabular(folder, single_table=True)


def test_a_fitted_single_table_is_numbered_as_selected_also_after_a_save(tmp_path):
    data = pa.table({"z": [1], "a": [1], "b": [1], "c": [1]})
    Workflow([["a", "b"], "z", "c"] >> Categorify(single_table=True)).fit(data).save(tmp_path)
    assert Workflow.load(tmp_path).transform(data).to_pylist() == [{"z": 3, "c": 4, "a": 5, "b": 5}]


@pytest.mark.parametrize("first", [None, 0, 4])
def test_older_releases_are_refused_with_advice_that_works(folder, first):
    path = unique(folder, "x", [None, "a"], first)
    with pytest.raises(ValueError, match=r"'x' is from a release .* before 23\.06.*i \+ 3"):
        Categorify.from_nvtabular(folder, other_buckets=True)
    assert codes(["x"] >> Categorify(vocabs={"x": path}), x=["a"]) == {"x": [4]}


def test_wrong_and_damaged_folders(folder, tmp_path):
    with pytest.raises(FileNotFoundError, match="absent does not exist"):
        Categorify.from_nvtabular(tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match=r"has no unique\.NAME\.parquet"):
        Categorify.from_nvtabular(tmp_path)
    path = unique(folder, "x", [1, 2])
    with pytest.raises(FileNotFoundError, match="give NVTabular's `categories` folder"):
        Categorify.from_nvtabular(path)
    with pytest.raises(FileNotFoundError, match=r"no vocabulary 'y'; it has \['x'\]"):
        Categorify.from_nvtabular(folder, ["y"])
    meta(folder, "x", 3)
    with pytest.raises(ValueError, match="has 2 values, but its meta file counts 3"):
        Categorify.from_nvtabular(folder)
    pd.DataFrame({"x": [1, 2, 3]}, [3, 5, 4]).to_parquet(path)
    with pytest.raises(ValueError, match="has been edited"):
        Categorify.from_nvtabular(folder)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match=r"cannot read .*unique\.x\.parquet"):
        Categorify.from_nvtabular(folder)


def test_urls(folder, tmp_path, s3):
    unique(folder, "x[0]", ["b"], part=0)
    unique(folder, "x[0]", ["a"], 4, part=1)
    memory = f"memory://{tmp_path.name}"
    for path in folder.rglob("part*"):
        inner = path.relative_to(tmp_path).as_posix()
        s3.filesystem.pipe_file(f"{s3.url}/{inner}", path.read_bytes())
        fsspec.filesystem("memory").pipe_file(f"{memory}/{inner}", path.read_bytes())
    for url, options in [(s3.url, s3.options), (f"{memory}/categories/", None)]:
        node = ["x[0]"] >> Categorify.from_nvtabular(url, storage_options=options)
        assert codes(node, **{"x[0]": ["a"]}) == {"x[0]": [4]}


def test_loading_nvtabulars_workflow_says_what_to_do(folder, tmp_path):
    (tmp_path / "workflow.pkl").write_bytes(b"not looked at")
    with pytest.raises(FileNotFoundError, match=r"never loaded.*Categorify\.from_nvtabular"):
        Workflow.load(tmp_path)


@pytest.mark.parametrize("options", [{"single_table": True}, {"other_buckets": True}])
def test_an_exported_model_gives_the_imported_codes(folder, options):
    unique(folder, "x", [7.0, 5.0, 2.5])
    unique(folder, "l", [9, 8], first=6)
    data = pa.table({"x": [5.0, nan, None, 6.5], "l": [[8, None], [], None, [1, 2, 3, 9]]})
    workflow = Workflow(["x", "l"] >> Categorify.from_nvtabular(folder, **options)).fit(data)
    expected = workflow.transform(data)
    assert Exported(workflow.to_onnx()).transform(data, expected.schema).equals(expected)
