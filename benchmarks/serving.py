"""Time single requests: `python -m benchmarks.serving`."""

import statistics
import time
from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.harness import apart, arguments, table_folder
from benchmarks.recipe import STRING_SCALE, _files, _with_strings, recipe

REQUESTS, CANDIDATES = 1000, 500


def latencies(contenders: Mapping[str, tuple[Callable[[Any], Any], Sequence[Any]]]) -> Any:
    """Return the seconds that each contender took for each of its requests. They take turns."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for start in range(0, REQUESTS, 50):
        for name, (answer, requests) in contenders.items():
            answer(requests[-1])  # The other contenders have emptied the caches.
            for at in range(start, start + 50):
                request = requests[at % len(requests)]
                before = time.perf_counter()
                answer(request)
                seconds[name].append(time.perf_counter() - before)
    return seconds


def show_latencies(title: str, seconds: Mapping[str, list[float]], against: str) -> None:
    """Print a Markdown table, with each median also as a multiple of one contender's."""
    print(f"\n| {title} | median µs | 99th percentile µs | against {against} |")
    print("| --- | ---: | ---: | ---: |")
    for name, times in seconds.items():
        cuts = statistics.quantiles(times, n=100)
        ratio = cuts[49] / statistics.median(seconds[against])
        print(
            f"| {name} | {cuts[49] * 1e6:,.0f} | {cuts[98] * 1e6:,.0f} | {ratio:.2f} |", flush=True
        )


def onnx(options: Namespace) -> None:
    """Time the Criteo recipe in ONNX Runtime, on one thread, beside `transform`."""
    folder = table_folder("generated", options.data, "clicks", options.scale * STRING_SCALE)
    for ids, data in (("integer", folder), ("string", apart(_with_strings, Path(folder)))):
        for size, seconds in apart(_exported, data).items():
            show_latencies(f"{size}, {ids} ids", seconds, against="`transform`")


def _exported(folder: str) -> dict[str, Any]:
    """Each side gets its own form of request: a row as a dict of values, and else arrays."""
    import pyarrow.parquet as pq

    from merlin_conformance.dag.exported import ROUNDING, Exported
    from merlin_conformance.tables import assert_same_table
    from merlin_io import Dataset

    workflow = recipe().fit(Dataset(_files(folder)[0]))
    model, table = Exported(workflow.to_onnx()), pq.read_table(_files(folder)[-1]).slice(0, 10_000)
    expected = workflow.transform(table[:REQUESTS])
    assert_same_table(
        model.transform(table[:REQUESTS], expected.schema), expected, tolerance=ROUNDING
    )

    def run(feeds: Any) -> Any:
        return model.session.run(None, feeds)

    def race(parts: list[Any], requests: list[Any]) -> Any:
        feeds = [model.feeds(part) for part in parts]
        return latencies(
            {"`transform`": (workflow.transform, requests), "ONNX Runtime": (run, feeds)}
        )

    rows = [table.slice(at, 1) for at in range(REQUESTS)]
    parts = [table.slice(at, CANDIDATES) for at in range(0, len(table), CANDIDATES)]
    arrays = [{n: p[n].to_numpy(zero_copy_only=False) for n in p.column_names} for p in parts]
    return {
        "one row": race(rows, table[:REQUESTS].to_pylist()),
        f"{CANDIDATES} candidates": race(parts, arrays),
    }


if __name__ == "__main__":
    parts = {part.__name__: part for part in (onnx,)}
    chosen = arguments(__doc__, list(parts))
    for part in chosen.only:
        parts[part](chosen)
