"""An ordered categorical is never ordered by its plain values."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from merlin_dag import Workflow, ops
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Rule, Schema, check
from merlin_schema.expressions import compile_expression

SIZES = ["S", "M", "L"]
FRAME = pd.DataFrame({"size": pd.Categorical(SIZES, SIZES, ordered=True)})
ENUM = pl.DataFrame({"size": pl.Series(SIZES, dtype=pl.Enum(SIZES))})
REFUSAL = "'size' is an ordered categorical"
SCHEMA = Schema(
    [ColumnSchema("size", dtype="string")],
    rules=[
        Rule("above", each_row="size > 'M'"),
        Rule("most", table="max(size) = 'S'"),
        Rule("listed", each_row="size IN ('S', 'M', 'L') AND size::TEXT > 'A'"),
    ],
)


@pytest.mark.parametrize(("frame", "write"), [(FRAME, "to_parquet"), (ENUM, "write_parquet")])
def test_checks_filters_and_workflows_refuse_by_name(tmp_path, frame, write):
    getattr(frame, write)(path := tmp_path / "sizes.parquet")
    for report in (check(frame, SCHEMA), Dataset(frame).check(SCHEMA), Dataset(path).check(SCHEMA)):
        assert not report.errors
        assert [f.rule for f in report.unchecked] == ["custom.above", "custom.most"]
        assert REFUSAL in report.unchecked[0].message
    for source in (frame, path):
        with pytest.raises(ValueError, match=REFUSAL):
            Dataset(source, where="size > 'M'").to_arrow()
        assert len(Dataset(source, where="size = 'M'").to_arrow()) == 1
    validate = ops.Validate(SCHEMA.with_facts(rules=SCHEMA.rules[:1]))
    with pytest.raises(ValueError, match=REFUSAL):
        Workflow(["size"] >> validate).fit_transform(Dataset(frame)).to_arrow()


def test_values_are_followed_through_lists_structs_and_choices():
    size = pa.dictionary(pa.int8(), pa.string(), ordered=True)
    found = pa.schema({"s": size, "l": pa.list_(size), "r": pa.struct({"s": size, "n": pa.int8()})})
    for text in (
        "coalesce('S', s) BETWEEN 'S' AND 'M'",
        "least(l[1], 'M')",
        "list_max(l)",
        "r.s < 'M'",
    ):
        with pytest.raises(ValueError, match="is an ordered categorical"):
            compile_expression(text, found=found)
    for text in ("CASE s WHEN 'S' THEN 1 END > 0", "r.n > 0", "len(l) > 0"):
        assert compile_expression(text, found=found).is_typed
