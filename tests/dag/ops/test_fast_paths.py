"""The fast paths give what the plain ways give."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_dag import Workflow, ops
from merlin_io import Dataset


def codes_agree(pool, kind):
    """Fit on partitions from the start of the pool to its end, and encode batches of all sizes."""
    random = np.random.default_rng(len(pool))
    values = [pool[at] for at in np.sort(random.integers(0, len(pool), 2 * len(pool)))] + [None]
    table = pa.table({"x": pa.array(values, kind)})
    workflow = Workflow(["x"] >> ops.Categorify()).fit(Dataset(table, npartitions=3))
    counts = Counter(values[:-1])
    ranked = sorted(counts, key=lambda value: (-counts[value], value))
    assert workflow.vocabulary("x")["value"].to_pylist()[3:] == ranked
    wanted = {value: code for code, value in enumerate(ranked, 3)} | {None: 1}
    for batch in (pool[:1], pool[-5:], pool[:300], [*pool, None], pool[::-1] * 2):
        for given in (array := pa.array([None, *batch], kind)[1:], array.dictionary_encode()):
            found = workflow.transform(pa.table({"x": given}))["x"].to_pylist()
            assert found == [wanted.get(value, 2) for value in batch]


@pytest.mark.parametrize("odd", [[], [b"a\0", b"\0", b"a\0\0"], [b"abcdefgh", b"abcdefghi"] * 2])
@pytest.mark.parametrize("lengths", [(8, 9), (0, 9), (0, 30)])
def test_short_and_long_strings_get_the_codes_that_a_dict_gives(lengths, odd):
    random = np.random.default_rng(3)
    letters = np.array([1, 97, 127, 128, 255], np.uint8)
    pool = [random.choice(letters, n).tobytes() for n in random.integers(*lengths, 900)]
    codes_agree(pool + odd * 5, pa.binary())


def test_scattered_integers_get_the_codes_that_a_dict_gives():
    pool = np.random.default_rng(4).integers(-(2**63), 2**63 - 1, 6000).tolist()
    codes_agree([0, -(2**63), 2**63 - 1, *pool, *range(0, 2**62, 2**52)], pa.int64())


def test_one_row_of_text_gets_the_code_of_a_batch():
    values = ["é", "", "naïve text", "é"]
    workflow = Workflow(["x"] >> ops.Categorify()).fit(pa.table({"x": values}))
    assert [workflow.transform({"x": x})["x"] for x in [*values, "e"]] == [3, 4, 5, 3, 2]


@pytest.mark.parametrize("step", [0.25, 1, 9])
def test_the_logarithm_of_counts_is_log1p_bit_for_bit(step):
    odd = [-0.0, -1, -2, np.nan, np.inf, 2**14, 2**31, 2**32, 1e-9]
    values = np.append(np.arange(3000) * step, odd).astype(np.float32)
    with np.errstate(all="ignore"):
        wanted = np.log1p(values)
    assert (
        Workflow(["x"] >> ops.LogOp()).transform({"x": values})["x"].tobytes() == wanted.tobytes()
    )


def test_only_numbers_with_very_many_values_are_written_without_a_dictionary(tmp_path):
    ids = np.arange(110_000)
    lists = pa.ListArray.from_arrays(np.arange(len(ids) + 1), ids % 3)
    table = pa.table({"id": ids, "cycle": ids % 5000, "lists": lists})
    Dataset(table).to_parquet(tmp_path)
    group = pq.read_metadata(tmp_path / "part_0.parquet").row_group(0)
    assert [group.column(at).has_dictionary_page for at in range(3)] == [False, True, True]
    assert Dataset(tmp_path).to_arrow() == table
