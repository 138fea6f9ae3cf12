"""After any history of commits, a check gives what a check of the library's own scan gives."""

import datetime as dt
import os
import random
from decimal import Decimal
from math import inf, nan

import pyarrow as pa
import pytest

from merlin_io import Dataset
from merlin_schema import ColumnSchema, Rule, Schema
from tests.io.lakes.lake_tables import Delta, Iceberg, in_any_order

pytestmark = pytest.mark.filterwarnings("ignore:Delete operation did not|.*only the catalog knows")

SEEDS = int(os.environ.get("MERLIN_SCHEMA_SEEDS", "1"))
NOON = dt.datetime(2026, 1, 1, 12, tzinfo=dt.UTC)
LATE, LONG = NOON + dt.timedelta(microseconds=400), "a" * 70
# Each column's type, its facts, values that meet them, and values that a log may hide.
COLUMNS = {
    "n": (pa.int64(), {"min": 0, "max": 9, "nullable": False}, [0, 5, 9], [-1, 10, None]),
    "f": (pa.float64(), {"max": 1, "allow_nan": False}, [0.5, 1.0, None], [nan, inf, 1.5]),
    "g": (pa.float32(), {"min": 0, "max": 0.1}, [0.0, 0.05], [nan, -inf, 0.100001]),
    "t": (pa.timestamp("us", "UTC"), {"max": NOON}, [NOON, NOON - dt.timedelta(1)], [LATE]),
    "d": (pa.decimal128(20, 2), {"max": 10**17}, [Decimal(10**17)], [10**17 + Decimal("0.01")]),
    "s": (pa.string(), {"allowed_values": ["b", LONG]}, ["b", LONG], [LONG + "a"]),
    "m": (pa.int32(), {"min_non_null_fraction": 0.9}, [1, 2], [None]),
    "l": (pa.list_(pa.int64()), {"nullable": False, "max": 3}, [[], [3]], [None, [None], [4]]),
    "day": (pa.string(), {"nullable": False}, ["a", "b c/d"], [None]),
}


class History:
    """A table, and the name that each of `COLUMNS` now has in it."""

    def __init__(self, kind, folder, seed):
        self.random, self.names, self.ids = random.Random(seed), {name: name for name in COLUMNS}, 0
        self.table = kind(folder / "t", self.rows().schema, ["day"], evolving=True)

    def rows(self):
        count, pick = self.random.randint(1, 12), self.random.choice
        start = max(self.ids - self.random.randrange(2), 0)  # An id may come twice.
        self.ids = start + count
        columns = {"id": pa.array(range(start, self.ids), pa.int64())}
        for name, (kind, _, good, bad) in COLUMNS.items():
            values = [pick(good) for _ in range(count)]
            if self.random.random() < 0.3:
                values[self.random.randrange(count)] = pick(bad)
            columns[self.names[name]] = pa.array(values, kind)
        return pa.table(columns)

    def schema(self):
        types = Schema.from_arrow(pa.schema([(name, c[0]) for name, c in COLUMNS.items()]))
        columns = (c.with_facts(**COLUMNS[c.name][1]).with_name(self.names[c.name]) for c in types)
        n, f, t = (self.names[name] for name in "nft")
        rules = [
            Rule("row", each_row=f"{n} >= 0 AND {f} <= 1"),
            # These never hold, so that their messages give the aggregates.
            Rule("ids", table=f"min(id) + max(id) + count({n}) < 0"),
            Rule("last", table=f"max({t}) IS NULL AND count(*) < 0"),
        ]
        # A key has every file read, so the log would prove nothing if there always were one.
        ids = ColumnSchema("id", dtype="int64", min=0, unique=self.random.random() < 0.3)
        return Schema([ids, *columns], rules=rules)

    def where(self):
        """Return a filter on the partition, on bounds, or on both."""
        bound, n = self.random.randrange(self.ids), self.names["n"]
        terms = ["day = 'a'", "day IS NULL", f"id >= {bound}", f"{n} >= 0", "day <> 'a'"]
        chosen = self.random.sample(terms, self.random.randint(1, 2))
        return self.random.choice([" AND ", " OR "]).join(chosen)

    def append(self):
        self.table.append(self.rows())

    def overwrite(self):
        self.table.overwrite(self.rows())

    def delete(self):
        start = self.random.randrange(self.ids)
        self.table.delete(f"id >= {start} and id < {start + 5}")

    def delete_positions(self):
        for path, rows in self.table.files():
            if self.random.random() < 0.6:
                positions = self.random.sample(range(rows), self.random.randint(1, min(rows, 3)))
                self.table.delete_positions(path, positions)

    def compact(self):
        self.table.compact()

    def rename(self):
        """Two columns trade names, so that reading by name would find the wrong one."""
        one, other = self.random.sample(list(COLUMNS)[:-1], 2)
        names = self.names
        for old, new in [(names[one], "x"), (names[other], names[one]), ("x", names[other])]:
            self.table.rename(old, new)
        names[one], names[other] = names[other], names[one]


def verdict(report):
    findings = (*report.errors, *report.warnings, *report.unchecked)
    totals = sorted(f.message for f in findings if f.rule in ("custom.ids", "custom.last"))
    return report.rows, totals, sorted((f.rule, f.column, f.rows) for f in findings)


def counts(profile):
    return profile.rows, profile["id"].min, profile["id"].max, profile["id"].distinct


def steps_of(history):
    """Apply each kind of commit, in a random order, and yield its name."""
    steps = ["append", "delete", "delete_positions", "overwrite", "compact", "rename"]
    for step in ["append", "delete_positions", *history.random.sample(steps, len(steps))]:
        getattr(history, step)()
        yield step


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("kind", [Delta, Iceberg])
def test_checks_agree_with_the_librarys_scan_after_every_commit(kind, seed, tmp_path):
    history, past = History(kind, tmp_path, seed), {}
    for step in steps_of(history):
        rows, schema = history.table.scan(), history.schema()
        where = history.random.choice([None, history.where()])
        data, plain = (Dataset(source, where=where) for source in (history.table.path, rows))
        expected, case = verdict(plain.check(schema)), (step, where)
        assert verdict(data.check(schema)) == expected, case
        assert verdict(data.check(schema, scan=True)) == expected, case
        for _ in range(2):
            assert verdict(report := data.check(schema, state=tmp_path / "state")) == expected, case
        assert report.coverage.chunks_read == 0, case
        assert in_any_order(data.to_arrow()) == in_any_order(plain.to_arrow()), case
        ids = Dataset(history.table.path, where=where, columns="id")
        found = ids.profile(state=tmp_path / "profiles")
        right = Dataset(rows, where=where, columns="id").profile()
        assert counts(found) == counts(right), case
        past.setdefault(history.table.snapshot, in_any_order(rows))
    for snapshot in history.random.sample(list(past), 2):
        data = Dataset(history.table.path, snapshot=snapshot)
        assert in_any_order(data.to_arrow()) == past[snapshot]
