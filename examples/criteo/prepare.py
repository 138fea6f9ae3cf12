"""Turn Criteo's raw click logs into Parquet that a model can train on, on a cluster.

    python examples/criteo/prepare.py FOLDER

It reads `FOLDER/raw/day_*`, and makes up three small days if there are none. The last day becomes
the dataset `valid`, and the others `train`. The fitted workflow is saved beside them.
"""

import sys
from pathlib import Path

import numpy as np

from merlin_dag import Workflow, ops
from merlin_io import Dataset, Distributed
from merlin_schema import Tags

COUNTS = [f"I{number}" for number in range(1, 14)]
IDS = [f"C{number}" for number in range(1, 27)]
TYPES = {"label": "int8", **dict.fromkeys(COUNTS, "int32"), **dict.fromkeys(IDS, "hex")}
DAYS, ROWS_A_DAY = 3, 1000


def write_days(folder: Path) -> None:
    """Make up days as Criteo ships them: tabs, no header, empty cells, and ids in hexadecimal."""
    random = np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    for day in range(DAYS):
        counts = random.geometric(0.1, (ROWS_A_DAY, len(COUNTS))) - 2
        ids = random.zipf(1.5, (ROWS_A_DAY, len(IDS))) % 1000 * 2_654_435_761 % 2**32
        cells = np.hstack([np.char.mod("%d", counts), np.char.mod("%08x", ids)])
        cells[random.random(cells.shape) < 0.1] = ""
        labels = np.char.mod("%d", random.binomial(1, 0.03, (ROWS_A_DAY, 1)))
        np.savetxt(folder / f"day_{day}", np.hstack([labels, cells]), "%s", "\t")


def open_days(days: list[Path]) -> Dataset:
    """Return days as a dataset. Every column's type is stated, so no pass has to infer one."""
    part_size = min(days[0].stat().st_size // 2 + 1, 128 * 10**6)  # Even small days get two parts.
    return Dataset(days, "tsv", header=False, names=list(TYPES), dtypes=TYPES, part_size=part_size)


def features() -> Workflow:
    """Return the pipeline: ids become codes, and counts get a common scale."""
    ids = IDS >> ops.Categorify(freq_threshold=3)
    counts = COUNTS >> ops.FillMissing() >> ops.Clip(min_value=0) >> ops.LogOp() >> ops.Normalize()
    label = ["label"] >> ops.AddTags([Tags.TARGET, Tags.BINARY_CLASSIFICATION])
    return Workflow(ids + counts + label)


def main(folder: Path) -> None:
    """Fit on the training days alone, and write both datasets, on the active cluster."""
    if not any(folder.glob("raw/day_*")):
        write_days(folder / "raw")
    days = sorted(folder.glob("raw/day_*"), key=lambda path: (len(path.name), path.name))
    train, valid = open_days(days[:-1]), open_days(days[-1:])

    workflow = features().fit(train)
    workflow.transform(train).to_parquet(folder / "train", mode="overwrite")
    workflow.transform(valid).to_parquet(folder / "valid", mode="overwrite")
    workflow.save(folder / "workflow")
    print(workflow.output_schema)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with Distributed(n_workers=2):
        main(Path(sys.argv[1]))
