import datetime as dt
import sys
from collections import defaultdict, namedtuple
from decimal import Decimal
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pytest

from merlin_dag import ColumnSelector, Operator, Subgraph, Workflow, ops
from merlin_schema import Schema, Tags, dtypes
from merlin_schema.stores import small_files
from tests.dag.operators import Center, Holder, Prefix, negated

TABLE = pa.table({"a": [1, 2, 6], "b": [1, 1, 2], "s": ["b", "a", "b"]})


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def saved(tmp_path):
    Workflow("s" >> ops.Categorify()).fit(TABLE).save(tmp_path / "saved")
    return tmp_path / "saved"


def test_the_whole_graph_comes_back_from_s3(s3):
    inner = Subgraph("inner", ["a", "b"] >> (Center() - ["b"]) >> negated)
    graph = ["a", "b"] >> inner >> Prefix("x")
    graph += [["s"]] >> ops.Categorify() >> ops.UDF(np.negative)
    workflow = Workflow(graph + "b").fit(TABLE).remove_inputs("b")
    workflow.save(f"{s3.url}/flow", s3.options)
    loaded = Workflow.load(
        f"{s3.url}/flow", allow=["tests.dag", "numpy.negative"], storage_options=s3.options
    )
    assert (loaded.input_schema, loaded.output_schema) == (
        workflow.input_schema,
        workflow.output_schema,
    )
    assert loaded.transform(TABLE).to_pydict() == {"xa": [2, 1, -3], "s": [-3, -4, -3]}
    assert loaded.get_subworkflow("inner").transform({"a": 4, "b": 0}) == {"a": -1}


@pytest.mark.parametrize(
    "value",
    [
        [None, True, 2**70, 1.0, float("inf"), "é\n", b"\xff", Decimal("9.90"), (Tags.ID, "id")],
        {1: dt.date(2024, 3, 1), (1, 2): {"t": dt.timedelta(days=-1)}},
        [dtypes.timestamp("s", "UTC"), ColumnSelector(["a", ["b", "c"]], tags="x"), Schema(["a"])],
        pa.table(
            {"t": pa.array([1], "timestamp[s]"), "l": pa.array([[1]], pa.large_list(pa.int8()))}
        ),
        pa.array(["a", None]),
        np.arange(6, dtype="float32").reshape(2, 3),
    ],
)
def test_arguments_come_back_as_they_were(tmp_path, value):
    Workflow(Holder(value)).save(tmp_path)
    loaded = Workflow.load(tmp_path, allow=Holder).graph.operators(Holder)[0].value
    assert type(loaded) is type(value)
    assert isinstance(value, pa.Array) or repr(loaded) == repr(value)
    assert np.array_equal(loaded, value) if isinstance(value, np.ndarray) else loaded == value


def test_what_cannot_be_saved_is_named_and_nothing_is_written(tmp_path):
    class Forgetful(Operator):
        def __init__(self, limit):
            pass

    with pytest.raises(TypeError, match=r"node 1 \(Holder\).*'value'.*object"):
        Workflow(Holder(object())).save(tmp_path)
    with pytest.raises(TypeError, match=r"Forgetful.*self\.limit"):
        Workflow(Forgetful(1)).save(tmp_path)
    assert not files(tmp_path)


@pytest.mark.parametrize(
    "value",
    [
        np.timedelta64(5, "ns"),
        np.ma.array([1, 2], mask=[False, True]),
        np.array([1, None], object),
        np.array([b"a\0b"]),
        defaultdict(int),
        namedtuple("Point", "x")(1),
        IntEnum("Level", "LOW").LOW,
        {frozenset([1]): 2},
    ],
)
def test_what_would_come_back_changed_is_refused(tmp_path, value):
    with pytest.raises(TypeError, match=r"'value'.*would not come back"):
        Workflow(Holder([value])).save(tmp_path)


def test_arguments_without_names_are_not_silently_left_out(tmp_path):
    class Filled(ops.FillMissing):
        def __init__(self, **options):
            super().__init__(**options)

    with pytest.raises(TypeError, match=r"\*\*options cannot be saved"):
        Workflow(Filled(fill_val=7)).save(tmp_path)


def test_allowing_a_package_does_not_allow_running_its_program(tmp_path):
    Workflow(Holder(1)).save(tmp_path)
    graph = tmp_path / "workflow.json"
    graph.write_text(graph.read_text().replace(Holder.__module__, "shop.__main__"))
    with pytest.raises(ValueError, match="is a program"):
        Workflow.load(tmp_path, allow="shop")


def test_lambdas_are_saved_as_labels_and_supplied_again(tmp_path):
    functions = {"UDF": lambda a: a + 1, "UDF 2": lambda a: a * 2, "last": lambda a: a - 3}
    graph = ColumnSelector("a") >> functions["UDF"] >> functions["UDF 2"]
    wanted = r"functions=\{'UDF\(a\)': \.\.\., 'UDF\(a\) 2': \.\.\., 'last': \.\.\.\}"
    with pytest.warns(UserWarning, match=wanted):
        Workflow(graph >> ops.UDF(functions["last"], label="last")).fit(TABLE).save(tmp_path)
    with pytest.raises(ValueError, match=wanted):
        Workflow.load(tmp_path)
    assert Workflow.load(tmp_path, functions=functions).transform({"a": 4}) == {"a": 7}


def test_only_what_is_allowed_is_imported(tmp_path, monkeypatch):
    (tmp_path / "shop_ops.py").write_text(
        "from merlin_dag import Operator\nclass Mine(Operator): ..."
    )
    monkeypatch.syspath_prepend(tmp_path)
    Workflow("a" >> __import__("shop_ops").Mine()).save(tmp_path / "flow")
    del sys.modules["shop_ops"]
    for allow in ([], ["shop"], ["shop_ops.Other"]):
        with pytest.raises(ValueError, match=r"allow=\['shop_ops\.Mine'\]"):
            Workflow.load(tmp_path / "flow", allow=allow)
    assert "shop_ops" not in sys.modules
    assert Workflow.load(tmp_path / "flow", allow=["shop_ops"]).transform({"a": 1}) == {"a": 1}
    graph = tmp_path / "flow/workflow.json"
    graph.write_text(graph.read_text().replace("shop_ops:Mine", "shop_ops:Operator"))
    with pytest.raises(ValueError, match=r"is really merlin_dag.*not allowed"):
        Workflow.load(tmp_path / "flow", allow=["shop_ops"])


def test_saving_again_is_deterministic_and_leaves_only_its_own_stale_files_out(saved):
    before = files(saved)
    (saved / "notes.txt").write_text("mine")
    Workflow("s" >> ops.Categorify()).fit({"s": ["z"], "other": [1]}).save(saved)
    assert len(files(saved)) == len(before) + 1
    Workflow("s" >> ops.Categorify()).fit(TABLE).save(saved)
    assert files(saved) == before | {"notes.txt": b"mine"}


def test_a_save_that_fails_at_any_write_leaves_the_old_workflow(saved, monkeypatch):
    new, real = Workflow("s" >> ops.Categorify()).fit({"s": ["z"]}), small_files.write
    for allowed in range(3):
        budget = iter(range(allowed))
        monkeypatch.setattr(
            small_files, "write", lambda *args, left=budget: (next(left), real(*args))
        )
        with pytest.raises(StopIteration):
            new.save(saved)
        assert Workflow.load(saved).transform({"s": "a"}) == {"s": 4}


@pytest.mark.parametrize(
    ("pattern", "change", "message"),
    [
        ("*.json", lambda data: data[:50], "does not parse"),
        ("*.json", lambda data: b"[]", "no format_version"),
        (
            "*.json",
            lambda data: data.replace(b'version": 1', b'version": 2, "new": 1'),
            "version 2",
        ),
        ("*.json", lambda data: data.replace(b'version": 1', b'version": "2"'), "version 2"),
        ("*.json", lambda data: data.replace(b'version": 1', b'version": 0'), "version 0"),
        ("*.json", lambda data: data.replace(b"Categorify", b"Future"), "no operator 'Future'"),
        ("*.json", lambda data: data.replace(b'"table-', b'"../table-'), "not the name of one"),
        ("*.json", lambda data: data.replace(b"[\n    0\n", b"[7"), "node 7"),
        ("*.parquet", lambda data: data[:-9], "changed or cut short"),
        ("*.pbtxt", lambda data: data.replace(b"string", b"binary"), "changed or cut short"),
    ],
)
def test_a_damaged_folder_is_refused_by_its_cause(saved, pattern, change, message):
    for path in saved.glob(pattern):
        path.write_bytes(change(path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        Workflow.load(saved)


def test_windows_line_ends_change_nothing(saved):
    for path in (*saved.glob("*.json"), *saved.glob("*.pbtxt")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert Workflow.load(saved).transform({"s": "a"}) == {"s": 4}


def test_a_folder_without_a_workflow_says_so(tmp_path):
    (tmp_path / "workflow.pkl").touch()
    with pytest.raises(FileNotFoundError, match=r"no workflow\.json.*pickles are never loaded"):
        Workflow.load(tmp_path)
    (tmp_path / "workflow.json").write_text('{"jobs": []}')
    with pytest.raises(FileExistsError, match="not a saved workflow"):
        Workflow("a").save(tmp_path)
