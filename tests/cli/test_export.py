import fsspec
import onnx
import pyarrow as pa

from merlin_dag import Workflow, ops

DATA = pa.table({"id": ["a", None], "x": [1.0, -2.0]})


def test_a_saved_workflow_becomes_a_model(run, folder):
    workflow = Workflow(["id"] >> ops.Categorify()).fit(DATA)
    workflow.save("saved")
    result = run("export saved -o model.onnx")
    assert result.status == 0
    assert "Wrote model.onnx, with 2 inputs and 1 output." in result.out
    assert onnx.load("model.onnx") == workflow.to_onnx()

    again = run("export saved -o model.onnx")
    assert (again.status, "--force" in again.err) == (2, True)
    assert run("export saved -o model.onnx --force --require-valid").status == 0
    assert onnx.load("model.onnx") == workflow.to_onnx(require_valid=True)


def test_the_label_can_be_left_out(run, folder):
    Workflow((["id"] >> ops.TargetEncoding("x")) + ["x"]).fit(DATA).save("saved")
    assert run("export saved -o model.onnx --remove-input x").status == 0
    assert [port.name for port in onnx.load("model.onnx").graph.input] == ["id", "id__valid"]
    mistyped = run("export saved -o other.onnx --remove-input y")
    assert (mistyped.status, "'y'" in mistyped.err) == (2, True)


def test_both_paths_may_be_urls(run):
    workflow = Workflow(["x"] >> ops.LogOp()).fit(DATA)
    workflow.save("memory://exporting/saved")
    assert run("export memory://exporting/saved -o memory://exporting/model.onnx").status == 0
    store = fsspec.filesystem("memory")
    assert onnx.load_from_string(store.cat("exporting/model.onnx")) == workflow.to_onnx()
    store.rm("exporting", recursive=True)


def test_each_failure_says_why_and_writes_nothing(run, folder):
    Workflow(["x"] >> ops.UDF(abs) >> ops.Dropna()).fit(DATA).save("python")
    Workflow(["x"] >> ops.Normalize()).save("unfitted")
    for arguments, words in {
        "python": ["builtins.abs", "--allow NAME"],
        "python --allow builtins.abs": ["(abs): ONNX runs no Python", "(Dropna): it changes"],
        "unfitted": ["call fit"],
        "absent": ["has no workflow.json"],
    }.items():
        result = run(f"export {arguments} -o model.onnx")
        assert result.status == 2
        assert all(word in result.err for word in words), result.err
    assert not (folder / "model.onnx").exists()
