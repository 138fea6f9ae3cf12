"""Lags, windows and as-of joins against plain Python and pandas, and requests with a history."""

import datetime
import statistics

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from merlin_conformance.tables import assert_same_table
from merlin_dag import Workflow, ops
from merlin_dag.plan import keyed_steps
from merlin_io import Dataset, Distributed
from merlin_schema import ColumnSchema, Schema, Tags, ValidationError

AGGS = ["count", "sum", "mean", "std", "var", "min", "max", "first", "last", "list"]
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2, 3))]


def events(seed, rows=60, nulls=0.1):
    random = np.random.default_rng(seed)

    def some(values):
        return pa.array(values, mask=random.random(rows) < nulls)

    return pa.table(
        {
            "user": some(random.integers(0, 4, rows)),
            "item": some(random.choice(["a", "b", "c"], rows)),
            "time": some(random.integers(-5, 25, rows)),
            "x": some(random.normal(size=rows) * 10.0 ** random.integers(-3, 9, rows)),
            "label": random.integers(0, 2, rows),
        }
    )


def features():
    lags = ["x", "item"] >> ops.Lag("user", "time", [1, 3])
    return (
        lags
        + (["x"] >> ops.Rolling("user", "time", ["7s", 5], AGGS, unit="s"))
        + (["label"] >> ops.Rolling("item", "time", "9s", ["sum", "mean"], unit="s"))
        + (lags["x_lag_1"] >> ops.FillMissing(0) >> ops.Rolling("item", "time", 2, "sum"))
        + (["item"] >> ops.Categorify())
        + "time"
    )


def pasts(table, name):
    """Yield each row's time, and the times and values before it, the slow and obvious way."""
    rows = table.to_pylist()
    for row in rows:
        own = (r for r in rows if r["user"] == row["user"] and None not in (r["time"], row["time"]))
        past = [(r["time"], r[name]) for r in own if r["time"] < row["time"]]
        yield row["time"], sorted(past, key=lambda pair: (pair[0], pair[1] is None, pair[1] or 0))


def aggregates(window):
    known = [value for value in window if value is not None]
    spread = statistics.variance(known) if known[1:] else None
    return {
        "count": len(known),
        "sum": sum(known),
        "mean": statistics.fmean(known) if known else None,
        "std": spread and spread**0.5,
        "var": spread,
        "min": min(known, default=None),
        "max": max(known, default=None),
        "first": window[0] if window else None,
        "last": window[-1] if window else None,
        "list": window,
    }


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["x", "label"])
def test_lags_and_windows_are_those_of_a_loop(seed, name):
    table = events(seed)
    windows = name >> ops.Rolling("user", "time", ["7s", 5], AGGS, unit="s")
    workflow = Workflow(windows + (name >> ops.Lag("user", "time", 2)))
    output = workflow.transform(table, strict=True).to_pylist()
    for found, (time, past) in zip(output, pasts(table, name), strict=True):
        values = [value for _, value in past]
        assert found[f"{name}_lag_2"] == (values[-2] if values[1:] else None)
        recent = [value for then, value in past if then >= time - 7]
        for label, window in (("7s", recent), ("5", values[-5:])):
            for kind, wanted in aggregates(window).items():
                wanted = pytest.approx(wanted, rel=1e-6) if type(wanted) is float else wanted
                assert found[f"{name}_{kind}_{label}"] == wanted


@pytest.mark.parametrize("kind", ["s", "ms", "ns", "float", "date", "far"])
def test_every_kind_of_time_gives_the_windows_of_pandas(kind):
    frame = events(4, nulls=0).to_pandas()
    days = np.random.default_rng(0).permutation(60) * 900 - 20_000
    frame["time"] = pd.to_datetime(days, unit="D")
    rolled = frame.sort_values("time").groupby("user").rolling("9000D", on="time", closed="left")
    wanted = rolled["x"].count().fillna(0).droplevel(0)[frame["time"]].tolist()
    times = pa.array(frame["time"]).cast(pa.timestamp("s"))
    numbers = {"float": times.cast("int64").cast("float64"), "date": times.cast(pa.date32())}
    numbers["far"] = pa.array(times.cast("int64").to_numpy() * 10**9 + 2**61)
    times = numbers[kind] if kind in numbers else times.cast(pa.timestamp(kind, "Asia/Tokyo"))
    table = pa.table({"user": frame["user"], "x": frame["x"], "time": times})
    window, unit = datetime.timedelta(9000), "ns" if kind == "far" else "s"
    output = Workflow("x" >> ops.Rolling("user", "time", window, unit=unit)).transform(table)
    assert output.to_pydict() == {"x_count_9000d": wanted}


@pytest.mark.parametrize("seed", SEEDS)
def test_the_order_of_rows_and_later_rows_change_nothing(seed):
    table, order = events(seed), np.random.default_rng(seed).permutation(60)
    workflow = Workflow(features()).fit(table)
    whole = workflow.transform(table)
    assert workflow.transform(table.take(order)) == whole.take(order)
    early = pa.compute.less(table["time"], 12)
    later = events(seed + 9).filter(pa.compute.field("time") >= 11)
    changed = workflow.transform(pa.concat_tables([later, table.filter(early)]))
    assert changed[len(later) :] == whole.filter(early)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_request_with_its_history_gets_the_features_of_training(seed):
    table = events(seed, rows=20)
    workflow = Workflow(features()).fit(table)
    rows, trained = table.to_pylist(), workflow.transform(table).to_pylist()
    for row, wanted in zip(rows, trained, strict=True):
        request = {name: row[name] for name in ("user", "item", "time")}
        past = [
            r for r in rows[::-1] if None in (r["time"], row["time"]) or r["time"] < row["time"]
        ]
        assert workflow.transform(request, history=past) == wanted
    assert workflow.transform(rows[0], history=table) == trained[0]


def test_a_sum_does_not_depend_on_rows_outside_its_window():
    workflow = Workflow("x" >> ops.Rolling("user", "time", 3, ["sum", "var"]))
    table = pa.table({"user": [1] * 5, "time": range(5), "x": [1e300, 0.1, 0.2, 0.3, 0.0]})
    assert workflow.transform(table)[-1:] == workflow.transform(table[1:])[-1:]
    assert workflow.transform(table)["x_sum_3"][-1].as_py() == pytest.approx(0.6)


def test_a_dataset_keeps_its_order_and_shares_shuffles(monkeypatch):
    table, keys, add = events(0), [], keyed_steps.with_columns_per_key
    workflow = Workflow(features()).fit(table)
    monkeypatch.setattr(
        keyed_steps, "with_columns_per_key", lambda t, work: keys.append(work.keys) or add(t, work)
    )
    output = workflow.transform(Dataset(table, npartitions=3))
    assert sorted(keys) == [["item"], ["user"]]
    assert output.head(7) == workflow.transform(table)[:7]
    assert output.to_arrow() == workflow.transform(table)
    assert output.partition_lens == [20, 20, 20]


@pytest.mark.parametrize("lacking", [[], ["x"]])
def test_a_dataset_takes_a_history(lacking):
    table = events(1, nulls=0).sort_by("time")
    node = ("x" >> ops.Lag("user", "time")) + ("time" >> ops.DifferenceLag("user", [1, 2]))
    workflow, new = Workflow(node).fit(table), table[40:].drop_columns(lacking)
    past = Dataset(table[:40], npartitions=2)
    output = workflow.transform(Dataset(new, npartitions=2), history=past).to_arrow()
    assert output == workflow.transform(new, history=past)
    if lacking:  # Then the new rows are no events, so each sees only the history.
        alone = [workflow.transform(row, history=past)["x_lag_1"] for row in new.to_pylist()]
        assert output["x_lag_1"].to_pylist() == alone
    else:
        assert output == workflow.transform(table)[40:]


def test_steps_before_and_after_may_change_rows_and_be_fitted():
    kept = ["user", "time", "x"] >> ops.Filter("x > 0")
    scaled = (kept["x"] >> ops.Normalize()) + kept["user", "time"]
    lagged = scaled >> ops.Lag("user", "time")
    node = (lagged["x_lag_1"] >> ops.Normalize()) + kept["user"]
    node = node >> ops.Groupby("user", aggs="max")
    table, data = events(2), Dataset(events(2), npartitions=2)
    output = Workflow(node).fit(data).transform(data).to_arrow()
    assert_same_table(output, Workflow(node).fit_transform(table), ordered=False, tolerance=1e-6)


def test_requests_are_refused_without_a_history():
    table = events(0, nulls=0)
    workflow = Workflow("x" >> ops.Lag("user", "time")).fit(table)
    candidates = pd.DataFrame({"user": [1, 1], "time": [99, 99], "x": [1.0, 2.0]}, index=[7, 3])
    two = pa.table({"user": [1, 2, 2], "time": [7, 8, None], "x": [1.0, 2.0, 3.0]})
    for request in (table.to_pylist()[0], table.to_pydict(), candidates, two, table.drop(["x"])):
        with pytest.raises(ValueError, match=r"Lag.* transform\(data, history=rows"):
            workflow.transform(request)
    assert len(workflow.transform(table[:0])) == 0
    assert Workflow("x" >> ops.Lag("user", "time")).fit_transform(two)["x_lag_1"].null_count == 3
    with pytest.raises(ValueError, match=r"DifferenceLag.*none of these has an earlier row"):
        Workflow("x" >> ops.DifferenceLag("user")).transform(two[:2])
    assert workflow.transform(candidates, history=[])["x_lag_1"].isna().to_dict() == {7: 1, 3: 1}
    with pytest.raises(ValueError, match=r"history: the table lacks \['x'\]"):
        workflow.transform(candidates, history=[{"user": 1, "time": 2}])


def test_a_history_that_would_be_ignored_or_counted_twice_is_refused():
    table = events(0)
    lagged, plain = Workflow("x" >> ops.Lag("user", "time")).fit(table), Workflow(["x"]).fit(table)
    rows, data = table.to_pylist(), Dataset(table)
    for call, given in (("transform", data), ("update", data), ("transform_records", rows)):
        with pytest.raises(ValueError, match=f"{call} got the data as its own history"):
            getattr(lagged, call)(given, history=given)
        with pytest.raises(ValueError, match=f"{call} got history=, but no step"):
            getattr(plain, call)(given, history=rows[:1])
    assert plain.transform(table, history=[]) == table.select(["x"])


def test_a_history_that_holds_the_files_of_the_data_is_refused(tmp_path):
    days = pa.table({"user": [1] * 4, "time": [1, 2, 3, 4], "x": [1.0] * 4})
    Dataset(days[:2]).to_parquet(tmp_path / "earlier")
    Dataset(days[2:]).to_parquet(tmp_path / "today")
    today, log = Dataset(tmp_path / "today"), Dataset(tmp_path)
    workflow = Workflow("x" >> ops.Rolling("user", "time", 9)).fit(days)
    for call in (workflow.transform, workflow.update):
        for data in (today, Dataset(tmp_path, where="time > 2")):
            with pytest.raises(ValueError, match="history that holds the data's own files"):
                call(data, history=log)
    for data, history in (
        (today, Dataset(tmp_path / "earlier")),
        (today, Dataset(tmp_path, where="time < 3")),
        (Dataset(tmp_path / "today", columns=["user", "time"]), log),  # It adds no rows.
        log.split(by="time", at=3)[::-1],
    ):
        output = workflow.transform(data, history=history).to_arrow()
        assert output["x_count_9"].to_pylist() == [2, 3]


def test_an_update_with_its_history_learns_what_one_fit_does():
    table = pa.table({"user": [1] * 6, "time": range(6), "y": [1] * 6})
    counts = "y" >> ops.Rolling("user", "time", 10, "count")
    workflow = Workflow(counts >> ops.Normalize(follow_updates=True)).fit(table[:3])
    with pytest.raises(ValueError, match=r"Rolling.* update\(data, history=rows"):
        workflow.update(table[3:])
    (scaler,) = workflow.update(table[3:], history=table[:3]).graph.operators(ops.Normalize)
    assert scaler.means == {"y_count_10": 2.5}
    Workflow(counts + ("user" >> ops.Categorify())).fit(table[:3]).update(table[3:])


def test_ties_do_not_depend_on_the_other_columns():
    table = pa.table({"user": [1] * 3, "time": [1, 1, 2], "y": [0, 1, 0], "item": ["b", "a", "c"]})
    both = ["y", "item"]
    node = (both >> ops.Lag("user", "time")) + (both >> ops.Rolling("user", "time", 2, "list"))
    workflow, wanted = Workflow(node), {"item_lag_1": "b", "item_list_2": ["a", "b"]}
    assert workflow.fit_transform(table).select(list(wanted)).to_pylist()[2] == wanted
    workflow.remove_inputs("y")
    assert workflow.transform({"user": 1, "time": 2}, history=table[:2]) == wanted


def test_the_data_and_its_history_share_one_now():
    rows = ["user", "time"] >> ops.Derive(at="now()")
    workflow = Workflow((rows["at"] >> ops.Lag("user", "time")) + rows["at"])
    table = pa.table({"user": [1, 1], "time": [1, 2]})
    lazy = workflow.transform(Dataset(table[1:]), history=table[:1]).to_arrow()
    for output in (lazy, workflow.transform(table[1:], history=table[:1])):
        assert output["at_lag_1"] == output["at"]


@pytest.mark.slow
def test_export_is_refused_with_advice():
    node = ("x" >> ops.Lag("user", "time")) + ("x" >> ops.JoinAsOf({"time": [1], "y": [2]}, "time"))
    with pytest.raises(
        NotImplementedError, match=r"(?s)Lag.*history=rows.*get_subworkflow.*JoinAsOf"
    ):
        Workflow(node).fit(events(0)).to_onnx()


@pytest.mark.slow
def test_folds_are_the_same_behind_a_shuffle():
    node = "item" >> ops.Lag("user", "time") >> ops.TargetEncoding("label", kfold=3)
    output = Workflow(node).fit_transform(Dataset(events(0), npartitions=3)).to_arrow()
    assert_same_table(output, Workflow(node).fit_transform(events(0)), tolerance=1e-6)


def test_records_take_their_history_as_records():
    times = [datetime.datetime(2026, 1, day) for day in (1, 5)]
    table = pa.table({"user": [1, 1], "time": times, "item": [7, 8], "x": [2.0, 4.0]})
    workflow = Workflow(("x" >> ops.Rolling("user", "time", "7d", "mean")) + "item").fit(table)
    past = [row | {"time": row["time"].isoformat()} for row in table.to_pylist()]
    request = {"user": 1, "time": "2026-01-09T00:00:00", "item": [1, 2]}
    wanted = [{"x_mean_7d": 4.0, "item": item} for item in (1, 2)]
    assert workflow.transform_records([request], validate=True, history=past) == wanted
    assert workflow.transform(request, history=past)["x_mean_7d"].tolist() == [4.0, 4.0]
    with pytest.raises(ValueError, match=r"transform_records\(data, history=rows"):
        workflow.transform_records([request])


def test_the_records_of_a_history_are_validated_with_the_request():
    data = Dataset({"user": [1], "time": [1], "item": [7], "x": [2.0]})
    data.schema["x"] = data.schema["x"].with_facts(max=5)
    workflow = Workflow(("x" >> ops.Lag("user", "time")) + "item").fit(data)
    request = {"user": 1, "time": 9, "item": 7}
    past = [{"user": 1, "time": 1, "x": 2.0}, {"user": 1, "time": 2, "x": 50.0}]
    assert workflow.transform_records([request], True, history=past[:1])[0]["x_lag_1"] == 2
    assert workflow.transform_records([request], history=past)[0]["x_lag_1"] == 50
    with pytest.raises(ValidationError, match="history: record 1: `x` is above its maximum"):
        workflow.transform_records([request], True, history=past)


def test_further_order_columns_break_ties_and_requests_need_none():
    past = {"user": [1, 1], "time": [5, 5], "step": [2, 1], "x": [1, 9]}
    workflow = Workflow("x" >> ops.Lag("user", ["time", "step"])).fit(pa.table(past))
    assert workflow.transform({"user": 1, "time": 6}, history=past) == {"x_lag_1": 1}


@pytest.mark.filterwarnings("error")  # So it is no `workflow.leak` either.
def test_a_lagged_target_is_a_feature():
    label = ColumnSchema("y", [Tags.TARGET, Tags.BINARY, "mine"], dtype="int8", nullable=False)
    schema = Schema([label, "user", "time"])
    lagged = Workflow("y" >> ops.Lag("user", "time")).fit_schema(schema).output_schema.first
    assert (set(lagged.tags), lagged.nullable) == ({"mine"}, True)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ops.Lag("user", "time", 0), "no row sees itself"),
        (lambda: ops.Lag([], "time"), "needs a key column"),
        (lambda: ops.Rolling("user", "time", "5m"), "units are"),
        (lambda: ops.Rolling("user", "time", "0d"), "always be empty"),
        (lambda: ops.Rolling("user", "time", 3, "median"), "not an aggregate"),
        (lambda: ops.Rolling("user", "time", "7d"), 'unit="s"'),
        (lambda: ops.Rolling("user", "time", 3, "sum"), "needs numbers"),
        (lambda: ops.JoinAsOf(events(0), "when"), "lacks"),
        (lambda: ops.JoinAsOf(events(0), "time", "user"), "both sides have a column `item`"),
        (lambda: ops.JoinAsOf(pa.table({"time": [0.5]}), "time"), "in the table it is float64"),
        (lambda: ops.JoinAsOf(pa.table({"time": [1]}), "time", tolerance=-1), "cannot be -1"),
    ],
)
def test_bad_arguments_and_columns_are_refused(make, message):
    with pytest.raises((ValueError, ValidationError), match=message):
        Workflow("item" >> make()).fit(events(0))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize(("units", "tolerance"), [("s ms", None), ("ns s", "3s")])
def test_an_as_of_join_is_that_of_pandas(seed, units, tolerance, exact):
    def timed(frame, unit):
        return frame.assign(time=pd.to_datetime(frame["time"], unit="s").dt.as_unit(unit))

    left = events(seed, nulls=0).to_pandas()[["item", "user", "time"]].assign(row=range(60))
    left["time"] += left["row"] % 2 / 2 * (units == "ns s")
    right = events(seed + 9, nulls=0).to_pandas().astype({"user": "int8"})
    sides = (timed(f, "ns").astype({"user": "int64"}) for f in (left, right))
    wanted = pd.merge_asof(
        *(side.sort_values("time", kind="stable") for side in sides),
        on="time",
        by=["item", "user"],
        tolerance=tolerance and pd.Timedelta(tolerance),
        allow_exact_matches=exact,
    ).sort_values("row")
    wanted = pa.table({"row": range(60), "x": pa.array(wanted["x"])})
    left, right = (timed(*pair) for pair in zip((left, right), units.split(), strict=True))
    for parts in (1, 2):
        table = Dataset(right, npartitions=parts)
        join = ops.JoinAsOf(table, "time", ["item", "user"], tolerance, allow_exact_matches=exact)
        output = Workflow("row" >> join).transform(Dataset(left, npartitions=2))
        assert output.to_arrow(["row", "x"]) == wanted


def test_an_as_of_table_is_saved_and_replaced(tmp_path):
    prices = pa.table({"item": ["a", "a", None], "time": [1, 5, 1], "price": [10, 50, 7]})
    join = ops.JoinAsOf(Dataset(prices, npartitions=2), "time", "item")
    (saved := Workflow("item" >> join).fit(events(0))).save(tmp_path)
    held = vars(saved.graph.operators(ops.JoinAsOf)[0]).values()
    assert not any(isinstance(value, pa.Table) for value in held)
    workflow, request = Workflow.load(tmp_path), {"item": ["a", None, "b"], "time": [4, 4, 4]}
    assert workflow.transform(request)["price"].tolist() == [10, 7, None]
    workflow.replace_table(pa.table({"item": ["b"], "time": [4], "price": [3]}))
    assert workflow.transform(request)["price"].tolist() == [None, None, 3]
    assert workflow.replace_table(prices[:0]).transform(request)["price"].tolist() == [None] * 3


def test_differences_are_those_of_pandas_across_partitions():
    frame = events(3, nulls=0).to_pandas().eval("user = user // 3\ntime = time + 2**60")
    workflow = Workflow("time" >> ops.DifferenceLag("user", [1, -2]))
    output = workflow.transform(Dataset(frame, npartitions=4)).to_arrow()
    for shift in (1, -2):
        same = frame["user"] == frame["user"].shift(shift)
        wanted = (frame["time"] - 2**60).diff(shift).where(same).astype("float32")
        assert output[f"time_difference_lag_{shift}"].to_pylist() == pa.array(wanted).to_pylist()


@pytest.mark.slow
def test_a_cluster_gives_the_same():
    table, prices = events(5), events(6).select(["item", "time", "x"])
    priced = "user" >> ops.JoinAsOf(Dataset(prices, npartitions=2), "time", "item")
    workflow = Workflow(priced + ("label" >> ops.Lag("item", "time"))).fit(table)
    wanted = workflow.transform(table[20:], history=table[:20])
    with Distributed(cluster_type="cpu", n_workers=2, threads_per_worker=1, processes=False):
        output = workflow.transform(Dataset(table[20:], npartitions=2), history=table[:20])
        assert output.to_arrow() == wanted
