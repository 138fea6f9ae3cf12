"""The cases for a way of storing tables and reading them back."""

import pickle
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import pyarrow as pa
import pytest

from merlin_conformance.dataset.expecting import assert_equal, assert_ok, assert_same_schema
from merlin_conformance.dataset.samples import extreme, table_of
from merlin_conformance.dataset.suite import Suite
from merlin_conformance.tables import assert_same_table
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, Tags

OpenTable: TypeAlias = Callable[[pa.Table], Any]

_NUMBERS = pa.table({"b": [5, 2**53 + 1, 7], "a": [1, 2, 3]})


class ReaderSuite(Suite):
    """Subclass this, and give it the fixture `open_table`.

    Attributes:
        types: The types that the format holds, such as `float32` or `list<string>`. Every format
            must hold `int64`, and null in each type.
        stores_types: False for a format such as CSV. Values are then read with a schema.
    """

    __test__ = False
    types: Sequence[str] = ("bool", "int64", "float64", "string")
    stores_types: bool = True

    @pytest.fixture
    def open_table(self) -> OpenTable:
        """A function that stores an Arrow table, and returns anything that `Dataset` opens."""
        raise NotImplementedError(f"{type(self).__name__} needs a fixture named open_table")

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        """Run a test that takes `type_name` once for each type."""
        if isinstance(self.types, str):
            raise TypeError(f"{type(self).__name__}.types should be a tuple, as ({self.types!r},)")
        if "type_name" in metafunc.fixturenames:
            metafunc.parametrize("type_name", list(dict.fromkeys(["int64", *self.types])))

    def test_values(self, open_table: OpenTable, type_name: str) -> None:
        """Extreme values and nulls come back exactly, in their type."""
        self._assert_comes_back(open_table, _with_ids(table_of({"v": type_name}, extreme)))

    def test_only_nulls(self, open_table: OpenTable) -> None:
        """A column without values keeps its type."""
        types = self._every_type().schema
        table = pa.table({field.name: pa.nulls(2, field.type) for field in types})
        self._assert_comes_back(open_table, _with_ids(table))

    def test_no_rows(self, open_table: OpenTable) -> None:
        """A table without rows keeps its columns."""
        self._assert_comes_back(open_table, self._every_type()[:0])

    def test_a_slice(self, open_table: OpenTable) -> None:
        """Only the rows of a view are stored."""
        self._assert_comes_back(open_table, self._every_type()[3:9])

    def test_large_integers_need_no_schema(self, open_table: OpenTable) -> None:
        """An integer beside a null never passes through a float."""
        table = pa.table({"k": [1, 2], "id": [2**53 + 1, None]})
        assert_same_table(Dataset(open_table(table)).to_arrow(), table)

    def test_many_rows_keep_their_order(self, open_table: OpenTable) -> None:
        """They are counted, and can be cut anew."""
        table = pa.table({"id": range(5000), "back": range(5000, 0, -1)})
        data = Dataset(open_table(table))
        assert_equal("the number of rows", data.num_rows, 5000)
        assert_same_table(data.to_arrow(), table)
        assert_same_table(data.repartition(3).take(2000).to_arrow(), table[:2000])

    def test_a_dataset_reads_again_and_in_a_copy(self, open_table: OpenTable) -> None:
        """Epochs read it again, and a loader's workers get it pickled."""
        data = Dataset(open_table(_NUMBERS))
        for _ in range(2):
            assert_same_table(data.to_arrow(), _NUMBERS)
        assert_same_table(pickle.loads(pickle.dumps(data)).to_arrow(), _NUMBERS)

    def test_columns_and_filters(self, open_table: OpenTable) -> None:
        """A filter may use a column that is not kept."""
        data = Dataset(open_table(_NUMBERS), columns=["a"], filters=[("b", ">", 5)])
        assert_same_table(data.to_arrow(), pa.table({"a": [2, 3]}))

    def test_a_schema_orders_casts_and_tags(self, open_table: OpenTable) -> None:
        """It outranks what the format stores."""
        schema = Schema(
            [ColumnSchema("a", Tags.ITEM_ID, dtype="int8"), ColumnSchema("b", dtype=int)]
        )
        data = Dataset(open_table(_NUMBERS), schema=schema)
        assert_same_schema(data.schema, schema)
        expected = pa.table({"a": _NUMBERS["a"].cast("int8"), "b": _NUMBERS["b"]})
        assert_same_table(data.to_arrow(), expected)

    def test_a_check_finds_faults_in_their_rows(self, open_table: OpenTable) -> None:
        """And none where there are none."""
        data = Dataset(open_table(pa.table({"k": [0, 0, 0, 0], "id": [1, 10, None, 9]})))
        loose = Schema([ColumnSchema(name, dtype="int64", max=10) for name in ("k", "id")])
        assert_ok("the data", data.check(loose))
        loose["id"] = loose["id"].with_facts(max=9, nullable=False)
        found = {f.rule: [e.row for e in f.examples] for f in data.check(loose).errors}
        assert_equal("the list of faults", found, {"value.max": [1], "value.null": [2]})

    def _every_type(self) -> pa.Table:
        types = dict.fromkeys(["int64", *self.types])
        return table_of({f"c{number}": name for number, name in enumerate(types)}, extreme)

    def _assert_comes_back(self, open_table: OpenTable, table: pa.Table) -> None:
        __tracebackhide__ = True
        schema = None if self.stores_types else Schema.from_arrow(table.schema)
        assert_same_table(Dataset(open_table(table), schema=schema).to_arrow(), table)


def _with_ids(table: pa.Table) -> pa.Table:
    """In a text file, a row that holds only a null would be a blank line."""
    return table.add_column(0, "id", pa.array(range(len(table)), pa.int64()))
