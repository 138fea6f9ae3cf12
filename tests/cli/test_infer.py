from pathlib import Path

import pytest

from merlin_schema import dumps, load, loads


def test_the_schema_is_printed_or_saved(run):
    printed = run("infer orders.csv")
    assert (printed.status, printed.err) == (0, "")
    assert run("infer orders.csv -o new.json --dialect tfmd").status == 0
    assert loads(printed.out) == load("new.json")
    assert load("new.json").origin.dialect == "tfmd"
    assert run("validate new.json --data orders.csv --fail-on-warning").status == 0


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("-o schema.pbtxt", "--force"),
        ("--update schema.pbtxt", "has comments"),
        ("--output schema.pbtxt", "use -o"),
        ("--output new.json", "use -o"),
        ("--format junit", "use -o"),
        ("--data orders.csv", "without it"),
        ("-o new.txt", "end it in .pbtxt"),
        ("--update absent.pbtxt", "absent.pbtxt"),
        ("--update orders.csv", "not_a_schema"),
        ("absent.csv -o new.pbtxt", "absent.csv"),
    ],
)
def test_nothing_is_written_unasked(run, folder, flags, advice):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = run(f"infer orders.csv {flags}")
    assert (result.status, advice in result.err) == (2, True)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_update_shows_the_changes_and_says_that_comments_go(run):
    old = load("schema.pbtxt")
    preview = run("infer orders.csv --update schema.pbtxt -o -")
    assert "max went from 49999 to 51200" in preview.err
    assert load("schema.pbtxt") == old
    result = run("infer orders.csv --update schema.pbtxt --force")
    assert result.status == 0
    assert "max went from 49999 to 51200" in result.out
    assert "comments in schema.pbtxt were not carried over" in result.out
    assert load("schema.pbtxt") == loads(preview.out)
    assert run("validate schema.pbtxt --data orders.csv").status == 0


def test_update_keeps_the_dialect_and_leaves_a_fitting_file_alone(run):
    path = Path("mine.pbtxt")
    path.write_bytes(dumps(load("schema.pbtxt"), "text", "tfmd"))
    result = run("infer orders.csv --update mine.pbtxt --format json")
    assert [rule for rule, _ in result.named("warnings")] == [
        f"change.{name}" for name in ("null", "range", "allowed")
    ]
    assert load(path).origin.dialect == "tfmd"
    path.write_bytes(commented := b"# Mine.\n" + path.read_bytes())
    assert "unchanged" in run("infer orders.csv --update mine.pbtxt").out
    assert path.read_bytes() == commented


@pytest.mark.parametrize("flags", ["", "--update schema.pbtxt"])
def test_a_broken_record_is_named(run, flags):
    Path("bad.csv").write_text("a,b\n1,x\n2,y\n1,2,3\n4,z\n")
    result = run(f"infer bad.csv -o new.pbtxt {flags}")
    assert (result.status, "line 4" in result.err) == (2, True)


def test_reading_flags_and_a_store(run, s3):
    Path("odd.csv").write_text("1;2,5\n")
    flags = [f"--storage-option={key}={value}" for key, value in s3.options.items()]
    line = f"infer odd.csv --sep ; --decimal , --no-header --names a,b -o {s3.url}/s.pbtxt"
    assert run(line, *flags).status == 0
    assert load(f"{s3.url}/s.pbtxt", s3.options)["b"].dtype.name == "float64"
    assert run(line, *flags).status == 2


def test_a_printed_schema_is_text_or_json(run):
    printed = run("infer orders.csv --format json")
    assert len(printed.json["column"]) == len(loads(run("infer orders.csv").out))


def test_changes_that_would_cost_comments_are_shown_to_be_made_by_hand(run):
    assert "max went from 49999 to 51200" in run("infer orders.csv --update schema.pbtxt").err


def test_a_saved_profile_stands_for_its_data(run):
    Path("a.csv").write_text("size,price\n" + "S,1.5\nM,2.5\n" * 20)
    assert run("profile a.csv -o a.pb").status == 0
    assert loads(run("infer a.pb").out) == loads(run("infer a.csv").out)
