"""Fitting in phases, and whose statistics are whose."""

from pathlib import Path

import pyarrow as pa
import pytest

from merlin_conformance.backends import Backend
from merlin_conformance.dag.own_operators import Above, BelowLargest, Double, result
from merlin_conformance.dataset.expecting import assert_ok, assert_same_schema
from merlin_dag import ColumnSelector, Workflow, ops
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, Tags, ValidationError

TABLE = pa.table({"a": [1, 2, 4, 6], "b": [7, 7, 9, 8]})


@pytest.mark.parametrize("npartitions", [1, 3, 6])
def test_each_phase_sees_the_output_of_those_before(
    npartitions: int, merlin_backend: Backend
) -> None:
    """The filter leaves 2, 4 and 6, which are then 4, 2 and 0 below the largest."""
    node = "a" >> Above("a", 1) >> BelowLargest() >> ops.Normalize() >> ops.NormalizeMinMax()
    workflow = Workflow(node).fit(merlin_backend.dataset(TABLE, npartitions=npartitions))
    assert result(merlin_backend, workflow, pa.table({"a": [2, 4, 8]})) == {"a": [1, 0.5, -0.5]}


def test_rows_alone_give_what_the_batch_gives(merlin_backend: Backend) -> None:
    """The fill counts towards the statistics."""
    table = pa.table({"x": [4, None, 8]})
    node = ["x"] >> ops.FillMissing(6) >> ops.Normalize()
    workflow = Workflow(node).fit(merlin_backend.dataset(table))
    assert [workflow.transform(row)["x"] for row in table.to_pylist()] == [-1.0, 0.0, 1.0]


def test_an_unfitted_operator_is_found_anywhere(merlin_backend: Backend) -> None:
    """Not only as the last node."""
    with pytest.raises(RuntimeError, match="BelowLargest"):
        result(merlin_backend, Workflow("a" >> BelowLargest() >> Double()), TABLE)


def test_a_workflow_owns_its_statistics(merlin_backend: Backend) -> None:
    """One operator may serve two nodes and two workflows, and a lazy result outlives a refit."""
    op, other_rows = BelowLargest(), merlin_backend.dataset(pa.table({"a": [10]}))
    node = ("a" >> op) + ("a" >> Double() >> op >> ops.Rename(name="x"))
    one = Workflow(node).fit(merlin_backend.dataset(TABLE))
    other, lazy = Workflow(node).fit(other_rows), one.transform(merlin_backend.dataset(TABLE))
    assert [own.largest for own in one.graph.operators(BelowLargest)] == [{"a": 6}, {"a": 12}]
    assert result(merlin_backend, other, TABLE[:1]) == {"a": [9], "x": [18]}
    assert not op.fitted
    one.fit(other_rows)
    assert lazy.to_arrow().to_pydict() == {"a": [5, 4, 2, 0], "x": [10, 8, 4, 0]}


def test_a_failed_fit_changes_nothing(merlin_backend: Backend) -> None:
    """The workflow stays as it was."""
    workflow = Workflow("a" >> BelowLargest()).fit(merlin_backend.dataset(TABLE))
    with pytest.raises(ValidationError):
        workflow.fit(merlin_backend.dataset(TABLE.select(["b"])))
    assert result(merlin_backend, workflow, TABLE) == {"a": [5, 4, 2, 0]}


def test_an_update_keeps_codes_and_other_statistics(merlin_backend: Backend) -> None:
    """New values are numbered after the old ones."""
    node = ("a" >> BelowLargest()) + ("b" >> ops.Categorify())
    later = pa.table({"a": [10, 10, 6], "b": [5, 5, 9]})
    workflow = Workflow(node).fit(merlin_backend.dataset(TABLE))
    workflow.update(merlin_backend.dataset(later))
    assert result(merlin_backend, workflow, later) == {"a": [-4, -4, 0], "b": [6, 6, 5]}


def test_tags_survive_a_fit_a_repartition_a_write_and_a_read(
    merlin_backend: Backend, tmp_path: Path
) -> None:
    """The folder then meets the schema that is stored with it."""
    schema = Schema([ColumnSchema("a", tags=[Tags.ITEM_ID, "own"], dtype="int64"), "b"])
    node = (ColumnSelector(tags=Tags.ITEM_ID) >> ops.Categorify()) + ("b" >> ops.AddTags(["x"]))
    output = Workflow(node).fit_transform(merlin_backend.dataset(TABLE, schema))
    output.repartition(2).to_parquet(tmp_path)
    read = Dataset(tmp_path)
    assert_same_schema(read.schema, output.schema)
    tags = [set(column.tags) for column in read.schema]
    assert tags == [{Tags.ITEM, Tags.ID, Tags.CATEGORICAL, "own"}, {"x"}]
    assert_ok("the folder", read.check(strict_dtypes=True))
