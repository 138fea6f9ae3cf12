"""On a cluster, an operator's state is unpickled once by each worker, and not with every task."""

import os

import numpy as np
import pyarrow as pa
import pytest

from merlin_dag import Operator, Workflow, ops
from merlin_io import Dataset

pytestmark = pytest.mark.slow

ROWS = pa.table({"x": np.arange(120) % 7, "y": np.arange(120.0)})


def heavy_operator(log, keys=()):
    class Heavy(Operator):  # A local class travels by value, so workers need not import it.
        data_form, partition_keys = "columns", keys

        def __init__(self):
            self.state = np.zeros(20_000)

        def __setstate__(self, state):
            vars(self).update(state)
            with open(log, "a") as file:
                print(os.getpid(), file=file)

    return Heavy()


USES = {
    "to_arrow": lambda rows, _: rows.to_arrow(),
    "to_parquet": lambda rows, folder: rows.to_parquet(folder) or Dataset(folder).to_arrow(),
    "to_ddf": lambda rows, _: pa.table(rows.to_ddf().compute()).select(["x", "y"]),
    "a shuffle": lambda rows, _: rows.shuffle_by_keys("x", npartitions=2).to_arrow().sort_by("y"),
}


def most_in_a_worker(log):
    """The count is cleared. The scheduler runs in this process."""
    processes = [int(line) for line in log.read_text().split() if int(line) != os.getpid()]
    log.write_text("")
    return max(map(processes.count, processes))


@pytest.mark.parametrize("use", USES)
def test_state_reaches_each_worker_once_in_fit_and_transform(client, tmp_path, use):
    log, rows = tmp_path / "log", Dataset(ROWS, npartitions=12)
    workflow = Workflow(["x", "y"] >> heavy_operator(str(log)) >> ops.NormalizeMinMax()).fit(rows)
    assert most_in_a_worker(log) == 1
    found = USES[use](workflow.transform(rows), tmp_path / "out")
    assert most_in_a_worker(log) == 1
    assert found.to_pydict() == workflow.transform(ROWS).to_pydict()


def test_state_before_and_after_a_shuffle_is_not_sent_with_every_task(client, tmp_path):
    log, rows = tmp_path / "log", Dataset(ROWS, npartitions=12)
    sums = ["x", "y"] >> heavy_operator(str(log)) >> ops.Groupby("x", aggs={"y": "sum"})
    workflow = Workflow(sums >> heavy_operator(str(log)) >> ops.NormalizeMinMax()).fit(rows)
    assert most_in_a_worker(log) <= 2
    assert len(workflow.transform(rows).to_arrow()) == 7
    assert most_in_a_worker(log) <= 2


def test_state_of_an_operator_that_works_by_key_is_not_sent_with_every_task(client, tmp_path):
    log, rows = tmp_path / "log", Dataset(ROWS, npartitions=12)
    workflow = Workflow(["y", "x"] >> heavy_operator(str(log), ["x"]))
    assert workflow.transform(rows).to_arrow(["y"]).to_pydict() == ROWS.select(["y"]).to_pydict()
    assert most_in_a_worker(log) <= 2
