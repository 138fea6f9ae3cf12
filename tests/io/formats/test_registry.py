"""A format that another package adds works wherever a built-in one does."""

import gzip
import tomllib
from pathlib import Path

import pyarrow as pa
import pytest

from merlin_io import Dataset
from merlin_io.formats.registry import FORMATS
from merlin_schema import ColumnSchema, Schema
from tests.plugins import forget, install

EXAMPLE = Path(__file__).parents[3] / "examples" / "downstream"
TABLE = pa.table({"id": [1, 2, 30], "name": ["a", None, "c"]})
SCHEMA = Schema([ColumnSchema("id", dtype="int64", max=9), ColumnSchema("name", dtype="string")])


@pytest.fixture
def database(tmp_path, monkeypatch):
    """A file in the example's format, with the example's entry points installed."""
    groups = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]
    (info := tmp_path / "site" / "shop_features-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: shop-features\nVersion: 1\n")
    lines = [f"{name} = {where}" for name, where in groups[FORMATS.group].items()]
    (info / "entry_points.txt").write_text("\n".join([f"[{FORMATS.group}]", *lines]))
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.syspath_prepend(EXAMPLE)
    from shop_features import write_sqlite

    (tmp_path / "data").mkdir()
    write_sqlite(TABLE, path := tmp_path / "data" / "shop.sqlite", "orders")
    forget(FORMATS)
    yield path
    forget(FORMATS)


def test_it_is_known_by_its_suffix_its_signature_or_its_name(database):
    (zipped := database.with_name("shop.gz")).write_bytes(gzip.compress(database.read_bytes()))
    for data in (Dataset(database), Dataset(zipped), Dataset(zipped, engine="sqlite")):
        assert data.to_arrow() == TABLE
    with pytest.raises(ValueError, match=r"unknown engine 'sqlit'.*, sqlite"):
        Dataset(database, engine="sqlit").to_arrow()


def test_its_files_are_checked_filtered_and_quarantined(database, tmp_path):
    data = Dataset(database.parent, schema=SCHEMA, filters=[("id", ">", 1)])
    (finding,) = data.quarantine(tmp_path / "out").errors
    assert (finding.examples[0].file, finding.examples[0].row) == (str(database), 2)
    assert Dataset(tmp_path / "out" / "valid").to_arrow() == TABLE[1:2]
    assert (data.num_rows, data.profile().rows, data.infer().column_names) == (2, 2, ["id", "name"])


def test_a_file_that_it_cannot_read_is_a_finding(database):
    database.write_bytes(database.read_bytes()[:200])
    (finding,) = Dataset(database).check(SCHEMA).unchecked
    assert "the sqlite file is cut short or damaged" in finding.message


LINES = """
import pyarrow as pa
from merlin_io import Format

WORDS = Format(lambda file: pa.table({"line": list(file)}).to_reader(), suffixes=[".Words"])
"""


def test_its_file_can_be_read_by_lines_and_its_suffix_spelled_any_way(tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, "line_format", FORMATS.group, {"words": "WORDS"}, LINES)
    (path := tmp_path / "a.words").write_bytes(b"a,b\nc\n")
    forget(FORMATS)
    try:
        assert Dataset(path).to_arrow().to_pydict() == {"line": [b"a,b\n", b"c\n"]}
    finally:
        forget(FORMATS)
