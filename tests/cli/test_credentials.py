import argparse
from pathlib import Path

import pytest

from merlin_cli.credentials import Redactor, storage_option

SECRET = "s3cr3t/+Value"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("anon=True", True),
        ("block_size=5", 5),
        ("secret=12345", "12345"),
        ("token=a=b", "a=b"),
        ('client_kwargs={"region_name": "x"}', {"region_name": "x"}),
    ],
)
def test_values_of_storage_options(text, value):
    assert storage_option(text) == (text.partition("=")[0], value)


def test_broken_json_is_refused():
    with pytest.raises(argparse.ArgumentTypeError, match="client_kwargs is not a JSON object"):
        storage_option("client_kwargs={oops")


def test_short_values_are_hidden_as_words_and_switches_not_at_all():
    options = ["key=row", "anon=true", 'client_kwargs={"a": {"b": "inner"}}']
    redact = Redactor([f"--storage-option={option}" for option in options])
    assert redact("row, rows, true, inner") == "***, rows, true, ***"


@pytest.mark.parametrize("form", ["text", "json"])
@pytest.mark.parametrize(
    "arguments",
    [
        f"memory://me:{SECRET}@shop/absent.pbtxt",
        f"schema.pbtxt --data absent://me:{SECRET}@shop/data",
        f"schema.pbtxt --storage-option {SECRET}",
        f"schema.pbtxt --storage-options secret={SECRET}",
        f"schema.pbtxt --storage-optoin=secret={SECRET}",
        f"schema.pbtxt --storage-option key=me secret={SECRET}",
        f"schema.pbtxt --storage-option client_kwargs={{{SECRET}",
    ],
)
def test_no_mistake_shows_a_credential(run, arguments, form):
    result = run(f"validate --format {form} {arguments}")
    assert result.status == 2
    assert "s3cr3t" not in result.out + result.err


def test_urls_inside_a_schema_lose_their_passwords(run):
    Path("s.pbtxt").write_text('column { name: "a" description: "ftp://me:s3cr3t@127.0.0.1/a" }')
    for line in ("validate s.pbtxt", "show s.pbtxt --format json"):
        assert "ftp://127.0.0.1/a" in run(line).out


def test_a_schema_and_its_data_on_s3(run, s3):
    options = [f"--storage-option={key}={value}" for key, value in s3.options.items()]
    s3.filesystem.put("orders.csv", f"{s3.url}/d/orders.csv")
    s3.filesystem.put("schema.pbtxt", f"{s3.url}/commented.pbtxt")
    results = [
        run(f"convert schema.pbtxt {s3.url}/d/schema.pbtxt", *options),
        run(f"validate {s3.url}/d", *options),
        run(f"convert schema.pbtxt {s3.url}/commented.pbtxt", *options),
        run(f"validate {s3.url}/absent.json", *options),
        run(f"validate {s3.url}/d --storage-option=secert=s3cr3t", *options),
    ]
    assert [result.status for result in results] == [0, 1, 2, 2, 2]
    assert f"{s3.url}/d/orders.csv, line 4" in results[1].out
    assert not any(word in r.out + r.err for r in results for word in ("dummy-", "s3cr3t"))


def test_a_password_stays_hidden_in_a_value_that_is_cut_short(run, folder):
    (folder / "s.pbtxt").write_text('column { name: "url" dtype: "string" max_string_length: 1 }')
    (folder / "d.csv").write_text(f"url\nftp://user:hunter2{'x' * 100}@example.invalid/a\n")
    result = run("validate s.pbtxt --data d.csv")
    assert "value.length" in result.out
    assert "hunter2" not in result.out
