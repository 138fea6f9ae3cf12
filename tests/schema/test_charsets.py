"""Schemas and tables are read in the same text encodings."""

import pytest

from merlin_io import Dataset
from merlin_schema import loads

WIDE = ["utf-16-le", "utf-16-be"]
FORMS = [
    *((encoding, "", "café") for encoding in ("utf-8", "cp1252", *WIDE)),
    *((encoding, "\ufeff", "café") for encoding in ("utf-8", *WIDE, "utf-32-le", "utf-32-be")),
    # Too few zeros to count, so only the first characters show the encoding.
    *(pytest.param(encoding, "", "日本語" * 400, id=f"{encoding}-japanese") for encoding in WIDE),
]


@pytest.mark.parametrize(("encoding", "mark", "word"), FORMS)
def test_one_encoding_in_every_kind_of_file(tmp_path, encoding, mark, word):
    assert loads(f'{mark}column {{ name: "{word}" }}'.encode(encoding)).column_names == [word]
    for name, text in (("csv", f"id,note\n1,{word}\n"), ("json", f'{{"id":1,"note":"{word}"}}\n')):
        (path := tmp_path / name).write_bytes((mark + text).encode(encoding))
        assert Dataset(path).compute().to_dict("list") == {"id": [1], "note": [word]}


def test_a_bad_byte_far_into_a_file_is_given_its_line(tmp_path):
    rows = "id,note\r\n" + "1,é\r\n" * 200_000
    (path := tmp_path / "a.csv").write_bytes(rows.encode() + b"2,\xe9\r\n")
    with pytest.raises(ValueError, match="line 200002 has the bytes e9"):
        Dataset(path).compute()
