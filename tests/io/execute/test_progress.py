"""Progress of long work: callbacks, and the bar on a real terminal."""

import gzip
import pickle
import re
import subprocess
import sys
import threading
from contextlib import nullcontext

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_dag import Workflow, ops
from merlin_io import Dataset, Distributed, Serial
from merlin_schema import ColumnSchema, Schema, drift
from tests.terminal import PATIENCE, on_a_terminal, posix_only, read_screen

SCHEMA = Schema([ColumnSchema("n", dtype="int64", max=5)])
CALLS = {
    "check": lambda data, _, to: data.check(SCHEMA, scan=True, progress=to),
    "infer": lambda data, _, to: data.infer(progress=to),
    "profile": lambda data, _, to: data.profile(progress=to),
    "drift": lambda data, _, to: drift(data, data, progress=to),
    "quarantine": lambda data, out, to: data.quarantine(out, SCHEMA, progress=to),
    "fit": lambda data, _, to: Workflow(["n"] >> ops.Normalize()).fit(data, progress=to),
    "to_parquet": lambda data, out, to: data.to_parquet(out, progress=to),
    "one file": lambda data, out, to: data.to_parquet(out, output_files=1, progress=to),
}
SHUFFLES = {
    "shuffle": lambda data, to: data.shuffle(progress=to).to_arrow(),
    "by keys": lambda data, to: list(data.shuffle_by_keys("n", progress=to).to_iter()),
    "group": lambda data, to: data.group_by_keys("n", progress=to).profile(),
    "sort": lambda data, to: data.sort_by_keys("n", progress=to).head(),
    "merge": lambda data, to: data.merge(data, on="n", progress=to).num_rows,
    "then a call": lambda data, to: data.sort_by_keys("n").profile(progress=to),
}


class Calls(list):
    def __call__(self, done, total):
        assert threading.current_thread() is threading.main_thread()
        assert 0 <= done <= total
        self.append((done, total))

    @property
    def ended(self):
        return self[-1][0] == self[-1][1] > 0


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    for part in range(4):
        table = pa.table({"n": np.arange(part * 100, part * 100 + 100)})
        pq.write_table(table, folder / f"{part}.parquet", row_group_size=50)
    return folder


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("archive") / "long.csv.gz"
    noise = np.random.default_rng(0)
    rows = b"".join(b"1,x%s\n" % noise.bytes(500).hex().encode() for _ in range(1000))
    path.write_bytes(gzip.compress(b"n,s\n") + gzip.compress(rows, 1) * 40)
    return path


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1}
    with Distributed(cluster_type="cpu", force_new=True, **options) as started:
        yield started


@pytest.mark.parametrize("where", [nullcontext, Serial])
@pytest.mark.parametrize("call", CALLS)
def test_each_call_counts_the_bytes_of_its_files(call, where, folder, tmp_path):
    with where():
        CALLS[call](Dataset(folder), tmp_path, calls := Calls())
    assert calls.ended
    assert calls[-1][1] == sum(path.stat().st_size for path in folder.iterdir())


@pytest.mark.parametrize("shuffle", SHUFFLES)
def test_a_shuffle_counts_tasks_when_it_is_computed(shuffle, folder):
    SHUFFLES[shuffle](Dataset(folder), calls := Calls())
    assert calls.ended
    assert len(calls) > 4


def test_a_shuffle_is_silent_until_then_and_the_computing_call_decides(folder):
    shuffled = Dataset(folder).sort_by_keys("n", progress=(calls := Calls()))
    shuffled.profile(progress=False)
    assert not calls
    unpicklable = Dataset(folder).sort_by_keys("n", progress=lambda *both: None)
    assert unpicklable.num_rows == pickle.loads(pickle.dumps(unpicklable)).num_rows


def test_data_in_memory_counts_partitions():
    with Serial():
        Dataset({"n": np.arange(9)}, npartitions=3).profile(progress=(calls := Calls()))
    assert calls[-3:] == [(1, 3), (2, 3), (3, 3)]


@pytest.mark.parametrize("call", ["check", "profile", "to_parquet"])
def test_one_compressed_file_moves_as_it_is_read(call, archive, tmp_path):
    with Serial():
        CALLS[call](Dataset(archive, schema=SCHEMA), tmp_path, calls := Calls())
    assert calls[-1] == (archive.stat().st_size,) * 2
    assert any(0.1 < done / total < 0.95 for done, total in calls)


def test_typing_text_is_a_pass_of_its_own(tmp_path):
    (path := tmp_path / "a.csv").write_text("n\n1\n2\n")
    for schema, passes in ((SCHEMA, 1), (None, 2)):
        Dataset(path, schema=schema).profile(progress=(calls := Calls()))
        assert calls.count((6, 6)) == passes


def test_a_second_look_at_nulls_does_not_start_a_check_again(tmp_path):
    pq.write_table(pa.table({"n": [1, None, None]}), tmp_path / "a.parquet")
    schema = Schema([ColumnSchema("n", dtype="int64", min_non_null_fraction=0.9)])
    with Serial():
        assert Dataset(tmp_path).check(schema, progress=(calls := Calls())).errors
    assert calls == sorted(set(calls))


@pytest.mark.parametrize("where", [nullcontext, Serial])
def test_an_error_in_a_callback_stops_the_work_and_is_not_blamed_on_a_file(where, folder):
    class CancelledError(Exception):
        pass

    def cancel_once(done, total, raised=[]):  # noqa: B006
        if done and not raised:
            raised.append(True)
            raise CancelledError

    with where(), pytest.raises(CancelledError):
        Dataset(folder).check(SCHEMA, scan=True, progress=cancel_once)


def test_other_values_are_refused_at_once(folder):
    for call in (Dataset(folder).profile, Dataset(folder).shuffle):
        with pytest.raises(TypeError, match="progress is False, or a function"):
            call(progress="bar")


def test_the_users_own_dask_callbacks_still_run(folder):
    from dask.callbacks import Callback

    tasks = []
    with Callback(pretask=lambda key, *_: tasks.append(key)):
        SHUFFLES["shuffle"](Dataset(folder), Calls())
    assert tasks


# A check that lasts until the test has seen enough, or else well past the quiet time.
SLOW = """
import sys, time
{setup}
from merlin_io import Dataset
from merlin_io.execute import progress
from merlin_io.jobs.check import CheckJob
from merlin_schema import ColumnSchema, Schema

progress._QUIET_SECONDS = {quiet}
update = CheckJob.update
def slowly(self, partial, scan, block):
    time.sleep({seconds} if block.file == 3 else 0)
    return update(self, partial, scan, block)
CheckJob.update = slowly
Dataset({folder!r}).check(Schema([ColumnSchema("n", max=5)]), progress={progress})
print("tqdm" if sys.modules.get("tqdm") else "done", end="")
"""


def slow_check(folder, setup="", quiet=0, seconds=0.2, progress=None):
    options = {"setup": setup, "quiet": quiet, "seconds": seconds, "progress": progress}
    return [sys.executable, "-c", SLOW.format(folder=str(folder), **options)]


@posix_only
def test_a_terminal_gets_a_bar(folder):
    with on_a_terminal(slow_check(folder, seconds=PATIENCE)) as (_, screen):
        seen = read_screen(screen, until=b"75%").decode(errors="replace")
    assert re.search(r"checking:  75%\|.+\| [\d.]+k/[\d.]+k \[", seen)
    assert "\n" not in seen


@posix_only
@pytest.mark.parametrize(
    "options",
    [{"progress": False}, {"quiet": 1e6}, {"setup": "sys.modules['tqdm'] = None"}],
    ids=["turned off", "short work", "a minimal install"],
)
def test_a_terminal_gets_no_bar(options, folder):
    with on_a_terminal(slow_check(folder, **options)) as (_, screen):
        assert read_screen(screen) == b"done"


def test_a_log_gets_no_bar(folder):
    done = subprocess.run(slow_check(folder), capture_output=True)
    assert (done.stdout, done.stderr) == (b"done", b"")


@pytest.mark.slow
@pytest.mark.usefixtures("cluster")
class TestOnACluster:
    @pytest.mark.parametrize("call", CALLS)
    def test_each_call(self, call, folder, tmp_path):
        CALLS[call](Dataset(folder), tmp_path, calls := Calls())
        assert calls.ended

    @pytest.mark.parametrize("shuffle", SHUFFLES)
    def test_a_shuffle(self, shuffle, folder):
        SHUFFLES[shuffle](Dataset(folder), calls := Calls())
        assert calls.ended

    def test_a_worker_tells_how_far_it_is_in_one_compressed_file(self, archive):
        def slowly(column):
            threading.Event().wait(0.6)
            return column

        data = Workflow(["n"] >> ops.LambdaOp(slowly)).transform(Dataset(archive, schema=SCHEMA))
        data.profile(progress=(calls := Calls()))
        assert any(0.1 < done / total < 0.95 for done, total in calls)

    def test_a_failing_task_ends_the_wait(self, folder):
        data = Dataset(folder, schema=Schema([ColumnSchema("n", dtype="int8")]))
        with pytest.raises(ValueError, match="int8"):
            data.sort_by_keys("n", progress=Calls()).to_arrow()
