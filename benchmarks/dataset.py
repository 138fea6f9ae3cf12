"""Time batches and writing beside PyArrow: `python -m benchmarks.dataset`."""

import tempfile
from argparse import Namespace
from functools import cache, partial
from pathlib import Path
from typing import Any

from benchmarks import checkers
from benchmarks.contracts import ROWS
from benchmarks.harness import arguments, race, show, table_folder

_ROW_GROUP = 125_000


def batches(options: Namespace) -> None:
    """Time one epoch over clicks."""
    folder = table_folder("generated", options.data, "clicks", options.scale)
    contenders = {
        "`batches(65536)`": partial(_epoch, folder),
        "shuffled through 1,000,000 rows": partial(_epoch, folder, shuffle=True, seed=1),
        "bare decode": partial(checkers.decode, folder),
    }
    timings = race(contenders, options.rounds)
    assert {timing.result for timing in timings.values()} == {
        int(ROWS["clicks"] * options.scale),
        None,
    }
    show("an epoch of clicks", timings, against="bare decode")


def writing(options: Namespace) -> None:
    """Time writing two files of clicks from memory. Both sides use the same layout and cores."""
    folder = table_folder("generated", options.data, "clicks", options.scale)
    with tempfile.TemporaryDirectory(dir=options.data) as scratch:
        contenders = {
            "`to_parquet`": partial(_write, folder, scratch, ours=True),
            "PyArrow's writer": partial(_write, folder, scratch, ours=False),
        }
        timings = race(contenders, options.rounds)
    assert len({timing.result for timing in timings.values()}) == 1
    show("writing a quarter of clicks", timings, against="PyArrow's writer")


def _epoch(folder: str, **options: Any) -> int:
    from merlin_io import Dataset

    feed = Dataset(folder).batches(65536, fill=0, window=1_000_000, **options)
    return sum(len(batch["label"]) for batch in feed)


@cache
def _two_files(folder: str) -> list[Any]:
    import pyarrow.parquet as pq

    return [pq.read_table(f"{folder}/part_{part}.parquet") for part in range(2)]


def _write(folder: str, scratch: str, ours: bool) -> int:
    from concurrent.futures import ThreadPoolExecutor

    import pyarrow as pa
    import pyarrow.parquet as pq

    from merlin_io import Dataset

    tables, target = _two_files(folder), Path(tempfile.mkdtemp(dir=scratch))
    if ours:
        Dataset(pa.concat_tables(tables), npartitions=2).to_parquet(
            target, row_group_size=_ROW_GROUP
        )
    else:
        paths = [target / f"part_{part}.parquet" for part in range(2)]
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(partial(pq.write_table, row_group_size=_ROW_GROUP), tables, paths))
    return sum(pq.read_metadata(path).num_rows for path in target.glob("*.parquet"))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (batches, writing)}
    chosen = arguments(__doc__, list(parts))
    for part in chosen.only:
        parts[part](chosen)
