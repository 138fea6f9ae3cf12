import copy
from datetime import date
from decimal import Decimal
from importlib import import_module

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import merlin.dtypes as md
import nvtabular as nvt
from merlin.dag.ops.subgraph import Subgraph
from merlin.schema import Tags
from merlin_schema import Rule
from nvtabular import ops

CLICKS = pd.DataFrame(
    {
        "user": [1, 1, 1, 2, 2, 3],
        "item": ["a", "a", "a", "b", "b", None],
        "price": [1, 2, None, 4, 5, 9],
        "time": pd.to_datetime([f"2020-01-0{day}" for day in (3, 2, 1, 4, 5, 6)]),
        "text": list("123456"),
        "clicked": np.array([0, 1, 0, 1, 1, 0], "int32"),
    }
)


def clicks(npartitions=2):
    return nvt.Dataset(CLICKS, npartitions=npartitions)


def rows(table):
    frame = table.compute() if hasattr(table, "compute") else table
    return {name: [np.asarray(cell).tolist() for cell in frame[name]] for name in frame}


def output(node, data=None):
    return rows(nvt.Workflow(node).fit_transform(clicks() if data is None else data))


def test_a_tabular_script(tmp_path):
    categorify, scale = ops.Categorify(out_path=tmp_path, on_host=False), ops.Normalize()
    cats = ["user", "item"] >> categorify
    conts = ["price"] >> ops.FillMissing() >> ops.Clip(min_value=0) >> ops.LogOp() >> scale
    workflow = nvt.Workflow(cats + conts + (["clicked"] >> ops.AddTags([Tags.TARGET])))
    result = workflow.fit_transform(clicks())
    assert (type(result), type(result.schema)) == (nvt.Dataset, nvt.Schema)
    assert result.schema == workflow.output_schema
    result.to_parquet(tmp_path / "out")
    written = nvt.Dataset(tmp_path / "out")
    assert written.schema.select_by_tag(Tags.TARGET).column_names == ["clicked"]
    assert rows(written)["item"] == [3, 3, 3, 4, 4, 1]
    assert scale.means["price"] == pytest.approx(np.log1p(CLICKS["price"].fillna(0)).mean())
    sizes = {"user": (6, 16), "item": (5, 16)}
    assert ops.get_embedding_sizes(workflow) == ops.get_embedding_sizes(cats) == sizes
    assert categorify.get_embedding_sizes(sizes) == sizes
    assert (categorify.on_host, categorify.cat_cache, categorify.name_sep) == (False, "host", "_")
    path = written.schema["item"].properties["cat_path"]
    assert path == categorify.categories["item"] == f"{tmp_path}/categories/unique.item.parquet"
    assert pd.read_parquet(path)["item"].to_dict() == {3: "a", 4: "b"}

    served = workflow.remove_inputs(["clicked", "price"])
    assert served._input_columns() == list(served.input_dtypes) == list(served.output_dtypes)
    assert rows(served.transform(CLICKS[["user", "item"]][4:])) == {"user": [4, 5], "item": [4, 1]}


def test_a_session_script():
    day = ["time"] >> ops.LambdaOp(lambda time: time.dt.day) >> ops.Rename(name="day")
    items = ["item"] >> ops.Categorify() >> ops.TagAsItemID()
    aggs = {"item": ["list", "count"], "day": "list", "unselected": "sum"}
    sessions = items + day + "user" >> ops.Groupby("user", ["day"], aggs)
    count = ops.ValueCount()
    lists = sessions["item_list", "day_list"] >> ops.ListSlice(-2) >> count
    workflow = nvt.Workflow(
        lists + sessions["item_count"] >> ops.Filter(lambda f: f.item_count > 1)
    )
    # User 2's rows are in two partitions.
    result = workflow.fit_transform(clicks(3)).compute().sort_values("item_count")
    assert rows(result) == {
        "item_list": [[4, 4], [3, 3]],
        "day_list": [[4, 5], [2, 3]],
        "item_count": [2, 3],
    }
    assert isinstance(result["item_list"].iloc[0], np.ndarray)
    assert Tags.ITEM_ID in workflow.output_schema["item_list"].tags
    assert count.stats["day_list"] == {"value_count": {"min": 1, "max": 2}}
    assert workflow.output_schema["day_list"].value_count.max == 2


def test_types_that_an_operator_does_not_declare_are_taken_from_the_data():
    class Parse(ops.Operator):
        def transform(self, selector, frame):
            return frame.astype(float)

    numbers = ["text"] >> Parse() >> ops.NormalizeMinMax()
    lists = ["time"] >> ops.LambdaOp(lambda t: t.astype(str).str.split("-")) >> ops.ListSlice(-1)
    words = ["user"] >> ops.Categorify() >> ops.LambdaOp(lambda codes: codes.astype(str))
    workflow = nvt.Workflow(numbers + lists + words)
    first = {name: cells[0] for name, cells in rows(workflow.fit_transform(clicks())).items()}
    assert first == {"text": 0, "time": ["03"], "user": "3"}
    assert numbers.input_schema["text"].dtype == md.float64
    assert workflow.output_schema["time"].is_list


def test_a_selector_may_follow_fitted_statistics():
    class DropSmall(ops.Operator):
        def compute_selector(self, schema, selector, parents, dependencies):
            return nvt.ColumnSelector([c.name for c in schema if (c.int_domain.max or 9) > 4])

        def transform(self, selector, frame):
            return frame[selector.names]

    assert list(output(["user", "item"] >> ops.Categorify() >> DropSmall())) == ["user"]


def test_a_subclass_of_a_built_in_operator_runs_its_own_hooks():
    class Percent(ops.NormalizeMinMax):
        output_tags = ("percent",)

        def transform(self, selector, frame):
            return super().transform(selector, frame) * 100

    workflow = nvt.Workflow(["user"] >> Percent())
    assert rows(workflow.fit_transform(clicks())) == {"user": [0, 0, 0, 50, 50, 100]}
    assert "percent" in workflow.output_schema["user"].tags


def test_one_operator_serves_several_nodes():
    scale = ops.NormalizeMinMax()
    found = output((["user"] >> scale) + (["clicked"] >> scale))
    assert (scale.maxs, max(found["user"])) == ({"user": 3, "clicked": 1}, 1)


def test_statistics_and_arguments_can_be_assigned():
    scale, clip = ops.Normalize(), ops.Clip(max_value=1)
    scale.means, scale.stds, scale.fitted = {"user": 1.0}, {"user": 0.5}, True
    workflow = nvt.Workflow(["user"] >> scale >> clip)
    assert workflow.transform(CLICKS)["user"].max() == 1
    clip.max_value = 3
    assert workflow.transform(CLICKS)["user"].tolist() == [0, 0, 0, 2, 2, 3]


def test_operators_can_be_fitted_and_called_directly():
    op, price = ops.FillMedian(add_binary_cols=True), nvt.ColumnSelector("price")
    op.fit_finalize(op.fit(price, clicks().to_ddf()))
    filled = op.transform(price, CLICKS)
    assert (list(filled), filled["price"][2]) == ([*CLICKS, "price_filled"], 4)


def test_other_operators():
    flags = ["price", "user"] >> ops.FillMissing(add_binary_cols=True)
    assert list(output(flags)) == ["price", "user", "price_filled", "user_filled"]
    assert output(["user"] >> ops.Bucketize([2]))["user"] == [0, 0, 0, 1, 1, 1]
    assert output(["price"] >> ops.Dropna())["price"] == [1, 2, 4, 5, 9]
    assert ops.HashBucket({"a": 5}).get_embedding_sizes(["a"]) == {"a": (5, 16)}
    assert [ops.ListSlice(*ends).max_elements for ends in ([3], [-3], [1, 4])] == [3, 3, 3]
    given = ops.Categorify(vocabs={"item": pd.Series(["b", None, "a"])})
    assert output(["item"] >> given)["item"] == [4, 4, 4, 3, 3, 1]


def test_a_list_of_one_node_is_a_group():
    pair, third = ["user", "clicked"] >> ops.FillMissing(), ["price"] >> ops.FillMissing()
    node = third + [pair] >> ops.Categorify(encode_type="combo")  # noqa: RUF005
    assert list(output(node)) == ["price", "user_clicked"]


@pytest.mark.parametrize("listed", [pd.Index, np.array, iter, lambda n: dict.fromkeys(n).keys()])
def test_any_iterable_of_names_starts_a_graph(listed):
    assert list(output(listed(["user", "price"]) >> ops.FillMissing())) == ["user", "price"]


@pytest.mark.parametrize(
    ("op", "dtype", "tags", "properties"),
    [
        (ops.AddMetadata(["a"], {"unit": "kg"}), None, ["a"], {"unit": "kg"}),
        (ops.TagAsUserID(), None, [Tags.USER, Tags.ID], {}),
        (ops.Categorify(), np.int64, [Tags.CATEGORICAL], {}),
        (ops.Categorify(dtype="int32"), np.int32, [Tags.CATEGORICAL], {}),
        (ops.Bucketize([1]), np.int32, [Tags.CATEGORICAL], {}),
        (ops.HashBucket(2), np.int32, [Tags.CATEGORICAL], {}),
        (ops.LogOp(), np.float32, [Tags.CONTINUOUS], {}),
        (ops.Normalize(), np.float64, [Tags.CONTINUOUS], {}),
        (ops.NormalizeMinMax(np.float32), np.float32, [Tags.CONTINUOUS], {}),
        (ops.ListSlice(1), None, [Tags.LIST], {}),
    ],
)
def test_operators_state_their_output(op, dtype, tags, properties):
    assert (op.output_dtype, op.output_tags, op.output_properties) == (dtype, tags, properties)


def test_operators_serve_dicts_of_arrays():
    op, item = ops.Categorify(dtype="int32"), nvt.ColumnSelector(["item"])
    with pytest.raises(RuntimeError, match="fit it before"):
        op.inference_initialize(item, {})
    workflow = nvt.Workflow(item >> op).fit(clicks())
    codes = op.inference_initialize(item, {}).transform(item, {"item": np.array(["b", "z"])})
    assert (codes["item"].tolist(), codes["item"].dtype) == ([4, 2], np.int64)
    assert workflow.transform(CLICKS)["item"].dtype == np.int32
    fill = ops.FillMissing(7).inference_initialize(item, {})
    assert fill.transform(item, {"item": np.array([np.nan])})["item"].tolist() == [7]
    with pytest.raises(ValueError, match="columns of one length"):
        workflow.transform({"item": np.array(["a"]), "user": np.arange(2)})


def test_the_rules_that_still_hold_are_kept():
    data = clicks()
    kept, lost = Rule("kept", each_row="clicked <= user"), Rule("lost", each_row="price > 0")
    data.schema = data.schema.with_facts(rules=[kept, lost])
    node = (["user", "clicked"] >> ops.AddTags(["a"])) + (["price"] >> ops.Normalize())
    workflow = nvt.Workflow(node).fit(data)
    assert workflow.output_schema.rules == workflow.transform(data).schema.rules == (kept,)


def test_subworkflows():
    users = Subgraph("users", ["user"] >> ops.Categorify())
    workflow = nvt.Workflow(users + Subgraph("items", ["item"] >> ops.Categorify())).fit(clicks())
    part = workflow.get_subworkflow("users")
    assert (workflow.subworkflows, part.input_schema.column_names) == (["users", "items"], ["user"])
    assert rows(part.transform(CLICKS[["user"]][5:])) == {"user": [5]}
    part.clear_stats()
    assert rows(workflow.transform(clicks().to_ddf()))["user"][5] == 5


def test_an_unfitted_operator_is_noticed_anywhere():
    with pytest.raises(RuntimeError, match=r"Normalize.*to transform data\.$"):
        nvt.Workflow(["user"] >> ops.Normalize() >> ops.Clip(0)).transform(clicks())


def test_unsuitable_columns_are_refused_from_the_schema():
    with pytest.raises(ValueError, match="`item` is string"):
        nvt.Workflow(["item"] >> ops.Normalize()).fit_schema(clicks().schema)


def test_filtered_rows_do_not_come_back():
    kept = ["user", "clicked"] >> ops.Filter(lambda frame: frame[frame["user"] > 1])
    assert output(kept >> ops.LambdaOp(abs))["user"] == [2, 2, 3]  # The first partition is emptied.
    with pytest.raises(ValueError, match="joins the rows"):
        output(kept + "price")
    with pytest.raises(ValueError, match="bool mask or a frame, not int64"):
        output(["user"] >> ops.Filter(lambda frame: frame["user"]))


def test_a_filter_keeps_every_type():
    cells = {"day": date(2020, 1, 2), "id": 2**64 - 1, "sum": Decimal("1.5"), "deep": [[1], []]}
    kinds = {"id": pa.uint64()}
    table = pa.table({name: pa.array([v, None], kinds.get(name)) for name, v in cells.items()})
    workflow = nvt.Workflow(list(cells) >> ops.Filter(lambda frame: frame.index >= 0))
    assert workflow.fit_transform(nvt.Dataset(table)).to_arrow().to_pydict() == table.to_pydict()


def test_a_join_keeps_the_tags_of_both_sides():
    users, left = nvt.Dataset(pd.DataFrame({"user": [1, 2], "age": [20, 30]})), clicks()
    users.schema["age"] = users.schema["age"].with_tags(Tags.USER)
    left.schema["user"] = left.schema["user"].with_tags(Tags.USER_ID)
    joined = nvt.Workflow(["user"] >> ops.JoinExternal(users, on="user", how="inner"))
    assert rows(joined.fit_transform(left))["age"] == [20, 20, 20, 30, 30]
    assert joined.output_schema.select_by_tag(Tags.USER).column_names == ["user", "age"]


def test_codes_do_not_depend_on_the_index_or_on_having_values():
    data = pd.DataFrame({"item": ["a", None], "seen": [["a"], None]}, index=[9, 4])
    workflow = nvt.Workflow([["item", "seen"]] >> ops.Categorify()).fit(nvt.Dataset(data))
    assert rows(workflow.transform(data)) == {"item": [3, 1], "seen": [[3], None]}
    assert rows(workflow.transform(data[1:])) == {"item": [1], "seen": [None]}


def test_a_second_fit_leaves_the_first_workflow_alone():
    class Last(ops.StatOperator):
        def fit(self, selector, ddf):
            return ddf["user"].max()

        def fit_finalize(self, stats):
            self.stats["last"] = stats

        def clear(self):
            self.stats = vars(self).get("stats", {})

        def transform(self, selector, frame):
            return frame - self.stats["last"]

    node = (["item"] >> ops.Categorify()) + (["user"] >> Last())
    first = nvt.Workflow(node).fit(clicks())
    before = rows(first.transform(CLICKS)), first.output_schema.copy()
    second = nvt.Workflow(node).fit(nvt.Dataset(CLICKS[3:5]))
    assert rows(second.transform(CLICKS[3:4])) == {"item": [3], "user": [0]}
    for workflow in (first, copy.deepcopy(first)):
        assert (rows(workflow.transform(CLICKS)), workflow.output_schema) == before


def test_hashes_padding_and_deviations_are_right(tmp_path):
    data = pd.DataFrame({"n": [7] * 3, "seen": [[1], [2, 3], []], "at": 10**15 + np.arange(3)})
    data.to_parquet(tmp_path / "data.parquet")
    node = (["n"] >> ops.HashBucket(1000)) + (["seen"] >> ops.ListSlice(2, pad=True))
    found = output(node + (["at"] >> ops.Normalize()), nvt.Dataset(tmp_path / "data.parquet"))
    assert len(set(found["n"])) == 1
    assert (found["seen"], found["at"]) == ([[1, 0], [2, 3], [0, 0]], [-1, 0, 1])


@pytest.mark.parametrize(
    ("statement", "advice"),
    [
        ("import nvtabular.ops.moments", "Normalize"),
        ("from nvtabular.loader.torch import TorchAsyncItr", "merlin.dataloader"),
        ("from nvtabular.dispatch import coo_matrix", "scipy"),
        ("from merlin.dag.executors import clear_stats", "Graph.clear_stats"),
        ("from merlin.dag.base_operator import BaseOperator", "from merlin.dag"),
    ],
)
def test_an_absent_name_says_what_to_use(statement, advice):
    with pytest.raises(ImportError, match=f"compat does not support .*; .*{advice}"):
        exec(statement)


def test_retired_arguments_are_refused():
    with pytest.raises(ValueError, match="start_index"):
        ops.Categorify(start_index=1)


@pytest.mark.parametrize(
    ("alias", "original", "name"),
    [
        ("io", "io", "Shuffle"),
        ("graph", "dag", "Graph"),
        ("dispatch", "core.dispatch", "make_df"),
        ("utils", "core.utils", "device_mem_size"),
        ("utils", "core.compat", "HAS_GPU"),
        ("worker", "io.worker", "clean_worker_cache"),
        ("ops.operator", "dag", "Operator"),
    ],
)
def test_older_places(alias, original, name):
    older = import_module(f"nvtabular.{alias}")
    assert getattr(older, name) is getattr(import_module(f"merlin.{original}"), name)
    assert not hasattr(older, "other")
