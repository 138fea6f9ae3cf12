"""Every built-in operator with some arguments, and the columns that it is tried on."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_conformance.dataset.expecting import needs
from merlin_conformance.dataset.samples import ordinary, table_of
from merlin_dag import Workflow, ops
from merlin_schema import Schema, Tags

TABLE = table_of(
    {
        "key": "int32",
        "int": "int64",
        "float": "float32",
        "ints": "list<int16>",
        "text": "string",
        "texts": "list<string>",
    },
    ordinary,
)
NUMBERS, TEXTS = TABLE.select(["key", "int", "float", "ints"]), TABLE.select(["text", "texts"])

_ITEMS = pa.table({"key": [1, 3, 7, 3], "big": [2**62 + 1, 2, 3, 4]})
_WORDS = pa.table(
    {"key": [7, 3, None, 9], "big": [2**62 + 1, None, 5, 6], "words": [["x"], [], None, ["y"]]}
)
_VERSIONS = _WORDS.append_column("int", pa.array([1, 0, 2, None]))
_EVENTS = [  # Few keys, so that rows have a past.
    table.set_column(0, "key", pa.array([row % 5 // 3 for row in range(len(table))], pa.int32()))
    for table in (NUMBERS, TABLE)
]
_OVER_WINDOWS = ["count", "sum", "mean", "std", "var", "min", "max", "first", "last", "list"]
_OF_ANY = ["list", "first", "last", "count", "nunique", "min", "max"]
_OF_NUMBERS = [*_OF_ANY, "sum", "mean", "median"]
_BY_KEY = ["count", "sum", "mean", "std", "var", "min", "max"]


def doubled(column: Any) -> Any:
    """Return a column times two."""
    return column * 2


def has_a_large_key(frame: Any) -> Any:
    """Return which rows have a key above 1."""
    return frame["key"] > 1


def _decoding() -> Any:
    codes = Workflow(ops.Categorify()).fit(TABLE)
    return ops.TransformWorkflow(codes) >> ops.Decategorify(codes)


def _tokenizing() -> Any:
    needs("tokenizers")
    model = {"type": "WordLevel", "vocab": {"[UNK]": 0, "a": 1, "b": 2}, "unk_token": "[UNK]"}
    parts = {"added_tokens": [], "pre_tokenizer": {"type": "BertPreTokenizer"}, "model": model}
    return ops.Tokenize(json.dumps({"version": "1.0", **parts}))


# The first word names the operators. Entries on NUMBERS also suit backends that hold nothing else.
BUILT_INS: dict[str, tuple[pa.Table, Callable[[], Any]]] = {
    "AddMetadata": (TABLE, lambda: ops.AddMetadata(Tags.ITEM, {"unit": "m"})),
    "AddProperties+AddTags+TagAsItemFeatures+TagAsUserFeatures+RemoveMetadata": (
        NUMBERS,
        lambda: (
            ops.AddProperties({"a": 1, "sizes": [1, 2]})
            >> ops.AddTags(["mine", "other", Tags.CONTEXT])
            >> ops.TagAsItemFeatures()
            >> ops.TagAsUserFeatures()
            >> ops.RemoveMetadata("other", "a")
        ),
    ),
    "TagAsItemID+TagAsUserID+RemoveTags": (
        NUMBERS,
        lambda: ops.TagAsItemID() >> ops.TagAsUserID() >> ops.RemoveTags(Tags.USER),
    ),
    "Bucketize": (NUMBERS, lambda: ops.Bucketize([0, 2.5, 7])),
    "Categorify": (NUMBERS, ops.Categorify),
    "Categorify of text": (TEXTS, ops.Categorify),
    "Clip": (NUMBERS, lambda: ops.Clip(1, 7)),
    "ColumnSimilarity": (
        NUMBERS,
        lambda: [["key", "int"]] >> ops.ColumnSimilarity(np.arange(24).reshape(8, 3) % 5),
    ),
    "Decategorify": (TABLE, _decoding),
    "Derive": (
        NUMBERS,
        lambda: ops.Derive(half="key * 0.5", int="coalesce(int, ints[1]) % 7", big="half > float"),
    ),
    "Derive of text": (
        TEXTS,
        lambda: ops.Derive({"the parts": "string_split(text || '|x', '|')"}, n="len(texts)"),
    ),
    "DifferenceLag": (_EVENTS[0], lambda: ["int", "float"] >> ops.DifferenceLag("key", [1, -2])),
    "DropLowCardinality": (
        NUMBERS,
        lambda: (
            ops.HashBucket({"key": 3, "int": 5, "float": 4, "ints": 9}) >> ops.DropLowCardinality()
        ),
    ),
    "Dropna": (TABLE, ops.Dropna),
    "FillMedian": (NUMBERS, lambda: ops.FillMedian(add_binary_cols=True)),
    "FillMissing": (NUMBERS, lambda: ops.FillMissing(-1, add_binary_cols=True)),
    "FillMissing of text": (TEXTS, lambda: ops.FillMissing("?")),
    "Filter": (NUMBERS, lambda: ops.Filter(has_a_large_key)),
    "Filter by an expression": (NUMBERS, lambda: ops.Filter("key > 1 OR float IS NULL")),
    "Groupby": (
        TABLE,
        lambda: ops.Groupby(
            "key",
            "float",
            {
                "int": [*_OF_NUMBERS, "std", "var"],
                "float": [*_OF_NUMBERS, "std", "var"],
                "text": _OF_ANY,
                "ints": ["list", "first", "last", "count"],
            },
        ),
    ),
    "Groupby of numbers": (NUMBERS, lambda: ops.Groupby("key", "int", {"float": _OF_NUMBERS})),
    "HashBucket": (NUMBERS, lambda: ops.HashBucket(5)),
    "HashBucket of text": (TEXTS, lambda: ops.HashBucket(5)),
    "JoinAsOf": (TABLE, lambda: ops.JoinAsOf(_VERSIONS, "int", "key", tolerance=6)),
    "JoinAsOf of numbers": (NUMBERS, lambda: ops.JoinAsOf(_ITEMS, "key")),
    "JoinExternal": (TABLE, lambda: ops.JoinExternal(_WORDS, "key")),
    "JoinExternal inner": (NUMBERS, lambda: ops.JoinExternal(_ITEMS, "key", "inner")),
    "Lag": (_EVENTS[1], lambda: ops.Lag("key", "int", [1, 2])),
    "Lag of numbers": (_EVENTS[0], lambda: ["float"] >> ops.Lag("key", "int")),
    "HashedCross": (NUMBERS, lambda: ["key", "int", ["float", "key"]] >> ops.HashedCross(7)),
    "JoinGroupby": (NUMBERS, lambda: ["key"] >> ops.JoinGroupby("float", _BY_KEY)),
    "LambdaOp": (TABLE.select(["float"]), lambda: ops.LambdaOp(doubled, dtype="float32")),
    "ListSlice": (TABLE.select(["ints", "texts"]), lambda: ops.ListSlice(1, 3)),
    "ListSlice padded": (TABLE.select(["ints"]), lambda: ops.ListSlice(-3, pad=True)),
    "ListSlice padded on the left": (
        TABLE.select(["ints"]),
        lambda: ops.ListSlice(-3, pad=True, pad_side="left"),
    ),
    "ListSlice of text": (TABLE.select(["texts"]), lambda: ops.ListSlice(2, None, True, "")),
    "LogOp": (NUMBERS, ops.LogOp),
    "Normalize": (NUMBERS, ops.Normalize),
    "NormalizeMinMax": (NUMBERS, lambda: ops.NormalizeMinMax("float32")),
    "ReduceDtypeSize": (NUMBERS.drop_columns("int"), lambda: ops.ReduceDtypeSize("float16")),
    "Rename": (NUMBERS, lambda: ops.Rename(postfix="_new")),
    "Rolling": (
        _EVENTS[1],
        lambda: ops.Rolling(
            "key", "int", 3, {"int": _OVER_WINDOWS, "text": _OF_ANY[:4], "ints": _OF_ANY[:4]}
        ),
    ),
    "Rolling of numbers": (
        _EVENTS[0],
        lambda: ["float"] >> ops.Rolling("key", "int", "5s", _OVER_WINDOWS, unit="s"),
    ),
    "TargetEncoding": (NUMBERS, lambda: ["key", ["key", "int"]] >> ops.TargetEncoding("float")),
    "TargetEncoding of text": (
        TABLE,
        lambda: ["text"] >> ops.TargetEncoding(["int", "float"], p_smooth=0, drop_folds=False),
    ),
    "Tokenize": (TEXTS, _tokenizing),
    "TransformWorkflow": (
        NUMBERS,
        lambda: ops.TransformWorkflow(Workflow(ops.Normalize()).fit(NUMBERS)),
    ),
    "UDF": (TABLE.select(["int", "float"]), lambda: ops.UDF(doubled)),
    "Validate": (NUMBERS, ops.Validate),
    "Validate given": (TABLE, lambda: ops.Validate(Schema.from_arrow(TABLE.schema))),
    "ValueCount": (NUMBERS, ops.ValueCount),
}


def _filled(name: str) -> tuple[pa.Table, Callable[[], Any]]:
    table, make = BUILT_INS[name]
    return table, lambda: make() >> ops.FillMissing(-1)


# These make nulls, so only with a fill do they suit a backend that holds none.
BUILT_INS |= {
    f"{name} and filled": _filled(name)
    for name in (
        *("ColumnSimilarity", "DifferenceLag", "JoinGroupby"),
        *("JoinAsOf of numbers", "Lag of numbers", "Rolling of numbers"),
    )
}
