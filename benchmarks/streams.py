"""Measure the peak memory of lazy sources at two sizes: `python -m benchmarks.streams`."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import apart, arguments, once

_SOURCES = ["reader", "arrow-dataset", "polars", "duckdb", "adbc"]
_BATCH_ROWS, _ROW_BYTES = 2**17, 32
_QUERY = """WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < {})
    SELECT n AS a, n AS b, n AS c, n AS d FROM t"""


def _reader(batches: int) -> Any:
    import numpy as np
    import pyarrow as pa

    draw = partial(np.random.default_rng(0).integers, 0, 2**40, (4, _BATCH_ROWS))
    drawn = (pa.record_batch(list(draw()), list("abcd")) for _ in range(batches))
    return pa.RecordBatchReader.from_batches(pa.schema(dict.fromkeys("abcd", pa.int64())), drawn)


def _write(path: str, batches: int) -> None:
    import pyarrow.parquet as pq

    reader = _reader(batches)
    with pq.ParquetWriter(path, reader.schema, use_dictionary=False) as writer:
        for batch in reader:
            writer.write_batch(batch)


def _open(source: str, path: str, batches: int) -> Any:
    if source == "polars":
        import polars

        return polars.scan_parquet(path)
    if source == "arrow-dataset":
        import pyarrow.dataset

        return pyarrow.dataset.dataset(path)
    if source == "duckdb":
        import duckdb

        return duckdb.connect(config={"autoinstall_known_extensions": False}).read_parquet(path)
    if source == "adbc":
        from adbc_driver_sqlite import dbapi

        return dbapi.connect().cursor().execute(_QUERY.format(batches * _BATCH_ROWS))
    return _reader(batches)


def _rows(source: str, path: str, batches: int, through_dataset: bool) -> set[int]:
    import merlin_schema
    from merlin_io import Dataset

    schema = merlin_schema.Schema(merlin_schema.ColumnSchema(n, dtype=int, min=0) for n in "abcd")
    opened = partial(_open, source, path, batches)
    if through_dataset:
        data = Dataset(opened())
        return {data.check(schema).rows, data.profile().rows}
    return {merlin_schema.validate(opened(), schema).rows, merlin_schema.profile(opened()).rows}


if __name__ == "__main__":
    options = arguments(__doc__, _SOURCES, megabytes=[100, 400])
    print("| a check and a profile | MB of rows | peak MB | through `Dataset` |")
    print("| --- | ---: | ---: | ---: |")
    for megabytes in options.megabytes:
        count = max(int(megabytes * 1e6 * options.scale) // (_BATCH_ROWS * _ROW_BYTES), 1)
        with tempfile.TemporaryDirectory() as folder:
            apart(_write, file := str(Path(folder, "rows.parquet")), count)
            for name in options.only:
                runs = [once(partial(_rows, name, file, count, way)) for way in (False, True)]
                assert all(run.result == {count * _BATCH_ROWS} for run in runs)
                peaks = " | ".join(f"{run.megabytes:,.0f}" for run in runs)
                print(f"| {name} | {megabytes:,} | {peaks} |", flush=True)
