"""Folders in the layout that Merlin 23.8 writes. `scripts/real_merlin/run.sh` tries real ones."""

import json
import warnings

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_cli import main
from merlin_io import Dataset
from merlin_schema import Schema, Tags, dtype, dtypes, save

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


class Folder:
    def __init__(self, url):
        self.url = url

    def put(self, name, content):
        with fsspec.open(f"{self.url}/{name}", "wb") as file:
            if isinstance(content, str):
                file.write(content.encode())
            else:
                pq.write_table(pa.table(content), file)

    def list_files(self, *names, start="was/here"):
        self.put("_file_list.txt", f"{len(names)}\n" + "".join(f"{start}/{n}\n" for n in names))

    def describe(self, *features):
        self.put(".merlin/schema.json", json.dumps({"feature": features}))

    def values(self, path=""):
        return Dataset(f"{self.url}/{path}").to_arrow()["x"].to_pylist()


def feature(name, bits=None, is_list=False):
    extras = {"is_list": is_list, "is_ragged": is_list, "_dims": [[0.0, None]] * (1 + is_list)}
    extras |= {"dtype_item_size": float(bits)} if bits else {}
    annotation = {"tag": ["item"], "extraMetadata": [extras]}
    return {"name": name, "annotation": annotation} | ({"type": "INT"} if bits else {})


@pytest.fixture(params=["disk", "memory"])
def folder(request, tmp_path):
    return Folder(tmp_path.as_posix() if request.param == "disk" else f"memory://{tmp_path.name}")


def test_parts_of_an_earlier_write_are_left_out_of_the_folder_but_not_of_a_glob(folder):
    for number in range(3):
        folder.put(f"part_{number}.parquet", {"x": [number]})
    folder.list_files("part_0.parquet", "part_1.parquet")
    with pytest.warns(UserWarning, match=r"not read.*last write: \S*part_2\.parquet; delete"):
        assert folder.values() == [0, 1]
    assert folder.values("*.parquet") == [0, 1, 2]
    assert folder.values("part_2.parquet") == [2]
    with pytest.raises(FileExistsError, match=r"part_2\.parquet in .* is not in the _file_list"):
        Dataset({"x": [7]}).to_parquet(folder.url, mode="append")
    Dataset({"x": [7]}).to_parquet(folder.url, mode="overwrite")
    assert folder.values("*.parquet") == [7]


def test_a_list_covers_its_own_folder_and_the_partitions_in_that(folder):
    names = ["a/part.0.parquet", "a/k=1/part.0.parquet", "a/k=2/part.0.parquet"]
    for number, name in enumerate([*names, "a/more/k=1/part.0.parquet", "b/k=1/part.0.parquet"]):
        folder.put(name, {"x": [number]})
    Folder(f"{folder.url}/a").list_files("k=1/part.0.parquet", start="s3://bucket/day=3")
    with pytest.warns(UserWarning, match=r"a/k=2/part\.0\.parquet, \S*a/part\.0\.parquet;"):
        assert folder.values() == [1, 3, 4]


@pytest.mark.parametrize(
    "text", ["", "2\nd/a.parquet\n", "2\nd/a.parquet\nd/gone.parquet\n", "0\n"]
)
def test_a_list_that_no_longer_fits_hides_nothing(tmp_path, text):
    folder = Folder(tmp_path.as_posix())
    folder.put("a.parquet", {"x": [0]})
    folder.put("b.parquet", {"x": [1]})
    folder.put("_file_list.txt", text)
    assert folder.values() == [0, 1]


def test_a_workflow_beside_the_data_is_not_data_and_outlives_an_overwrite(folder):
    folder.put("part_0.parquet", {"x": [1]})
    for place in ("", "workflow/"):
        folder.put(f"{place}workflow.pkl", "not looked at")
        folder.put(f"{place}metadata.json", "{}")
        for name in ("unique.x.parquet", "meta.x.parquet", "tmp.uniques.x/part.0.parquet"):
            folder.put(f"{place}categories/{name}", {"x": ["a"]})
        folder.put(f"{place}categories/cat_stats.x.parquet/part.0.parquet", {"x": ["a"]})
    assert folder.values() == [1]
    with pytest.raises(FileNotFoundError, match=r"no data files.*workflow\.pkl"):
        folder.values("workflow")
    Dataset({"x": [2]}).to_parquet(folder.url, mode="overwrite")
    assert folder.values() == [2]
    assert folder.values("work*/categories/unique.*") == ["a"]


def test_other_files_in_a_folder_called_categories_are_data(folder):
    folder.put("categories/part_0.parquet", {"x": [1]})
    assert folder.values() == [1]


@pytest.mark.parametrize("summary", [True, False])
def test_lost_types_come_back_from_the_data(folder, summary):
    table = pa.table(
        {
            "x": pa.array([2**64 - 1], pa.uint64()),
            "bytes": pa.array([[255]], pa.list_(pa.uint8())),
            "words": [["a"]],
            "counted": [1],
            "flag": [True],
            "point": [{"a": 1}],
        }
    )
    folder.put("part_0.parquet", table)
    if summary:
        folder.put("_metadata", table[:0])
    lists = [
        feature("bytes", 8, True),
        feature("words", is_list=True),
        feature("counted", 64, True),
    ]
    folder.describe(feature("x", 64), *lists, feature("flag"), feature("point", is_list=True))
    for path in ("", "part_0.parquet"):
        data = Dataset(f"{folder.url}/{path}")
        assert data.schema == Schema(c.with_tags(Tags.ITEM) for c in Dataset(table).schema)
        assert data.to_arrow().to_pydict() == table.to_pydict()
        assert data.check().ok
    assert main(["validate", folder.url, "--fail-on-warning"]) == 0


def test_types_that_were_not_lost_are_still_checked(tmp_path):
    folder = Folder(tmp_path.as_posix())
    folder.put("part_0.parquet", {"x": pa.array([200], pa.uint8()), "y": [2**40]})
    folder.describe(feature("x", 16), feature("y", 32))
    assert [c.dtype for c in Dataset(tmp_path).schema] == [dtypes.int16, dtypes.int32]
    assert [finding.column for finding in Dataset(tmp_path).check().errors] == ["y"]
    ours = Dataset({"x": pa.array([1], pa.int8()), "y": [1]}).schema
    save(ours, tmp_path / ".merlin" / "schema.json", "tfmd")
    assert Dataset(tmp_path).schema["x"].dtype == dtype("int8")
    assert [finding.column for finding in Dataset(tmp_path).check().errors] == ["x"]


def test_the_command_shows_the_warning_as_one_safe_line(capsys):
    warnings.simplefilter("default")
    folder = Folder("memory://warned")
    for name in ("part_0.parquet", "part_\x1b.parquet"):
        folder.put(name, {"x": [1]})
    folder.list_files("part_0.parquet")
    folder.describe(feature("x", 64))
    assert main(["validate", folder.url]) == 0
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("note: ")
    assert "part_\\x1b.parquet" in line
