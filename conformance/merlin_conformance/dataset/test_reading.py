"""What goes into a dataset comes out exactly, and as the kind of thing that went in."""

import pyarrow as pa
import pytest

from merlin_conformance.backends import Backend
from merlin_conformance.dataset.awkward import awkward
from merlin_conformance.dataset.expecting import assert_same_schema, needs
from merlin_conformance.tables import assert_same_table
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, Tags


@pytest.mark.parametrize("rows", [0, 24])
def test_values_come_back_by_every_way(rows: int, merlin_backend: Backend) -> None:
    """Among them are nullable integers above 2**53, and NaN beside null."""
    table, schema = awkward(merlin_backend, rows)
    data, to_arrow = merlin_backend.dataset(table, schema, 3), merlin_backend.to_arrow
    assert_same_table(data.to_arrow(), table)
    assert_same_table(to_arrow(data.compute()), table)
    assert_same_table(to_arrow(data.head(10)), table[:10])
    assert data.partition_lens == [rows // 3] * 3
    for number, part in enumerate(data.to_iter()):
        assert_same_table(to_arrow(part), table.slice(number * rows // 3, rows // 3))


def test_a_dask_frame_loses_nothing(merlin_backend: Backend) -> None:
    """Its lists stay lists."""
    needs("dask")
    table, schema = awkward(merlin_backend)
    frame = merlin_backend.dataset(table, schema, 3).to_ddf()
    assert frame.npartitions == 3
    assert_same_table(Dataset(frame.compute()).to_arrow(), table)


def test_a_result_has_the_type_of_its_input(merlin_backend: Backend) -> None:
    """A Dask frame gives the frames that it is made of."""
    table = pa.table({"id": [2, 1, 3]})
    kind = type(merlin_backend.partitions(table)[0])
    data = merlin_backend.dataset(table, npartitions=2)
    for derived in (data, data.repartition(3), data.take(2), *data.split(0.5)):
        results = derived.compute(), derived.head(), *derived.to_iter()
        assert {type(result) for result in results} == {kind}


def test_the_schema_decides_columns_order_and_types(merlin_backend: Backend) -> None:
    """A value that does not fit is an error."""
    schema = Schema([ColumnSchema("b", dtype="float32"), ColumnSchema("a", dtype="int8")])
    table = pa.table({"a": [127, 128], "b": [1, 2], "c": [0, 0]})
    expected = pa.table({"b": pa.array([1], "float32"), "a": pa.array([127], "int8")})
    assert_same_table(merlin_backend.dataset(table[:1], schema).to_arrow(), expected)
    with pytest.raises(ValueError, match="'a'"):
        merlin_backend.dataset(table, schema).to_arrow()


def test_a_dataset_owns_its_schema(merlin_backend: Backend) -> None:
    """An edit reaches neither the schema that was given nor an earlier dataset."""
    table, given = awkward(merlin_backend)
    data = merlin_backend.dataset(table, given)
    earlier = data.take(1)
    data.schema["k"].remove_tag(tag=[Tags.USER])
    assert list(data.take(1).schema["k"].tags) == [Tags.ID]
    for schema in (given, earlier.schema):
        assert_same_schema(schema, awkward(merlin_backend)[1])


def test_filters_compare_exactly(merlin_backend: Backend) -> None:
    """No integer passes through a float."""
    table = pa.table({"id": [0, 1, 2], "big": [2**53, 2**53 + 1, 2**53 + 2]})
    data = Dataset(merlin_backend.from_arrow(table), columns="id", filters=[("big", ">", 2**53)])
    assert data.to_arrow().to_pydict() == {"id": [1, 2]}
