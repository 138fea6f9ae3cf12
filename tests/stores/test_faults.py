"""Stores that refuse a step, or say that they did it and did not."""

from contextlib import suppress
from itertools import count

import pytest
from fsspec.implementations.memory import MemoryFileSystem

from merlin_io import Dataset, Serial
from merlin_schema import Schema, load, save
from merlin_schema.stores import remote
from tests.stores.servers import RemoteException, S3Proxy, serving


def write(folder, values, **options):
    data = Dataset({"x": values}, npartitions=len(values))
    data.to_parquet(folder[0], storage_options=folder[1], **{"mode": "overwrite"} | options)


def read(folder):
    return Dataset(folder[0], storage_options=folder[1]).to_arrow()["x"].to_pylist()


@pytest.fixture
def no_pauses(monkeypatch):
    monkeypatch.setattr(remote, "_PAUSES", (0, 0, 0))


@pytest.fixture
def behind_proxy(on_s3):
    """A folder, and a function that gives the answers to its next conditional puts."""
    url, options = on_s3
    proxy, answers = S3Proxy(options["endpoint_url"]), []
    proxy.fault = lambda _, __, headers: "If-None-Match" in headers and answers and answers.pop()
    with serving(proxy) as port:
        yield (url, options | {"endpoint_url": f"http://127.0.0.1:{port}"}), answers


@pytest.mark.slow
@pytest.mark.parametrize("answer", [(501, "NotImplemented"), (409, "ConditionalRequestConflict")])
def test_a_write_succeeds_after_a_refused_conditional_put(behind_proxy, answer):
    folder, answers = behind_proxy
    for value in (1, 2):
        answers.append(answer)
        write(folder, [value], mode="append")
        assert answers == []
    assert read(folder) == [1, 2]


@pytest.mark.slow
@pytest.mark.parametrize("answer", [(403, "AccessDenied"), (409, "ConditionalRequestConflict")])
def test_no_other_refusal_drops_the_condition(behind_proxy, no_pauses, answer):
    folder, answers = behind_proxy
    write(folder, [1])
    answers += [answer] * 100
    with pytest.raises(OSError, match=answer[1]):
        write(folder, [2])
    assert read(folder) == [1]


def each_step_failing(namenode, fault, change):
    """Run `change` from the same start with a fault in each step. Yield whether it returned."""
    start = dict(namenode.nodes)
    for failing in count():
        steps, returned = [], False

        def at_step(operation, steps=steps, failing=failing):
            steps.append(operation)
            if fault == "kill" and len(steps) > failing:
                raise RemoteException(403, "SafeModeException", "Name node is in safe mode")
            if fault == "error" and len(steps) == failing + 1:
                raise RemoteException(403, "IOException", "Try again")
            return len(steps) == failing + 1

        namenode.nodes, namenode.fault = dict(start), at_step
        with suppress(OSError), Serial():
            change()
            returned = True
        namenode.fault = lambda _: False
        yield returned
        if len(steps) <= failing:
            assert returned
            return


@pytest.mark.stores
@pytest.mark.parametrize("fault", ["no effect", "error", "kill"])
def test_a_fault_in_any_step_leaves_the_old_rows_or_the_new(on_webhdfs, namenode, fault):
    write(on_webhdfs, [1, 2])
    seen = set()
    for returned in each_step_failing(namenode, fault, lambda: write(on_webhdfs, [8])):
        rows = read(on_webhdfs)
        assert rows == [8] or (rows == [1, 2] and not returned)
        seen.add((returned, rows[0]))
        write(on_webhdfs, [5], mode="append")
        assert read(on_webhdfs) == [*rows, 5]
    assert seen == {(False, 1), (False, 8), (True, 8)}


@pytest.mark.parametrize("fault", ["no effect", "error"])
def test_a_fault_in_any_step_leaves_the_old_schema_or_the_new(on_webhdfs, namenode, fault):
    url, options = f"{on_webhdfs[0]}/s.json", on_webhdfs[1]
    save(Schema(["old"]), url, storage_options=options)
    for returned in each_step_failing(
        namenode, fault, lambda: save(Schema(["new"]), url, storage_options=options)
    ):
        assert load(url, options).column_names == ["new" if returned else "old"]


@pytest.mark.parametrize("lost", ["cp_file", "rm_file"])
def test_a_copy_or_a_delete_without_effect_loses_no_row(on_memory, monkeypatch, no_pauses, lost):
    write(on_memory, [1, 2, 3])
    with monkeypatch.context() as patch:
        patch.setattr(MemoryFileSystem, lost, lambda *_: None)
        with pytest.raises(OSError, match=r"is committed.*did not (arrive|delete)"):
            Dataset({"x": [7, 8, 9]}).to_parquet(on_memory[0], mode="overwrite")
    assert read(on_memory) == [7, 8, 9]


def test_a_copy_without_effect_is_told_from_an_old_file_of_its_size(
    on_memory, monkeypatch, no_pauses
):
    write(on_memory, [1])
    monkeypatch.setattr(MemoryFileSystem, "cp_file", lambda *_: None)
    write(on_memory, [1])  # The same bytes are in place already.
    with pytest.raises(OSError, match=r"is committed.*did not arrive"):
        write(on_memory, [8])
    assert read(on_memory) == [8]


def test_a_copy_that_ends_late_is_waited_for(on_memory, monkeypatch):
    """Azure makes an empty blob, answers, and fills it in later."""
    copy, pending = MemoryFileSystem.cp_file, []

    def start(filesystem, source, target):
        filesystem.pipe_file(target, b"")
        pending.append((filesystem, source, target))

    monkeypatch.setattr(MemoryFileSystem, "cp_file", start)
    monkeypatch.setattr(remote.time, "sleep", lambda pause: pause and copy(*pending.pop()))
    write(on_memory, [1])
    assert read(on_memory) == [1]
