"""Every release must open what the first one stored. Never write `format_1/` again.

It holds one overwrite at three moments: just committed, with half of its files moved, and finished.
"""

import shutil
from pathlib import Path

import pytest

from merlin_schema import ColumnSchema, Schema

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

ITEM = ColumnSchema("item", ["item", "id"], dtype="int32", min=0, max=9)
SCHEMA = Schema([ColumnSchema("shop", dtype="string"), ITEM], name="new")


def rows(folder):
    return set(zip(*folder.read().values(), strict=True))


@pytest.mark.parametrize("moment", ["committed", "moving", "finished"])
def test_a_folder_in_format_1_is_read_and_added_to(disk, moment):
    shutil.copytree(Path(__file__).parent / "format_1" / moment, disk.url)
    assert (disk.open().schema, rows(disk)) == (SCHEMA, {("a/b", 7), (None, 8)})
    disk.write({"shop": ["c"], "item": [9]}, mode="append", partition_on="shop")
    assert (disk.open().schema, rows(disk)) == (SCHEMA, {("a/b", 7), (None, 8), ("c", 9)})
    assert (len(disk.parts()), len(disk.names())) == (3, 5)
