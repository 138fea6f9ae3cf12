"""An exported model's interface, its errors, and what is refused."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import fsspec
import numpy as np
import onnx
import pyarrow as pa
import pytest

from merlin_conformance.backends import BACKENDS
from merlin_conformance.dag import checks
from merlin_conformance.dag.built_ins import BUILT_INS
from merlin_conformance.dag.exported import Exported
from merlin_conformance.dag.subject import Subject
from merlin_conformance.tables import assert_same_table
from merlin_dag import Operator, Workflow, ops
from merlin_dag.export import OnnxBuilder
from merlin_dag.plan import exporting
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema
from merlin_schema.dialects import loads

DATA = pa.table({"id": ["a", "b", None], "x": [1.5, None, 3.0], "l": [[1, 2], None, [3]]})
LAYOUTS = DATA.append_column("pair", pa.array([[1, 2], [3, None], [5, 6]], pa.list_(pa.int8(), 2)))


def of_every_layout():
    ids, others = ["id", "l"] >> ops.Categorify(), ["x"] >> ops.FillMissing()
    return Workflow(ids + others + ["pair"]).fit(LAYOUTS).to_onnx()


@pytest.fixture(scope="module")
def every_layout():
    return Exported(of_every_layout())


def exported(node, data=DATA):
    """Return the model, once it has given what the workflow gives."""
    workflow = Workflow(node).fit(data)
    model, expected = Exported(workflow.to_onnx()), workflow.transform(data)
    assert_same_table(model.transform(data, expected.schema), expected)
    return model


def refusal(node, data=DATA):
    with pytest.raises(NotImplementedError, match="cannot be exported to ONNX") as caught:
        Workflow(node).fit(data).to_onnx()
    return str(caught.value).splitlines()[1:]


def test_tensors_are_named_after_columns_and_masks_are_optional():
    node = (["id", "l"] >> ops.Categorify()) + (["x"] >> ops.Rename(name="y"))
    model = exported(node)
    required = {"id": np.array(["b", "a"]), "x": np.array([1.0, 2.0])}
    required |= {"l__values": np.array([3, 9]), "l__offsets": np.array([0, 0, 2])}
    assert {port.name for port in model.session.get_inputs()} == required.keys()
    assert {name: tensor.tolist() for name, tensor in model.run(required).items()} == {
        "id__out": [4, 3],
        "l__out__values": [5, 2],
        "l__out__offsets": [0, 0, 2],
        "l__out__valid": [True, True],
        "y": [1.0, 2.0],
        "y__valid": [True, True],
    }
    nulls = model.run(
        required | {"x__valid": np.array([False, True]), "id__valid": np.array([False, False])}
    )
    assert nulls["id__out"].tolist() == [1, 1]
    np.testing.assert_equal((nulls["y"], nulls["y__valid"]), ([np.nan, 2.0], [False, True]))

    strict = Exported(Workflow(node).fit(DATA).to_onnx(require_valid=True))
    masks = {port.name for port in strict.session.get_inputs()} - required.keys()
    assert masks == {"id__valid", "x__valid", "l__valid", "l__values__valid"}


def test_a_schema_without_nulls_needs_no_data_and_gives_no_masks():
    facts = {"nullable": False, "allow_null_elements": False}
    schema = Schema([ColumnSchema("v", dtype="int16", dims=(None, 2), **facts)])
    workflow = Workflow(["v"] >> ops.Clip(0, 5)).fit_schema(schema)
    model = workflow.to_onnx()
    assert [[port.name for port in side] for side in (model.graph.input, model.graph.output)] == [
        ["v"],
        ["v__out"],
    ]
    assert Exported(model).run({"v": np.int16([[-1, 9]])})["v__out"].tolist() == [[0, 5]]
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    assert loads(metadata["merlin.input_schema"].encode(), "a.json") == workflow.input_schema
    assert loads(metadata["merlin.output_schema"].encode(), "a.json") == workflow.output_schema
    assert json.loads(metadata["merlin.tensors"])["outputs"] == {"v": {"values": "v__out"}}


def test_columns_keep_their_names_where_a_suffix_or_an_inner_name_would_take_them():
    names = ["a", "a__valid", "a__out", "l__values", "_0", "_1", "_2", "名 前"]
    data = pa.table({n: [at, None, -1] for at, n in enumerate(names)} | {"l": [[1], None, []]})
    node = (data.column_names >> ops.Clip(0)) + (["a"] >> ops.Rename(name="l__offsets"))
    model = exported(node, data)
    assert [model.names["inputs"][name]["values"] for name in names] == names
    assert model.names["inputs"]["a"]["valid"] == "a__valid_"
    assert model.names["inputs"]["l"]["offsets"] == "l__offsets_"
    assert model.names["outputs"]["a"]["values"] == "a__out_"


def test_every_obstacle_is_named_and_nothing_is_written(tmp_path):
    data = DATA.append_column("raw", [[b"", b"", b""]]).append_column("deep", [[[[1]]] * 3])
    node = (
        (["x"] >> ops.UDF(abs) >> ops.LogOp() >> ops.Validate())
        + (["id"] >> ops.HashBucket(4))
        + (["raw", "deep"] >> ops.Categorify())
    ) >> ops.Dropna()
    expected = {
        "the input `raw`": "cast it",
        "the input `deep`": "lists of lists",
        "(abs)": "use Derive",
        "(Validate)": "before the model",
        "(HashBucket)": "Categorify",
        "(Dropna)": "use FillMissing",
    }
    for line, (name, advice) in zip(refusal(node, data), expected.items(), strict=True):
        assert name in line
        assert advice in line
    with pytest.raises(NotImplementedError):
        Workflow(node).fit(data).to_onnx(tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_what_no_output_needs_is_no_obstacle():
    exported(((["x"] >> ops.UDF(abs)) + (["id"] >> ops.Categorify()))["id"])


@pytest.mark.parametrize(("keys", "how"), [(["a"], "inner"), (["a", "a"], "left")])
def test_a_join_that_changes_the_rows_is_refused(keys, how):
    join = ops.JoinExternal(pa.table({"id": keys, "n": range(len(keys))}), "id", how)
    (line,) = refusal(["id"] >> join)
    assert "no key repeats" in line


def test_a_workflow_that_reads_no_column_is_refused():
    workflow = Workflow((["x"] >> ops.Derive(one="1"))["one"]).fit(pa.table({"x": [1, 2]}))
    with pytest.raises(NotImplementedError, match="reads no column"):
        workflow.to_onnx()


def test_a_workflow_must_be_fitted():
    workflow = Workflow(["x"] >> ops.Normalize())
    for unfitted in (workflow, Workflow(workflow.graph).fit_schema(Dataset(DATA).schema)):
        with pytest.raises(RuntimeError, match="call fit"):
            unfitted.to_onnx()


class Doubled(Operator):
    def transform(self, col_selector, frame):
        return frame * 2

    def to_onnx(self, col_selector, columns, onnx):
        return {n: c.with_values(c.values * 2) for n, c in columns.items()}


@pytest.mark.parametrize("parent", [Doubled, ops.LogOp, ops.Categorify, Operator])
def test_a_new_transform_does_not_inherit_a_lowering(parent):
    class Tagged(parent):
        output_tags = ("mine",)

    class Changed(parent):
        def transform(self, col_selector, transformable):
            return super().transform(col_selector, transformable)

    class Child(Changed):
        pass

    assert Workflow(["x"] >> Tagged()).fit(DATA).to_onnx().graph.output
    for kind in (Changed, Child):
        (line,) = refusal(["x"] >> kind())
        assert "Changed.transform has no to_onnx beside it" in line


def test_a_users_operator_exports_once_its_types_are_known():
    exported(["x"] >> Doubled())
    with pytest.raises(NotImplementedError, match=r"types of \['x'\] are not known"):
        Workflow(["x"] >> Doubled()).fit_schema(Dataset(DATA).schema).to_onnx()


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (lambda c: None, "to_onnx must give a dict"),
        (lambda c: {}, "to_onnx must give an OnnxColumn"),
        (lambda c: {"x": c["id"]}, "to_onnx gave string"),
        (lambda c: {"x": c["x"].with_values(c["x"].values.op("Nope"))}, "No Op registered for"),
        (lambda c: {"x": c["x"].with_values(c["x"].values.astype(int).op("Sqrt"))}, "Sqrt.*int64"),
        (lambda c: c["x"].values.astype(int) * 0.5, "int64 cannot hold 0.5"),
        (lambda c: c["x"].values // 2, "// takes a tensor of integers"),
        (lambda c: 0 < c["x"].values < 1, "a tensor has no value"),
    ],
)
def test_a_mistake_in_a_lowering_is_an_error_that_names_its_node(result, message):
    class Wrong(Doubled):
        dependencies = ("id",)

        def to_onnx(self, col_selector, columns, onnx):
            return result(columns)

    with pytest.raises((TypeError, ValueError), match=rf"\(Wrong\): .*{message}"):
        Workflow(["x"] >> Wrong()).fit(DATA).to_onnx()


def test_tensors_compute_as_numpy_does():
    def formula(n):
        return (7 - n) // 2 + n % 3 * abs(-n), 1 + n / 4, (np.int64(0) < n) & ~(n == 5)

    class Computing(Operator):
        data_form = "arrow"

        def transform(self, col_selector, table):
            return dict(zip("abc", formula(table["a"].to_numpy()), strict=True))

        def to_onnx(self, col_selector, columns, onnx):
            results = map(columns["a"].with_values, formula(columns["a"].values))
            return dict(zip("abc", results, strict=True))

    exported(Computing(), pa.table(dict.fromkeys("abc", range(-9, 12))))


@pytest.mark.parametrize(
    "formula",
    [lambda n: (n > 0) * 1, lambda n: 1 - (n > 0), lambda n: n * 2.0, lambda n: n / 2 % 2],
)
def test_arithmetic_that_would_differ_from_numpys_is_refused(formula):
    with pytest.raises(TypeError, match=r"astype|takes a tensor of integers"):
        formula(OnnxBuilder().constant(np.int8([100])))


@pytest.mark.parametrize(
    "op", [ops.FillMissing(1), ops.Clip(-1, 1), ops.LogOp(), ops.Rename(name="y")]
)
def test_a_zero_keeps_its_sign(op):
    data = pa.table({"x": [-0.0, 0.0, None]})
    model = exported(["x"] >> op, data)
    for rows in (1, 2, 3):
        values = next(iter(model.run(model.feeds(data[:rows])).values()))
        assert np.signbit(values[:2]).tolist() == [True, False][:rows]


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [
        *(("x", size, "'x' must have as many rows") for size in (0, 1, 4)),
        ("l__offsets", 2, "'l' must have as many rows"),
        ("pair", (1, 2), "'pair' must have as many rows"),
        *((f"{name}__valid", size, "each mask") for name in ("id", "l") for size in (0, 1, 2, 4)),
        ("l__values__valid", 1, "the mask of the elements of 'l'"),
        ("pair__values__valid", (1, 2), "the mask of the elements of 'pair'"),
    ],
)
def test_inputs_of_different_lengths_fail_the_run(every_layout, name, size, message):
    feeds = every_layout.feeds(LAYOUTS)
    wrong = np.zeros(size, feeds[name].dtype if name in feeds else bool)
    with pytest.raises(Exception, match=message):
        every_layout.run(feeds | {name: wrong})


def test_a_stored_model_runs_and_a_new_one_has_its_interface(every_layout):
    stored = Exported(onnx.load(Path(__file__).parent / "format_1" / "features.onnx"))
    for model in (stored, every_layout):
        assert model.session.get_modelmeta().custom_metadata_map["merlin.format_version"] == "1"
        assert model.names == stored.names
        outputs = model.run(stored.feeds(LAYOUTS))
        assert {name: tensor.tolist() for name, tensor in outputs.items()} == {
            "id__out": [3, 4, 1],
            "x__out": [1.5, 0, 3],
            "l__out__values": [3, 4, 5],
            "l__out__offsets": [0, 2, 2, 3],
            "l__out__valid": [True, False, True],
            "pair__out": [[1, 2], [3, 0], [5, 6]],
            "pair__out__valid": [True, True, True],
            "pair__out__values__valid": [[True, True], [True, False], [True, True]],
        }


@pytest.mark.slow
def test_the_built_in_operators_that_refuse_are_the_documented_ones():
    """The kit skips an export that is refused, so it would not notice a lowering that was lost."""
    refused = set()
    for name, (table, make) in BUILT_INS.items():
        try:
            Subject(make(), table, 0).on(BACKENDS["arrow"]).workflow.to_onnx()
        except NotImplementedError:
            refused.add(name)
    page = (Path(__file__).parents[3] / "docs" / "how-to" / "serving.md").read_text()
    never = set(re.findall(r"\w+", " ".join(re.findall(r"^\| (`.*) \| No \|", page, re.M))))
    limits = {"HashBucket of text", "JoinExternal inner"}
    assert refused == {name for name in BUILT_INS if name.split()[0] in never} | limits


def test_the_kit_fails_a_wrong_lowering_and_never_passes_an_absent_one(monkeypatch):
    class Forgetful(Doubled):
        def to_onnx(self, col_selector, columns, onnx):
            doubled = super().to_onnx(col_selector, columns, onnx)
            return {name: replace(column, valid=None) for name, column in doubled.items()}

    def check(op):
        checks.export(Subject(op, {"n": "int64"}, 0).on(BACKENDS["arrow"]))

    check(Doubled())
    with pytest.raises(AssertionError, match="should be None"):
        check(Forgetful())
    with pytest.raises(pytest.skip.Exception, match="ONNX runs no Python"):
        check(ops.UDF(abs))
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(pytest.skip.Exception, match="needs onnx"):
        check(Doubled())


def test_a_model_that_is_too_large_names_its_largest_vocabulary(monkeypatch):
    data = pa.table({"few": [1] * 2000, "many": [f"id-{n}" for n in range(2000)]})
    size = Workflow(ops.Categorify()).fit(data).to_onnx().ByteSize()
    monkeypatch.setattr(exporting, "MAX_BYTES", size - 4000)  # Less the room for the schemas.
    (line,) = refusal(ops.Categorify(), data)
    assert "2 GB: `many` of node" in line
    assert "max_size" in line


def test_what_transform_raises_for_fails_the_run():
    codes = Workflow(["l"] >> ops.Categorify()).fit(DATA)
    cases = [
        (["l"] >> ops.Decategorify(codes), {"l": [[3, 0], None]}, [[-1], [6]], "outside 0 to 5"),
        (["l"] >> ops.ValueCount(), {"l": [[1], None, [1, 2]]}, [[], [1] * 3], "outside 1 to 2"),
    ]
    for node, good, bad, message in cases:
        model, types = exported(node, pa.table(good)), pa.table(good).schema
        for value in bad:
            with pytest.raises(Exception, match=message):
                model.run(model.feeds(pa.table([[value]], schema=types)))


def test_an_inner_workflow_gets_its_own_types():
    inner = Workflow(["n"] >> ops.Clip(1)).fit(pa.table({"n": pa.array([1], pa.uint8())}))
    schema = Schema([ColumnSchema("n", dtype="int64", dims=(None,), min=0, max=255)])
    model = Exported(Workflow(ops.TransformWorkflow(inner)).fit_schema(schema).to_onnx())
    output = model.run({"n": np.array([0, 255])})["n__out"]
    assert (output.tolist(), output.dtype) == ([1, 255], np.uint8)
    for value in (256, -1):
        with pytest.raises(Exception, match="is no uint8"):
            model.run({"n": np.array([value])})


@pytest.mark.parametrize("offsets", [[1, 3], [0, 2], [0, 4], [0, 2, 1, 3]])
def test_offsets_that_do_not_match_the_values_fail_the_run(offsets):
    model = exported(["l"] >> ops.ListSlice(2))
    with pytest.raises(Exception, match="offsets of 'l' must rise from 0"):
        model.run({"l__values": np.arange(3), "l__offsets": np.array(offsets)})


def test_the_elements_under_a_null_list_are_ignored():
    codes = Workflow(["l"] >> ops.Categorify()).fit(DATA)
    model = exported(["l"] >> ops.Decategorify(codes) >> ops.ListSlice(2, pad=True))
    feeds = {"l__values": [99, 4], "l__offsets": [0, 1, 2], "l__valid": np.array([False, True])}
    assert model.run(feeds)["l__out"].tolist() == [[0, 0], [2, 0]]


def test_floats_of_any_size_are_hashed_and_scaled_alike():
    bits = np.random.default_rng(0).integers(2**64, size=2000, dtype=np.uint64)
    powers = np.ldexp(1.0, np.arange(-1074, 1024))
    floats = np.concatenate([bits.view(np.float64), powers, np.nextafter(powers, 0), -powers])
    exported(ops.HashBucket(2**31), pa.table({"x": floats}))
    exported(ops.NormalizeMinMax(), pa.table({"x": [-1.7e308, 1.7e308, 5.0]}))
    exported(ops.Normalize(), pa.table({"x": [2**62 + n for n in (0, 1, 5)]}))


def test_the_model_is_written_to_a_url_and_is_the_same_each_time():
    workflow = Workflow(ops.Categorify()).fit(DATA)
    workflow.to_onnx("memory://export/model.onnx")
    store = fsspec.filesystem("memory")
    assert onnx.load_from_string(store.cat("export/model.onnx")) == workflow.to_onnx()
    store.rm("export", recursive=True)


@pytest.mark.slow
def test_without_onnx_the_error_names_the_extra():
    script = """
import sys; sys.modules["onnx"] = None
from merlin_dag import Workflow, ops
Workflow(ops.LogOp()).fit({"x": [1]}).to_onnx()"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "ImportError: export to ONNX needs the `onnx` extra" in run.stderr
