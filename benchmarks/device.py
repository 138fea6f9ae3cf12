"""Time the shared kernels on CuPy beside NumPy: `python -m benchmarks.device`. It needs a GPU."""

from functools import cache, partial
from typing import Any

from benchmarks.contracts import CONTRACTS, ROWS
from benchmarks.harness import arguments, race, show


@cache
def _arrays(library: str, rows: int) -> dict[str, Any]:
    """Return columns like those of clicks, without nulls, and with one id out of its range."""
    from importlib import import_module

    import numpy as np

    rng = np.random.default_rng(0)
    arrays = {
        feature.name: (rng.power(0.25, rows) * feature.bounds[1]).astype(feature.dtype)
        for feature in CONTRACTS["clicks"]
    }
    arrays["C3"][7] = -1
    return {name: import_module(library).asarray(array) for name, array in arrays.items()}


@cache
def _workflow() -> Any:
    import numpy as np

    from merlin_dag import Workflow, ops

    features = CONTRACTS["clicks"]
    vocabs = {f.name: np.arange(f.bounds[1] + 1) for f in features if f.name.startswith("C")}
    counts = [feature.name for feature in features if feature.name.startswith("I")]
    ids = list(vocabs) >> ops.Categorify(vocabs=vocabs)
    return Workflow(ids + (counts >> ops.FillMissing() >> ops.Clip(0) >> ops.LogOp()))


def check(library: str, rows: int) -> Any:
    """Check the arrays where they are, and return the faults."""
    import merlin_schema
    from benchmarks.tables import schema_of

    report = merlin_schema.check(_arrays(library, rows), schema_of("clicks"))
    return [(finding.rule, finding.column, finding.rows) for finding in report.errors]


def transform(library: str, rows: int) -> Any:
    """Transform the arrays where they are. Summing a column waits for the device."""
    return int(_workflow().transform(_arrays(library, rows))["C5"].sum())


def fit(library: str, rows: int) -> Any:
    """Learn vocabularies, medians and means from four partitions, and return some of each."""
    from merlin_dag import Workflow, ops
    from merlin_io import Dataset

    arrays = _arrays(library, rows)
    ids, counts = ([name for name in arrays if name.startswith(letter)] for letter in "CI")
    nodes = (ids >> ops.Categorify()) + (counts >> ops.FillMedian() >> ops.Normalize())
    workflow = Workflow(nodes).fit(Dataset(arrays, npartitions=4))
    return workflow.output_schema["C5"].max, workflow.graph.operators(ops.Normalize)[0].means


def group(library: str, rows: int) -> Any:
    """Sum up a column for each value of another."""
    from merlin_dag import Workflow, ops

    node = ["C5", "I1"] >> ops.Groupby("C5", aggs=["count", "max"])
    return int(Workflow(node).transform(_arrays(library, rows))["I1_count"].max())


def derive(library: str, rows: int) -> Any:
    """Compute a column from an expression, and keep the rows that another chooses."""
    from merlin_dag import Workflow, ops

    node = ["C5"] >> ops.Derive(mixed="(C5 * 31 + I1) % 1000") >> ops.Filter("mixed < 500")
    return int(Workflow(node).transform(_arrays(library, rows))["mixed"].sum())


def batches(library: str, rows: int) -> Any:
    """Go through shuffled batches of a dataset in memory."""
    from merlin_io import Dataset

    feed = Dataset(_arrays(library, rows)).batches(65_536, None, library, shuffle=True, seed=0)
    return [int(batch["C5"][0]) for batch in feed]


if __name__ == "__main__":
    parts = {part.__name__: part for part in (check, transform, fit, group, derive, batches)}
    chosen = arguments(__doc__, list(parts))
    for part in chosen.only:
        count = int(ROWS["clicks"] * chosen.scale)
        runs = {library: partial(parts[part], library, count) for library in ("cupy", "numpy")}
        timings = race(runs, chosen.rounds)
        assert timings["cupy"].result == timings["numpy"].result
        show(part, timings, against="cupy", memory=False)
