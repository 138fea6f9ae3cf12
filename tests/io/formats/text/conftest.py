import itertools
import pickle
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa
import pytest

from merlin_io.discovery.data_file import DataFile
from merlin_io.formats.text.delimited import DelimitedReader
from merlin_io.formats.text.json_lines import JsonLinesReader
from merlin_io.formats.text_options import TextOptions
from merlin_schema import ColumnSchema, Schema


@dataclass
class Result:
    """All that a reader gives for a file. `unparsed` holds (line, column, text)."""

    types: dict
    columns: dict
    lines: list = field(default_factory=list)
    unparsed: list = field(default_factory=list)
    malformed: list = field(default_factory=list)

    @property
    def faults(self):
        return self.unparsed + self.malformed

    @property
    def malformed_lines(self):
        return [row.line for row in self.malformed]


def collect(reader):
    reader = pickle.loads(pickle.dumps(reader))
    names = reader.arrow_schema.names
    types = dict(zip(names, reader.arrow_schema.types, strict=True))
    result = Result(types, {name: [] for name in names})
    for block in pickle.loads(pickle.dumps(reader)).blocks(list(types)):
        block.table.validate(full=True)
        assert block.table.schema == pa.schema(types)
        for name in types:
            result.columns[name] += block.table[name].to_pylist()
        lines = [block.line_of(row) for row in range(block.table.num_rows)]
        result.lines += lines
        result.malformed += block.malformed
        for name, texts in block.unparsed.items():
            cells = zip(lines, texts.to_pylist(), strict=True)
            result.unparsed += [(line, name, text) for line, text in cells if text is not None]
    result.unparsed.sort()
    assert sum(block.table.num_rows for block in reader.blocks([])) == len(result.lines)
    return result


@pytest.fixture
def text_file(tmp_path):
    numbers = itertools.count()

    def write(content):
        path = tmp_path / f"table{next(numbers)}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return DataFile(str(path), path.name, path.stat().st_size)

    return write


@pytest.fixture
def read(text_file):
    """Read text at several block sizes, which must all give the same."""

    def read_with(reader, content, types=None, sizes=(2**22, 24), whole=False, **options):
        schema = types and Schema(
            kind if isinstance(kind, ColumnSchema) else ColumnSchema(name, dtype=kind)
            for name, kind in types.items()
        )
        more = {"infer_whole_file": True} if whole else {}
        make = partial(reader, text_file(content), schema, TextOptions(**options), **more)
        first, *others = (collect(make(block_bytes=size)) for size in sizes)
        assert all(repr(other) == repr(first) for other in others)  # NaN differs from itself.
        return first

    return read_with


@pytest.fixture
def read_csv(read):
    return partial(read, DelimitedReader)


@pytest.fixture
def read_json(read):
    return partial(read, JsonLinesReader)
