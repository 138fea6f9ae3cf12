"""What holds for every operator. A newly exported one fails here until it has an entry."""

import copy
import json
import pickle
import warnings
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from merlin_dag import Operator, Workflow, ops
from merlin_io import Dataset
from merlin_schema import Schema, Tags, check

TABLE = pa.table(
    {
        "key": pa.array([3, 1, 3, 2, None, 1, 3, 2], pa.int32()),
        "int": [2**60 + 1, None, 0, 7, 7, -4, 90, None],
        "float": pa.array([0.5, 3.0, None, 8.25, 1.0, None, 0.0, 2.5], pa.float32()),
        "text": ["a", None, "b", "a", "", "é", "b", "a"],
        "ints": pa.array(
            [[1, 2, 3], [], None, [4, None], [5], [6, 7, 8, 9], [], [0]], pa.list_(pa.int16())
        ),
        "texts": [["a"], None, [], ["b", None, "a"], ["c"], [], ["a", "a"], ["d"]],
    }
)
EVERY = TABLE.column_names
NUMBERS = ["int", "float", "ints"]
ITEMS = pa.table(
    {"key": [2, 3, None, 9], "big": [2**62 + 1, None, 5, 6], "words": [["x"], [], None, ["y"]]}
)
VOCABULARY = {"[PAD]": 0, "[UNK]": 1, "a": 2, "b": 3}
TOKENIZER = json.dumps(
    {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {"type": "WordLevel", "vocab": VOCABULARY, "unk_token": "[UNK]"},
    }
)
INPUTS = {
    "whole": TABLE,
    "empty": TABLE.slice(0, 0),
    "all null": pa.table({f.name: pa.nulls(3, f.type) for f in TABLE.schema}),
    "sliced": TABLE.slice(3, 4),
}


def doubled(column):
    return column * 2


def with_a_key(frame):
    return frame["key"] > 1


def fitted(node):
    return Workflow(node).fit(TABLE)


def decoding():
    codes = fitted(["text", "ints"] >> ops.Categorify())
    return ["text", "ints"] >> ops.TransformWorkflow(codes) >> ops.Decategorify(codes)


@dataclass
class Case:
    """How to build a pipeline that ends in an operator."""

    node: object
    groups: bool = False  # Then rows depend on each other, and come in any order of partitions.
    allow: list = field(default_factory=list)


def of(name, columns, *arguments, **options):
    return Case(lambda: columns >> getattr(ops, name)(*arguments, **options))


AGGREGATES = ["list", "first", "last", "count", "nunique", "min", "max"]
CASES = {
    "AddMetadata": of("AddMetadata", EVERY, Tags.ITEM, {"unit": "m"}),
    "AddProperties": of("AddProperties", EVERY, {"sizes": [1, 2]}),
    "AddTags": of("AddTags", EVERY, ["mine", Tags.CONTEXT]),
    "Bucketize": of("Bucketize", NUMBERS, [0, 2.5, 7]),
    "Categorify": of("Categorify", ["int", "text", "ints", "texts"]),
    "Clip": of("Clip", NUMBERS, 1, 7),
    "Decategorify": Case(decoding),
    "Dropna": of("Dropna", ["int", "text", "ints"]),
    "FillMedian": of("FillMedian", NUMBERS, add_binary_cols=True),
    "FillMissing": of("FillMissing", NUMBERS, -1, add_binary_cols=True),
    "FillMissing of text": of("FillMissing", ["text", "texts"], "?"),
    "Filter": Case(lambda: EVERY >> ops.Filter(with_a_key), allow=[with_a_key]),
    "Groupby": Case(
        lambda: (
            EVERY
            >> ops.Groupby(
                "key",
                "float",
                {
                    "int": [*AGGREGATES, "sum", "mean", "median", "std", "var"],
                    "float": [*AGGREGATES, "sum", "mean", "median", "std", "var"],
                    "text": AGGREGATES,
                    "ints": ["list", "first", "last", "count"],
                },
            )
        ),
        groups=True,
    ),
    "HashBucket": of("HashBucket", EVERY, 5),
    "JoinExternal": of("JoinExternal", EVERY, ITEMS, "key"),
    "JoinExternal inner": of("JoinExternal", EVERY, ITEMS, "key", "inner"),
    "LambdaOp": Case(lambda: ["float"] >> ops.LambdaOp(doubled, dtype="float32"), allow=[doubled]),
    "ListSlice": of("ListSlice", ["ints", "texts"], 1, 3),
    "ListSlice padded": of("ListSlice", ["ints"], -3, pad=True),
    "ListSlice padded text": of("ListSlice", ["texts"], 2, pad=True, pad_value=""),
    "LogOp": of("LogOp", ["key", "float", "ints"]),
    "Normalize": of("Normalize", NUMBERS),
    "NormalizeMinMax": of("NormalizeMinMax", NUMBERS, "float32"),
    "RemoveMetadata": Case(
        lambda: EVERY >> ops.AddMetadata("a", {"b": 1}) >> ops.RemoveMetadata("a", "b")
    ),
    "RemoveTags": Case(lambda: EVERY >> ops.TagAsItemID() >> ops.RemoveTags(Tags.ID)),
    "Rename": of("Rename", EVERY, postfix="_new"),
    "TagAsItemFeatures": of("TagAsItemFeatures", EVERY),
    "TagAsItemID": of("TagAsItemID", ["key", "ints"]),
    "TagAsUserFeatures": of("TagAsUserFeatures", EVERY),
    "TagAsUserID": of("TagAsUserID", ["key", "ints"]),
    "Tokenize": of("Tokenize", ["text", "texts"], TOKENIZER),
    "TransformWorkflow": Case(
        lambda: NUMBERS >> ops.TransformWorkflow(fitted(NUMBERS >> ops.Normalize()))
    ),
    "UDF": Case(lambda: ["int", "float"] >> ops.UDF(doubled), allow=[doubled]),
    "Validate": of("Validate", EVERY),
    "Validate given": of("Validate", EVERY, Schema.from_arrow(TABLE.schema)),
    "ValueCount": of("ValueCount", EVERY),
}
every_case = pytest.mark.parametrize("name", CASES)
every_input = pytest.mark.parametrize("given", INPUTS)


@cache
def workflow_of(name):
    return fitted(CASES[name].node())


@cache
def expected(name, given):
    return workflow_of(name).transform(INPUTS[given], strict=True)


def assert_same(name, found, wanted):
    assert found.schema.equals(wanted.schema)
    if CASES[name].groups:
        found = found.sort_by("key")
    assert found.to_pylist() == wanted.to_pylist()


def from_pandas(frame, like):
    assert list(frame.columns) == like.column_names
    arrays = [pa.array(frame[f.name], from_pandas=True) for f in like.schema]
    return pa.table(arrays, like.column_names).cast(like.schema)


def as_pandas(table):
    nullable = {pa.int32(): pd.Int32Dtype(), pa.int64(): pd.Int64Dtype()}
    frame = table.to_pandas(types_mapper=nullable.get)
    for name in ("ints", "texts"):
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


def test_every_exported_operator_has_an_entry():
    exported = {
        name
        for name in ops.__all__
        if isinstance(kind := getattr(ops, name), type) and issubclass(kind, Operator)
    }
    assert exported == {name.split()[0] for name in CASES}


@every_case
@every_input
def test_the_output_meets_its_schema(name, given):
    output, schema = expected(name, given), workflow_of(name).output_schema
    assert output.column_names == schema.column_names
    assert check(output, schema, strict_dtypes=True).ok
    output.validate(full=True)


@every_case
def test_a_slice_gives_what_a_copy_of_it_gives(name):
    fresh = pa.Table.from_pylist(INPUTS["sliced"].to_pylist(), TABLE.schema)
    assert_same(name, workflow_of(name).transform(fresh), expected(name, "sliced"))


@every_case
def test_nulls_without_a_type_give_what_typed_ones_give(name):
    untyped = pa.table(dict.fromkeys(EVERY, pa.nulls(3)))
    assert_same(name, workflow_of(name).transform(untyped), expected(name, "all null"))


@every_case
@every_input
def test_pandas_gives_the_same_and_is_left_alone(name, given):
    frame, wanted = as_pandas(INPUTS[given]), expected(name, given)
    output = workflow_of(name).transform(frame)
    assert_same(name, from_pandas(output, wanted), wanted)
    pd.testing.assert_frame_equal(frame, as_pandas(INPUTS[given]))


@every_case
@every_input
def test_arrays_give_the_same_and_are_left_alone(name, given):
    arrays, wanted = as_arrays(INPUTS[given]), expected(name, given)
    before = copy.deepcopy(arrays)
    output = workflow_of(name).transform(arrays)
    assert {column: listed(output, column) for column in wanted.column_names} == wanted.to_pydict()
    for column in EVERY:
        assert np.asarray(arrays[column]).tolist() == np.asarray(before[column]).tolist()
        assert arrays[column].tolist() == before[column].tolist()


@every_case
@every_input
def test_partitions_give_the_same(name, given):
    output = workflow_of(name).transform(Dataset(INPUTS[given], npartitions=3), strict=True)
    assert_same(name, output.to_arrow(), expected(name, given))


@every_case
def test_dask_gives_the_same_and_its_metadata_is_true(name):
    output = workflow_of(name).transform(Dataset(TABLE, npartitions=3).to_ddf())
    frame, wanted = output.compute(scheduler="sync"), expected(name, "whole")
    assert output.dtypes.to_dict() == frame.dtypes.to_dict()
    assert_same(name, from_pandas(frame, wanted), wanted)


@every_case
def test_single_rows_give_the_same(name):
    workflow = workflow_of(name)
    rows = [workflow.transform(row) for row in TABLE.to_pylist()]
    if CASES[name].groups:
        alone = [workflow.transform(TABLE.slice(row, 1)) for row in range(len(TABLE))]
        assert rows == pa.concat_tables(alone).to_pylist()
    else:
        assert [row for row in rows if row is not None] == expected(name, "whole").to_pylist()


@every_case
def test_fitting_by_partitions_gives_the_same(name):
    wanted = expected(name, "whole")
    workflow = Workflow(CASES[name].node()).fit(Dataset(TABLE, npartitions=5))
    assert workflow.output_schema == workflow_of(name).output_schema
    assert_same(name, workflow.transform(TABLE), wanted)


@every_case
@pytest.mark.parametrize("given", ["empty", "all null"])
def test_it_can_be_fitted_to_no_values(name, given):
    wanted = expected(name, given)
    output = Workflow(CASES[name].node()).fit(INPUTS[given]).transform(INPUTS[given], strict=True)
    assert (output.schema, len(output)) == (wanted.schema, len(wanted))


@every_case
def test_it_gives_the_same_after_saving_and_after_pickling(name, tmp_path):
    workflow = workflow_of(name)
    with warnings.catch_warnings(action="error"):
        workflow.save(tmp_path)
    loaded = Workflow.load(tmp_path, allow=CASES[name].allow)
    assert loaded.output_schema == workflow.output_schema
    assert_same(name, loaded.transform(TABLE), expected(name, "whole"))
    if not CASES[name].allow:  # Plain pickle cannot import this file's functions.
        unpickled = pickle.loads(pickle.dumps(workflow))
        assert_same(name, unpickled.transform(TABLE), expected(name, "whole"))
