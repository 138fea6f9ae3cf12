"""The schemas that workflows, merges and writes derive state no fact without effect."""

import pyarrow as pa
import pytest

from merlin_conformance.dag.built_ins import BUILT_INS
from merlin_dag import Workflow, ops
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, infer, lint, load


def ineffective(schema):
    return [w.message for w in lint(schema).warnings if w.rule == "schema.no_effect"]


def dataset(values, **facts):
    return Dataset(pa.table({"a": values}), schema=Schema([ColumnSchema("a", **facts)]))


@pytest.mark.parametrize("name", BUILT_INS)
def test_an_operator_on_an_inferred_schema(name):
    table, make = BUILT_INS[name]
    fitted = Workflow(make()).fit(Dataset(table, schema=infer(table)))
    assert not ineffective(fitted.output_schema)


def test_types_and_lengths_that_a_fit_settles():
    lists = dataset([[1, 2]], dims=(None, None), allow_flat=True, allow_nan=False)
    assert not ineffective(Workflow(["a"] >> ops.ValueCount()).fit(lists).output_schema)


def test_a_cast_while_writing(tmp_path):
    floats = dataset([1.0], dtype="float64", allow_nan=False)
    floats.to_parquet(tmp_path / "t", dtypes={"a": "int32"})
    assert not ineffective(load(tmp_path / "t"))


@pytest.mark.parametrize("how", ["inner", "outer"])
def test_a_merge_of_keys_of_two_types(how):
    floats, integers = dataset([1.0], dtype="float64", allow_nan=False), dataset([1], dtype="int8")
    assert not ineffective(Dataset.merge(integers, floats, on="a", how=how).schema)


def test_an_outer_merge_of_strings_that_parse_differently():
    left = dataset([" 1"], dtype="string", parses_as="int64", max=9)
    right = dataset(["nan"], dtype="string", parses_as="float32", max=9)
    assert Dataset.merge(left, right, on="a", how="outer").check().ok
