"""Every operator on the forms of data that are no backend of the conformance kit."""

import copy
import pickle
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from merlin_conformance.dag.built_ins import BUILT_INS
from merlin_conformance.dag.subject import WholeTables
from merlin_conformance.tables import assert_same_table
from merlin_io import Dataset

pytestmark = pytest.mark.parametrize("name", BUILT_INS)


@cache
def workflow_of(name):
    table, make = BUILT_INS[name]
    return WholeTables(make()).fit(table)


def inputs(name):
    table = BUILT_INS[name][0]
    nulls = pa.table({field.name: pa.nulls(3, field.type) for field in table.schema})
    return table, table[:0], table[3:7], nulls


def as_pandas(table):
    nullable = {pa.int32(): pd.Int32Dtype(), pa.int64(): pd.Int64Dtype()}
    frame = table.to_pandas(types_mapper=nullable.get)
    for name in {"ints", "texts"} & set(frame):
        frame[name] = pd.Series(table[name].to_pylist(), dtype=object)
    return frame.set_axis(np.arange(len(table))[::-1] // 2)  # An index that is no help.


def as_arrays(table):
    arrays = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_primitive(column.type):
            arrays[name] = np.ma.array(column.fill_null(9).to_numpy(), mask=column.is_null())
        else:
            arrays[name] = np.fromiter(column.to_pylist(), object, len(column))
    return arrays


def listed(arrays, name):
    if name in arrays:
        return arrays[name].tolist()
    values, offsets = arrays[name + "__values"].tolist(), arrays[name + "__offsets"]
    return [values[offsets[row] : offsets[row + 1]] for row in range(len(offsets) - 1)]


def test_nulls_without_a_type_give_what_typed_ones_give(name):
    typed, transform = inputs(name)[-1], workflow_of(name).transform
    untyped = pa.table(dict.fromkeys(typed.column_names, pa.nulls(3)))
    assert_same_table(transform(untyped), transform(typed))


def test_a_frame_of_python_lists_with_an_odd_index_gives_the_same_and_is_left_alone(name):
    for table in inputs(name):
        frame, transform = as_pandas(table), workflow_of(name).transform
        assert_same_table(Dataset(transform(frame)).to_arrow(), transform(table))
        pd.testing.assert_frame_equal(frame, as_pandas(table))


def test_masked_arrays_give_the_same_and_are_left_alone(name):
    for table in inputs(name):
        arrays, wanted = as_arrays(table), workflow_of(name).transform(table)
        before = copy.deepcopy(arrays)
        output = workflow_of(name).transform(arrays)
        found = {column: listed(output, column) for column in wanted.column_names}
        assert repr(found) == repr(wanted.to_pydict())
        for column in arrays:
            assert np.asarray(arrays[column]).tolist() == np.asarray(before[column]).tolist()
            assert arrays[column].tolist() == before[column].tolist()


def test_a_dask_frames_metadata_is_true(name):
    output = workflow_of(name).transform(Dataset(inputs(name)[0], npartitions=3).to_ddf())
    assert output.dtypes.to_dict() == output.compute(scheduler="sync").dtypes.to_dict()


def test_plain_pickle_is_enough(name):
    table, workflow = inputs(name)[0], workflow_of(name)
    assert_same_table(
        pickle.loads(pickle.dumps(workflow)).transform(table), workflow.transform(table)
    )
