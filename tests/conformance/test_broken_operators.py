"""Each deliberately broken operator fails the check that is about its fault."""

import itertools
import threading

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from merlin_conformance.backends import BACKENDS
from merlin_conformance.dag import cases
from merlin_conformance.dag.checks import checks_for
from merlin_conformance.dag.subject import Subject
from merlin_dag import Operator, StatOperator, ops

pytestmark = pytest.mark.mutants
COLUMNS = {"a": "int32", "b": "int32"}
MUTANTS = []


def caught_by(check, but_not_by="empty", backend="arrow"):
    def register(kind):
        MUTANTS.append(pytest.param(kind, check, but_not_by, backend, id=kind.__name__))
        return kind

    return register


def run(op, check, backend):
    subject = Subject(op, getattr(op, "columns", COLUMNS), 1e-6)
    checks_for(subject)[f"operator.{check}"](subject.on(BACKENDS[backend]))


class Negate(Operator):
    data_form, columnwise = "arrow", True

    def transform(self, col_selector, table):
        return {name: self.changed(table[name]) for name in col_selector.names}

    def changed(self, column):
        return pc.negate(column)


class LessTotal(StatOperator):
    data_form, columnwise = "arrow", True

    def partial_fit(self, col_selector, table):
        return {name: pc.sum(table[name]).as_py() or 0 for name in col_selector.names}

    def merge_partials(self, partials):
        return {name: sum(part[name] for part in partials) for name in partials[0]}

    def fit_finalize(self, stats):
        self.totals = stats

    def transform(self, col_selector, table):
        return {n: pc.subtract(table[n], self.totals.get(n, 0)) for n in col_selector.names}

    def state_dict(self):
        return self.totals

    def load_state_dict(self, state):
        self.totals = state


class CountByA(Operator):
    data_form, keeps_rows, partition_keys, key = "arrow", False, ("a",), "a"
    output_dtype = "int64"

    def transform(self, col_selector, table):
        counts = table.group_by(self.key, use_threads=False).aggregate([([], "count_all")])
        return {"a": counts[self.key], "b": counts["count_all"]}


@caught_by("input_untouched", but_not_by="schema")
class ChangesItsInput(Negate):
    def changed(self, column):
        for chunk in column.chunks:
            np.frombuffer(chunk.buffers()[1], np.int32)[chunk.offset :][: len(chunk)] *= -1
        return column


@caught_by("input_untouched", but_not_by="empty")
class ChangesItsInputInTheFit(LessTotal):
    def partial_fit(self, col_selector, table):
        ChangesItsInput().changed(table["a"])
        return super().partial_fit(col_selector, table)


@caught_by("schema", but_not_by="input_untouched")
class BreaksItsRange(Negate):
    def compute_column_schema(self, col_name, input_schema):
        return input_schema.first.with_facts(min=0)


@caught_by("schema", but_not_by=None)
class DeclaresIntegersAndGivesFractions(Negate):
    output_dtype = "int32"

    def changed(self, column):
        return pc.divide(column.cast("float64"), 2)


@caught_by("repeatable")
class CountsItsCalls(Negate):
    def __init__(self):
        self.calls = itertools.count().__next__

    def changed(self, column):
        return pc.add(column, self.calls())


@caught_by("empty", but_not_by="partitions")
class NeedsARow(Negate):
    def changed(self, column):
        return pc.add(column, 0 * (column[0].as_py() or 0))


@caught_by("nulls", but_not_by="schema")
class NeedsAValue(Negate):
    def changed(self, column):
        return pc.add(column, pc.max(column).as_py() * 0) if len(column) else column


@caught_by("sliced", but_not_by="schema")
class IgnoresTheOffset(Negate):
    columns = pa.table({"s": list("abcde")})

    def changed(self, column):
        chunk = column.chunk(0)
        return pa.Array.from_buffers(chunk.type, len(chunk), chunk.buffers())


@caught_by("partitions")
@caught_by("single_rows")
class UsesEachBatchsMinimum(Negate):
    def changed(self, column):
        return pc.subtract(column, pc.min(column))


@caught_by("backends", backend="dask")
class NumbersItsRows(Negate):
    def changed(self, column):
        return np.arange(len(column))


@caught_by("export")
class ExportsAnotherFunction(Negate):
    def to_onnx(self, col_selector, columns, onnx):
        return {n: c.with_values(abs(c.values)) for n, c in columns.items()}


@caught_by("pickled", but_not_by="save_load")
class HoldsALock(LessTotal):
    def fit_finalize(self, stats):
        self.totals, self.lock = stats, threading.Lock()


@caught_by("fit_partitions", but_not_by="partitions")
class KeepsOnePartitionsStatistics(LessTotal):
    def merge_partials(self, partials):
        return partials[-1]


@caught_by("fit_no_values", but_not_by="refit")
class CannotFitAnEmptyPartition(LessTotal):
    def partial_fit(self, col_selector, table):
        return {name: pc.sum(table[name]).as_py() for name in col_selector.names}


@caught_by("save_load", but_not_by="pickled")
class LosesItsStateOnSave(LessTotal):
    def state_dict(self):
        return {}


@caught_by("refit", but_not_by="fit_partitions")
class AddsToTheLastFit(LessTotal):
    def fit_finalize(self, stats):
        self.totals = {n: getattr(self, "totals", {}).get(n, 0) + stats[n] for n in stats}


@caught_by("refit", but_not_by="save_load")
class SharesItsStatistics(LessTotal):
    def fit_finalize(self, stats):
        type(self).totals = stats


@caught_by("unseen", but_not_by="repeatable")
class AddsToItsVocabulary(StatOperator):
    data_form, output_dtype = "arrow", "int64"

    def partial_fit(self, col_selector, table):
        return table["a"].to_pylist()

    def fit_finalize(self, stats):
        self.codes = {value: code for code, value in enumerate(dict.fromkeys(stats))}

    def transform(self, col_selector, table):
        codes = [self.codes.setdefault(value, len(self.codes)) for value in table["a"].to_pylist()]
        return dict.fromkeys(col_selector.names, pa.array(codes, pa.int64()))


@caught_by("keeps_rows", but_not_by="schema")
class SortsInSecret(Negate):
    def changed(self, column):
        return column.sort()


@caught_by("keeps_values", but_not_by="keeps_rows")
class ClaimsToKeepValues(Negate):
    keeps_values = True


@caught_by("keeps_values")
class FiltersAndChangesValues(Negate):
    keeps_values, keeps_rows = True, False


@caught_by("columnwise", but_not_by="partitions")
class ClaimsToBeColumnwise(Negate):
    def transform(self, col_selector, table):
        return dict.fromkeys(col_selector.names, table[col_selector.names[0]])


@caught_by("partition_keys")
class GroupsByAnotherKey(CountByA):
    key = "b"


@caught_by("partitions")
class GroupsWithoutSayingSo(CountByA):
    partition_keys = ()


@pytest.mark.parametrize("backend", ["arrow", "pandas", "dask"])
@pytest.mark.parametrize("kind", [Negate, LessTotal, CountByA])
def test_the_unbroken_ones_pass_every_check(kind, backend):
    subject = Subject(kind(), COLUMNS, 0)
    for name, check in checks_for(subject).items():
        if name != "operator.export":  # It has no lowering, and a skip would end this test.
            check(subject.on(BACKENDS[backend]))


@pytest.mark.parametrize(("kind", "check", "neighbour", "backend"), MUTANTS)
def test_a_broken_operator_is_caught(kind, check, neighbour, backend):
    if neighbour:
        run(kind(), neighbour, backend)
    with pytest.raises(Exception, match=rf"call +{kind.__name__} on {backend}: "):
        run(kind(), check, backend)


def test_every_check_catches_some_mutant():
    subjects = [Subject(k(), COLUMNS, 0) for k in (ClaimsToKeepValues, LessTotal, CountByA)]
    every = {check for subject in subjects for check in checks_for(subject)}
    assert every == {f"operator.{mutant.values[1]}" for mutant in MUTANTS}


def changed_argument(name, change):
    def broken(real):
        return lambda **given: real(**given | {name: change(given.get(name))})

    return broken


@pytest.mark.parametrize(
    ("operator", "broken", "name"),
    [
        ("Categorify", changed_argument("freq_threshold", lambda t: t + 1), "freq-threshold"),
        (
            "Bucketize",
            changed_argument("boundaries", lambda edges: np.nextafter(edges, np.inf).tolist()),
            "boundaries-at-or-below",
        ),
        ("Normalize", lambda real: ops.NormalizeMinMax, "sample-deviation"),
        ("AddTags", changed_argument("tags", lambda tags: []), "adds-to-the-old-ones"),
        ("Validate", lambda real: lambda: ops.AddTags([]), "below-the-incoming-minimum"),
    ],
)
def test_a_broken_built_in_fails_its_case(operator, broken, name, monkeypatch):
    (file,) = (file for file in cases.files() if file["operator"] == operator)
    (case,) = (case for case in file["cases"] if case["name"] == name)
    cases.run(operator, case, BACKENDS["arrow"])
    monkeypatch.setattr(ops, operator, broken(getattr(ops, operator)))
    with pytest.raises(AssertionError, match="but should be"):
        cases.run(operator, case, BACKENDS["arrow"])
