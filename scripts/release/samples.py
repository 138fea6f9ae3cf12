"""The rows that a release stores, and the functions that its workflows name."""

import datetime as dt
import json
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa

NOON = dt.datetime(2024, 2, 29, 12, 30, 1, tzinfo=dt.UTC)
# Values that a folder's name must escape, or that could be taken for a null or a number.
CITIES = ["Zürich", "東京", "", None, "a/b", "a=b", "50%", "%41", "a b+c", "007", "NA", "null"]
CITIES += ["_hidden", "..", "a\nb", "#?*[x]:\\", " ", "%E6%9D%B1", "Oslo"]
# Other types of partition keys. Each has four values.
KEYS = {
    "int": pa.array([-1, 0, 2**63 - 1, None]),
    "uint": pa.array([0, 7, 2**64 - 1, None], pa.uint64()),
    "float": pa.array([0.1, -1e300, float("inf"), None]),
    "bool": pa.array([True, False, True, None]),
    "decimal": pa.array([Decimal("-0.10"), Decimal("0.00"), Decimal("99.99"), None]),
    "date": pa.array([dt.date.min, NOON.date(), dt.date.max, None]),
    "time": pa.array([dt.time(), NOON.time(), dt.time.max, None]),
    "naive": pa.array([-1, 0, 10**9, None], pa.timestamp("s")),
    "zoned": pa.array([-1, 0, 10**18 + 1, None], pa.timestamp("ns", "Asia/Tokyo")),
    "duration": pa.array([-1, 0, 90_000, None], pa.duration("ms")),
    "binary": pa.array([b"a/b", "é".encode(), b"0", None]),
}
SIZES = pa.DictionaryArray.from_arrays([2, 0, 1, None], ["S", "M", "L"], ordered=True)
UUIDS = pa.array([*(uuid.UUID(int=n << 125).bytes for n in range(3)), None], pa.binary(16))
EVERY_TYPE = pa.table(
    {
        **KEYS,
        "int8": pa.array([-128, 0, 127, None], pa.int8()),
        "float16": pa.array(np.array([0.5, -0.0, np.nan, np.inf], np.float16)),
        "wide": pa.array([Decimal(-(10**45)), 0, 1, None], pa.decimal256(50, 2)),
        "seconds": pa.array([0, 1, 86_399, None], pa.time32("s")),
        "text": pa.array(["né", "", "\0", None], pa.large_string()),
        "size": SIZES,
        "uuid": pa.ExtensionArray.from_storage(pa.uuid(), UUIDS),
        "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(24.0).reshape(4, 2, 3)),
        "pair": pa.array([[1, 2], [3, None], [5, 6], [7, 8]], pa.list_(pa.int16(), 2)),
        "lists": pa.array([[[1, None], None, []], None, [], [[2]]]),
        "struct": pa.array([{"x": 1, "tags": ["a"]}, None, {"x": None, "tags": []}, {}]),
        "map": pa.array([[("k", 1)], None, [], [("k", None)]], pa.map_(pa.string(), pa.int8())),
        "nothing": pa.nulls(4),
    }
)


def visits(cities, first_id=0):
    """Return a row with every type for each city."""
    rows = EVERY_TYPE.take(np.arange(len(cities)) % len(EVERY_TYPE))
    rows = rows.add_column(0, "id", [range(first_id, first_id + len(cities))])
    return rows.append_column("city", pa.array(cities, pa.string()))


STEPS = np.arange(3000)  # More distinct values than a profile lists, so it keeps sketches.
PROFILED = {
    "every_type": EVERY_TYPE.drop_columns("tensor"),
    "tensor": EVERY_TYPE.select(["tensor"]),
    "many_values": {"id": STEPS, "price": STEPS / 7, "name": [f"n{n % 1500}" for n in STEPS]},
}
EVENTS = pa.table(
    {
        "user": [1, 1, 2, 3, 3, 3],
        "item": ["tea", "jam", "tea", None, "thé", "tea"],
        "price": [4.0, None, 8.5, 0.25, 100.0, 3.0],
        "seen": [[1, 2, 3], [4], [5, 6], [1], [2, 2], [3]],
        "at": [NOON + dt.timedelta(hours=n) for n in (5, 4, 3, 2, 1, 0)],
    }
)
NEW_EVENTS = EVENTS.set_column(1, "item", [["rye", "jam", "tea", None, "rye", "jam rye"]])
FUNCTIONS = {
    "times user": lambda column, frame: column * frame["user"],
    "Filter": lambda frame: frame["price"] < 100,
}
TOKENIZER = json.dumps(
    {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 20,
            "vocab": {"[PAD]": 0, "[UNK]": 1, "tea": 2, "jam": 3},
        },
    }
)
