"""Turn click logs into Parquet that a model can train on, then serve one request.

    python examples/clicks/prepare.py FOLDER

FOLDER gets the logs, the `train` and `valid` datasets, and the fitted workflow.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from merlin_dag import Workflow, ops
from merlin_io import Dataset
from merlin_schema import Tags

DAYS, ROWS_A_DAY = 3, 2000


def write_logs(folder: Path) -> None:
    """Make up a file for each day, with gaps and with -1 for a count that was lost."""
    random = np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    for day in range(DAYS):
        gaps = random.random(ROWS_A_DAY) < 0.1
        log = {
            "user": random.integers(1000, 1200, ROWS_A_DAY),
            "item": [f"sku-{number}" for number in random.zipf(1.5, ROWS_A_DAY)],
            "price": pa.array(random.lognormal(3, 1, ROWS_A_DAY), mask=gaps),
            "views": random.integers(-1, 50, ROWS_A_DAY),
            "clicked": random.binomial(1, 0.2, ROWS_A_DAY).astype("int8"),
        }
        pq.write_table(pa.table(log), folder / f"day_{day}.parquet")


def features() -> Workflow:
    """Return the pipeline: ids become codes, and counts and prices get a common scale."""
    user = ["user"] >> ops.Categorify() >> ops.TagAsUserID()
    item = ["item"] >> ops.Categorify(freq_threshold=2) >> ops.TagAsItemID()
    numbers = ["price", "views"] >> ops.FillMissing() >> ops.Clip(min_value=0) >> ops.LogOp()
    label = ["clicked"] >> ops.AddTags([Tags.TARGET, Tags.BINARY_CLASSIFICATION])
    return Workflow(user + item + (numbers >> ops.Normalize()) + label)


def main(folder: Path) -> None:
    """Fit on the training rows alone, write both parts, and load the workflow as a server would."""
    write_logs(folder / "logs")
    train, valid = Dataset(folder / "logs").split(0.8, seed=1)

    workflow = features().fit(train)
    workflow.transform(train).to_parquet(folder / "train", mode="overwrite")
    workflow.transform(valid).to_parquet(folder / "valid", mode="overwrite")
    workflow.save(folder / "workflow")
    print(workflow.output_schema)

    # A request has no label, and this one has an item that training never saw.
    serving = Workflow.load(folder / "workflow").remove_inputs("clicked")
    print(serving.transform({"user": 1007, "item": "sku-new", "price": None, "views": 3}))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
