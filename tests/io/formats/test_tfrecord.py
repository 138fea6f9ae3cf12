import gzip
import random
import struct

import google_crc32c
import pyarrow as pa
import pytest

import merlin_schema
from merlin_conformance import ReaderSuite
from merlin_dag import Workflow, ops
from merlin_io import Dataset
from merlin_io.formats.tfrecord import records
from merlin_schema import ColumnSchema, Schema

SEQUENCE = "##SEQUENCE##"
KINDS = {bytes: 1, str: 1, float: 2, int: 3}


class Empty(list):
    def __init__(self, kind):
        self.kind = kind


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, content):
    return varint(number << 3 | 2) + varint(len(content)) + content


class Writer:
    """Encodes as protobuf does, or with a seed in any of the other legal ways."""

    def __init__(self, seed=None):
        self.random = None if seed is None else random.Random(seed)

    def strays(self):
        return self.random is not None and self.random.random() < 0.1

    def field(self, number, content):
        if not self.strays():
            return field(number, content)
        length = varint(len(content))
        padded = bytes([number << 3 | 2]) + length[:-1] + bytes([length[-1] | 128, 0]) + content
        return self.random.choice([padded, field(number, content) + field(9, b"?") + b"\x50\x01"])

    def values(self, kind, values):
        if kind == 1:
            return b"".join(self.field(1, v.encode() if isinstance(v, str) else v) for v in values)
        packed = [struct.pack("<f", v) if kind == 2 else varint(v) for v in values]
        if self.strays():
            return b"".join((b"\x0d" if kind == 2 else b"\x08") + value for value in packed)
        return self.field(1, b"".join(packed)) if packed else b""

    def feature(self, value):
        if value is None:
            return b""
        values = value if isinstance(value, list) else [value]
        kind = KINDS[type(values[0]) if values else getattr(values, "kind", int)]
        parts = [values[:1], values[1:]] if self.strays() else [values]
        replaced = field(kind % 3 + 1, b"") if self.strays() else b""
        return replaced + b"".join(self.field(kind, self.values(kind, part)) for part in parts)

    def entries(self, messages):
        entries = []
        for name, message in messages.items():
            key, value = self.field(1, name.encode()), self.field(2, message)
            entries += [field(1, key + field(2, field(3, b"")))] if self.strays() else []
            entries.append(self.field(1, value + key if self.strays() else key + value))
        return b"".join(entries)

    def example(self, row):
        context = {name: self.feature(value) for name, value in row.items() if name != SEQUENCE}
        lists = {
            name: b"".join(self.field(1, self.feature(step)) for step in steps)
            for name, steps in row.get(SEQUENCE, {}).items()
            if steps is not None
        }
        parts = [self.field(n, self.entries(m)) for n, m in ((1, context), (2, lists)) if m]
        return b"".join(parts[:: -1 if self.strays() else 1])


def checksum(data):
    crc = google_crc32c.value(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


def header(length):
    return struct.pack("<Q", length) + checksum(struct.pack("<Q", length))


def framed(messages):
    return b"".join(header(len(message)) + message + checksum(message) for message in messages)


@pytest.fixture
def write(tmp_path):
    def write(rows, name="data_tfrecord-00000-of-00002", seed=None):
        content = framed(map(Writer(seed).example, rows))
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return path

    return write


@pytest.fixture
def small_reads(monkeypatch):
    monkeypatch.setattr(records, "_READ_BYTES", 64)


def tfx(tmp_path, text):
    (path := tmp_path / "contract.pbtxt").write_text(text)
    return merlin_schema.load(path)


def errors(report):
    assert not report.unchecked
    return {(f.rule, f.column): [e.row for e in f.examples] for f in report.errors}


def random_rows(seed, count):
    """Each table has its own share of absent features, order of names and length of lists."""
    draw = random.Random(seed)
    absent, mixed, longest = draw.choice([0, 0.2]), draw.random() < 0.3, draw.choice([1, 3, 60])
    makers = {
        int: lambda: draw.getrandbits(draw.choice([3, 14, 35, 63])) * draw.choice([1, 1, -1]),
        float: lambda: draw.randrange(-999, 999) / 4,
        str: lambda: "é" * draw.choice([0, 1, 4, longest * 3]),
        bytes: lambda: b"\xff" + draw.randbytes(draw.randrange(4)),
    }

    def some(kind):
        return [makers[kind]() for _ in range(draw.randrange(longest + 1))] or Empty(kind)

    def row(at):
        cells = [
            (kind.__name__ * (1 + 40 * (kind is int)), make()) for kind, make in makers.items()
        ]
        cells += [(f"a_list_of_{kind.__name__}", some(kind) * 2 or Empty(kind)) for kind in makers]
        cells = draw.sample(cells, len(cells)) if mixed else cells
        kept = {name: value for name, value in cells if not at or draw.random() >= absent}
        steps = {"one": [makers[int](), *some(int)], "many": [Empty(str), some(str), None]}
        return kept | {SEQUENCE: steps | ({"one": None} if at % 5 == 4 else {})}

    return list(map(row, range(count)))


@pytest.mark.parametrize("seed", range(6))
def test_any_legal_encoding_gives_the_same_rows(write, seed):
    rows = random_rows(seed, 50 if seed % 4 else 3)
    expected = [dict.fromkeys(rows[0]) | row for row in rows]
    for path in (write(rows, "usual.gz"), write(rows, "unusual", seed)):
        assert Dataset(path).to_arrow().to_pylist() == expected


def test_a_few_long_lists_among_short_ones(write):
    rows = [{"words": ["w" * (at % 200)] * (300 if at % 20 == 0 else 2)} for at in range(80)]
    assert Dataset(write(rows)).to_arrow().to_pylist() == rows


def test_types_come_from_all_records_of_all_files(write, tmp_path, small_reads):
    plain = {"n": 1, "text": "a", "unset": None}
    write([plain] * 3 + [plain | {"late": 0.5}], "t/a.tfrecord")
    write([plain | {"late": None}] * 3 + [{"n": Empty(int), "text": b"\xff"}], "t/b.tfrecord.gz")
    table = Dataset(tmp_path / "t").to_arrow()
    types = {"n": pa.list_(pa.int64()), "text": pa.binary(), "unset": pa.null()}
    assert table.schema == pa.schema(types | {"late": pa.float32()})
    assert table["n"].to_pylist() == [[1]] * 7 + [[]]
    assert Dataset(tmp_path / "t").check(Dataset(tmp_path / "t").infer()).ok
    any_count = tfx(
        tmp_path, 'feature { name: "n" type: INT } feature { name: "text" type: BYTES }'
    )
    assert Dataset(tmp_path / "t", schema=any_count).to_arrow() == table.select(["n", "text"])


def test_features_that_first_appear_late(write, small_reads):
    path = write([{"n": 1}] * 5 + [{"n": 1, "declared": 9, "other": 1}])
    n, late = (ColumnSchema(name, dtype=int, dims=(None,), max=5) for name in ("n", "declared"))
    report = Dataset(path).check(Schema([n]))
    assert sorted(finding.column for finding in report.warnings) == ["declared", "other"]
    assert errors(Dataset(path).check(Schema([n, late]))) == {("value.max", "declared"): [5]}
    retired = Dataset(path, schema=Schema([n, late.with_facts(deprecated=True)]))
    assert retired.to_arrow()["declared"].to_pylist() == [None] * 5 + [9]


def test_a_scalar_has_one_value_of_its_kind_or_is_absent(write, tmp_path):
    cells = [1, None, Empty(int), [2, 3], 4.5, "x"]
    path = write([{"n": cell, "id": at} for at, cell in enumerate(cells)] + [{"id": 6}])
    one = "value_count { min: 1 max: 1 } presence { min_fraction: 1 }"
    schema = tfx(tmp_path, f'feature {{ name: "n" type: INT {one} }}')
    report = Dataset(path).quarantine(tmp_path / "out", schema)
    assert errors(report) == {("value.parse", "n"): [2, 3, 4, 5], ("value.null", "n"): [1, 6]}
    assert "a feature that is not one int64" in report.errors[0].message
    kept = Dataset(tmp_path / "out/invalid").to_arrow()["quarantine_cells"].drop_null().to_pylist()
    texts = ["int64_list []", "int64_list [2, 3]", "float_list [4.5]", "bytes_list [b'x']"]
    assert kept == [f'{{"n": "{text}"}}' for text in texts]
    with pytest.raises(ValueError, match=r"'float_list \[4.5\]' in column 'n'"):
        Dataset(path).to_arrow()


def test_an_empty_list_is_present(write, tmp_path):
    path = write([{"n": [1, 2]}, {"n": Empty(int)}, {"n": None}, {}])
    counted = "value_count { min: 1 max: 2 } presence { min_fraction: 1 }"
    report = Dataset(path).check(tfx(tmp_path, f'feature {{ name: "n" type: INT {counted} }}'))
    assert errors(report) == {("list.length", "n"): [1], ("value.null", "n"): [2, 3]}


def test_presence_is_counted_over_all_shards(write, tmp_path):
    write([{"n": 1, "rare": 1}], "t/data_tfrecord-00000-of-00003.gz")
    write([{"n": 1}], "t/data_tfrecord-00001-of-00003.gz")
    write([], "t/data_tfrecord-00002-of-00003.gz")
    (tmp_path / "t/FeatureStats.pb").write_bytes(b"\n\0")
    text = 'feature { name: "rare" type: INT presence { min_count: %d } }'
    report = Dataset(tmp_path / "t").check(tfx(tmp_path, text % 1))
    assert (report.ok, "file.empty" in [finding.rule for finding in report.warnings]) == (
        True,
        True,
    )
    assert errors(Dataset(tmp_path / "t").check(tfx(tmp_path, text % 2))) == {
        ("value.count", "rare"): []
    }


def test_declared_strings_and_bools_are_narrower_than_their_kinds(write):
    path = write([{"s": "é", "b": 1}, {"s": b"\xff", "b": 0}, {"s": "", "b": -1}])
    schema = Schema([ColumnSchema("s", dtype="string"), ColumnSchema("b", dtype="bool")])
    assert errors(Dataset(path).check(schema, strict_dtypes=True)) == {
        ("value.parse", "s"): [1],
        ("value.parse", "b"): [2],
    }


def test_feature_lists_are_checked_as_tfx_declares_them(write, tmp_path):
    steps = [[1, 2], [1, 2, 3], [1, [2, 3]], None]
    path = write([{"id": 1, SEQUENCE: {"s": some, "t": [[0.5, 1.5]]}} for some in steps])
    schema = tfx(
        tmp_path,
        """feature { name: "##SEQUENCE##" type: STRUCT struct_domain {
          feature { name: "s" type: INT value_count { min: 0 max: 2 } }
          feature { name: "t" type: FLOAT value_counts { value_count {} value_count { min: 2 } } }
        } }""",
    )
    report = Dataset(path).quarantine(tmp_path / "out", schema)
    assert errors(report) == {("list.length", f"{SEQUENCE}.s"): [1], ("value.parse", SEQUENCE): [2]}
    cells = Dataset(tmp_path / "out/invalid").to_arrow()["quarantine_cells"][1].as_py()
    assert "s: [int64_list [1], int64_list [2, 3]]; t: [float_list [0.5, 1.5]]" in cells


def test_every_cut_and_every_changed_byte_is_noticed(write):
    path = write([{"n": 1}, {"n": 2}], "a.tfrecord")
    content, schema = path.read_bytes(), Schema([ColumnSchema("n", dtype=int)])
    cut = [content[:at] for at in range(1, len(content)) if at != len(content) // 2]
    changed = [content[:at] + bytes([b ^ 4]) + content[at + 1 :] for at, b in enumerate(content)]
    for damaged in (*cut, *changed, gzip.compress(content)[:-5]):
        path.write_bytes(damaged)
        assert [f.rule for f in Dataset(path).check(schema).unchecked] == ["file.unreadable"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (header(2**60) + b"\n", "record 1 has 1,152,921,504,606,846,976 bytes"),
        (header(2**20) + b"\n", "ends in the middle of record 1"),
        (struct.pack("<QI", 2**60, 0), "the length of record 1 fails its checksum"),
        (framed([b"\n\x05ab"]), "record 1 is neither an Example nor"),
        (framed([field(1, field(1, field(1, b"n") + field(2, b"\0\0")))]), "record 1 is neither"),
        (framed([b"\x09" + bytes(8)]), "record 1 is neither an Example nor"),
    ],
    ids=["absurd", "cut", "length", "broken", "tag 0", "other"],
)
def test_a_bad_record_is_named(write, content, cause):
    path = write([{"n": 1}])
    path.write_bytes(path.read_bytes() + content)
    with pytest.raises(ValueError, match=cause):
        Dataset(path).to_arrow()


@pytest.mark.parametrize("length", [0, 0x8B1F, 0xFEFF, 0x9580])
def test_a_first_length_is_not_taken_for_another_signature(write, length):
    rows = [{"x": "a" * (length - 23)} if length else {}, {"x": "a"}]
    path = write(rows, "examples")
    assert (path.read_bytes()[:12], Dataset(path).num_rows) == (header(length), 2)


def test_the_files_of_tfx(corpus):
    taxi, sequence = (Dataset(corpus / "tfrecord" / name) for name in ("taxi", "sequence"))
    assert (sequence.check().ok, sequence.num_rows, taxi.num_rows) == (True, 4500, 424)
    assert {finding.rule for finding in taxi.check().errors} == {"value.null", "value.count"}
    # TFDV 1.16.1 reports the same six features, as present in too few examples.
    assert {f.column: f.rows for f in taxi.check().errors if f.rule == "value.null"} == {
        "company": 131,
        "dropoff_census_tract": 118,
        "dropoff_community_area": 16,
        "dropoff_latitude": 13,
        "dropoff_longitude": 13,
        "pickup_census_tract": 424,
    }
    assert sequence.check(sequence.infer()).ok
    assert taxi.check(taxi.infer(update=taxi.schema)).ok
    assert merlin_schema.drift(taxi.profile(), taxi.profile()).ok


def pipeline(data, folder):
    schema = Schema([ColumnSchema("id", dtype=int, unique=True), ColumnSchema("s", dtype=str)])
    assert errors(data.quarantine(folder, schema)) == {("value.unique", "id"): [2]}
    codes = Workflow(["s"] >> ops.Categorify()).fit_transform(data)
    assert len({code for batch in codes.batches(2) for code in batch["s"]}) == 2


def shards(write):
    first = write([{"id": n, "s": "a"} for n in (1, 2)], "t/data_tfrecord-00000-of-00002.gz")
    write([{"id": n, "s": "b"} for n in (3, 4, 1)], "t/data_tfrecord-00001-of-00002")
    return first.parent


def test_quarantines_workflows_and_batches(write, tmp_path):
    pipeline(Dataset(shards(write)), tmp_path / "out")


@pytest.mark.slow
def test_on_s3_and_on_a_cluster(write, tmp_path, s3, client):
    for path in shards(write).iterdir():
        s3.filesystem.pipe_file(f"{s3.url}/t/{path.name}", path.read_bytes())
    pipeline(Dataset(f"{s3.url}/t", storage_options=s3.options), tmp_path / "out")


class TestTfRecord(ReaderSuite):
    types = ("float32", "string", "binary")  # The suite puts nulls into lists, which these lack.
    stores_types = False

    @pytest.fixture
    def open_table(self, write):
        return lambda table: write(table.to_pylist())

    def test_no_rows(self, open_table):
        """The format has no header, so such a file is empty, and may be one that was cut short."""
        with pytest.raises(ValueError, match="empty of records"):
            super().test_no_rows(open_table)


def by_tensorflow(path):
    tf = pytest.importorskip("tensorflow")

    def values(feature):
        kind = feature.WhichOneof("kind")
        return kind and list(getattr(feature, kind).value)

    for record in tf.data.TFRecordDataset(str(path), "GZIP" * (path.suffix == ".gz")):
        message = tf.train.SequenceExample.FromString(record.numpy())
        lists = message.feature_lists.feature_list
        steps = {name: list(map(values, lists[name].feature)) for name in lists}
        yield {name: values(feature) for name, feature in message.context.feature.items()}, steps


@pytest.mark.frameworks
def test_the_values_are_those_of_tensorflow(corpus, write):
    def listed(value):
        items = value if isinstance(value, list) else [value]
        return None if value is None else [v.encode() if isinstance(v, str) else v for v in items]

    paths = [write(random_rows(seed, 40), f"{seed}.tfrecord") for seed in range(8)]
    for path in (*paths, *(corpus / "tfrecord").glob("*/*.gz")):
        ours = Dataset(path, columns=Dataset(path).infer().column_names).to_arrow().to_pylist()
        for row, (context, steps) in zip(ours, by_tensorflow(path), strict=True):
            lists = row.pop(SEQUENCE, {})
            assert {n: list(map(listed, v)) for n, v in lists.items() if v is not None} == steps
            assert {n: listed(v) for n, v in row.items()} == dict.fromkeys(row) | context
