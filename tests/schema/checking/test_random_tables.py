import random

import pyarrow as pa
import pytest

from merlin_schema import check, load, save
from tests.oracle import expected, random_case, verdicts, with_random_rules


@pytest.mark.parametrize("seed", range(4))
def test_the_engine_agrees_with_a_row_by_row_checker(seed):
    rng = random.Random(seed)
    for case in range(200):
        table, schema = random_case(rng)
        schema = schema if case % 4 else with_random_rules(rng, table, schema)
        table = table.slice(rng.randint(0, 3))
        rechunked = pa.Table.from_batches(table.to_batches(rng.randint(1, 20)), table.schema)
        assert verdicts(check(rechunked, schema)) == expected(table, schema), (schema, table)


@pytest.mark.slow
@pytest.mark.parametrize("dialect", ["native", "tfmd"])
@pytest.mark.parametrize("suffix", ["pbtxt", "json", "pb"])
def test_saving_a_schema_never_changes_a_verdict(tmp_path, dialect, suffix):
    rng, path = random.Random(dialect + suffix), tmp_path / f"schema.{suffix}"
    for _ in range(40):
        table, schema = random_case(rng)
        save(schema, path, dialect=dialect)
        assert verdicts(check(table, load(path))) == expected(table, schema), schema
