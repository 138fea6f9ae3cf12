"""Turn events into padded sessions, and read them in batches.

    python examples/sessions/prepare.py FOLDER

FOLDER gets the events, and the `sessions` dataset with a row for each session.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from merlin_dag import Workflow, ops
from merlin_io import Dataset

FILES, EVENTS_A_FILE, LENGTH = 3, 600, 8


def write_events(folder: Path) -> None:
    """Make up events in no order, so that a session is spread over several files."""
    random = np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seconds in enumerate(random.permutation(FILES * EVENTS_A_FILE).reshape(FILES, -1)):
        events = {
            "session": random.geometric(0.01, EVENTS_A_FILE),
            "time": np.datetime64("2024-03-01T00:00:00") + seconds,
            "item": [f"sku-{item}" for item in random.integers(0, 50, EVENTS_A_FILE)],
        }
        pq.write_table(pa.table(events), folder / f"events_{number}.parquet")


def sessions() -> Workflow:
    """Return the pipeline: the last items of each session with several events, oldest first."""
    items = ["item"] >> ops.Categorify() >> ops.TagAsItemID()
    grouped = (items + ["session", "time"]) >> ops.Groupby(  # noqa: RUF005 - a node, not a list
        groupby_cols="session", sort_cols="time", aggs={"item": ["list", "count"]}
    )
    several = grouped >> ops.Filter("item_count >= 2")
    # Categorify keeps the code 0 for padding.
    padded = several["item_list"] >> ops.ListSlice(-LENGTH, pad=True)
    return Workflow(several["session"] + padded)


def main(folder: Path) -> None:
    """Write the sessions, and show the batches that a model would get."""
    write_events(folder / "events")
    events = Dataset(folder / "events")
    sessions().fit_transform(events).to_parquet(folder / "sessions", mode="overwrite")

    stored = Dataset(folder / "sessions")
    print(stored.schema)
    for batch in stored.batches(64, shuffle=True, seed=1):
        print("item_list", batch["item_list"].shape)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
