"""Time a check with state beside a full one: `python -m benchmarks.nightly`."""

import os
import shutil
import tempfile
import uuid
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import arguments, race, show, table_folder

_FILES = 96


def check(folder: Path, state: Path | None) -> Any:
    """Check the folder. With a state, one file is first given a new name, so that it is read."""
    from merlin_io import Dataset
    from merlin_schema import load

    if state:
        next(folder.glob("new-*")).rename(folder / f"new-{uuid.uuid4().hex}.parquet")
    report = Dataset(folder).check(load(folder / "schema.pbtxt"), state=state)
    counts = [(finding.rule, finding.column, finding.rows) for finding in report.errors]
    return report.coverage.files_from_state, report.rows, counts


def main() -> None:
    """Time sessions as 96 files, of which one is new."""
    options = arguments(__doc__, ["state"], rounds=5)
    sessions = Path(table_folder("generated", options.data, "sessions", options.scale))
    parts = sorted(sessions.glob("*.parquet"))
    with tempfile.TemporaryDirectory(dir=options.data) as scratch:
        (folder := Path(scratch, "sessions")).mkdir()
        for number in range(1, _FILES):
            os.link(parts[number % len(parts)], folder / f"{number}.parquet")
        shutil.copy(parts[0], folder / "new-0.parquet")
        shutil.copy(sessions / "schema.pbtxt", folder)
        states = {"full check": None, "`--state`": Path(scratch, "state")}
        timings = race({n: partial(check, folder, s) for n, s in states.items()}, options.rounds)
    full, kept = (timing.result for timing in timings.values())
    assert kept == (_FILES - 1, *full[1:]), (full, kept)
    show("sessions as 96 files, one of them new", timings, against="`--state`")


if __name__ == "__main__":
    main()
