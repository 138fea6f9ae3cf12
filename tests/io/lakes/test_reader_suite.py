"""Both formats meet the kit's cases for readers."""

import itertools

import pytest

from merlin_conformance import ReaderSuite
from tests.io.lakes.lake_tables import Delta, Iceberg, table_of

TYPES = (
    *("bool", "int32", "float32", "float64", "string", "binary", "date", "decimal(30, 2)"),
    *("list<int64>", "list<list<string>>", "struct<x: int64, y: list<string>>"),
    "timestamp[us, UTC]",
)

pytestmark = pytest.mark.filterwarnings("ignore:.*only the catalog knows")


def opener(kind, folder):
    numbers = itertools.count()

    def open_table(rows):
        (own := folder / str(next(numbers))).mkdir()
        return table_of(kind, own, rows).path

    return open_table


class TestDelta(ReaderSuite):
    types = (*TYPES, "int8")

    @pytest.fixture
    def open_table(self, tmp_path):
        return opener(Delta, tmp_path)


@pytest.mark.slow
class TestIceberg(ReaderSuite):
    types = (*TYPES, "time[us]")

    @pytest.fixture
    def open_table(self, tmp_path):
        return opener(Iceberg, tmp_path)
