"""Time TFRecord beside `tf.data`: `python -m benchmarks.tfrecord`. It needs TensorFlow."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import apart, arguments, race, show

_FILES, _DISTINCT_ROWS, _BATCH = 4, 2000, 4096
# Features are a dtype and the longest list, or 0 for a scalar.
_CLICKS = {f"count_{i}": ("int64", 0) for i in range(14)}
_CLICKS |= {f"code_{i}": ("string", 0) for i in range(26)}
_SESSIONS = {"user": ("int64", 0), "country": ("string", 0), "spent": ("float32", 0)}
_SESSIONS |= {"items": ("int64", 40), "prices": ("float32", 40), "queries": ("string", 6)}
# Rows, features, the share of those that a row lacks, and the compression.
_TABLES = {
    "clicks": (100_000, _CLICKS, 0, ""),
    "sparse-clicks": (100_000, _CLICKS, 0.2, ""),
    "sessions": (200_000, _SESSIONS, 0, ""),
    "gzip-sessions": (200_000, _SESSIONS, 0, "GZIP"),
}


def _write(folder: str, table: str, rows: int) -> None:
    import numpy as np
    import tensorflow as tf

    _, features, absent, compression = _TABLES[table]
    random, records = np.random.default_rng(0), []
    for _ in range(_DISTINCT_ROWS):
        example = tf.train.Example()
        for name, (dtype, longest) in features.items():
            if random.random() < absent:
                continue
            values = random.lognormal(6, 3, random.integers(longest) if longest else 1)
            feature = example.features.feature[name]
            if dtype == "string":
                feature.bytes_list.value.extend(b"%08x" % int(value) for value in values)
            elif dtype == "int64":
                feature.int64_list.value.extend(values.astype(int).tolist())
            else:
                feature.float_list.value.extend(values.tolist())
        records.append(example.SerializeToString())
    for part in range(_FILES):
        path = str(Path(folder, f"data_tfrecord-{part:05}-of-{_FILES:05}"))
        with tf.io.TFRecordWriter(path, compression) as writer:
            for row in range(rows // _FILES):
                writer.write(records[row % _DISTINCT_ROWS])


def _by_tensorflow(folder: str, table: str) -> tuple[int, int]:
    import tensorflow as tf

    _, features, _, compression = _TABLES[table]
    spec = {
        name: tf.io.RaggedFeature(tf.as_dtype(dtype))
        if longest
        else tf.io.FixedLenFeature([], dtype, "" if dtype == "string" else 0)
        for name, (dtype, longest) in features.items()
    }
    paths, auto = sorted(map(str, Path(folder).iterdir())), tf.data.AUTOTUNE
    # `num_parallel_reads` costs more for each record than it gains on a few cores.
    records = tf.data.TFRecordDataset(paths, compression, buffer_size=2**22)
    batches = records.batch(_BATCH).map(partial(tf.io.parse_example, features=spec), auto)
    firsts = [batch[next(iter(features))].numpy() for batch in batches.prefetch(auto)]
    return sum(map(len, firsts)), sum(int(values.sum()) for values in firsts)


def _schema(table: str) -> Any:
    from merlin_schema import ColumnSchema, Schema

    return Schema(
        ColumnSchema(name, dtype=dtype, dims=(None, (0, longest)) if longest else (None,))
        for name, (dtype, longest) in _TABLES[table][1].items()
    )


def _read(folder: str, table: str, declared: bool) -> tuple[int, int]:
    from merlin_io import Dataset

    rows = Dataset(folder, schema=_schema(table) if declared else None).to_arrow()
    return len(rows), int(rows[next(iter(_TABLES[table][1]))].drop_null().to_numpy().sum())


def _check(folder: str, table: str) -> None:
    from merlin_io import Dataset

    assert Dataset(folder).check(_schema(table)).ok


if __name__ == "__main__":
    options = arguments(__doc__, list(_TABLES), rounds=2)
    for chosen in options.only:
        with tempfile.TemporaryDirectory() as data:
            apart(_write, data, chosen, int(_TABLES[chosen][0] * options.scale))
            contenders = {
                "`to_arrow`, with a schema": partial(_read, data, chosen, True),
                "`to_arrow`, without": partial(_read, data, chosen, False),
                "`check`": partial(_check, data, chosen),
                "`tf.data`": partial(_by_tensorflow, data, chosen),
            }
            timings = race(contenders, options.rounds)
        assert len({timing.result for timing in timings.values()} - {None}) == 1
        show(chosen, timings, against="`tf.data`")
