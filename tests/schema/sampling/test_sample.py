import datetime as dt
import hashlib
import math
import pickle
from decimal import Decimal

import pyarrow as pa
import pytest

from merlin_schema import ColumnSchema, Schema, check, load, sample
from merlin_schema.sampling.sampler import Sampler, fewest_rows

SCALAR, LIST = (None,), (None, None)
DTYPES = [
    *("bool", "int8", "int64", "uint8", "uint64", "float16", "float32", "float64", "string"),
    *("binary", "decimal(4, 2)", "decimal(38, 18)", "decimal(76, 40)", "date", "time[s]"),
    *("time[ns]", "timestamp[s]", "timestamp[ns, Europe/Paris]", "duration[ms]", "unknown"),
]


def column(dtype, name="x", **facts):
    return ColumnSchema(name, dtype=dtype, **{"nullable": False, **facts})


def met(schema, rows, seed=0):
    table = sample(schema, rows, seed)
    table.validate(full=True)
    report = check(table, schema, strict_dtypes=True)
    assert report.ok, report
    assert (len(table), table.column_names) == (rows, schema.column_names)
    return table


def values(dtype, rows, **facts):
    return met(Schema([column(dtype, **facts)]), rows)["x"].to_pylist()


EVERYTHING = Schema(
    [
        *(column(dtype, dtype) for dtype in DTYPES),
        column("int16", "a", min=0, max=99),
        column("int16", "b", min=0, max=149, min_distinct=150),
        column("string", "sku", pattern=r"[A-Z]{2}-\d+|é+", unique=True),
        column("string", "digits", min=-5, max=1e6, min_distinct=200, max_distinct=300),
        ColumnSchema("ids", dtype="int32", dims=LIST, unique=True, min_non_null_fraction=0.5),
        ColumnSchema("grid", dtype="float32", dims=(None, (0, 3), 2)),
        ColumnSchema(
            "point",
            dtype="struct",
            min_non_null_fraction=0.8,
            fields=[column("int64", unique=True), column("string", "y", dims=LIST)],
        ),
    ],
    unique_keys=[["a", "b"]],
    equal_lengths=[["ids", "grid"]],
)


def test_any_rows_can_be_made_alone_and_elsewhere():
    whole = met(EVERYTHING, 9000, seed=3)
    sampler = pickle.loads(pickle.dumps(Sampler(EVERYTHING, 9000, 3, None)))
    for start, stop in [(0, 0), (0, 1), (4095, 4097), (4096, 8192), (8999, 9000), (9000, 9000)]:
        assert sampler.table(start, stop).equals(whole.slice(start, stop - start))
    assert sampler.table(5, 9, ["grid", "a"]).equals(whole.select(["grid", "a"]).slice(5, 4))


def test_a_seed_gives_the_same_rows_everywhere():
    def digest(seed):
        table = sample(EVERYTHING, 300, seed)
        plain = {pa.float16(): pa.int16(), pa.time64("ns"): pa.int64()}
        arrays = [array.combine_chunks() for array in table.columns]
        arrays = [a.view(plain.get(a.type, a.type)) if a.type in plain else a for a in arrays]
        arrays = [
            a.view(pa.int64()) if str(a.type).startswith(("timest", "dur")) else a for a in arrays
        ]
        return hashlib.sha256(repr([a.to_pylist() for a in arrays]).encode()).hexdigest()[:16]

    assert digest(1) == "2669d0d8ecc511c4"
    assert digest(2) != digest(1)


def test_a_column_does_not_change_when_another_is_added():
    assert sample(EVERYTHING[["sku"]], 200)["sku"] == sample(EVERYTHING, 200)["sku"]


def test_the_end_of_a_huge_table_needs_nothing_before_it():
    schema = EVERYTHING[["ids", "grid", "point"]]
    rows = 10**8
    assert check(Sampler(schema, rows, 0, None).table(rows - 5000, rows), schema).ok


@pytest.mark.filterwarnings("ignore::merlin_schema.SchemaWarning")
def test_every_corpus_schema_is_met(corpus):
    paths = [p for p in (corpus / "schemas").iterdir() if p.name != "tfx__transform-v1.json"]
    assert len(paths) == 44
    for path in paths:
        schema = load(path)
        table = sample(schema, max(fewest_rows(schema, None), 5))
        report = check(table, schema, strict_dtypes=True)
        assert (report.errors, report.unchecked, report.warnings) == ((), (), ()), path.name


@pytest.mark.parametrize(
    ("dtype", "facts", "everything"),
    [
        ("bool", {}, {False, True}),
        ("int8", {}, set(range(-128, 128))),
        ("uint64", {"min": 2**64 - 2}, {2**64 - 2, 2**64 - 1}),
        ("int64", {"max": 1.5 - 2**4, "min": -16}, {-16, -15}),
        ("int32", {"min": 2**24, "max": 2**24, "float32_bounds": True}, {2**24, 2**24 + 1}),
        ("float32", {"min": 0.1, "max": 0.1, "float32_bounds": True}, {0.10000000149011612}),
        ("float64", {"min": -5e-324, "max": 5e-324}, {-5e-324, 0, 5e-324}),
        ("float32", {"min": 1e300}, {math.inf}),
        ("float64", {"allowed_values": [0.0, -0.0, 1, 9], "max": 5}, {0, 1}),
        ("decimal(3, 1)", {"min": "99.75"}, {Decimal("99.8"), Decimal("99.9")}),
        ("decimal(76, 0)", {"max": 1 - 10**76}, {1 - 10**76}),
        ("date", {"min": "9999-12-31"}, {dt.date.max}),
        ("time[s]", {"min": "23:59:58.5"}, {dt.time(23, 59, 59)}),
        ("duration[s]", {"min": "-PT1S", "max": "-PT0.5S"}, {dt.timedelta(seconds=-1)}),
        (
            "timestamp[s, +01:00]",
            {"min": "2024-03-01", "max": "2024-03-01"},
            {dt.datetime(2024, 2, 29, 23, tzinfo=dt.UTC)},
        ),
        ("string", {"allowed_values": ["a", "bb", "C"], "pattern": "[a-z]+"}, {"a", "bb"}),
        ("string", {"min": 8, "max": 10, "pattern": r"\d\d"}, {"08", "09", "10"}),
        ("string", {"min": 8, "max": 1e9, "max_string_length": 1}, {"8", "9"}),
        ("string", {"max_string_length": 0}, {""}),
        ("binary", {"max_string_length": 1}, {b"", *(bytes([n]) for n in range(256))}),
        ("binary", {"pattern": r"é|\xff"}, {"é".encode(), b"\xff"}),
        ("string", {"pattern": "(ab)*", "min_string_length": 3, "max_string_length": 5}, {"abab"}),
        *(
            ("string", {"pattern": pattern}, set(matches.split(",")))
            for pattern, matches in {
                "a?a?|a{3}": ",a,aa,aaa",
                "(?i:a)b|(?i)c|d": "ab,Ab,c,C,d,D",
                r"^(?P<n>x|y){1,2}?$": "x,y,xx,xy,yx,yy",
                r"[]a-b]|[^\x00-\x{10FFFE}]": "],a,b,\U0010ffff",
                r"[^[:^digit:]2-9]\Q.*\E?": "0.,0.*,1.,1.*",
                r"a\b[b ]|c\B[d ]|e$f|\x41\101\{": "a ,cd,AA{",
                r"(?m)a$\n^b|x{a}": "a\nb,x{a}",
                "[\u4e2d-\u4e2f]": "\u4e2d,\u4e2e,\u4e2f",
            }.items()
        ),
    ],
)
def test_a_unique_column_reaches_every_value_and_no_more(dtype, facts, everything):
    assert set(values(dtype, len(everything), unique=True, **facts)) == everything
    with pytest.raises(ValueError, match=f"`x` is unique.* at most {len(everything)}$"):
        values(dtype, len(everything) + 1, unique=True, **facts)


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES[2:] if dtype != "uint8"])
def test_the_usual_values_widen_when_more_are_needed(dtype):
    met(Schema([column(dtype, unique=True)]), 12_000 if dtype != "decimal(76, 40)" else 500)


def test_long_matches_are_varied_to_their_end():
    keys = values("string", 500, pattern="[0-9a-f]{32}", unique=True)
    assert all(len({key[at] for key in keys}) == 16 for at in range(32))


def test_what_is_not_stated_suits_a_model():
    sizes = {"embedding_sizes": {"cardinality": 7, "dimension": 16}}
    schema = Schema(
        [
            ColumnSchema("id", ["categorical"], sizes, "int64", min=0, max=7),
            ColumnSchema("click", ["binary_classification"], dtype="float32"),
            ColumnSchema("price", ["continuous"]),
            ColumnSchema("genre", dtype="int64", max=18),
            ColumnSchema("byte", dtype="uint8", min=0, max=255),
            ColumnSchema("at", dtype="timestamp[us]"),
            ColumnSchema("seen", ["list"], dtype="int32"),
        ]
    )
    table = met(schema, 500).to_pydict()
    assert set(table["id"]) == set(range(7))
    assert set(table["click"]) == {0, 1}
    assert 0 <= min(table["price"]) < 0.1 < 0.9 < max(table["price"]) <= 1
    assert set(table["genre"]) == set(range(19))
    assert max(table["byte"]) > 250
    assert {moment.year for moment in table["at"]} == {2024}
    assert set(map(len, table["seen"])) == set(range(1, 9))


def test_nulls_use_half_of_a_stated_share_or_stand_in_for_values():
    shared = Schema([ColumnSchema("x", dtype="int8", min_non_null_fraction=0.9)])
    assert met(shared, 1000)["x"].null_count == 50
    scarce = Schema([ColumnSchema("x", dtype="bool", unique=True, min_non_null_fraction=0.2)])
    assert met(scarce, 10)["x"].null_count == 8
    with pytest.raises(ValueError, match="at most 10"):
        sample(scarce, 11)


def test_lists_stretch_and_shrink_before_they_hold_nulls():
    (stretched,) = values("int32", 1, dims=LIST, min_distinct=500)
    assert len(stretched) == 500
    shrunk = values("uint8", 300, dims=LIST, unique=True)
    assert sorted(item for row in shrunk for item in row) == list(range(256))


def test_deep_lists_stay_small():
    assert met(Schema([column("int8", dims=(None,) * 33)]), 3).nbytes < 200_000


def test_values_stray_from_the_allowed_only_for_a_distinct_count():
    facts = {"allowed_values": ["a", "b"], "min_allowed_fraction": 0.9}
    assert set(values("string", 30, **facts)) == {"a", "b"}
    assert len(set(values("string", 30, min_distinct=5, **facts))) == 5
    with pytest.raises(ValueError, match="at least 30"):
        values("string", 29, min_distinct=5, **facts)


@pytest.mark.parametrize(
    ("sizes", "keys", "rows"),
    [
        ((4, 6, 10), ["abc"], 240),
        ((6, 6, 6), ["ab", "ac"], 36),
        ((6, 4, 6, 4), ["ab", "cd", "abc"], 24),
        ((10, 10, 10), ["ab", "bc", "ac"], 60),
    ],
)
def test_keys_use_their_combinations_and_keep_distinct_counts(sizes, keys, rows):
    counts = {"min_distinct": 4}
    columns = [
        column("int8", n, min=1, max=size, **counts) for n, size in zip("abcd", sizes, strict=False)
    ]
    met(Schema(columns, unique_keys=map(list, keys)), rows)


def test_an_environment_and_deprecation_choose_the_columns():
    schema = Schema(
        [
            column("int8", "label", not_in_environments=["serving"]),
            column("int8", "old", deprecated=True),
            column("int8", "maybe", optional=True),
        ]
    )
    assert sample(schema, 2).column_names == ["label", "maybe"]
    assert sample(schema, 2, environment="serving").column_names == ["maybe"]
    assert len(sample(Schema(), 4)) == 4


@pytest.mark.parametrize(
    ("columns", "facts", "message"),
    [
        ([column("int8")], {"max_rows": 9}, "max_rows is 9"),
        ([column("int8")], {"min_rows": 11}, "min_rows is 11"),
        ([column("int8", min=2, max=1)], {}, "`x` has a minimum of 2, above"),
        ([column("int8", min=0.2, max=0.8)], {}, r"no value .* `x` \(int8\) within its range"),
        ([column("int8", min_non_null_count=11)], {}, "`x` needs 11 rows that are not null"),
        ([column("bool", min_distinct=3)], {}, "`x` needs 3 distinct values, but only 2"),
        ([column("int8", unique=True, max_distinct=4)], {}, "greatest distinct count"),
        ([column("int8", dims=(None, 0), min_distinct=1)], {}, "lists of `x` are empty"),
        ([column("int8", dims=(None, 2**40))], {}, "`x` is too large"),
        ([column("string", pattern="a{5}", max_string_length=4)], {}, "pattern and string length"),
        ([column("string", pattern="[ab]*a[ab]{20}")], {}, "`x`: its pattern is too intricate"),
        ([column("struct", fields=[column("bool", "y", unique=True)])], {}, "`x.y` is unique"),
        (
            [column("bool"), column("bool", "y")],
            {"unique_keys": [["x", "y"]]},
            r"key \(`x`, `y`\) has only 4 combinations",
        ),
        (
            [column("int8", n, dims=(None, d)) for n, d in {"x": 1, "y": None, "z": 2}.items()],
            {"equal_lengths": [["x", "y"], ["y", "z"]]},
            "`x`, `y`, `z` must have equal lengths",
        ),
    ],
)
def test_a_conflict_is_named(columns, facts, message):
    with pytest.raises(ValueError, match=message):
        sample(Schema(columns, **facts), 10)


def test_bad_arguments_are_named():
    with pytest.raises(TypeError, match="must be a Schema"):
        sample("schema.pbtxt", 1)
    with pytest.raises(ValueError, match="rows must be a whole number"):
        sample(Schema(), -1)
    with pytest.raises(TypeError, match="seed must be a whole number"):
        sample(Schema(), 1, None)
    with pytest.raises(ValueError, match="no environment 'serving'"):
        sample(Schema(), 1, environment="serving")


def test_null_elements_make_room_only_where_they_are_allowed():
    flags = column("bool", dims=(None, 3), unique=True)
    assert met(Schema([flags]), 1)["x"].to_pylist()[0].count(None) == 1
    with pytest.raises(ValueError, match="`x` is unique"):
        sample(Schema([flags.with_facts(allow_null_elements=False)]), 1)
