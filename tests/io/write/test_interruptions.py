"""Writes that are killed, that fail, and that meet another write."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_io import Serial
from merlin_io.discovery.location import locate
from merlin_io.discovery.stored_schema import committed_schema_file
from merlin_io.write import transaction
from merlin_io.write.stores import Disk, Remote, store_for
from merlin_schema import ColumnSchema, Schema
from merlin_schema.dialects import loads

pytestmark = [pytest.mark.filterwarnings("error::UserWarning"), pytest.mark.slow]


def schema(name):
    return Schema([ColumnSchema("k", dtype="int64"), ColumnSchema("x", dtype="int64")], name=name)


def rows(*values):
    return {"k": [x % 3 for x in values], "x": list(values)}


def backend():
    from moto.s3.models import s3_backends

    return s3_backends["123456789012"]["aws"]


@contextmanager
def states_left_by_kills(folder, monkeypatch):
    """Record the folder's files around every change, which is what a kill there would leave."""
    states, lock = [], threading.RLock()

    def files():
        if not folder.options:
            paths = (path for path in Path(folder.url).rglob("*") if path.is_file())
            return {path.relative_to(folder.url).as_posix(): path.read_bytes() for path in paths}
        keys = backend().get_bucket(folder.root.partition("/")[0]).keys
        return {name.removeprefix("out/"): keys[name].value for name in list(keys)}

    def recording(change):
        def recorded(*args, **kwargs):
            with lock:
                before, result = files(), change(*args, **kwargs)
                states.extend(state for state in (before, files()) if state not in states)
                return result

        return recorded

    owner, changes = os, ("fsync", "link", "rename", "replace", "remove", "unlink", "rmdir")
    if folder.options:
        owner, changes = type(backend()), ("put_object", "copy_object", "delete_object")
    with monkeypatch.context() as patch:
        for name in changes:
            patch.setattr(owner, name, recording(getattr(owner, name)))
        yield states


def restored(folder, name, state):
    parent = type(folder)(f"{folder.url}-{name}", folder.options)
    for path, content in state.items():
        if folder.options:
            bucket, _, prefix = parent.root.partition("/")
            backend().put_object(bucket, f"{prefix}/table/{path}", content)
        else:
            parent.put(f"table/{path}", content)
    return parent, parent / "table"


def seen(folder):
    try:
        dataset = folder.open()
    except FileNotFoundError:
        return None
    return dataset.schema.name, sorted(dataset.to_arrow("x")["x"].to_pylist())


@pytest.mark.parametrize(
    ("place", "mode", "keys", "after"),
    [
        ("disk", "error", [], ("new", [3, 7])),
        ("disk", "overwrite", [], ("new", [3, 7])),
        ("disk", "append", [], ("old", [0, 1, 2, 3, 7])),
        ("disk", "overwrite_partitions", ["k"], ("old", [2, 3, 7])),
        ("bucket", "overwrite", [], ("new", [3, 7])),
        ("bucket", "append", [], ("old", [0, 1, 2, 3, 7])),
    ],
)
def test_a_kill_at_each_step_leaves_the_old_or_the_new(
    request, monkeypatch, memory, place, mode, keys, after
):
    folder = request.getfixturevalue(place)
    if mode != "error":
        folder.write(rows(0, 1, 2), schema("old"), 3, partition_on=keys, write_pbtxt=True)
    before = seen(folder)
    with Serial(), states_left_by_kills(folder, monkeypatch) as states:
        folder.write(rows(3, 7), schema("new"), 2, mode=mode, partition_on=keys)
    outcomes = []
    for index, state in enumerate(states):
        # Requests are slow, so most of what an append leaves in a bucket is read from memory.
        is_middle = index == len(states) // 2
        in_memory = (place, mode) == ("bucket", "append") and not is_middle
        parent, copy = restored(memory if in_memory else folder, index, state)
        outcomes.append(outcome := seen(copy))
        if place == "disk":
            assert seen(copy / ("**/*.parquet" if keys else "*.parquet")) == outcome == seen(parent)
        if place == "disk" and outcome:
            assert loads(committed_schema_file(copy.url).content).name == outcome[0]
        if keys:
            assert seen(copy / "k=1") == (outcome[0], [x for x in outcome[1] if x % 3 == 1])
        if place == "disk" or is_middle:
            # The next write reads what the kill left, and leaves only its own files.
            copy.write(copy.open() if outcome else rows(9), mode="overwrite", output_files=1)
            assert copy.names()[1:] == [".merlin/schema.json", "part_0.parquet"]
            assert seen(copy)[1] == (outcome[1] if outcome else [9])
    commit = outcomes.index(after)
    assert outcomes == [before] * commit + [after] * (len(states) - commit)
    assert min(commit, len(states) - commit) >= 4


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_real_kill_in_the_middle_of_the_move(disk):
    disk.write(rows(0, 1, 2), schema("old"), 3)
    code = f"""
import os, signal
from merlin_io import Dataset
replace = os.replace
def fatal(source, target):
    if str(target).endswith("part_1.parquet"):
        os.kill(os.getpid(), signal.SIGKILL)
    replace(source, target)
os.replace = fatal
Dataset({{"x": [7, 8]}}, npartitions=2).to_parquet({disk.url!r}, mode="overwrite")
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert disk.read() == {"x": [7, 8]}
    with pytest.raises(FileExistsError):
        disk.write({"x": [7, 8]})
    assert disk.names() == [
        *(".merlin/manifest-2.json", ".merlin/schema.json", "part_0.parquet", "part_1.parquet")
    ]


def test_a_failure_while_staging_leaves_the_old_folder(folder):
    folder.write({"x": [1]})
    before = folder.contents()
    with Serial(), pytest.raises(ValueError, match="does not fit"):
        folder.write({"x": [1, 300, 2]}, None, 3, mode="overwrite", dtypes={"x": "int8"})
    assert folder.contents() == before


def test_a_task_that_outlives_its_write_leaves_nothing(memory):
    staging = transaction.Staging(Remote(locate(memory.url, {})), ".merlin/staging-1-0")
    staging.store.put(f"{staging.path}/3", b"late")
    with pytest.raises(FileNotFoundError, match="given up"):
        staging.discard_if_aborted("3")
    assert memory.names() == []


def test_a_failure_after_the_commit_says_so_and_loses_nothing(disk, monkeypatch):
    def refuse(*_):
        raise PermissionError("in use")

    disk.write({"x": [1, 2]}, npartitions=2)
    with monkeypatch.context() as patch:
        patch.setattr(Disk, "remove", refuse)
        with pytest.raises(OSError, match="the new data is committed"):
            disk.write({"x": [7]}, mode="overwrite")
    assert disk.read() == {"x": [7]}
    disk.write({"x": [8]}, mode="append")
    assert (disk.read(), len(disk.names())) == ({"x": [7, 8]}, 4)


@contextmanager
def interrupted(monkeypatch, name, other):
    """Run `other` just before a store first does `name`."""
    with monkeypatch.context() as patch:
        for store in (Disk, Remote):

            def hooked(*args, step=getattr(store, name)):  # noqa: B008
                patch.undo()
                other()
                return step(*args)

            patch.setattr(store, name, hooked)
        yield


@pytest.mark.parametrize("step", ["creating", "publish"])
def test_of_two_writers_the_later_commit_fails(durable, monkeypatch, step):
    durable.write({"x": [1]})
    with (
        interrupted(monkeypatch, step, lambda: durable.write({"x": [2]}, mode="append")),
        pytest.raises(OSError, match=r"another write .* was committed first"),
    ):
        durable.write({"x": [3]}, mode="overwrite")
    assert (durable.read(), len(durable.names())) == ({"x": [1, 2]}, 4)


def test_an_append_never_deletes_what_another_tool_adds_meanwhile(disk, monkeypatch):
    def add():
        pq.write_table(pa.table({"x": [1]}), f"{disk.url}/theirs.parquet")

    with interrupted(monkeypatch, "creating", add), pytest.raises(OSError, match="try again"):
        disk.write({"x": [2]}, mode="append")
    disk.write({"x": [2]}, mode="append")
    assert sorted(disk.read()["x"]) == [1, 2]


def test_a_manifest_is_never_published_over_another(folder):
    folder.put("a", b"first")
    folder.put("b", b"second")
    with pytest.raises(OSError):  # noqa: PT011 - each store words it differently
        store_for(locate(folder.url, folder.options)).publish("b", "a")
    assert folder.contents()["a"] == b"first"


def test_a_writer_that_stalls_after_its_commit_harms_no_later_write(durable, monkeypatch):
    def later():
        durable.write({"x": [7, 8]}, npartitions=2, mode="overwrite")

    durable.write({"x": [1, 2]}, npartitions=2)
    with interrupted(monkeypatch, "remove", later):
        durable.write({"x": [3]}, mode="overwrite")
    assert durable.read() == {"x": [7, 8]}


def test_racing_appends_lose_no_row(disk):
    def append(value):
        for _ in range(100):
            try:
                return disk.write({"x": [value]}, mode="append")
            except OSError as error:
                assert "again" in str(error)  # noqa: PT017
        return None

    disk.write({"x": [0]})
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(append, range(1, 13)))
    assert sorted(disk.read()["x"]) == list(range(13))
