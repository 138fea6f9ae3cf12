"""The daily refit: counts, updates, their summary, and new tables for joins."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from merlin_dag import Workflow, ops
from merlin_io import Dataset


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
        assert len(workflow.graph.output_node.op._counts["x"].waiting) <= 2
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
