import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import merlin.dtypes as md
import merlin_dag
import nvtabular as nvt
from merlin.dag.ops.subgraph import Subgraph
from merlin.schema import TagSet
from nvtabular import ops

DATA = pd.DataFrame({"item": ["a", "b", "a"], "n": [1, 2, 6], "by": [1, 2, 2], "unused": 0})
STORED = Path(__file__).parent / "format_1"


class Share(ops.StatOperator):
    """Written as for NVTabular: nothing in it is there for the sake of saving."""

    def __init__(self, by, **others):
        self._by, self.others = by, others

    @property
    def dependencies(self):
        return [self._by]

    def fit(self, selector, ddf):
        return ddf.groupby(self._by)[selector.names].sum()

    def fit_finalize(self, stats):
        self.totals = stats

    def clear(self):
        self.totals = None

    def transform(self, selector, frame):
        for name in selector.names:
            frame[name] = frame[name] / frame[self._by].map(self.totals[name])
        return frame


class Doubled(ops.Normalize):
    def transform(self, selector, frame):
        return super().transform(selector, frame) * 2


OTHERS = {
    "series": pd.Series([1.5], pd.MultiIndex.from_tuples([("a", 1)], names=["k", None]), name=0),
    "sets": [{1, 2}, frozenset("a")],
    "types": (np.float32, np.dtype("int8"), float, md.int16),
    "selector": nvt.ColumnSelector([["a", "b"]]),
    "schema": nvt.Schema(["a"]),
    "column": nvt.ColumnSchema("a", dtype="int8"),
    "tags": TagSet(["user"]),
}


def every_row(frame):
    return frame


def stored_workflow():
    shares = ["n"] >> Share("by", **OTHERS) >> ops.LambdaOp(np.sqrt)
    others = (["item"] >> ops.Categorify() >> ops.Operator()) + (["unused"] >> Doubled())
    return nvt.Workflow(shares + others >> ops.Filter(every_row)).fit(nvt.Dataset(DATA))


def reloaded(workflow, folder, **options):
    workflow.save(folder)
    loaded = nvt.Workflow.load(folder, **options)
    assert loaded.output_schema.column_names == workflow.output_schema.column_names
    assert loaded.output_dtypes == workflow.output_dtypes
    pd.testing.assert_frame_equal(loaded.transform(DATA), workflow.transform(DATA))
    return loaded


@pytest.mark.filterwarnings("ignore:functions without an import path")
@pytest.mark.parametrize("is_stored", [True, False])
def test_an_old_operator_comes_back_with_its_attributes(tmp_path, is_stored):
    if not is_stored:
        stored_workflow().save(tmp_path)
    allowed = [Share, Doubled, every_row, "numpy.sqrt"]
    workflow = nvt.Workflow.load(STORED if is_stored else tmp_path, allow=allowed)
    found = workflow.transform(DATA.assign(unused=2)).to_dict("list")
    assert found == {"n": [1, 0.5, 0.75**0.5], "item": [3, 4, 3], "unused": [4] * 3}
    (node,) = workflow.graph.get_nodes_by_op_type([workflow.output_node], Share)
    found, expected = dict(node.op.others), dict(OTHERS)
    pd.testing.assert_series_equal(
        found.pop("series"), expected.pop("series"), check_index_type=False
    )
    assert found == expected
    assert list(map(type, [*found.values(), *found["types"]])) == list(
        map(type, [*expected.values(), *expected["types"]])
    )
    workflow.fit(nvt.Dataset(DATA[:2]))
    assert workflow.transform(DATA[:2])["n"].tolist() == [1, 1]


def test_only_allowed_code_is_loaded():
    with pytest.raises(ValueError, match=r"if you trust it.*numpy\.sqrt.*Share"):
        nvt.Workflow.load(STORED)


def test_an_edited_folder_cannot_bring_in_pickle(tmp_path):
    graph = Path(shutil.copytree(STORED, tmp_path / "edited")) / "workflow.json"
    graph.write_text(graph.read_text().replace("numpy:sqrt", "pickle:loads"))
    with pytest.raises(ValueError, match=r"allow=\['pickle.loads'\]"):
        nvt.Workflow.load(graph.parent, allow=[Share, Doubled, every_row, "numpy"])


def test_lambdas_are_supplied_again_and_their_types_stay(tmp_path):
    functions = {"half": lambda n: n // 2 if len(n) == 1 else n / 2, "Filter": lambda f: f.n > 0}
    halves = ["n"] >> ops.LambdaOp(functions["half"], label="half") >> ops.AddTags("half")
    workflow = nvt.Workflow(halves >> ops.Filter(functions["Filter"])).fit(nvt.Dataset(DATA))
    with pytest.warns(UserWarning, match=r"functions={'half': ..., 'Filter\(n\)': ...}"):
        loaded = reloaded(workflow, tmp_path, functions=functions)
    fresh = nvt.Workflow.load(tmp_path, functions=functions)
    assert fresh.transform(DATA[2:])["n"].dtype == loaded.output_dtypes["n"].to_numpy == "float64"


@pytest.mark.filterwarnings("ignore:functions without an import path")
def test_every_kind_of_node_comes_back(tmp_path):
    pair = nvt.WorkflowNode(["item"]) + [["n"] >> ops.Clip(0), "by"]  # noqa: RUF005
    codes = pair >> ops.Categorify(encode_type="combo")
    inner = Subgraph("inner", (["n", "by"] >> Doubled())["n"])
    outer = ["n", "unused"] >> ops.FillMissing() - "unused" >> Subgraph("outer", inner + "by")
    workflow = nvt.Workflow(codes + outer).fit(nvt.Dataset(DATA))
    loaded = reloaded(workflow, tmp_path, allow=[Doubled])
    assert loaded.subworkflows == ["outer", "inner"]
    assert list(loaded.get_subworkflow("inner").transform(DATA)) == ["n"]
    combinations = pd.read_parquet(tmp_path / "categories" / "unique.n_by.parquet")
    assert combinations.loc[5].to_dict() == {"n": 6, "by": 2, "n_by_size": 1}
    reloaded(loaded.remove_inputs(["item"]), tmp_path, allow=[Doubled])


def test_workflows_of_built_in_operators_load_on_either_side(tmp_path):
    nvt.Workflow(["item"] >> ops.Categorify()).fit(nvt.Dataset(DATA)).save(tmp_path)
    assert merlin_dag.Workflow.load(tmp_path).transform({"item": "b"}) == {"item": 4}
    node = ["n", "by"] >> merlin_dag.ops.UDF(np.sqrt) >> merlin_dag.ops.Normalize()
    ours = merlin_dag.Workflow(node).fit(DATA).remove_inputs("by")
    ours.save(tmp_path)
    loaded = nvt.Workflow.load(tmp_path, allow=np.sqrt)
    assert type(loaded.output_node.op) is ops.Normalize
    pd.testing.assert_frame_equal(loaded.transform(DATA), ours.transform(DATA))


def test_nvtabulars_own_folder_is_neither_loaded_nor_overwritten_but_its_codes_carry_over(tmp_path):
    old, dataset = tmp_path / "old", nvt.Dataset(DATA)
    (old / "categories").mkdir(parents=True)
    (old / "workflow.pkl").write_bytes(b"never read")
    vocabulary = pd.DataFrame({"item": ["b", "a"], "item_size": [9, 1]}, pd.RangeIndex(3, 5))
    vocabulary.to_parquet(old / "categories" / "unique.item.parquet")
    with pytest.raises(FileNotFoundError, match=r"pickles are never loaded.*from_nvtabular"):
        nvt.Workflow.load(old)
    workflow = nvt.Workflow(["item"] >> ops.Categorify.from_nvtabular(old)).fit(dataset)
    with pytest.raises(FileExistsError, match="another folder"):
        workflow.save(old)
    loaded = reloaded(workflow, tmp_path / "new").fit(dataset)
    assert loaded.transform(DATA)["item"].tolist() == [4, 3, 4]


def test_it_is_saved_to_a_store(s3):
    url, options, filesystem = s3.url, s3.options, s3.filesystem
    workflow = nvt.Workflow(["item"] >> ops.Categorify()).fit(nvt.Dataset(DATA))
    workflow.save(f"{url}/flow", storage_options=options)
    loaded = nvt.Workflow.load(f"{url}/flow", storage_options=options)
    assert loaded.transform(DATA)["item"].tolist() == [3, 4, 3]
    assert filesystem.exists(loaded.output_schema["item"].properties["cat_path"])


def test_what_cannot_be_saved_is_named(tmp_path):
    with pytest.raises(RuntimeError, match="fit_schema"):
        nvt.Workflow(["n"] >> ops.LogOp()).save(tmp_path)
    looping = Subgraph("s", ["n"] >> ops.LogOp(), loop_until=len)
    holding = Share("by", thing=object())
    for op, error, words in (
        (looping, NotImplementedError, "loop_until"),
        (holding, TypeError, "Share.*object cannot be stored"),
    ):
        with pytest.raises(error, match=words):
            nvt.Workflow(["n"] >> op).fit_schema(nvt.Dataset(DATA).schema).save(tmp_path)
    assert list(tmp_path.iterdir()) == []
