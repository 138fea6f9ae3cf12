"""A check for each row of the table of differences in docs/reference/operators.md."""

from functools import partial
from math import inf, nan
from pathlib import Path

import pyarrow as pa
from bridge import MerlinError, in_merlin
from either import same, transformed

FAILS = "it raises"
_PAGE = Path(__file__).parents[2] / "docs/reference/operators.md"
_TIMES = [1_690_000_000 * 10**9 + second * 10**9 for second in range(3)]
_JOIN = "JoinExternal(pd.DataFrame({'x': [1, 2], 'y': [5, 6]}), 'x')"
_DOUBLED = "JoinExternal(pd.DataFrame({'x': [1, 1], 'y': [5, 6]}), 'x')"
_BY_K = "Groupby('k', aggs='sum')"
_ONE_TABLE = "Categorify(single_table=True)"
_COUNTED = "JoinGroupby(['y'])"
_ENCODED = "TargetEncoding('y', kfold=1, p_smooth=0)"
_KEYED = {"on": ["x"], "y": [1.0]}


def case(op, x, here, there, look="x", *, on=None, test=None, partitions=1, **others):
    """Return a check that an operator gives `here` and `there` for the column `x` and any others.

    `look` is a column, a column and one of its facts, or a function of the table's columns.
    `on` is the selection, if that is not every column.
    """
    train, graph = pa.table({"x": x, **others}), f"{on or ['x', *others]} >> ops.{op}"
    test = test and pa.table(test)
    run = {"partitions": partitions, "tags": {"x": ["mine"]}}

    def seen(call, failure):
        try:
            table, facts = call(graph, train, test, **run)
        except failure:
            return FAILS
        if callable(look):
            return look(table.to_pydict())
        name, _, fact = look.partition(" ")
        if fact == "type":
            return str(table[name].type)
        return facts[name][fact] if fact else table[name].to_pylist()

    def check():
        assert here != there
        same(seen(transformed, ValueError), here, "ours")
        same(seen(partial(in_merlin, transformed), MerlinError), there, "theirs")

    return check


def _is_sorted(name):
    return lambda columns: columns[name] == sorted(columns[name])


def _is_constant(columns):
    return len(set(columns["x"])) == 1


def _is_one_bucket(columns):
    return len(set(columns["x_X_k_X_j"])) == 1


def _alternates(columns):
    return [y for y in columns["y"] if y] == [5, 6] * 50


# In the order of the page's rows.
ROWS = [
    (
        "Any",
        case("Categorify() >> ops.Normalize()", [1, 2], (None, None), (0, 4), "x range"),
        case("Clip(1, 2)", [0, 5], (1, 2), (None, None), "x range"),
        case("Bucketize([1, 2])", [0, 5], (0, 2), (None, None), "x range"),
        case("Groupby('k', aggs='count')", [0], (0, None), (None, None), "x_count range", k=[1]),
        case("Groupby('k')", [0], [(1, None)], [(0, None)], "x_list lengths", k=[1]),
    ),
    (
        "Any",
        case("FillMissing()", [1, None], "int64", "double", "x type"),
        case(_JOIN, [1, 3], "int64", "double", "y type"),
        case(_BY_K, [1], "int32", "int64", "k type", k=pa.array([1], pa.int32())),
    ),
    (
        "Any",
        case("Bucketize([1])", [[0, 1], [5]], [[0, 1], [1]], FAILS),
        case("Clip(1, 2)", [[0, 1], [5]], [[1, 1], [2]], FAILS),
        case("HashBucket(1)", [[0, 1], [5]], [[0, 0], [0]], FAILS),
        case("NormalizeMinMax()", [[0, 1], [2]], [[0.0, 0.5], [1.0]], FAILS),
        case("FillMissing(7)", [[0.0, None]], [[0.0, 7.0]], [[0.0, None]]),
        case("ListSlice(1)", [[1, 2], None], [[1], None], FAILS),
        case("Categorify()", [[1, 1], None], [[3, 3], None], FAILS),
    ),
    ("`Bucketize`", case("Bucketize([1, 2])", [0.0, None], [0, None], [0, 2])),
    ("`Categorify`", case("Categorify()", range(100), True, False, _is_sorted("x"))),
    (
        "`Categorify`",
        case("Categorify()", [[1, None, 1]], [[3, 1, 3]], [[3, 2, 3]]),
        case("Categorify()", [1.0, nan, nan], [4, 3, 3], [3, 1, 1]),
        case("Categorify(vocabs={'x': pd.Series([None, 'b'])})", ["b"], [4], [3]),
    ),
    (
        "`Categorify`",
        case(_ONE_TABLE, [1.0, 2, 2], [1, 2], [3, 4], test={"x": [None, 9.0]}),
        case(_ONE_TABLE, [1, 2, 2], (0, 5), (0, 3), "y range", y=[7, 7, 7]),
    ),
    (
        "`Categorify`, `HashBucket`",
        case("HashBucket(1000)", [1] * 9, True, False, _is_constant),
        case("Categorify(num_buckets=99)", [1], True, False, _is_constant, test={"x": [9] * 9}),
    ),
    (
        "`Clip`, `FillMissing`",
        case("Clip(0.5, 2)", [0, 5], FAILS, [0.5, 2.0]),
        case("FillMissing(0.5)", [1, None], FAILS, [1.0, 0.5]),
    ),
    (
        "`DifferenceLag`",
        case(
            "DifferenceLag('k')",
            *([1, 3], [None, 2.0], [None, None], "x_difference_lag_1"),
            k=[1, 1],
            partitions=2,
        ),
    ),
    (
        "`FillMedian`",
        case("FillMedian()", [1.0, 2, 4, None], [2.0], [1.5], test={"x": [nan]}, partitions=2),
    ),
    (
        "`FillMissing`, `FillMedian`",
        case("FillMissing(add_binary_cols=True)", [nan], set(), {"mine"}, "x_filled tags"),
        case("FillMedian(add_binary_cols=True)", [1.0], set(), {"mine"}, "x_filled tags"),
    ),
    ("`Filter`", case("Filter(lambda frame: frame * 2)", [1, 2], FAILS, [2, 4])),
    (
        "`Filter`",
        case(
            "Filter(lambda f: f['x'] > 1) >> ops.AddTags(['a'])", [1, 2], [2], [1, 2], partitions=2
        ),
    ),
    ("`Groupby`", case(_BY_K, [1, 2], [3], [1.0, 2.0], "x_sum", k=[1, 1], partitions=2)),
    ("`Groupby`", case(_BY_K, [2**24, 1], [2**24 + 1], [2.0**24], "x_sum", k=[1, 1])),
    (
        "`Groupby`",
        case(_BY_K, [1, 2], ["a", None], ["a"], "k", k=["a", None]),
        case(
            "Groupby('k', 't', {'x': 'first'}, ascending=False)",
            *([1, 2], [1], [2], "x_first"),
            k=[1, 1],
            t=[1.0, None],
        ),
    ),
    ("`HashBucket`", case("HashBucket(10)", [1], (0, 9), (0, 10), "x range")),
    (
        "`HashedCross`",
        case("HashedCross(1000)", [1] * 9, True, False, _is_one_bucket, k=[2] * 9, j=[3] * 9),
        case("HashedCross(8)", [1], (0, 7), (None, None), "x_X_k range", k=[2]),
    ),
    (
        "`HashedCross`",
        case(
            "HashedCross(8)",
            *([1], ["x_X_k", "x_X_j"], ["x_X_k_X_j"], list),
            on=[["x", "k"], ["x", "j"]],
            k=[2],
            j=[3],
        ),
    ),
    (
        "`HashedCross`, `JoinGroupby`, `TargetEncoding`, `ColumnSimilarity`",
        case("HashedCross(8)", [1], {"categorical"}, {"mine"}, "x_X_k tags", k=[2]),
        case(_COUNTED, [1], {"continuous"}, {"mine"}, "x_count tags", **_KEYED),
        case(
            "TargetEncoding('x', kfold=1)",
            *([1], {"continuous"}, {"continuous", "mine"}, "TE_k_x tags"),
            on=["k"],
            k=[2],
        ),
        case(
            "ColumnSimilarity(sparse.eye(2), None, 'inner', False)",
            *([1], {"continuous"}, {"continuous", "mine"}, "x_k_sim tags"),
            on=[["x", "k"]],
            k=[1],
        ),
    ),
    ("`JoinExternal`", case(_JOIN, [1], {"mine"}, set(), "x tags")),
    ("`JoinExternal`", case(_DOUBLED, [1, 3] * 50, True, False, _alternates)),
    (
        "`JoinGroupby`",
        case(_COUNTED, [1], [0], FAILS, "x_count", test={"x": [9], "y": [1.0]}, **_KEYED),
        case(_COUNTED, [1.0, None], [1, 1], [1, 0], "x_count", on=["x"], y=[1.0, 2]),
    ),
    (
        "`ListSlice`",
        case("ListSlice(2, pad=True)", [[1]], [[1, 0]], [[1]]),
        case("ListSlice(1, -1)", [[1, 2, 3]], [[2]], FAILS),
    ),
    ("`LogOp`", case("LogOp()", [1e-10], True, False, lambda columns: columns["x"][0] > 0)),
    (
        "`Normalize`",
        case("Normalize()", _TIMES, True, False, lambda columns: columns["x"] == [-1, 0, 1]),
        case("Normalize()", [1.0, 2, 3, inf], [-1.0, 0.0, 1.0, inf], [-inf, -inf, -inf, nan]),
    ),
    ("`NormalizeMinMax`", case("NormalizeMinMax()", [2.0, 2.0], [0.0, 0.0], [0.5, 0.5])),
    (
        "`ReduceDtypeSize`",
        case("ReduceDtypeSize()", [1, 100], FAILS, [44], test={"x": [300]}),
        case("ReduceDtypeSize()", [1, None], "int8", "float", "x type"),
    ),
    (
        "`TargetEncoding`",
        # With the whole fit, each of these rows gets its own target back.
        case(
            "TargetEncoding('y', p_smooth=0)",
            *(range(9), True, False, lambda columns: columns["TE_x_y"] == list(range(9))),
            on=["x"],
            y=range(9),
            test={"x": range(9), "y": range(9)},
        ),
    ),
    (
        "`TargetEncoding`",
        case(_ENCODED, [1, 1], [4.0, 4.0], [2.0, 2.0], "TE_x_y", on=["x"], y=[4.0, None]),
        case(_ENCODED, [1.0, None], [2.0, 4.0], [2.0, inf], "TE_x_y", on=["x"], y=[2.0, 4]),
    ),
    (
        "`TargetEncoding`",
        case(_ENCODED, [1], [1.0], FAILS, "TE_x_y", test={"x": [1]}, **_KEYED),
        case("TargetEncoding('y', 0.5, 1, p_smooth=1)", [1], [0.75], FAILS, "TE_x_y", **_KEYED),
        case("TargetEncoding('y', kfold=1, out_col='z')", [1], [1.0], FAILS, "z", **_KEYED),
    ),
    (
        "`ValueCount`",
        case("ValueCount()", [[1]], FAILS, [[1, 2]], test={"x": [[1, 2]]}),
        case("ValueCount()", [1], [], [(0, None)], "x lengths"),
    ),
]


def page_has_these_rows():
    """Raise unless the page's table has one row for each entry of `ROWS`."""
    section = _PAGE.read_text(encoding="utf-8").partition("## Differences from NVTabular")[2]
    listed = [line.split("|")[1].strip() for line in section.splitlines() if line.startswith("|")]
    same(listed[2:], [operators for operators, *_ in ROWS])


def checks():
    """Yield each check with its name."""
    yield "the page lists these differences", page_has_these_rows
    for number, (operators, *cases) in enumerate(ROWS, 1):
        for place, check in enumerate(cases, 1):
            yield f"row {number} ({operators}), case {place}", check
