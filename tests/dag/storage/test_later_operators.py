"""Operators and options from after the first release, as first saved. Never save them again."""

from pathlib import Path

import pyarrow as pa
import pytest

from merlin_dag import Workflow

SAVED = Path(__file__).parent / "later_operators" / "features"

# It was fitted to MONDAY, and updated with TUESDAY.
MONDAY = pa.table(
    {
        "user": [0, 0, 1],
        "item": ["tea", "tea", "jam"],
        "time": [1, 2, 3],
        "x": [1.5, 3.5, 5.5],
        "y": [1, 0, 1],
    }
)
TUESDAY = pa.table({"user": [1], "item": [None], "time": [4], "x": [None], "y": [0]}, MONDAY.schema)
NEW = pa.table(
    {"user": [0, 1], "item": ["jam", "rye"], "time": [5, 6], "x": [7.5, 9.5], "y": [1, 1]}
)


@pytest.fixture
def workflow():
    def share(column, frame):
        return column / column.groupby(frame["user"]).transform("sum")

    return Workflow.load(SAVED, functions={"share": share})


def features(workflow):
    history = pa.concat_tables([MONDAY, TUESDAY])
    return workflow.transform(NEW, history=history, strict=True, out_of_fold=False).to_pydict()


def test_they_give_what_they_gave(workflow):
    assert features(workflow) == {
        "item": [2, 2],  # Categorify with freq_threshold=2: only tea has a code.
        "scaled": [2, 3],  # Normalize, with mean 3.5 and deviation 2.
        "ranged": [1.5, 2],  # NormalizeMinMax, from 1.5 to 5.5.
        "encoded": [0.75, 0.5],  # TargetEncoding: (sum + 0.5) / (count + 1).
        "__fold__": [None, None],
        "user_count": [2, 2],  # JoinGroupby
        "user_x_sum": [5, 5.5],
        "user_x_var": [2, None],
        "user_x_min": [1.5, 5.5],
        "user_x_max": [3.5, 5.5],
        "user_X_item": [897, 23],  # HashedCross, modulo 1,000.
        "user_pair_sim": [0, pytest.approx(0.6)],  # Cosines: (1, 0), (0, 1) and (3, 4), (1, 0).
        "time": [5, 6],  # ReduceDtypeSize. DropLowCardinality dropped the codes beside it.
        "x_lag_2": [1.5, 5.5],
        "x_sum_4s": [5, 5.5],  # Rolling
        "x_difference_lag_3": [4, 4],
        "price": [10, None],  # JoinAsOf: not at the same time, and at most 3 seconds before.
        "share": [0.6, 9.5 / 15],  # A UDF with partition_by.
        "words": [["", "jam"], ["", "rye"]],  # Padded on the left.
    }
    assert str(workflow.output_schema["time"].dtype) == "int8"
    assert workflow.vocabulary("item")["count"].to_pylist() == [0, 1, 1, 2]


def test_the_rows_of_the_fit_are_recognised_and_keep_their_folds(workflow):
    output = workflow.transform(MONDAY, history=[], out_of_fold=True)
    assert output.select(["__fold__", "encoded"]).to_pydict() == {
        "__fold__": [0, 1, 1],
        "encoded": [0.25, 0.75, 0.5],
    }
    with pytest.raises(ValueError, match="in another order"):
        workflow.transform(MONDAY.take([2, 1, 0]), history=[], out_of_fold=True)


def test_an_update_adds_to_what_was_stored(workflow):
    found = features(workflow.update(NEW))
    expected = {
        "item": [4, 2],  # The pending count of jam now reaches 2.
        "scaled": pytest.approx([2 / 10**0.5, 4 / 10**0.5]),  # Mean 5.5 and variance 10.
        "ranged": [0.75, 1],
        "encoded": pytest.approx([(2 + 2 / 3) / 3, (1 + 2 / 3) / 2]),
        "user_count": [3, 3],
        "user_x_sum": [12.5, 15],
        "user_x_var": pytest.approx([28 / 3, 8]),
        "user_x_min": [1.5, 5.5],
        "user_x_max": [7.5, 9.5],
    }
    assert {name: found[name] for name in expected} == expected
    assert workflow.vocabulary("item")["count"].to_pylist() == [0, 1, 1, 2, 2]
