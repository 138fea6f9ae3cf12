"""Time target encoding beside scikit-learn's: `python -m benchmarks.target_encoding`."""

from functools import cache, partial
from typing import Any

from benchmarks.harness import arguments, race, show

ROWS = 1_000_000
DISTINCT = {"user": 200_000, "item": 30_000, "shop": 2_000, "city": 300, "device": 8}
KEYS, FOLDS, SMOOTHING = list(DISTINCT), 5, 20.0


@cache
def clicks(rows: int, as_strings: bool) -> Any:
    """Return a pandas frame of skewed keys and a binary target. Users' ids are scattered."""
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    columns = {name: (size * rng.random(rows) ** 3).astype(int) for name, size in DISTINCT.items()}
    clicked = rng.random(rows) < 0.1 + 0.02 * (columns["item"] % 10)
    columns["user"] = columns["user"] * 2_654_435_761 % 2**40
    frame = pd.DataFrame(columns)
    return (frame.astype(str) if as_strings else frame).assign(clicked=clicked.astype(int))


def by_merlin(rows: int, as_strings: bool) -> Any:
    """Encode the rows out of fold, and return the fitted workflow's output for a few."""
    from merlin_dag import Workflow, ops

    frame = clicks(rows, as_strings)
    encoder = ops.TargetEncoding("clicked", kfold=FOLDS, p_smooth=SMOOTHING, out_dtype="float64")
    workflow = Workflow(KEYS >> encoder)
    assert len(workflow.fit_transform(frame)) == rows
    return workflow.transform(clicks(10_000, as_strings)).to_numpy(float)


def by_scikit_learn(rows: int, as_strings: bool) -> Any:
    """Do the same with `TargetEncoder`."""
    from sklearn.preprocessing import TargetEncoder

    frame = clicks(rows, as_strings)
    encoder = TargetEncoder(target_type="binary", smooth=SMOOTHING, cv=FOLDS)
    assert len(encoder.fit_transform(frame[KEYS], frame["clicked"])) == rows
    return encoder.transform(clicks(10_000, as_strings)[KEYS])


if __name__ == "__main__":
    options = arguments(__doc__, ["integers", "strings"], rounds=3)
    for part in options.only:
        given = int(ROWS * options.scale), part == "strings"
        contenders = {"merlin-schema": by_merlin, "scikit-learn": by_scikit_learn}
        timings = race({n: partial(run, *given) for n, run in contenders.items()}, options.rounds)
        ours, theirs = (timing.result for timing in timings.values())
        assert abs(ours - theirs).max() < 1e-12
        show(f"Target encoding of 5 columns of {part}", timings, against="merlin-schema")
