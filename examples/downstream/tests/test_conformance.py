"""The kit brings the data and the expectations."""

import pytest
from shop_features import Popularity, write_sqlite

from merlin_conformance import ReaderSuite, operator_checks


@operator_checks(Popularity(min_count=2), columns={"item": "int64", "brand": "string"})
def test_popularity(check):
    """Runs once for each check and backend."""
    check()


class TestSqlite(ReaderSuite):
    """Each test stores a table and reads it back."""

    types = ("bool", "int64", "float64", "string", "binary")

    @pytest.fixture
    def open_table(self, tmp_path):
        """An Arrow table in, something that `Dataset` opens out."""

        def open_table(table):
            write_sqlite(table, tmp_path / "shop.db", "orders")
            return tmp_path / "shop.db"

        return open_table
