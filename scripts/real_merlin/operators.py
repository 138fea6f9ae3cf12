"""Each operator that both have gives the same rows, types and schema."""

import re
from functools import partial

import pyarrow as pa
from bridge import in_merlin
from either import ops, same, transformed
from tables import events

_AGGREGATES = ["count", "nunique", "mean", "median", "std", "var", "min", "max"]
_TAGS = {"user": ["user", "id"], "item": ["item"], "price": ["money"]}
_SHOPS = "pd.DataFrame({'user': np.int32([2, 0, 99]), 'town': [*'abc'], 'size': [1.5, 2, 3]})"
_AS_LISTS = "ops.LambdaOp(lambda column: column.map(list))"  # NVTabular pads only Python's lists.
_BY_USER = "['user', 'row', 'item'] >> ops.Groupby('user', 'row', "
_BY_KEY = ["count", "sum", "mean", "std", "var", "min", "max"]
_MATRIX = "sparse.coo_matrix(np.arange(200.0).reshape(40, 5) ** 2 % 7)"
_SIMILAR = f"[['user', 'few']] >> ops.ColumnSimilarity({_MATRIX}, None, "
_GROUPED = ("user held as", "range", "lengths")

# Each graph, with the facts that `differences.py` covers instead.
GRAPHS = {
    "['user', 'seen'] >> ops.AddMetadata(tags=['a', Tags.TARGET], properties={'unit': 'kg'})": (),
    "['price'] >> ops.AddTags([Tags.CONTINUOUS])": (),
    "['price'] >> ops.AddProperties({'unit': 'EUR'})": (),
    "['row'] >> ops.TagAsUserID()": (),
    "['row'] >> ops.TagAsItemID()": (),
    "['row', 'paid'] >> ops.TagAsUserFeatures()": (),
    "['row', 'paid'] >> ops.TagAsItemFeatures()": (),
    "['user', 'seen'] >> ops.Rename(postfix='_x')": (),
    "['user', 'seen'] >> ops.Rename(f=str.upper)": (),
    "['user'] >> ops.Rename(name='who')": (),
    "['seen', 'paid'] >> ops.ValueCount()": (),
    "['price', 'stars', 'score'] >> ops.FillMissing()": (),
    "['price'] >> ops.FillMissing(-1, add_binary_cols=True)": ("price_filled tags",),
    "['stars'] >> ops.FillMedian()": (),
    "['stars'] >> ops.FillMedian(add_binary_cols=True)": (),
    "['price', 'user', 'score'] >> ops.Clip(1, 5)": ("range",),
    "['price', 'user'] >> ops.Clip(min_value=2)": ("range",),
    "['price', 'user'] >> ops.Clip(max_value=2)": ("range",),
    "['price', 'user', 'score', 'paid'] >> ops.LogOp()": (),
    "['price', 'user', 'age', 'score', 'paid'] >> ops.Normalize()": (),
    "['price'] >> ops.Normalize(out_dtype=np.float32)": (),
    "['price', 'user', 'age', 'score'] >> ops.NormalizeMinMax()": (),
    "['user', 'score'] >> ops.Bucketize([0, 1, 2.5, 7])": ("range",),
    "['user', 'score'] >> ops.Bucketize({'user': [3], 'score': [1, 2]})": ("range",),
    "['user'] >> ops.HashBucket(1)": ("range",),
    "['seen', 'paid', 'words'] >> ops.ListSlice(2)": (),
    "['seen', 'paid'] >> ops.ListSlice(-2)": (),
    "['seen'] >> ops.ListSlice(1, 3)": (),
    "['seen'] >> ops.ListSlice(-4, -1)": (),
    f"['seen'] >> {_AS_LISTS} >> ops.ListSlice(3, pad=True, pad_value=0)": (),
    f"['paid'] >> {_AS_LISTS} >> ops.ListSlice(-3, pad=True, pad_value=-1)": (),
    "['row', 'price'] >> ops.Filter(lambda frame: frame['price'] > 3)": (),
    "['row', 'user'] >> ops.Filter(lambda frame: frame[frame['user'] % 2 == 0])": (),
    "['row', 'price', 'word'] >> ops.Dropna()": (),
    "['price', 'user'] >> ops.LambdaOp(lambda column: column * 2)": (),
    "['score'] >> ops.LambdaOp(lambda c, frame: c > frame['user'], dependency=['user'])": (),
    f"['user', 'row'] >> ops.JoinExternal({_SHOPS}, on='user')": ("tags",),
    f"['user', 'row'] >> ops.JoinExternal({_SHOPS}, on='user', how='inner')": ("tags",),
    f"['row'] >> ops.JoinExternal({_SHOPS}, 'row', 'inner', 'user', ['user', 'size'])": (),
    f"['user', 'price', 'score'] >> ops.Groupby('user', aggs={_AGGREGATES})": _GROUPED,
    _BY_USER + "{'item': ['list', 'first', 'last']})": _GROUPED,
    _BY_USER + "{'item': ['list', 'last']}, name_sep='-', ascending=False)": _GROUPED,
    "['user', 'flag', 'price'] >> ops.Groupby(['user', 'flag'], aggs='sum')": ("dtype", "held as"),
    "['price'] >> ops.FillMissing() >> ops.Clip(0, 20) >> ops.LogOp() >> ops.Normalize()": (),
    "['user', 'item'] >> ops.TargetEncoding('score', kfold=1)": (),
    "[['user', 'few']] >> ops.TargetEncoding(['score', 'row'], None, 1, p_smooth=2)": (),
    "['user'] >> ops.TargetEncoding(['row'] >> ops.LogOp(), kfold=1, out_dtype='float64')": (),
    f"['few', ['flag', 'day']] >> ops.JoinGroupby(['row'], {_BY_KEY})": ("tags", "range"),
    "['price', 'row'] >> ops.DifferenceLag(['flag'], shift=[1, -2])": (),
    "['user', 'word'] >> ops.HashedCross(1)": ("tags", "range", "embedding"),
    **{f"{_SIMILAR}'{metric}', False)": ("tags",) for metric in ("inner", "cosine", "tfidf")},
    "['user', 'row', 'item', 'price', 'flag'] >> ops.ReduceDtypeSize()": (),
}

# In a large vocabulary, NVTabular orders values of one count arbitrarily. So these are small.
_SMALL = pa.table(
    {
        "z": [*"aaaaabbbc", None, None, None, None],
        "y": [*"kkkkkbb", None, None, "c", "c", "c", None],
        "n": [9] * 7 + [4] * 3 + [7] * 2 + [5],
        "l": [[1.5, 2.0]] * 6 + [[1.5]] * 6 + [[0.0]],
    }
)
_NEW = pa.table(
    {
        "z": ["a", "x", None, None, "b", "c"],
        "y": [None, "k", None, "c", None, "x"],
        "n": [4, 5, 6, 7, 9, 9],
        "l": [[2.0, 3.0], [], [0.0], [1.5], [1.5], [1.5]],
    }
)
CATEGORIFY = [
    "['z', 'n', 'l'] >> ops.Categorify()",
    "['z', 'n', 'l'] >> ops.Categorify(freq_threshold=3, dtype=np.int32)",
    "['z', 'n'] >> ops.Categorify(freq_threshold={'z': 4, 'n': 2})",
    "['z', 'n'] >> ops.Categorify(max_size={'z': 5, 'n': 3})",
    "['z'] >> ops.Categorify(vocabs={'z': pd.Series(['c', 'x'])})",
    "['z', 'y'] >> ops.Categorify()",
    "[['z', 'y'], 'n'] >> ops.Categorify(encode_type='combo')",
    "['z', 'n'] >> ops.Categorify(max_size={'z': 4, 'n': 5}) >> ops.DropLowCardinality()",
]
_ONE_TABLE = "[['z', 'y'], 'n', 'l'] >> ops.Categorify(single_table=True)"


def agree(graph, train, test, apart_from=(), partitions=1):
    """Raise unless a graph gives the same on both sides."""
    tags = {name: _TAGS[name] for name in train.column_names if name in _TAGS}
    ours = transformed(graph, train, test, partitions=partitions, tags=tags)
    theirs = in_merlin(transformed, graph, train, test, partitions=partitions, tags=tags)
    assert len(ours.table), "no rows are left to compare"
    same(ours.table, theirs.table)
    same(_compared(ours, apart_from), _compared(theirs, apart_from))


def _compared(outcome, apart_from):
    return {
        name: {
            key: value
            for key, value in {**facts, "held as": outcome.table[name].type}.items()
            if key not in apart_from and f"{name} {key}" not in apart_from
        }
        for name, facts in outcome.facts.items()
    }


def _operator_names():
    return [name for name in dir(ops) if name[0].isupper()]


def none_is_left_out():
    """Raise if both sides have an operator that no graph here uses."""
    shared = set(_operator_names()).intersection(in_merlin(_operator_names))
    used = set(re.findall(r"ops\.(\w+)", " ".join([*GRAPHS, *CATEGORIFY])))
    assert shared == used, shared ^ used


def checks():
    """Yield each check with its name."""
    train, test = events(1), events(2)
    yield "every operator is compared", none_is_left_out
    for graph, apart_from in GRAPHS.items():
        partitions = 1 if re.search(r"\.Groupby|Median|Lag", graph) else 3
        given = train if re.search("ValueCount|JoinGroupby", graph) else test
        yield graph, partial(agree, graph, train, given, apart_from, partitions)
    for graph in CATEGORIFY:
        yield graph, partial(agree, graph, _SMALL, _NEW)
    yield _ONE_TABLE, partial(agree, _ONE_TABLE, _SMALL, _SMALL[:7], ("range", "embedding"))
