"""The MovieLens recipes of the published merlin-models run unmodified on compat, and agree.

They get made-up files. A recipe downloads nothing if its variant's folder is there.
"""

import logging
import os
import runpy
import sys
import warnings
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
from bridge import in_merlin
from either import outcome, same

_GENERATOR = Path(__file__).parents[2] / "examples" / "movielens" / "generate.py"


def prepared(folder, variant):
    """Return the training and the validation data that a recipe writes, as they are read back."""
    if os.environ["MERLIN_MODELS"] not in sys.path:
        sys.path.append(os.environ["MERLIN_MODELS"])
    recipes = import_module("merlin.datasets.entertainment")
    logging.disable()
    assert Path(folder, variant).is_dir()
    np.random.seed(0)  # It shuffles the ratings before it splits them.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of its lambdas, and of its separators for pandas.
        return [tuple(outcome(data)) for data in recipes.get_movielens(folder, variant)]


def agrees(variant):
    """Raise unless both sides give the same columns, types, tags and values."""
    write = runpy.run_path(str(_GENERATOR))["write"]
    for folder in ("ours", "theirs"):
        write(folder)
    ours = prepared("ours", variant)
    theirs = in_merlin(prepared, "theirs", variant)
    for (table, facts), (their_table, their_facts) in zip(ours, theirs, strict=True):
        assert table.column_names == their_table.column_names
        assert len(table) == len(their_table) > 2000
        frame, their_frame = table.to_pandas(), their_table.to_pandas()
        for name, column in facts.items():
            same(str(table[name].type), str(their_table[name].type), f"{name} held as")
            for fact in ("tags", "embedding"):
                same(column[fact], their_facts[name][fact], f"{name} {fact}")
            if name.startswith("TE_"):
                _same_but_for_the_folds(name, frame, their_frame)
            elif column["embedding"]:
                _same_but_for_ties(name, frame[name], their_frame[name])
            else:
                same(table[name].to_pylist(), their_table[name].to_pylist(), name)
    train, valid = (table.to_pandas() for table, _ in ours)
    learned, holds = (rows["TE_movieId_rating"].corr(rows["rating"]) for rows in (train, valid))
    assert 0.3 < learned < holds + 0.05, f"the encoding leaks or is noise: {learned}, {holds}"


def _same_but_for_ties(name, ours, theirs):
    """Values of one count may swap their codes."""
    pairs = pd.DataFrame({"ours": ours, "theirs": theirs}).explode(["ours", "theirs"])
    assert len(pairs.drop_duplicates()) == pairs["ours"].nunique() == pairs["theirs"].nunique(), (
        name
    )
    assert pairs["ours"].min() == pairs["theirs"].min(), name


def _same_but_for_the_folds(name, ours, theirs):
    """Each side draws its own folds, so only a key's mean encoding is nearly the same."""
    key = name.split("_")[1]
    assert abs(ours[name].mean() - theirs[name].mean()) < 0.05, name
    agreement = ours[name].groupby(ours[key]).mean().corr(theirs[name].groupby(ours[key]).mean())
    assert agreement > 0.9, f"{name}: {agreement}"


def checks():
    """Yield each check with its name."""
    for variant in ("ml-100k", "ml-1m", "ml-25m"):
        yield variant, partial(agrees, variant)
