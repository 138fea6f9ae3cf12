"""Measure peak memory on one CSV file, plain and as gzip: `python -m benchmarks.text_memory`.

It should not depend on the file's size. `--megabytes 300 3000` gives the sizes of the text.
"""

import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import arguments, once, table_folder


def infer(path: Path) -> None:
    """Infer a schema."""
    from merlin_io import Dataset

    Dataset(path).infer()


def fit(path: Path) -> None:
    """Fit vocabularies and moments."""
    from merlin_dag import Workflow, ops
    from merlin_io import Dataset

    clicks = Dataset(path)
    ids, counts = ([name for name in clicks.schema.column_names if name[0] == c] for c in "CI")
    Workflow((ids >> ops.Categorify()) + (counts >> ops.Normalize())).fit(clicks)


def to_parquet(path: Path) -> None:
    """Convert the file."""
    from merlin_io import Dataset

    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        Dataset(path).to_parquet(folder)


def batches(path: Path, shuffle: bool = False) -> None:
    """Go through one epoch."""
    from merlin_io import Dataset

    for _ in Dataset(path).batches(65_536, shuffle=shuffle, seed=0, fill=0):
        pass


def shuffled_batches(path: Path) -> None:
    """Go through one shuffled epoch."""
    batches(path, shuffle=True)


def to_iter(path: Path) -> None:
    """Go through the frames."""
    from merlin_io import Dataset

    for _ in Dataset(path).to_iter():
        pass


def to_ddf(path: Path) -> None:
    """Count the values of each column with Dask."""
    from merlin_io import Dataset

    Dataset(path).to_ddf().count().compute()


if __name__ == "__main__":
    calls = (infer, fit, to_parquet, batches, shuffled_batches, to_iter, to_ddf)
    parts = {call.__name__: call for call in calls}
    chosen = arguments(__doc__, list(parts), megabytes=[300, 3000])
    files = {
        f"{size:,} MB{kind}": Path(table_folder("long_csv", chosen.data, size), name)
        for kind, name in (("", "clicks.csv"), (" as gzip", "clicks.csv.gz"))
        for size in chosen.megabytes
    }
    print(f"| peak MB (seconds) | {' | '.join(files)} |\n| --- |{' ---: |' * len(files)}")
    for part in chosen.only:
        timings = (once(partial(parts[part], path)) for path in files.values())
        cells = (f"{timing.megabytes:,.0f} ({timing.seconds:.0f})" for timing in timings)
        print(f"| `{part}` | {' | '.join(cells)} |", flush=True)
