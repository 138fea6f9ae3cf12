"""Running contenders in turns, each in a process of its own."""

import argparse
import multiprocessing
import os
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Timing:
    """A contender's median time, its process's peak memory, and what it returned."""

    seconds: float
    megabytes: float
    result: Any


def arguments(
    description: str | None, parts: list[str], rounds: int = 7, megabytes: Sequence[int] = ()
) -> argparse.Namespace:
    """Parse the flags that every benchmark takes, and `--megabytes` if it has such sizes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--data", type=Path, default=Path(tempfile.gettempdir(), "merlin-benchmarks")
    )
    parser.add_argument("--scale", type=float, default=1.0, help="a factor on the rows")
    parser.add_argument("--rounds", type=int, default=rounds)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    if megabytes:
        parser.add_argument("--megabytes", nargs="+", type=int, default=megabytes)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Installed packages have their bytecode.
    return parser.parse_args()


def apart(function: Callable[..., Any], *values: Any) -> Any:
    """Call a function in a new process. Children inherit this one's peak, so it must stay small."""
    with _process() as process:
        return process.submit(function, *values).result()


def once(contender: Callable[[], Any]) -> Timing:
    """Run a contender once, in a new process."""
    timing: Timing = apart(_timed, contender)
    return timing


def table_folder(maker: str, *values: Any) -> str:
    """Return the folder that a function of `benchmarks.tables` makes."""
    return str(apart(_make, maker, *values))


def race(contenders: Mapping[str, Callable[[], Any]], rounds: int) -> dict[str, Timing]:
    """Run each contender once to warm up, then `rounds` times, taking turns."""
    runs: dict[str, list[Timing]] = {name: [] for name in contenders}
    with ExitStack() as stack:
        processes = {name: stack.enter_context(_process()) for name in contenders}
        for _ in range(1 + rounds):
            for name, contender in contenders.items():
                runs[name].append(processes[name].submit(_timed, contender).result())
                time.sleep(0.1)  # Lets its allocator's background threads settle.
    return {
        name: Timing(
            statistics.median(t.seconds for t in timed), timed[-1].megabytes, timed[-1].result
        )
        for name, (_, *timed) in runs.items()
    }


def show(title: str, timings: Mapping[str, Timing], against: str, memory: bool = True) -> None:
    """Print a Markdown table, with each time also as a multiple of one contender's."""
    print(f"\n| {title} | seconds | against {against} |" + " peak MB |" * memory)
    print("| --- | ---: | ---: |" + " ---: |" * memory)
    for name, timing in timings.items():
        ratio = timing.seconds / timings[against].seconds
        peak = f" {timing.megabytes:,.0f} |" * memory
        print(f"| {name} | {timing.seconds:.3f} | {ratio:.2f} |{peak}", flush=True)


def _make(maker: str, *values: Any) -> Path:
    from benchmarks import tables

    return getattr(tables, maker)(*values)


def _process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def _timed(contender: Callable[[], Any]) -> Timing:
    start = time.perf_counter()
    result = contender()
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Timing(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6, result)
