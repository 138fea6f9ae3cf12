"""The algebra of graphs, and how filters and branches go together."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_conformance.backends import Backend
from merlin_conformance.dag.own_operators import Above, BelowLargest, Double, Plus, result
from merlin_conformance.dataset.expecting import needs
from merlin_dag import ColumnSelector, Node, Subgraph, Workflow, ops
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, Tags, ValidationError

TABLE = pa.table({"a": [1, 2], "b": [3, 4], "c": [5, 6]})
ALGEBRA: dict[str, tuple[Any, dict[str, list[int]]]] = {
    "name": ("a" >> Double(), {"a": [2, 4]}),
    "class": (["a"] >> Double, {"a": [2, 4]}),
    "all-columns": (
        Double() >> ops.Rename(postfix="x") >> Double() - ["ax", "bx"],
        {"cx": [20, 24]},
    ),
    "operator-less-names": (["a", "b"] >> (Double() - ["a"]), {"b": [6, 8]}),
    "node-less-names": ((["a", "b"] >> Double()) - ["a"], {"b": [6, 8]}),
    "node-less-node": (Node() - (["a", "c"] >> Double()), {"b": [3, 4]}),
    "subset": ((["a", "b", "c"] >> Double())[["c", "a"]], {"c": [10, 12], "a": [2, 4]}),
    "empty-operands": (["b"] + ("a" >> Double()) + [] + None, {"b": [3, 4], "a": [2, 4]}),
    "right-node-wins": (ColumnSelector("a") + ("a" >> Double()), {"a": [2, 4]}),
    "right-name-wins": (("a" >> Double()) + "a", {"a": [1, 2]}),
    "dependency-on-a-name": ("a" >> Plus("b"), {"a": [4, 6]}),
    "dependency-on-a-node": ("a" >> Plus("b", "b" >> Double()), {"a": [7, 10]}),
}


@pytest.mark.parametrize("expression", ALGEBRA)
def test_algebra(expression: str, merlin_backend: Backend) -> None:
    """Each expression gives these columns, in this order."""
    node, expected = ALGEBRA[expression]
    assert list(result(merlin_backend, Workflow(node), TABLE).items()) == list(expected.items())


def test_a_function_is_an_operator(merlin_backend: Backend) -> None:
    """It gets a column of a frame."""
    needs("pandas")
    node = ColumnSelector("a") >> (lambda column: column + 1)
    assert result(merlin_backend, Workflow(node), TABLE) == {"a": [2, 3]}


def test_tags_select_columns(merlin_backend: Backend) -> None:
    """A column with any of the tags is taken."""
    schema = Schema([ColumnSchema("a", Tags.USER), "b", ColumnSchema("c", Tags.ITEM_ID)])
    workflow = Workflow(ColumnSelector(tags=[Tags.USER, Tags.ITEM]) >> Double())
    workflow.fit(merlin_backend.dataset(TABLE, schema))
    assert result(merlin_backend, workflow, TABLE) == {"a": [2, 4], "c": [10, 12]}


def test_no_expression_changes_its_operands(merlin_backend: Backend) -> None:
    """Not even a sum that is added to."""
    double = Double()
    both = ("a" >> double) + "b"
    _ = both + "c", both - "a", both["a"], both >> double, double - ["a"]
    assert result(merlin_backend, Workflow(both), TABLE) == {"a": [2, 4], "b": [3, 4]}
    assert result(merlin_backend, Workflow("a" >> double), TABLE) == {"a": [2, 4]}


def test_a_subgraph_reads_its_own_input_and_can_be_taken_out(merlin_backend: Backend) -> None:
    """It keeps the statistics that it learned inside."""
    inner = Subgraph("inner", "a" >> Plus("b") >> BelowLargest())
    workflow = Workflow(Node() >> Double() >> inner).fit(merlin_backend.dataset(TABLE))
    assert result(merlin_backend, workflow, TABLE) == {"a": [4, 0]}
    assert result(merlin_backend, workflow.get_subworkflow("inner"), TABLE) == {"a": [8, 6]}


def test_a_missing_column_is_found_without_data() -> None:
    """Schemas are checked before any row is read."""
    with pytest.raises(ValidationError) as caught:
        Workflow("z" >> Double()).fit_schema(Schema.from_arrow(TABLE.schema))
    assert [(f.rule, f.column) for f in caught.value.report.errors] == [("column.missing", "z")]


def test_branches_whose_rows_may_differ_are_refused() -> None:
    """They are refused as the graph is built."""
    kept = ["a", "b"] >> Above("a", 1)
    for other in ("c", "c" >> Above("c", 0)):
        with pytest.raises(ValueError, match="Above"):
            kept + other
    with pytest.raises(ValueError, match="Above"):
        "c" >> Plus("a", kept)


def test_branches_of_one_filter_are_joined_row_by_row(merlin_backend: Backend) -> None:
    """What was filtered out is in neither."""
    kept = ["a", "b"] >> Above("a", 1)
    workflow = Workflow(kept["a"] + (kept["b"] >> Double()))
    assert result(merlin_backend, workflow, TABLE) == {"a": [2], "b": [8]}


def test_filtered_rows_do_not_come_back(merlin_backend: Backend) -> None:
    """A partition that is emptied stays empty."""
    data = merlin_backend.dataset(pa.table({"a": [1, 2, 3, 6]}), npartitions=4)
    output = Workflow("a" >> Above("a", 5) >> Double()).transform(data)
    assert output.partition_lens == [0, 0, 0, 1]
    assert output.to_arrow().to_pydict() == {"a": [12]}


def test_a_partition_of_nulls_is_dropped_and_written(tmp_path: Path) -> None:
    """The first file has no type for its strings, and no row of it is left."""
    (given := tmp_path / "in").mkdir()
    pq.write_table(pa.table({"id": [1, 2], "s": [None, None]}), given / "0.parquet")
    pq.write_table(pa.table({"id": [3, 4], "s": ["a", None]}), given / "1.parquet")
    Workflow(["id", "s"] >> ops.Dropna()).transform(Dataset(given)).to_parquet(tmp_path / "out")
    read = Dataset(tmp_path / "out")
    assert read.to_arrow().to_pylist() == [{"id": 3, "s": "a"}]
    types = [(column.dtype.name, column.nullable) for column in read.schema]
    assert types == [("int64", False), ("string", False)]


def test_removed_inputs_take_what_is_made_from_them(merlin_backend: Backend) -> None:
    """As for a label in serving."""
    node = (["a", "b"] >> Double() >> ops.Rename(postfix="x")) + ("c" >> Plus("b"))
    workflow = Workflow(node).fit(merlin_backend.dataset(TABLE)).remove_inputs("b")
    assert result(merlin_backend, workflow, TABLE.select(["a"])) == {"ax": [2, 4]}
