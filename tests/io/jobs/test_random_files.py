import random

import duckdb
import polars as pl
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema
from merlin_schema.constraints.custom import CustomRule
from tests.oracle import expected, random_case, verdicts, with_random_rules


def by_pyarrow(table, path, rng):
    pq.write_table(
        table,
        path,
        row_group_size=rng.randint(1, 8),
        write_statistics=rng.random() < 0.9,
        use_dictionary=rng.random() < 0.5,
        data_page_version=rng.choice(["1.0", "2.0"]),
        store_decimal_as_integer=rng.random() < 0.5,
    )


def by_polars(table, path, rng):
    pl.from_arrow(table).write_parquet(path, row_group_size=rng.randint(1, 8))


def by_duckdb(table, path, rng):
    duckdb.from_arrow(table).write_parquet(str(path))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("write", "cases", "least"), [(by_pyarrow, 300, 30), (by_polars, 100, 10), (by_duckdb, 180, 10)]
)
def test_footers_and_scans_agree_with_a_row_by_row_checker(tmp_path, write, cases, least):
    rng, path, proved = random.Random(write.__name__), tmp_path / "data.parquet", 0
    rules_proved = 0
    for case in range(cases):
        table, schema = random_case(rng)
        write(table, path, rng)
        default, scanned = (Dataset(path).check(schema, scan=scan) for scan in (False, True))
        assert verdicts(default) == expected(table, schema), (schema, table)
        assert (default.errors, default.warnings) == (scanned.errors, scanned.warnings)
        assert scanned.coverage.chunks_proved == 0
        proved += default.coverage.chunks_proved
        if case % 3 == 0:
            bare = Schema(ColumnSchema(c.name, dtype=c.dtype, dims=c.shape) for c in schema)
            schema = with_random_rules(random.Random(case), table, bare)
            default, scanned = (Dataset(path).check(schema, scan=scan) for scan in (False, True))
            assert verdicts(default) == expected(table, schema), (schema, table)
            assert default.errors == scanned.errors
        if case % 3 == 1:  # Each column here has a rule, so only statistics can spare reading it.
            bare = Schema(ColumnSchema(c.name, dtype=c.dtype, dims=c.shape) for c in schema)
            for rule in CustomRule.of(with_random_rules(random.Random(case), table, bare)):
                schema = Schema(bare[list(rule.columns)], rules=[rule.rule], allow_undeclared=True)
                report = Dataset(path).check(schema)
                assert verdicts(report) == expected(table, schema), (schema, table)
                rules_proved += report.coverage.chunks_proved > 0
    assert proved > least
    assert rules_proved > least
