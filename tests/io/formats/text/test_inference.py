"""Types without a schema: the quick pass, late cells, and the files of a folder."""

import random

import pyarrow as pa
import pytest

from merlin_io import Dataset
from merlin_io.formats.text import conventions, delimited
from merlin_io.formats.text.csv_chunks import CsvChunk
from merlin_schema import dtypes

# Plain cells of each kind, and the cells that might be mistaken for such.
PLAIN = [
    ["0", "-7", "123456789012345678"],
    ["3", "-12", "NA"],
    ["1.5", "-0.25", "3", "1e5", "nan"],
    ["true", "False"],
    ["2024-01-31", "2024-02-29"],
    ["2024-01-31 10:00:00.5", "2024-01-31T23:59", "2024-01-31"],
    ["2024-01-31T10:00:00Z", "2024-01-31 10:00+02:00"],
    ["tea", "0x", "two, words", "1\n2", 'a "b"'],
    [""],
]
ODD = [
    *("007", "+1", "-0", "0x1F", "1.0", "1.", ".5", "00.5", "1e999", "inf", "1,5", "1,234,567"),
    *(str(2**63), str(2**64), str(-(2**63)), "1" * 16, "1" * 16 + ".5", " 4", "null", "NaN"),
    *("t", "1", "2023-02-29", "1900-02-29", "2024-04-31", "31/01/2024", "2024-01-31 24:00"),
    *("2024-01-31T10:00:00.123456789", "2024-01-31T10:00Z", "2024-01-31", "10:30", "x", ""),
]


def random_table(rng):
    kinds, sep = rng.choices(PLAIN, k=rng.randint(1, 4)), rng.choice([",", "\t", ";", " ", "::"])
    rows = [[rng.choice(kind) for kind in kinds] for _ in range(40)]
    for _ in range(rng.randint(0, 3)):
        rng.choice(rows)[rng.randrange(len(kinds))] = rng.choice(ODD)
    share = rng.choice([0, 0, 0.2])

    def written(cell):
        needs_quotes = any(mark in cell for mark in (sep, '"', "\n")) or rng.random() < share
        return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell

    lines = [list("abcd")[: len(kinds)], *rows]
    end = rng.choice(["\n", "\r\n"])
    return "".join(sep.join(map(written, line)) + end for line in lines), sep


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 100)


@pytest.mark.slow
def test_the_quick_pass_gives_what_a_look_at_every_cell_does(read_csv, small_chunks, monkeypatch):
    def outcome(text, sep):
        try:
            return repr(read_csv(text, sizes=[2**22], whole=True, sep=sep, header=True))
        except ValueError as error:
            return str(error)

    def every_cell(reader, guesses):
        return reader._samples(list(guesses))

    def strictly(reader, name):
        return conventions.Style(name, reader._conventions, inferred=True)

    tables = [random_table(random.Random(seed)) for seed in range(60)]
    quick = [outcome(*table) for table in tables]
    monkeypatch.setattr(delimited.DelimitedReader, "_misfits", every_cell)
    monkeypatch.setattr(delimited.DelimitedReader, "_style", strictly)
    for table, found in zip(tables, quick, strict=True):
        assert found == outcome(*table), table


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("1", "2.5", pa.float64()),
        ("1", "007", pa.string()),
        ("1", str(2**63), pa.uint64()),
        ("1" * 17, "2.5", pa.string()),
        ("", "5", pa.int64()),
        ("2024-01-31", "2024-01-31 10:00", pa.timestamp("us")),
        ("01/02/2024", "soon", pa.string()),
    ],
)
@pytest.mark.parametrize("in_one_file", [True, False])
def test_a_late_cell_or_file_widens(tmp_path, small_chunks, early, late, expected, in_one_file):
    first, last = "n,v\n" + f"1,{early}\n" * 100, f"1,{late}\n"
    (tmp_path / "a.csv").write_text(first + last * in_one_file)
    if not in_one_file:
        (tmp_path / "b.csv").write_text("n,v\n" + last)
    column = Dataset(tmp_path).to_arrow()["v"]
    assert (column.type, len(column)) == (expected, 101)
    assert expected != pa.string() or [column[0].as_py(), column[-1].as_py()] == [early, late]


def test_plain_cells_are_parsed_once(tmp_path, small_chunks, monkeypatch):
    (tmp_path / "a.csv").write_text("n,x,day,s\n" + '1,2.5,2024-02-29,"a,b"\n' * 500)
    looks, texts = [], CsvChunk.texts
    monkeypatch.setattr(CsvChunk, "texts", lambda *given: looks.append(1) or texts(*given))
    data = Dataset(tmp_path)
    assert data.schema.column_names == data.infer().column_names == data.to_arrow().column_names
    assert len(looks) < 10  # Of over 100 chunks.


@pytest.mark.parametrize(
    ("suffix", "texts"),
    [
        ("csv", ["plate,n\n10001,1\n", "plate,n\nBR0213,2\n"]),
        ("jsonl", ['{"plate": 10001, "n": 1}\n', '{"plate": "BR0213", "n": 2}\n']),
    ],
)
def test_the_files_of_a_folder_settle_their_types(tmp_path, suffix, texts):
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.{suffix}").write_text(text)
    data = Dataset(tmp_path)
    assert data.to_arrow()["plate"].to_pylist() == ["10001", "BR0213"]
    assert data.profile()["plate"].dtype == dtypes.string
    assert data.check(data.infer()).ok
    assert Dataset(tmp_path, filters=[("plate", "==", "10001")]).num_rows == 1


def test_a_json_key_of_several_kinds_is_inferred(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"a": 1}\n{"a": "x"}\n')
    assert Dataset(tmp_path).check(Dataset(tmp_path).infer()).ok


@pytest.mark.parametrize(
    ("suffix", "cells", "values"),
    [
        ("csv", ["NA", "5"], [None, 5]),
        ("csv", ["5", "NA", "2.5"], [5.0, None, 2.5]),
        ("csv", ["NA", "5", "true"], ["NA", "5", "true"]),
        ("csv", ["NA", "FR"], ["NA", "FR"]),
        ("jsonl", ["1", "true"], ["1", "true"]),
        ("jsonl", ["1", str(2**63 + 1)], [1, 2**63 + 1]),
        ("jsonl", ["[1]", '["x"]'], [["1"], ["x"]]),
        ("jsonl", ["[1]", "2"], ["[1]", "2"]),
        ("jsonl", ['{"k": 1}', '{"k": "x"}'], [{"k": "1"}, {"k": "x"}]),
    ],
)
def test_a_folder_is_typed_as_one_file_is(tmp_path, suffix, cells, values):
    for number, cell in enumerate(cells):
        text = f"id,v\n1,{cell}\n" if suffix == "csv" else f'{{"v": {cell}}}\n'
        (tmp_path / f"{number}.{suffix}").write_text(text)
    data = Dataset(tmp_path)
    assert data.to_arrow()["v"].to_pylist() == values
    assert data.check(data.infer()).ok
