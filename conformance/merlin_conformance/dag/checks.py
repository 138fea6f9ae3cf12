"""What holds for every operator. Each check is a function of a subject on a backend."""

import pickle
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from itertools import chain
from typing import Any

import pyarrow as pa
import pytest

from merlin_conformance.dag.exported import ROUNDING, Exported
from merlin_conformance.dag.permissions import code_of
from merlin_conformance.dag.subject import Subject, Trial, WholeTables, copied
from merlin_conformance.dataset.expecting import assert_equal, assert_ok, assert_same_schema, needs
from merlin_conformance.tables import assert_same_table, is_list, values_of
from merlin_dag import ColumnSelector, Workflow
from merlin_io import Dataset
from merlin_schema import Schema, ValidationError, check


def schema(trial: Trial) -> None:
    """The output has the declared columns and types, and breaks no declared rule."""
    with trial.calling("transform(data, strict=True)", trial.table):
        trial.whole.validate(full=True)
        output, declared = trial.transform(trial.table, strict=True), _declared(trial.workflow)
        assert_equal("the list of columns", output.column_names, declared.column_names)
        assert_ok("the output", check(output, declared, strict_dtypes=True))


def input_untouched(trial: Trial) -> None:
    """Neither a fit nor a transform changes the caller's data."""
    # Each gets data of its own, as a second call could undo what the first did.
    with trial.calling("transform(data), and then a look at data", trial.table):
        trial.backend.require(trial.whole)
        given = trial.backend.from_arrow(copied(trial.table))
        trial.backend.to_arrow(trial.workflow.transform(given))
        trial.assert_same(trial.backend.to_arrow(given), trial.table, ordered=True)
    if trial.subject.is_fitted:
        with trial.calling("fit(data), and then a look at data", trial.table):
            given = trial.backend.from_arrow(copied(trial.table))
            Workflow(trial.subject.graph).fit(Dataset(given, schema=trial.subject.schema))
            trial.assert_same(trial.backend.to_arrow(given), trial.table, ordered=True)


def repeatable(trial: Trial) -> None:
    """The same call gives the same again, whatever was transformed in between."""
    with trial.calling("transform(data), after other calls", trial.table):
        workflow = trial.fit(trial.table)
        first = trial.as_one_batch(trial.table, workflow)
        workflow.transform(copied(trial.table[2:]))
        trial.assert_same(trial.as_one_batch(trial.table, workflow), first)


def empty(trial: Trial) -> None:
    """No rows give no rows, in the usual types."""
    with trial.calling("transform(no rows, strict=True)", trial.table[:0]):
        expected = trial.whole[:0]
        trial.assert_same(trial.transform(trial.table[:0], strict=True), expected)


def nulls(trial: Trial) -> None:
    """A batch of nulls gives what those rows give among others, and meets the schema."""
    table = _all_null(trial)
    trial.backend.require(table)
    with trial.calling("transform(nulls, strict=True)", table):
        expected = trial.as_one_batch(table)
        expected.validate(full=True)
        trial.assert_same(trial.transform(table, strict=True), expected)
    if trial.subject.keeps_rows and not trial.subject.is_grouped:
        mixed = pa.concat_tables([table, trial.table])
        with trial.calling("transform(nulls), against the same rows among others", mixed):
            trial.assert_same(expected, trial.as_one_batch(mixed)[: len(table)])


def sliced(trial: Trial) -> None:
    """A view into a larger table gives what a copy of its rows gives."""
    part = copied(trial.table)[1:-1]
    with trial.calling("transform(data[1:-1]), against a copy of those rows", part):
        expected = trial.as_one_batch(part)
        output = trial.workflow.transform(trial.backend.from_arrow(part))
        trial.assert_same(trial.backend.to_arrow(output), expected)


def partitions(trial: Trial) -> None:
    """A dataset gives what one batch gives, however it is cut."""
    for count in _counts(trial):
        with trial.calling(f"transform({count} partitions), against one batch", trial.table):
            expected = trial.whole
            trial.assert_same(trial.lazily(trial.table, count).to_arrow(), expected)


def single_rows(trial: Trial) -> None:
    """A row that comes alone, as a request does, gives what it gives in a batch."""
    with trial.calling("transform(row) for each row, against one batch", trial.table):
        expected, table = trial.whole, trial.table
        if trial.subject.is_grouped:  # Then each row is a group of its own.
            expected = pa.concat_tables(
                trial.as_one_batch(table.slice(row, 1)) for row in range(len(table))
            )
        alone = [trial.workflow.transform(copied(table.slice(r, 1))) for r in range(len(table))]
        trial.assert_same(pa.concat_tables(alone), expected)
        trial.assert_same(trial.lazily(table[:1]).to_arrow(), alone[0])
    for row, output in enumerate(alone):
        if len(output) <= 1 and _fits_python(table) and _fits_python(output):
            with trial.calling("transform(a dict of values)", table.slice(row, 1)):
                answer = trial.workflow.transform(_request(table.slice(row, 1)))
                answers = [] if answer is None else [answer]
                trial.assert_same(pa.Table.from_pylist(answers, output.schema), output)


def save_load(trial: Trial) -> None:
    """A saved workflow loads with the same schemas, and gives the same."""
    allow, functions = code_of(trial.subject.operators)
    with trial.calling("load(save(workflow)).transform(data)", trial.table):
        expected = trial.whole
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "functions without an import path")
            trial.workflow.save(folder)
            loaded = WholeTables.load(folder, allow=allow, functions=functions)
        assert_same_schema(_declared(loaded), _declared(trial.workflow))
        trial.assert_same(trial.transform(trial.table, loaded), expected)


def pickled(trial: Trial) -> None:
    """A copy that is sent to a cluster's worker gives the same."""
    needs("cloudpickle")
    with trial.calling("transform(data) by a pickled copy", trial.table):
        twin = pickle.loads(import_module("cloudpickle").dumps(trial.workflow))
        trial.assert_same(trial.as_one_batch(trial.table, twin), trial.whole)


def export(trial: Trial) -> None:
    """The ONNX model gives what the workflow gives. Skipped if the export is refused."""
    needs("onnx", "onnxruntime")
    with trial.calling("to_onnx()", trial.table):
        try:
            model = Exported(trial.workflow.to_onnx())
        except NotImplementedError as refusal:
            pytest.skip(" ".join(str(refusal).split()))
    few = trial.fit(trial.table[:2]) if trial.subject.is_fitted else None
    runs = [(model, trial.workflow, t) for t in (trial.table, trial.table[:0], _all_null(trial))]
    with suppress(ValidationError, NotImplementedError):  # It need not take unseen values.
        if few and len(trial.as_one_batch(trial.table, few)):
            runs.append((Exported(few.to_onnx()), few, trial.table))
    for exported, workflow, table in runs:
        with trial.calling("the ONNX model, against transform(data)", table):
            expected = trial.as_one_batch(table, workflow)
            actual = exported.transform(table, expected.schema)
            assert_same_table(actual, expected, tolerance=max(trial.subject.tolerance, ROUNDING))


def backends(trial: Trial) -> None:
    """The backend gives what an Arrow table gives, as its own kind of data."""
    with trial.calling("transform(data), against an Arrow table", trial.table):
        expected, given = trial.whole, trial.backend.from_arrow(copied(trial.table))
        output = trial.workflow.transform(given)
        assert_equal("the type of the result", type(output), type(given))
        trial.assert_same(trial.backend.to_arrow(output), expected)


def fit_partitions(trial: Trial) -> None:
    """A fit learns the same, however the data is cut."""
    for count in _counts(trial):
        with trial.calling(f"fit({count} partitions), against a fit to one", trial.table):
            workflow = trial.fit(trial.table, count)
            trial.assert_same(trial.as_one_batch(trial.table, workflow), trial.whole)
            assert_same_schema(_declared(workflow), _declared(trial.workflow))


def fit_no_values(trial: Trial) -> None:
    """A fit takes empty partitions, no rows and only nulls."""
    few = trial.table[:2]
    with trial.calling("fit(3 partitions, one of them empty), against a fit to one", few):
        padded, plain = trial.fit(few, 3), trial.fit(few)
        trial.assert_same(trial.as_one_batch(few, padded), trial.as_one_batch(few, plain))
    for table in (trial.table[:0], _all_null(trial)):
        if not any(map(trial.backend.cannot_hold, table.columns)):
            with trial.calling("fit(data).transform(data, strict=True)", table):
                output = trial.fit(table).transform(copied(table), strict=True)
                trial.assert_same(output[:0], trial.whole[:0])


def unseen(trial: Trial) -> None:
    """A transform takes or refuses values that the fit did not see, and learns nothing."""

    def output(workflow: Workflow, table: pa.Table) -> pa.Table:
        try:
            return trial.as_one_batch(table, workflow)
        except ValidationError as error:
            return pa.table({"refused for": [finding.rule for finding in error.report.errors]})

    few, backwards = trial.table[:2], trial.table.take(list(range(len(trial.table) - 1, 0, -1)))
    with trial.calling("fit(2 rows).transform(data), after a transform of other rows", trial.table):
        expected, used = output(trial.fit(few), trial.table), trial.fit(few)
        output(used, backwards)
        trial.assert_same(output(used, trial.table), expected)


def refit(trial: Trial) -> None:
    """A fit starts anew, and leaves other workflows as they are."""
    with trial.calling("transform(data), after another workflow was fitted", trial.table):
        expected, other = trial.whole, trial.fit(trial.table[2:4])
        trial.assert_same(trial.as_one_batch(trial.table), expected)
    with trial.calling("fit(other rows).fit(data), against one fit", trial.table):
        other.fit(trial.backend.dataset(copied(trial.table), trial.subject.schema))
        trial.assert_same(trial.as_one_batch(trial.table, other), expected)


def keeps_rows(trial: Trial) -> None:
    """With `keeps_rows`, each output row belongs to the input row in its place."""
    # An operator with keys may go by the order of each key's rows, so those move together.
    groups = _by_key(trial) if trial.subject.keys else [[row] for row in range(len(trial.table))]
    before, after = [*chain(*groups)], [*chain(*groups[1::2], *groups[::2])]
    with trial.calling("transform(rows in another order), as keeps_rows is set", trial.table):
        whole = trial.as_one_batch(trial.table.take(before))
        expected = whole.take([before.index(row) for row in after])
        trial.assert_same(trial.lazily(trial.table.take(after)).to_arrow(), expected)


def keeps_values(trial: Trial) -> None:
    """With `keeps_values`, each output holds values of its first input."""
    (op,) = trial.subject.operators
    with trial.calling("transform(data), against data, as keeps_values is set", trial.table):
        output, read = trial.lazily(trial.table).to_arrow(), trial.workflow.input_schema
        mapping = op.column_mapping(ColumnSelector(read.column_names if read else []))
        for name in (name for name in output.column_names if mapping.get(name)):
            source = trial.table[mapping[name][0]]
            if op.keeps_rows:
                trial.assert_same(output.select([name]), pa.table({name: source}))
            else:
                new = set(map(repr, values_of(output[name]))) - set(map(repr, values_of(source)))
                assert_equal(f"the list of new values in {name!r}", sorted(new), [])


def columnwise(trial: Trial) -> None:
    """With `columnwise`, an output is the same when the others are not computed."""
    output = trial.lazily(trial.table)
    for name in trial.whole.column_names:
        with trial.calling(f"transform(data) for only {name!r}, as columnwise is set", trial.table):
            trial.assert_same(output.to_arrow([name]), trial.whole.select([name]))


def partition_keys(trial: Trial) -> None:
    """With `partition_keys`, the rows of one key need no others."""
    keys, groups = trial.subject.keys, _by_key(trial)
    with trial.calling(f"transform(each value of {keys}), against one batch", trial.table):
        parts = [trial.lazily(trial.table.take(rows)).to_arrow() for rows in groups]
        expected = trial.as_one_batch(trial.table.take([*chain(*groups)]))
        trial.assert_same(pa.concat_tables(parts), expected)


def history(trial: Trial) -> None:
    """The last row, with the others as its history, gives what it gives in the whole table."""
    with trial.calling("transform(data[-1:], history=data[:-1]), against one batch", trial.table):
        expected = trial.whole[-1:]
        last, rest = (
            trial.backend.from_arrow(copied(t)) for t in (trial.table[-1:], trial.table[:-1])
        )
        try:
            output = trial.workflow.transform(last, history=rest)
        except ValueError as error:
            if "no step of the workflow looks at earlier rows" not in str(error):
                raise
            pytest.skip(str(error))
        trial.assert_same(trial.backend.to_arrow(output), expected)


def checks_for(subject: Subject) -> dict[str, Callable[[Trial], None]]:
    """Return the checks that a subject's traits call for, by ID."""
    first, *others = subject.operators
    chosen = [schema, input_untouched, repeatable, empty, nulls, sliced, partitions, single_rows]
    chosen += [save_load, pickled, export, backends]
    chosen += [fit_partitions, fit_no_values, unseen, refit] * subject.is_fitted
    chosen += [keeps_rows] * subject.keeps_rows
    chosen += [keeps_values] * (first.keeps_values and not others)
    chosen += [columnwise] * any(op.columnwise for op in subject.operators)
    chosen += [partition_keys] * bool(first.partition_keys)
    chosen += [history] * (subject.is_grouped and subject.keeps_rows)
    return {f"operator.{function.__name__}": function for function in chosen}


def _declared(workflow: Workflow) -> Schema:
    return workflow.output_schema or Schema()


def _by_key(trial: Trial) -> list[list[int]]:
    """Return the rows of each key."""
    groups: dict[str, list[int]] = {}
    keys = (values_of(trial.table[key]) for key in trial.subject.keys)
    for row, key in enumerate(zip(*keys, strict=True)):
        groups.setdefault(repr(key), []).append(row)
    return list(groups.values())


def _counts(trial: Trial) -> tuple[int, int]:
    return 2, min(5, len(trial.table))


def _all_null(trial: Trial) -> pa.Table:
    """Three rows that are null wherever the schema allows."""
    table = trial.table[:3]
    for place, column in enumerate(trial.subject.schema):
        if column.nullable:
            table = table.set_column(place, table.field(place), pa.nulls(3, table[place].type))
    return table


def _fits_python(table: pa.Table) -> bool:
    """Python's times end at microseconds."""
    return "[ns" not in str(table.schema.types)


def _request(table: pa.Table) -> dict[str, Any]:
    (row,) = table.to_pylist()
    # A dict of lists alone would be read as columns.
    return {**row, "": 0} if all(map(is_list, table.schema.types)) else dict(row)
