"""The daily refit: counts, updates, their summary, and new tables for joins."""

import warnings
import weakref
from collections import Counter
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from merlin_dag import ColumnSelector, Workflow, ops
from merlin_dag.ops.categorify.counting import ValueCounts
from merlin_io import Dataset, Serial
from merlin_schema import Tags, ValidationError, load


def day(values):
    return pa.table({"x": values})


def fitted(values, **options):
    return Workflow(["x"] >> ops.Categorify(**options)).fit(day(values))


def rows(workflow, name="x"):
    return [tuple(row.values()) for row in workflow.vocabulary(name).to_pylist()]


def reloaded(workflow, folder):
    workflow.save(folder)
    return Workflow.load(folder)


def test_a_vocabulary_has_the_counts_of_values_nulls_and_the_rest(tmp_path):
    workflow = fitted([["cat", None], None, ["dog", "cat"]], freq_threshold=2, num_buckets=3)
    reserved = [(0, "padding", None, 0), (1, "null", None, 1), (2, "unknown", None, 1)]
    assert rows(reloaded(workflow, tmp_path)) == [*reserved, (5, "value", "cat", 2)]
    with pytest.raises(ValueError, match=r"0 fitted vocabularies are named 'y', among \['x'\]"):
        workflow.vocabulary("y")


def test_a_combination_is_a_struct_and_is_null_only_as_a_whole():
    node = [["a", "b"]] >> ops.Categorify(2, encode_type="combo", keep_counts=5)
    table = pa.table({"a": [1, None, None], "b": ["u", "v", None]})
    assert rows(Workflow(node).fit(table).update(table[1:]), "a_b")[1:] == [
        (1, "null", None, 2),
        (2, "unknown", None, 1),
        (3, "value", {"a": None, "b": "v"}, 2),
    ]


def test_a_vocabulary_that_came_without_counts_never_claims_any():
    op = ops.Categorify()
    op.load_state_dict({"x": day([7])})
    workflow = Workflow(["x"] >> op).fit_schema(Dataset(day([7])).schema).update(day([7, 8]))
    assert rows(workflow)[2:] == [
        (2, "unknown", None, None),
        (3, "value", 7, None),
        (4, "value", 8, None),
    ]
    assert rows(fitted([1], vocabs={"x": [5]}))[3:] == [(3, "value", 5, None)]


def test_the_embedding_keeps_its_width_until_the_next_fit(tmp_path):
    workflow = fitted(range(700)).update(day(range(900)))
    assert ops.get_embedding_sizes(workflow) == {"x": (903, 63)}
    workflow = reloaded(workflow, tmp_path).update(day(range(2000)))
    assert ops.get_embedding_sizes(workflow) == {"x": (2003, 63)}
    assert ops.get_embedding_sizes(workflow.fit(day(range(900)))) == {"x": (903, 72)}


def test_a_slow_value_is_admitted_though_stale_ones_filled_the_kept_counts(tmp_path):
    workflow = fitted([*"aabbcc"], freq_threshold=3, keep_counts=2)
    for _ in range(3):
        assert workflow.transform({"x": "z"}) == {"x": 2}
        workflow = reloaded(workflow, tmp_path).update(day(["z"]))
        assert len(workflow.graph.output_node.op._counts["x"].pending) <= 2
    assert rows(workflow)[2:] == [(2, "unknown", None, 6), (3, "value", "z", 3)]
    with pytest.raises(ValueError, match="give that too"):
        ops.Categorify(keep_counts=5)


@pytest.mark.parametrize("spell", [int, str])
def test_kept_counts_admit_what_one_fit_of_all_days_would(spell):
    random, seen = np.random.default_rng(5), Counter()
    workflow = Workflow(["x"] >> ops.Categorify(4, keep_counts=100))
    for number in range(5):
        values = [spell(n) if n else None for n in random.integers(0, 40, 30).tolist()]
        seen.update(values)
        (workflow.update if number else workflow.fit)(Dataset(day(values), npartitions=2))
        _, nulls, unknown, *known = rows(workflow)
        common = {value: n for value, n in seen.items() if n >= 4 and value is not None}
        assert {value: count for _, _, value, count in known} == common
        assert nulls[3] == seen[None]
        assert unknown[3] == seen.total() - seen[None] - sum(common.values())


@pytest.mark.parametrize("kind", [ops.Normalize, ops.NormalizeMinMax])
def test_a_scaler_that_follows_updates_equals_one_fit_of_all_days(kind, tmp_path):
    days = [day(pa.array(values, pa.float64())) for values in ([None], [3.5, 9], [4, 1e9, None])]
    workflow = Workflow(["x"] >> kind(follow_updates=True)).fit(days[0]).update(days[1])
    workflow, every = reloaded(workflow, tmp_path).update(days[2]), pa.concat_tables(days)
    assert workflow.transform(every) == Workflow(["x"] >> kind()).fit_transform(every)
    still = Workflow(["x"] >> kind()).fit(days[1])
    assert still.transform(every) == still.update(days[2]).transform(every)
    assert len(still.last_update) == 0
    still.graph.output_node.op.follow_updates = True
    with pytest.raises(ValueError, match="fitted without follow_updates"):
        still.update(days[2])


def test_the_summary_has_each_number_that_an_update_changed():
    codes = ["x"] >> ops.Categorify(2, keep_counts=9)
    workflow = Workflow(codes + (["y"] >> ops.NormalizeMinMax(follow_updates=True)))
    assert workflow.fit(pa.table({"x": [1, 1, 2], "y": [1, 2, 3]})).last_update is None
    assert workflow.update(pa.table({"x": [2, 3, 4], "y": [2, 2, 8]})) is workflow
    assert [tuple(row.values()) for row in workflow.last_update.to_pylist()] == [
        ("Categorify", "x", "cardinality", 4, 5),
        ("Categorify", "x", "unknown", 1, 2),
        ("Categorify", "x", "pending", 1, 2),
        ("NormalizeMinMax", "y", "max", 3, 8),
    ]
    assert workflow.fit(pa.table({"x": [1], "y": [1]})).last_update is None


def test_days_are_appended_and_read_together_in_the_widest_range(tmp_path):
    node = (["x"] >> ops.Categorify()) + (["y"] >> ops.AddTags(Tags.TARGET))
    first, second = (Dataset(pa.table({"x": range(n), "y": [1] * n})) for n in (700, 900))
    workflow = Workflow(node).fit(first)
    monday, tuesday = workflow.transform(first), workflow.update(second).transform(second)
    for rows, name in ((monday, "1"), (tuesday, "2"), (monday, "all")):
        rows.to_parquet(tmp_path / name, write_pbtxt=True)
    for rows in (tuesday, monday):
        rows.to_parquet(tmp_path / "all", mode="append")
    assert load(tmp_path / "all/schema.pbtxt")["x"].max == 902
    for names in (["all"], ["1", "2"], ["2", "1"]):
        together = Dataset([tmp_path / name for name in names])
        assert ops.get_embedding_sizes(together.schema) == {"x": (903, 63)}
        assert together.schema.select_by_tag(Tags.TARGET).column_names == ["y"]
        assert together.check().ok
    with pytest.raises(ValidationError, match="702"):  # A new fit has another width, and codes.
        workflow.fit_transform(second).to_parquet(tmp_path / "1", mode="append")


@pytest.mark.parametrize(
    ("after", "words"),
    [
        (ops.ReduceDtypeSize(), "`x` was int8 and is now int16"),
        (ops.Derive(z="x + 1"), "the range of `z` is now 1 to 203"),
        (ops.DropLowCardinality(150), "`x` is a new column"),
    ],
)
def test_an_update_says_why_its_rows_will_not_fit_the_earlier_ones(after, words):
    first, second = (pa.table({"x": np.arange(200) % n, "y": range(200)}) for n in (100, 200))
    workflow = Workflow(["x", "y"] >> ops.Categorify() >> after).fit(first)
    with warnings.catch_warnings(action="error"):
        workflow.update(first)
        with pytest.raises(UserWarning, match=words):
            workflow.update(second)
    assert len(workflow.vocabulary("x")) == 103  # A warning that is raised refuses the update.


def test_steps_that_keep_the_codes_still_append_after_an_update(tmp_path):
    codes = ["x"] >> ops.Categorify() >> ops.ReduceDtypeSize() >> ops.DropLowCardinality()
    workflow, second = Workflow(codes >> ops.Rename(name="z")), Dataset(day(range(20)))
    workflow.fit_transform(Dataset(day(range(10)))).to_parquet(tmp_path)
    with warnings.catch_warnings(action="error"):
        workflow.update(second).transform(second).to_parquet(tmp_path, mode="append")
    assert Dataset(tmp_path).schema["z"].max == 22


def test_an_update_warns_of_a_step_that_was_fitted_to_values_that_it_changes():
    first = pa.table({"x": [1, 1, 2], "k": [5, 5, 5], "y": [0, 0, 1]})
    second = pa.table({"x": [2], "k": [6], "y": [1]})
    codes = ["x", "k"] >> ops.Categorify({"x": 2}, keep_counts=9)
    scaled = ["y"] >> ops.Normalize(follow_updates=True) >> ops.Rename(name="s")
    for node, name in (
        (codes["x"] >> ops.TargetEncoding("y"), "x"),
        (["k"] >> ops.JoinGroupby(scaled, "mean"), "s"),
    ):
        with pytest.warns(UserWarning, match=rf"changes the values of \['{name}'\]"):
            Workflow(node).fit(first).update(second)
    sound, both = codes["k"] >> ops.TargetEncoding("y"), pa.concat_tables([first, second])
    with warnings.catch_warnings(action="error"):
        updated = Workflow(sound).fit(first).update(second)
    assert updated.transform(both[1:]) == Workflow(sound).fit(both).transform(both[1:])


def test_a_scaler_with_its_own_update_takes_part():
    class Latest(ops.Normalize):
        def update_finalize(self, stats):
            self.fit_finalize(stats)

    workflow = Workflow(["x"] >> Latest()).fit(day([3, 4])).update(day([100]))
    assert workflow.graph.output_node.op.means == {"x": 100}


class Reversed(ops.Categorify):
    def __init__(self):
        super().__init__()

    def load_state_dict(self, state):
        super().load_state_dict({name: table.take([1, 0]) for name, table in state.items()})


def test_a_subclass_gets_the_tables_of_state_dict_and_any_name_is_saved(tmp_path):
    Workflow(["x"] >> Reversed()).fit(day([7, 8])).save(tmp_path)
    assert Workflow.load(tmp_path, allow=[Reversed]).transform({"x": 8}) == {"x": 3}
    workflow = Workflow(["counts"] >> ops.Categorify()).fit({"counts": [7, 7]})
    op = reloaded(workflow, tmp_path).graph.output_node.op
    assert rows(Workflow(op), "counts")[3:] == [(3, "value", 7, 2)]


def test_more_hash_buckets_do_not_widen_a_folder(tmp_path):
    few, more = (Workflow(["x"] >> ops.HashBucket(n)) for n in (5, 9))
    few.transform(Dataset(day(range(50)))).to_parquet(tmp_path)
    with pytest.raises(ValidationError):
        more.transform(Dataset(day(range(50)))).to_parquet(tmp_path, mode="append")


def test_a_new_table_keeps_the_types_tags_and_statistics(tmp_path):
    items = Dataset(pa.table({"x": [1, 2], "price": pa.array([1, 3], pa.float32())}))
    items.schema["price"] = items.schema["price"].with_tags(Tags.ITEM)
    joined = ["x"] >> ops.JoinExternal(items, "x") >> ops.JoinExternal({"x": [1], "z": [0]}, "x")
    workflow = Workflow(joined[ColumnSelector(tags=[Tags.ITEM])] >> ops.NormalizeMinMax()).fit(
        day([1, 2])
    )
    before = workflow.output_schema
    workflow = reloaded(workflow, tmp_path / "old")
    workflow.replace_table(pa.table({"more": [0, 0], "price": [5.0, 2.0], "x": [3, 1]}))
    assert workflow.output_schema == before
    wanted = {"price": [0.5, None, 2.0]}
    assert reloaded(workflow, tmp_path / "new").transform(day([1, 2, 3])).to_pydict() == wanted
    for table, words in (
        ({"x": [1]}, "must have all the columns"),
        ({"x": [1], "price": [1.0], "z": [1]}, "suits 2 joins"),
        ({"x": [1, 1], "price": [1.0, 2.0]}, "multiply rows"),
        ({"x": [1], "price": ["cheap"]}, "price"),
    ):
        with pytest.raises(ValueError, match=words):
            workflow.replace_table(pa.table(table))
    assert workflow.transform(day([1, 2, 3])).to_pydict() == wanted
    first = workflow.graph.operators(ops.JoinExternal)[0]
    workflow.replace_table(pa.table({"x": [1], "price": [1.0], "z": [1]}), operator=first)
    assert workflow.transform({"x": 1}) == {"price": 0.0}


def test_padding_on_the_left_keeps_the_newest_items(tmp_path):
    sessions = day([[1, 2, 3, 4], [], [5], None, [6, 7, 8]])
    wanted = [[2, 3, 4], [0, 0, 0], [0, 0, 5], [0, 0, 0], [6, 7, 8]]
    workflow = Workflow(["x"] >> ops.ListSlice(-3, pad=True, pad_side="left")).fit(sessions)
    assert reloaded(workflow, tmp_path).transform(sessions, strict=True) == day(
        pa.array(wanted, workflow.transform(sessions)["x"].type)
    )
    batches = Dataset(sessions).batches(2, pad=3, pad_side="left", fill=0)
    assert [row for batch in batches for row in batch["x"].tolist()] == wanted
    with pytest.raises(ValueError, match="without pad"):
        ops.ListSlice(-3, pad_side="left")
    with pytest.raises(ValueError, match="'right' or 'left'"):
        Dataset(sessions).batches(2, pad=3, pad_side="start")


@pytest.mark.parametrize("partitions", [1, 3])
def test_the_table_of_an_as_of_join_is_replaced(partitions):
    def prices(*values):
        return Dataset(
            pa.table({"x": [1] * 3, "t": [0, 5, 9], "p": values}), npartitions=partitions
        )

    rows = pa.table({"x": [1, 1], "t": [4, 6]})
    workflow = Workflow(["x", "t"] >> ops.JoinAsOf(prices(1, 2, 3), "t", "x")).fit(rows)
    assert workflow.replace_table(prices(7, 8, 9)).transform(rows)["p"].to_pylist() == [7, 8]


def test_the_counts_that_a_fit_holds_do_not_grow_with_the_partitions(monkeypatch):
    alive, most, made = weakref.WeakValueDictionary(), [0], ValueCounts.__init__

    def watched(self, *arguments):
        made(self, *arguments)
        alive[id(self)] = self
        most[0] = max(most[0], len(alive))

    monkeypatch.setattr(ValueCounts, "__init__", watched)
    for partitions in (10, 130):
        rows = Dataset(day([1, 2, 2] * partitions), npartitions=partitions)
        with Serial():
            workflow = Workflow(["x"] >> ops.Categorify()).fit(rows)
        assert workflow.vocabulary("x")["count"].to_pylist()[3:] == [2 * partitions, partitions]
        assert most[0] <= 11


def test_an_as_of_join_matches_keys_by_value_across_kinds_of_number():
    table = pa.table({"x": [1, 2**62, None], "t": [0, 0, 0], "p": [1, 2, 3]})
    rows = pa.table({"x": [Decimal("1.0"), Decimal("2.5"), None], "t": [1, 1, 1]})
    joined = Workflow(["x", "t"] >> ops.JoinAsOf(table, "t", "x")).transform(rows)
    assert joined["p"].to_pylist() == [1, None, 3]
