"""Comparing keys on a cluster's workers, so that only counts and examples reach the caller.

Each worker holds a shard: a Dask actor with the key sets of some hashes. Scans send their keys
straight to the shards. Dask cannot compute a lost actor again, so losing one is an error.
"""

import pickle
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from importlib import import_module
from itertools import islice
from traceback import walk_tb
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_io.execute.clusters import global_dask_client
from merlin_schema.checking.accumulator import CheckAccumulator
from merlin_schema.checking.device_keys import on_host
from merlin_schema.checking.failed_rows import FailedRows
from merlin_schema.checking.key_index import KeyIndex
from merlin_schema.checking.key_sets import KeyCounts, KeySets
from merlin_schema.checking.key_store import divided, numbers_of
from merlin_schema.checking.table_plan import Checker
from merlin_schema.checking.tally import Key, Tally

_PATIENCE_SECONDS = 1
_TRIES = 3


class KeysLostError(ConnectionError):
    """A worker was lost while keys were on the workers, so they cannot be compared."""

    def __str__(self) -> str:
        return "a worker was lost while keys were being compared on the cluster; run it again"


def retried_if_keys_are_lost(work: Callable[[], None]) -> None:
    """Do work that must start from nothing each time, and again if a worker takes keys with it."""
    for _ in range(_TRIES - 1):
        with suppress(KeysLostError):
            return work()
    return work()


@contextmanager
def sharing_keys(total: CheckAccumulator, checker: Checker) -> Iterator[None]:
    """Let scans put their keys where `total` compares them: on the workers, if there are any."""
    own, client = total.keys, global_dask_client()
    on_workers = _WorkerKeys(client, total) if client and checker.has_keys else None
    total.keys = on_workers or own
    checker.keys = total.keys if checker.has_keys else None  # The caller's own cannot be sent.
    try:
        if on_workers:
            on_workers.start()
        yield
    except Exception as error:
        if on_workers and on_workers.is_loss(error):
            raise KeysLostError from error
        raise
    finally:
        checker.keys, total.keys = None, own
        if on_workers:
            on_workers.close()


def checker_for_workers(checker: Checker) -> Any:
    """Return the checker, or if its keys go to the workers, the future of one that sends them."""
    return checker.keys.with_shards(checker) if isinstance(checker.keys, _WorkerKeys) else checker


class _WorkerKeys:
    """The caller's side. It reaches the shards through tasks, as it may have no route to them."""

    def __init__(self, client: Any, total: CheckAccumulator) -> None:
        self._client, self._failed_rows, self._budget = client, total.repeats, total.budgets[1]
        self._shard = _Shard, *total.budgets, total.repeats is not None
        self._workers = {*client.nthreads()}
        self._actors: list[Any] = []
        self._indexes: list[Any] = []
        self._sent: list[int] = []

    def start(self) -> None:
        for at in [*self._workers] or [None]:  # An adaptive cluster may have no worker yet.
            options = {"actor": True, "workers": at, "allow_other_workers": bool(at)}
            self._actors.append(self._submit(*self._shard, **options))
        import_module("distributed").wait(self._actors)
        self._workers.update(*self._client.who_has(self._actors).values())
        # A value, and not a task: Dask can leave what depends on a lost actor waiting for ever.
        self._shards = _Shards(self._client.gather(self._actors), self._workers)

    def with_shards(self, checker: Checker) -> Any:
        bare = copy(checker)
        bare.keys = None
        return self._submit(_with_shards, bare, self._shards, *self._indexes)

    def take(self, tally: Tally) -> None:
        if tally.keys:  # They were read here, as from a store in this process's memory.
            held = Tally(keys=[(key, on_host(table)) for key, table in tally.keys])
            (scattered,) = self._client.scatter([held], hash=False)
            self._submit(_Shards.send, self._shards, scattered).result()
            self._sent.append(_count(held))
        self._sent.append(tally.keys_sent)
        tally.keys, tally.keys_sent = [], 0

    def index(self, key: Key) -> None:
        if self._failed_rows is None:  # Only the shards collect failing rows.
            gather = partial(_Shards.index, key=key, budget=self._budget)
            self._indexes.append(self._submit(gather, self._shards))

    def finish(self) -> dict[Key, KeyCounts]:
        if self._submit(_Shards.compare, self._shards).result():
            numbers = range(len(self._actors))
            self._client.gather([self._submit(_Shards.pass_on, self._shards, n) for n in numbers])
        found: _Outcome = self._submit(_Shards.outcome, self._shards).result()
        if found.received != sum(self._sent):  # Dask ran a scan twice.
            raise KeysLostError
        if self._failed_rows:
            self._failed_rows.merge(found.failed_rows)
        return found.counts

    def is_loss(self, error: Exception) -> bool:
        """Return whether a lost worker explains an error. Dask cancels a result that it held."""
        if self._client.status != "running":
            return False
        if isinstance(error, CancelledError):
            return True
        *_, (raiser, _) = walk_tb(
            error.__traceback__
        )  # For a lost actor it has no class of its own.
        is_of_dask = raiser.f_globals.get("__name__", "").startswith(("distributed.", "tornado."))
        return is_of_dask and not self._workers <= {*self._client.nthreads()}

    def close(self) -> None:
        """Let go of the actors, which delete their files as Dask drops them."""
        for future in (*self._indexes, *self._actors):
            future.release()

    def _submit(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        return self._client.submit(function, *arguments, pure=False, **options)


@dataclass
class _Outcome:
    """What some shards have found. `received` leaves out the keys that they sent each other."""

    counts: dict[Key, KeyCounts] = field(default_factory=dict)
    failed_rows: FailedRows = field(default_factory=FailedRows)
    received: int = 0

    def merge(self, other: "_Outcome") -> None:
        for key, found in other.counts.items():
            self.counts.setdefault(key, KeyCounts()).merge(found)
        self.failed_rows.merge(other.failed_rows)
        self.received += other.received


class _Shards:
    """A task's way to all the shards."""

    def __init__(self, actors: Sequence[Any], workers: set[str]) -> None:
        # Pickled, as a live handle in the caller's or scheduler's process keeps its actor alive.
        self._handles, self._workers = pickle.dumps(actors), workers

    @cached_property
    def _actors(self) -> Any:
        return pickle.loads(self._handles)

    def take(self, tally: Tally) -> None:
        self.send(tally)
        tally.keys, tally.keys_sent = [], tally.keys_sent + _count(tally)

    def send(self, tally: Tally, of_list_rows: bool = False) -> None:
        parts: dict[int, Tally] = {}
        for key, keys in tally.keys:
            # A shard spills by a hash's leading bits, so the trailing ones choose the shard.
            numbers = numbers_of(table := on_host(keys), "hash") % np.uint64(len(self._actors))
            for number, part in divided(table, numbers.astype(np.uint16)):
                parts.setdefault(number, Tally()).keys.append((key, part))
        self._results([self._actors[n].add(part, of_list_rows) for n, part in parts.items()])

    def index(self, key: Key, budget: int) -> tuple[Key, KeyIndex | None]:
        most = budget // len(self._actors)
        tables = self._results([actor.referenced(key, most) for actor in self._actors])
        if any(table is None for table in tables):
            return key, None
        return key, KeyIndex(pa.concat_tables(tables, promote_options="default"))

    def compare(self) -> bool:
        return any(self._results([actor.compare() for actor in self._actors]))

    def pass_on(self, number: int) -> None:
        """Bring together the rows of one shard's failing list elements with those of the others."""
        while (rows := self._results([self._actors[number].next_list_rows()])[0]).keys:
            self.send(rows, of_list_rows=True)

    def outcome(self) -> _Outcome:
        total = _Outcome()
        for found in self._results([actor.outcome() for actor in self._actors]):
            total.merge(found)
        return total

    def _results(self, calls: Sequence[Any]) -> list[Any]:
        """Wait for calls to actors. Left alone, one to a dead worker may never end."""
        results: list[Any] = []
        while len(results) < len(calls):
            try:
                results.append(calls[len(results)].result(timeout=_PATIENCE_SECONDS))
            except TimeoutError:
                if not self._workers <= {*import_module("distributed").get_client().nthreads()}:
                    raise KeysLostError from None
            except OSError as error:
                if error.errno is None:  # Not of the shard's disk, but of the way to it.
                    raise KeysLostError from error
                raise
        return results


class _Shard:
    """The actor. Any call but `add` and `next_list_rows`, which are counted, may be repeated."""

    def __init__(self, budget: int, reference_budget: int, keeps_rows: bool) -> None:
        folder, self._found = import_module("distributed").get_worker().local_directory, _Outcome()
        failed_rows = self._found.failed_rows if keeps_rows else None
        self._keys = KeySets(budget, reference_budget, failed_rows, folder)
        self._rows = KeySets(budget, reference_budget, None, folder)
        self._own_rows = self._keys.list_rows()
        for sets in (self._keys, self._rows):
            weakref.finalize(self, sets.close)

    def add(self, tally: Tally, of_list_rows: bool) -> None:
        self._found.received += _count(tally)
        if of_list_rows:
            for key, rows in tally.keys:
                self._rows.add_list_rows(key, rows)
        else:
            self._keys.take(tally)

    def referenced(self, key: Key, most: int) -> pa.Table | None:
        table = self._keys.referenced(key)
        return table if table is not None and table.nbytes <= most else None

    def compare(self) -> bool:
        """Compare its keys, and return whether elements of lists failed."""
        self._found.counts |= self._keys.compare()
        return any(found.values and not found.rows for found in self._found.counts.values())

    def next_list_rows(self) -> Tally:
        rows = Tally(keys=list(islice(self._own_rows, 1)))
        self._found.received -= _count(rows)
        return rows

    def outcome(self) -> _Outcome:
        for key, rows in self._rows.list_rows():
            self._found.counts.setdefault(key, KeyCounts()).rows += len(rows)
        return self._found


def _with_shards(
    checker: Checker, shards: _Shards, *indexes: tuple[Key, KeyIndex | None]
) -> Checker:
    checker = copy(checker)
    checker.keys = shards
    for key, index in indexes:
        if key in checker.referenced:
            checker.refer(key, replace(checker.referenced[key], index=index))
    return checker


def _count(tally: Tally) -> int:
    return sum(len(keys["hash"]) for _, keys in tally.keys)
