"""`validate --table`."""

import pytest

SCHEMA = """format_version: 1
column { name: "id" dtype: "string" }
column { name: "boss" dtype: "string" }
foreign_key { column: "boss" table: "staff" references: "id" }
"""
CHECK = "validate staff.pbtxt --data staff.csv"


@pytest.fixture(autouse=True)
def staff(folder):
    (folder / "staff.pbtxt").write_text(SCHEMA)
    (folder / "staff.csv").write_text("id,boss\n001,\n002,001\n003,009\n")
    (folder / "board.csv").write_text("id\n009\n")


def test_a_table_is_bound_to_one_path_or_to_several(run):
    result = run(f"{CHECK} --table staff=staff.csv --quarantine split")
    assert (result.status, "`boss` is not in `staff` (`id`)" in result.out) == (1, True)
    assert "Wrote 1 invalid row" in result.out
    assert run(f"{CHECK} --table staff=staff.csv --table staff=board.csv").status == 0


@pytest.mark.parametrize("path", ["staff.csv", "./staff.csv"])
def test_a_row_may_refer_to_one_that_where_leaves_out(run, folder, path):
    (folder / "staff.csv").write_text("001,\n002,001\n")
    flags = "--no-header --names id,boss --where boss<id"
    result = run(f"{CHECK} --table staff={path} {flags}")
    assert (result.status, "Checked 1 row" in result.out) == (0, True), result


@pytest.mark.parametrize(
    ("line", "says"),
    [
        (CHECK, "give it with --table staff=PATH"),
        (f"{CHECK} --table stuff=staff.csv", "did you mean 'staff'?"),
        (f"{CHECK} --table staff.csv", "write NAME=PATH"),
        (f"{CHECK} --table staff=bored.csv", "did you mean `board.csv`?"),
        (f"{CHECK} --table staff=board.csv --output board.csv", "board.csv"),
        ("validate staff.pbtxt --table staff=staff.csv", "add --data PATH"),
    ],
)
def test_a_key_that_cannot_be_checked_is_no_pass(run, line, says):
    result = run(line)
    assert (result.status, says in result.out + result.err) == (2, True), result
