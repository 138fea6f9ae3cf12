"""Time checks beside other validators: `python -m benchmarks.checking`."""

import ast
import json
import subprocess
import sys
import threading
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import checkers
from benchmarks.contracts import CONTRACTS, FAULTS
from benchmarks.harness import apart, arguments, race, show, table_folder


def peers(options: Namespace) -> None:
    """Time every validator on both tables, and see that all count the same faults."""
    for name in CONTRACTS:
        folder = table_folder("generated", options.data, name, options.scale)
        bare = table_folder("generated", options.data, name, options.scale, False)
        timings = race(
            {
                "merlin-schema": partial(checkers.by_merlin, folder, name),
                "merlin-schema, `--scan`": partial(checkers.by_merlin, folder, name, scan=True),
                "merlin-schema, no statistics": partial(checkers.by_merlin, bare, name),
                "dataframely": partial(checkers.by_dataframely, folder, name),
                "pandera on Polars": partial(checkers.by_pandera, folder, name),
                "hand-written Polars": partial(checkers.by_polars, folder, name),
                "DuckDB": partial(checkers.by_duckdb, folder, name),
                "bare decode": partial(checkers.decode, folder),
            },
            options.rounds,
        )
        for contender, timing in timings.items():
            assert contender == "bare decode" or timing.result == FAULTS[name], (contender, timing)
        show(name, timings, against="bare decode")


def command(options: Namespace) -> None:
    """Time whole processes, imports included."""
    folder = table_folder("generated", options.data, "clicks", options.scale)
    ours = [Path(sys.executable).with_name("merlin-schema"), "validate", folder, "--format", "json"]
    theirs = [sys.executable, "-m", "benchmarks.by_polars", folder, "clicks"]
    floor = [sys.executable, "-c", "import pyarrow.parquet"]
    names = ("merlin-schema validate", "the Polars script", "only importing PyArrow")
    runs = [partial(_output_of, line) for line in (ours, theirs, floor)]
    timings = race(dict(zip(names, runs, strict=True)), 3 * options.rounds)
    errors = json.loads(timings[names[0]].result)["errors"]
    assert {error["column"]: error["rows"] for error in errors} == FAULTS["clicks"]
    assert ast.literal_eval(timings[names[1]].result) == FAULTS["clicks"]
    show("whole command on clicks", timings, against=names[1], memory=False)


def growth(options: Namespace) -> None:
    """Time each size beside one a tenth as large."""
    clicks = table_folder("generated", options.data, "clicks", options.scale)
    count = max(1, int(1000 * options.scale))
    for title, small, large in (
        ("rows of clicks", clicks, table_folder("repeated", Path(clicks), 10)),
        ("files", *(table_folder("grid", options.data, n, 10) for n in (count, 10 * count))),
        ("columns", *(table_folder("grid", options.data, 2, n) for n in (count, 10 * count))),
    ):
        for scan in (False, True):
            runs = {
                label: partial(checkers.by_merlin, folder, "", scan)
                for label, folder in (("1x", small), ("10x", large))
            }
            show(title + ", `--scan`" * scan, race(runs, min(3, options.rounds)), against="1x")


def unique(options: Namespace) -> None:
    """Time an exact test of uniqueness, which spills to disk, at two sizes."""
    runs = {
        f"{rows:,} ids": partial(checkers.by_merlin, table_folder("ids", options.data, rows), "")
        for rows in (int(8e6 * options.scale), int(8e7 * options.scale))
    }
    timings = race(runs, 1)
    assert all(timing.result == {"id": 1} for timing in timings.values())
    show("uniqueness", timings, against=next(iter(runs)))


def s3(options: Namespace) -> None:
    """Count what a check asks of an S3 server on loopback."""
    print("\n| on S3 | requests | MB fetched | MB stored |\n| --- | ---: | ---: | ---: |")
    for name in CONTRACTS:
        apart(_traffic, table_folder("generated", options.data, name, options.scale), name)


def _traffic(folder: str, name: str) -> None:
    import logging
    import os

    import s3fs
    from moto.server import DomainDispatcherApplication, create_backend_app
    from werkzeug.serving import make_server

    from merlin_io import Dataset
    from merlin_schema import load

    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    moto, sent = DomainDispatcherApplication(create_backend_app), []

    def counting(environ: Any, start_response: Any) -> list[bytes]:
        body = b"".join(moto(environ, start_response))
        sent.append(len(body))
        return [body]

    server = make_server("127.0.0.1", 0, counting, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    access = {"endpoint_url": f"http://127.0.0.1:{server.port}", "key": "dummy", "secret": "dummy"}
    store, files = s3fs.S3FileSystem(**access), list(Path(folder).glob("*.parquet"))
    store.mkdir(name)
    for file in files:
        store.put_file(str(file), f"{name}/table/{file.name}")
    stored = sum(file.stat().st_size for file in files) / 1e6
    for scan in (False, True):
        sent.clear()
        report = Dataset(f"s3://{name}/table", storage_options=access).check(
            load(folder), scan=scan
        )
        assert {finding.column: finding.rows for finding in report.errors} == FAULTS[name]
        label = name + ", `--scan`" * scan
        print(f"| {label} | {len(sent)} | {sum(sent) / 1e6:.1f} | {stored:.0f} |", flush=True)


def _output_of(line: list[Any]) -> str:
    return subprocess.run(line, stdout=subprocess.PIPE, text=True, check=False).stdout


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peers, command, growth, unique, s3)}
    chosen = arguments(__doc__, list(parts))
    for part in chosen.only:
        parts[part](chosen)
