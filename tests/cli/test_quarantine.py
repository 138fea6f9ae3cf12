import pytest

from merlin_io import Dataset

LINE = "validate schema.pbtxt --data orders.csv --quarantine out"


def test_the_rows_are_split_and_the_verdict_stays(run):
    result = run(LINE)
    assert result.status == 1
    assert "Wrote 6 valid rows" in result.out
    assert "Wrote 4 invalid rows" in result.out
    assert run("validate out/valid").status == 0
    again = run(LINE)
    assert again.status == 2
    assert "holds data" in again.err


def test_waived_rules_keep_their_rows_valid(run):
    run(LINE, "--ignore", "value.max:item_id")
    assert Dataset("out/invalid").num_rows == 2


def test_an_unreadable_file_means_that_nothing_is_written(run, folder):
    (folder / "cut.parquet").write_bytes(b"PAR1")
    result = run(LINE, "--data", "cut.parquet")
    assert result.status == 2
    assert "Nothing was written to out." in result.out
    assert not (folder / "out").exists()


@pytest.mark.parametrize("schemas", ["schema.pbtxt", "schema.pbtxt other.pbtxt"])
def test_it_needs_one_table(run, schemas):
    result = run(f"validate {schemas} --quarantine out")
    assert result.status == 2
    assert "--quarantine" in result.err
