"""`TargetEncoding` and `JoinGroupby`, against pandas and scikit-learn."""

import pickle
import warnings
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

from merlin_dag import ColumnSelector, Operator, Workflow, ops
from merlin_io import Dataset
from merlin_schema import Schema, Tags, ValidationError

STATS = ["count", "sum", "mean", "std", "var", "min", "max"]


def random_table(seed, rows=120):
    rng = np.random.default_rng(seed)

    def holed(values):
        return pa.array(values, mask=rng.random(rows) < rng.choice([0, 0.2]))

    scale = 10.0 ** rng.integers(-6, 6, rows if seed % 2 else 1)
    return pa.table(
        {
            "k": holed(rng.integers(0, 9, rows) * rng.choice([1, 10**12])),
            "s": holed(rng.choice(["", "a", "b", "größer"], rows)),
            "y": holed(np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows) * scale)),
            "n": holed(rng.integers(-(2**40), 2**40, rows)),
            "row": np.arange(rows),
        }
    )


def noise(rows=3000):
    rng = np.random.default_rng(0)
    columns = {"k": rng.integers(0, rows // 3, rows), "y": rng.integers(0, 2, rows)}
    return pa.table(columns | {"row": np.arange(rows)})


def encoder(**options):
    return ["k"] >> ops.TargetEncoding("y", out_dtype="float64", **options)


def by_pandas(frame, keys, folds, weight):
    """Encode each fold by the other folds' rows."""
    groups, encoded = frame.groupby(keys, dropna=False).ngroup(), np.zeros(len(frame))
    for fold in set(folds):
        others = frame["y"].where(folds != fold)
        sums, counts = (others.groupby(groups).transform(how) for how in ("sum", "count"))
        means = ((sums + weight * others.mean()) / (counts + weight)).fillna(others.mean())
        encoded[folds == fold] = means[folds == fold]
    return encoded


def assert_out_of_fold(output, keys=("k",), weight=20):
    frame = output.to_pandas()
    expected = by_pandas(frame, list(keys), frame["__fold__"].to_numpy(), weight)
    np.testing.assert_allclose(frame[f"TE_{'_'.join(keys)}_y"], expected, rtol=1e-9)


SEEDS = [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 8))]


@pytest.mark.parametrize("seed", SEEDS)
def test_out_of_fold_encodings_are_those_of_pandas_for_any_partitions(seed):
    table, weight = random_table(seed), [20, 0, 0.5][seed % 3]
    op = ops.TargetEncoding(
        "y", None, 2 + seed % 4, seed, weight, None, "float64", drop_folds=False
    )
    workflow = Workflow((["k", "s", ["s", "k"]] >> op) + ["k", "s", "y"])
    output = workflow.fit_transform(table)
    for keys in (["k"], ["s"], ["s", "k"]):
        assert_out_of_fold(output, keys, weight)
    names = [name for name in output.column_names if name != "y"]  # NaN does not equal itself.
    cut = workflow.fit_transform(Dataset(table, npartitions=2 + seed))
    assert cut.to_arrow(names).equals(output.select(names))


@pytest.mark.parametrize("seed", SEEDS)
def test_aggregates_are_those_of_pandas_for_any_partitions_and_updates(seed):
    table, keys = random_table(seed), [["k"], ["s", "k"], ["s"]][seed % 3]
    workflow = Workflow([keys] >> ops.JoinGroupby(["y", "n"], STATS)).fit(table)
    output, groups = workflow.transform(table), table.to_pandas().groupby(keys, dropna=False)
    prefix = "_".join(keys)
    assert output[f"{prefix}_count"].to_pylist() == groups["row"].transform("size").tolist()
    for name, stat in ((name, stat) for name in ("y", "n") for stat in STATS[1:]):
        found = output[f"{prefix}_{name}_{stat}"].to_numpy()
        np.testing.assert_allclose(found, groups[name].transform(stat), rtol=1e-6)
    workflow.fit(Dataset(table[:50], npartitions=3)).update(Dataset(table[50:], npartitions=4))
    assert workflow.transform(table).equals(output)


@pytest.mark.slow
def test_the_whole_fit_is_that_of_scikit_learn():
    preprocessing = pytest.importorskip("sklearn.preprocessing")
    frame = random_table(2, 400).to_pandas().dropna(subset="y")
    train, test = frame[frame["s"] != "a"], frame[["k", "s"]]
    theirs = preprocessing.TargetEncoder(target_type="continuous", smooth=5.0)
    ours = Workflow(["k", "s"] >> ops.TargetEncoding("y", p_smooth=5, out_dtype="float64"))
    expected = theirs.fit(train[["k", "s"]], train["y"]).transform(test)
    np.testing.assert_allclose(ours.fit(train).transform(test).to_numpy(float), expected)


@pytest.mark.parametrize(("kfold", "low", "high"), [(3, 0.46, 0.54), (1, 0.75, 1)])
@pytest.mark.filterwarnings("ignore:workflow.leak")
def test_noise_cannot_be_predicted_unless_there_is_one_fold(kfold, low, high):
    table = noise()
    ranks = Workflow(encoder(kfold=kfold)).fit_transform(table).to_pandas()["TE_k_y"].rank()
    hits = table["y"].to_numpy() == 1
    auc = (ranks[hits].mean() - (hits.sum() + 1) / 2) / (~hits).sum()
    assert low < auc < high


def test_a_rows_own_target_does_not_reach_its_encoding():
    frame, workflow = noise(60).to_pandas(), Workflow(encoder())
    before = workflow.fit_transform(frame)["TE_k_y"]
    after = workflow.fit_transform(frame.assign(y=frame["y"].mask(frame["row"] == 7, 1000)))
    assert after["TE_k_y"][7] == before[7]
    assert (after["TE_k_y"] != before).any()


def _shown(rows):
    return (
        rows["k"] >> ops.TargetEncoding(rows["y"], out_dtype="float64", drop_folds=False)
    ) + rows


def _with_lag(rows):
    return rows + (rows[["TE_k_y", "k", "row"]] >> ops.Lag("k", "row") >> ops.FillMedian())


_TWICE = pa.table({"k": [0, 1, 1, 2, 3, 4, 5, 6], "extra": range(8)})
_ALL = ["k", "y", "row"]
AFTER = {
    "nothing": lambda: _shown(_ALL >> ops.AddTags("mine")),
    "filter": lambda: _shown(_ALL >> ops.Filter("row % 3 > 0")),
    "join": lambda: _shown(_ALL >> ops.JoinExternal(_TWICE, "k", "inner")),
    "groupby": lambda: _shown(
        _ALL
        >> ops.Derive(row="row // 2")
        >> ops.Groupby("row", aggs="max")
        >> ops.Rename(f=lambda name: name.removesuffix("_max"))
    ),
    "groupby and filter": lambda: _shown(
        _ALL
        >> ops.Groupby("row", aggs="max")
        >> ops.Filter("row % 3 > 0")
        >> ops.Rename(f=lambda name: name.removesuffix("_max"))
    ),
    "groupby and join": lambda: _shown(
        _ALL
        >> ops.Groupby("row", aggs="max")
        >> ops.Rename(f=lambda name: name.removesuffix("_max"))
        >> ops.JoinExternal(_TWICE, "k", "inner")
    ),
    "groupby without its key": lambda: _shown(
        (["row"] >> ops.Rename(name="row_")) + "k" + "y"
        >> ops.Groupby("row", aggs="max")
        >> ops.Rename(f=lambda name: name.split("_")[0])
    ),
    "lag": lambda: _shown(
        (["k"] >> ops.Lag("y", "row") >> ops.Rename(name="k")) + ["y", "row"],
    ),
    "filter, and lag of it": lambda: _with_lag(AFTER["filter"]()),
    "encoding and filter": lambda: _shown(
        (["row"] >> ops.TargetEncoding("y")) + _ALL >> ops.Filter("TE_row_y > 0 AND row > 4")
    ),
}


def _assert_any_source_gives_the_same(graph, folder):
    table, workflow = noise(60), Workflow(graph)
    expected = workflow.fit_transform(table).sort_by("row")
    assert_out_of_fold(expected)
    for at, part in enumerate((table[:7], table[7:40], table[40:])):
        pyarrow.csv.write_csv(part, folder / f"{at}.csv")
    for data in (Dataset(table, npartitions=4), Dataset(folder)):
        assert workflow.fit_transform(data).to_arrow().sort_by("row").equals(expected)


@pytest.mark.parametrize(
    "before",
    [pytest.param(n, marks=[pytest.mark.slow] * (n not in ("filter", "groupby"))) for n in AFTER],
)
def test_folds_follow_steps_that_change_the_rows(before, tmp_path):
    _assert_any_source_gives_the_same(AFTER[before](), tmp_path)


@pytest.mark.slow
def test_folds_are_the_same_on_a_cluster(tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(n_workers=2, threads_per_worker=1, protocol="tcp", **options):
        for before in ("groupby and filter", "filter, and lag of it"):
            _assert_any_source_gives_the_same(AFTER[before](), tmp_path)


class _EveryOther(Operator):
    keeps_rows, keeps_values = False, True

    def transform(self, col_selector, transformable):
        return transformable[::2]


def test_folds_after_a_groupby_need_its_keys_to_pass_a_users_filter():
    rows = (_ALL >> ops.Groupby("row", aggs="max"))[["k_max", "y_max"]] >> _EveryOther()
    with pytest.raises(ValueError, match=r"keys \['row'\]; keep them unchanged .*EveryOther"):
        Workflow(rows["k_max"] >> ops.TargetEncoding(rows["y_max"])).fit(noise(6))


def test_copies_of_a_row_share_its_fold():
    def chosen(frame):
        assert list(frame) == [*_ALL, "extra"]
        return frame["extra"] > 0

    table, thrice = noise(60), pa.table({"k": np.repeat(range(20), 3), "extra": [0, 1, 2] * 20})
    rows = _ALL >> ops.JoinExternal(thrice, "k") >> ops.Filter(chosen) >> ops.Dropna()
    output = Workflow(_shown(rows)).fit_transform(Dataset(table, npartitions=2)).to_arrow()
    assert_out_of_fold(output)
    alone = Workflow(encoder(drop_folds=False)).fit_transform(table)["__fold__"]
    assert output["__fold__"].to_pylist() == np.repeat(alone, 2).tolist()


def test_any_part_of_a_lazy_output_has_its_own_folds():
    table, workflow = noise(60), Workflow(encoder())
    expected = workflow.fit_transform(table)
    lazy = workflow.fit_transform(Dataset(table, npartitions=3))
    assert lazy.repartition(npartitions=7).to_arrow().equals(expected)
    batches = [batch["TE_k_y"] for batch in lazy.batches(11, shuffle=False)]
    assert np.concatenate(batches).tolist() == expected["TE_k_y"].to_pylist()


def test_later_steps_are_fitted_out_of_fold():
    table = noise(300)
    encoded = Workflow(encoder()).fit_transform(table)["TE_k_y"].to_numpy()
    workflow = Workflow(encoder() >> ops.Normalize()).fit(Dataset(table, npartitions=2))
    (scaler,) = workflow.graph.operators(ops.Normalize)
    assert scaler.stds["TE_k_y"] == pytest.approx(encoded.std(ddof=1))


def test_only_the_fit_needs_the_target(tmp_path):
    table = noise(60)
    target = ["y"] >> ops.Normalize() >> ops.Rename(name="z")
    workflow = Workflow(["k"] >> ops.TargetEncoding(target) >> ops.Rename(name="te"))
    folded, whole = workflow.fit_transform(table), workflow.transform(table.select(["k"]))
    assert workflow.input_schema.column_names == ["k"]
    assert workflow.transform({"k": table["k"][0].as_py()}) == whole.to_pylist()[0]
    workflow.remove_inputs("y").save(tmp_path)
    for twin in (Workflow.load(tmp_path), pickle.loads(pickle.dumps(workflow))):
        assert twin.transform(Dataset(table.select(["k"]))).to_arrow().equals(whole)
        assert twin.transform(table.select(["k"]), out_of_fold=True).equals(folded)


def test_the_target_may_be_chosen_by_its_tag():
    data = Dataset(noise(60))
    data.schema["y"] = data.schema["y"].with_tags(Tags.TARGET)
    workflow = Workflow(["k"] >> ops.TargetEncoding(ColumnSelector(tags=Tags.TARGET))).fit(data)
    assert list(workflow.output_schema["TE_k_y"].tags) == [Tags.CONTINUOUS]


@pytest.mark.parametrize(
    ("op", "leaks"),
    [
        (ops.TargetEncoding("y"), []),
        (ops.TargetEncoding("y", kfold=1), ["TE_k_y"]),
        (ops.JoinGroupby("y", ["count", "mean"]), ["k_y_mean"]),
    ],
)
def test_planning_warns_of_statistics_that_include_the_rows_own_target(op, leaks):
    schema = Schema.from_arrow(noise(6).schema)
    schema["y"] = schema["y"].with_tags(Tags.TARGET)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        Workflow(["k"] >> op).fit_schema(schema)
    assert [str(warning.message).split("`")[1] for warning in caught] == leaks


def test_transforming_the_rows_of_the_fit_warns(tmp_path):
    table = noise(60)
    pyarrow.csv.write_csv(table, path := tmp_path / "rows.csv")
    Workflow(encoder()).fit(Dataset(path)).save(tmp_path / "saved")
    workflow = Workflow.load(tmp_path / "saved")
    for data in (Dataset(path), table.to_pandas(), table.to_pydict(), table):
        with pytest.warns(UserWarning, match="use fit_transform"):
            leaked = workflow.transform(data)
    with pytest.warns(UserWarning, match="TransformWorkflow always uses the whole fit"):
        Workflow(ops.TransformWorkflow(workflow)).fit_transform(table)
    with warnings.catch_warnings(action="error"):
        assert workflow.transform(table, out_of_fold=False).equals(leaked)
        workflow.transform(table[1:])
        workflow.transform(Dataset(table[::-1]))


def test_transforming_the_shuffled_dataset_of_a_fit_or_an_update_warns():
    first, second = (Dataset(noise(rows), npartitions=2).shuffle(seed=1) for rows in (60, 50))
    workflow = Workflow(encoder()).fit(first)
    with warnings.catch_warnings(action="error"):
        workflow.transform(second)
    workflow.update(second)
    for data in (first, second):
        with pytest.warns(UserWarning, match="use fit_transform"):
            workflow.transform(data)


def test_other_rows_than_a_fits_or_an_updates_have_no_folds(tmp_path):
    table = noise(60)
    Workflow(encoder()).fit(table[:25]).save(tmp_path)
    workflow = Workflow.load(tmp_path).update(table[25:])
    for rows, found in ((table, "60 rows"), (table[:25][::-1], "other rows, or in another order")):
        for data in (rows, Dataset(rows, npartitions=2)):
            with pytest.raises(ValueError, match=rf"were \[25, 35\] rows, and these are {found}"):
                workflow.transform(data, out_of_fold=True)


def test_an_update_adds_to_the_fit_and_its_rows_have_folds_too(tmp_path):
    table, workflow = noise(60), Workflow(encoder(drop_folds=False) + "k" + "y")
    whole = workflow.fit(table).transform(table[:])
    workflow.fit(table[:25]).save(tmp_path)
    workflow = Workflow.load(tmp_path).update(table[25:])
    assert workflow.transform(table).equals(whole)
    days = [workflow.transform(day, out_of_fold=True) for day in (table[:25], table[25:])]
    assert_out_of_fold(pa.concat_tables(days))
    assert workflow.last_update.to_pylist()[-1]["after"] == 60


def test_an_inner_workflow_uses_its_whole_fit():
    table = noise(60)
    inner = Workflow(encoder()).fit(table[:])
    assert Workflow(ops.TransformWorkflow(inner)).fit_transform(table) == inner.transform(table)


def test_sums_and_variances_lose_no_digits():
    values = [1e16, 1.0, -1e16, 2.0**-30, 1e9 + 1, 1e9 + 2, 1e9 + 3]
    table = pa.table({"k": [0, 0, 0, 0, 1, 1, 1], "v": values})
    workflow = Workflow(["k"] >> ops.JoinGroupby("v", ["sum", "var"]))
    output = workflow.fit_transform(Dataset(table, npartitions=3)).to_arrow().to_pydict()
    assert output["k_v_sum"][0] == sum(map(Fraction, values[:4]))
    assert output["k_v_var"][-1] == 1


def test_an_update_may_bring_wider_types():
    narrow = ["k", "v"] >> ops.ReduceDtypeSize()
    workflow = Workflow(narrow["k"] >> ops.JoinGroupby(narrow["v"], "min"))
    with pytest.warns(UserWarning, match="was int8 and is now int16"):
        workflow.fit(pa.table({"k": [1, 2], "v": [None, 5]})).update(
            {"k": [1, 999], "v": [500, -900]}
        )
    assert workflow.transform({"k": [1, 2, 999]})["k_v_min"].tolist() == [500, 5, -900]


def test_a_sum_that_outgrows_its_type_is_an_error():
    with pytest.raises(ValueError, match="a sum of `v` does not fit int64"):
        Workflow(["k"] >> ops.JoinGroupby("v", "sum")).fit_transform(
            {"k": [0, 0], "v": [2**62] * 2}
        )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ops.TargetEncoding("y", kfold=0), "kfold must be"),
        (lambda: ops.TargetEncoding("y", p_smooth=-1), "p_smooth must be"),
        (lambda: ops.TargetEncoding("y", out_dtype="int8"), "must be a float type"),
        (lambda: ops.TargetEncoding("y", target_mean="a"), "target_mean is a finite number"),
        (lambda: ops.TargetEncoding("y", {"z": 1}), "the targets are"),
        (lambda: ops.TargetEncoding("y", out_col=["a", "b"]), "out_col needs a name for each"),
        (lambda: ops.TargetEncoding(None), "target must select a column"),
        (lambda: ops.TargetEncoding("k"), "is also a key"),
        (lambda: ops.TargetEncoding("absent"), "absent"),
        (lambda: ops.JoinGroupby("y", "median"), "stats must be among"),
        (lambda: ops.JoinGroupby(stats="mean"), "need columns in cont_cols"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises((ValueError, ValidationError), match=message):
        Workflow(["k"] >> make()).fit(noise(6))
