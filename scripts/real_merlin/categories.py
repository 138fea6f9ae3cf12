"""Vocabularies that NVTabular fitted give the same codes here, also to data that it never saw."""

from functools import partial

import pyarrow as pa
from bridge import in_merlin
from either import Workflow, dataset, ops, outcome, raises, same, transformed
from tables import events

_SCALARS = ["word", "user", "item", "age", "stars", "score", "flag", "day"]
_GROUPS = [["item", "other", "seen"], ["word", "words"], "user"]
_COMBOS = [["word", "shop"], ["age", "stars", "flag"], "user"]
_REPEATED = ("dtype", "encode_type", "name_sep", "single_table")

CASES = [
    (_SCALARS, {}),
    (["seen", "words", "paid", "gaps"], {}),
    (["word", "item", "seen"], {"freq_threshold": 3, "dtype": "int32"}),
    (["word", "item", "seen"], {"max_size": {"word": 9, "item": 4, "seen": 30}}),
    (["word", "item"], {"freq_threshold": 1000}),
    (["word", "item"], {"max_size": 3}),
    (["word", "item", "seen"], {"split_out": 12}),
    (_GROUPS, {}),
    (_GROUPS, {"name_sep": "+"}),
    (_COMBOS, {"encode_type": "combo"}),
    (_COMBOS, {"encode_type": "combo", "freq_threshold": 2}),
    (_COMBOS, {"encode_type": "combo", "name_sep": "+"}),
    (["word", "age", "stars", "gaps"], {"single_table": True}),
    (_GROUPS, {"single_table": True, "max_size": 12, "split_out": 1}),
    (_COMBOS, {"single_table": True, "encode_type": "combo"}),
]


def _data(seed):
    """With null elements in `gaps`, and in `stars` NaN as well as null."""
    table = events(seed)
    gaps = [[None if word == "jam" else word for word in row] for row in table["words"].to_pylist()]
    stars = [float("nan") if value == 0.5 else value for value in table["stars"].to_pylist()]
    table = table.drop_columns("stars").append_column("stars", pa.array(stars))
    return table.append_column("gaps", pa.array(gaps))


def _fitted_there(columns, options, train, test):
    graph = f"{columns} >> ops.Categorify(out_path='fit', **{options})"
    return in_merlin(transformed, graph, train, test, partitions=2, save="saved")


def same_codes(columns, options):
    """Raise unless both of NVTabular's folders give its codes, also after a fit and a save."""
    train, test = _data(1), _data(2)
    theirs = _fitted_there(columns, options, train, test)
    repeated = {name: options[name] for name in _REPEATED if name in options}
    for folder in ("fit/categories", "saved"):
        workflow = Workflow(columns >> ops.Categorify.from_nvtabular(folder, **repeated))
        same(workflow.transform(test, strict=True), theirs.table)
    workflow.fit(test).save("ours")
    ours = outcome(Workflow.load("ours").transform(dataset(test, 3)))
    same(ours.table, theirs.table)
    if "single_table" not in options:  # There, NVTabular's sizes are too small for its codes.
        same(ours.facts, theirs.facts)


def buckets(options):
    """Raise unless buckets are refused, and once accepted change only the unknown values."""
    train, test, columns = _data(1), _data(2), ["item", "word"]
    theirs = _fitted_there(columns, {"max_size": 20, "num_buckets": 5, **options}, train, test)
    with raises(ValueError, r"'(item|word)'.*other_buckets=True"):
        ops.Categorify.from_nvtabular("saved", **options)
    imported = ops.Categorify.from_nvtabular("saved", other_buckets=True, **options)
    ours = outcome(Workflow(columns >> imported).transform(dataset(test)))
    for name in columns:
        index = in_merlin(_codes_by_value, f"saved/categories/unique.{name}.parquet", name)
        start = min(index.values()) + 1 if options else 2
        rows = (table[name].to_pylist() for table in (test, ours.table, theirs.table))
        for value, here, there in zip(*rows, strict=True):
            if value is None or value in index:
                same(here, there, name)
            else:
                assert {here, there} <= set(range(start, start + 5)), (name, here, there)
    if not options:
        same(ours.facts, theirs.facts)


def _codes_by_value(path, name):
    import pandas as pd

    return {value: code for code, value in pd.read_parquet(path)[name].items()}


def pickles_stay_closed():
    """Raise unless loading NVTabular's workflow says what to do instead."""
    _fitted_there(["user"], {}, events(1), None)
    with raises(FileNotFoundError, r"never loaded.*Categorify\.from_nvtabular"):
        Workflow.load("saved")


def checks():
    """Yield each check with its name."""
    for columns, options in CASES:
        yield f"{columns} with {options}", partial(same_codes, columns, options)
    yield "buckets", partial(buckets, {})
    yield "buckets in a single table", partial(buckets, {"single_table": True})
    yield "pickles", pickles_stay_closed
