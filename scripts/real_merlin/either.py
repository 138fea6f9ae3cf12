"""The same calls on either side: on Merlin in its interpreter, and on this project in ours."""

import logging
import math
import os
import unittest
import warnings
from typing import NamedTuple

import dask
import numpy as np
import pandas as pd
import pyarrow as pa
from bridge import IN_MERLIN
from scipy import sparse

if IN_MERLIN:
    warnings.simplefilter("ignore")
    logging.disable()
    import dask.dataframe as dd

    from merlin.io import Dataset
    from merlin.io.worker import clean_worker_cache
    from merlin.schema import ColumnSchema, Schema, Tags
    from nvtabular import Workflow, ops
else:
    from merlin_dag import Workflow, ops
    from merlin_io import Dataset
    from merlin_schema import ColumnSchema, Schema, Tags

dask.config.set(scheduler="synchronous")

# Their environment has no pytest.
raises, warns = unittest.TestCase().assertRaisesRegex, unittest.TestCase().assertWarnsRegex
_STRINGS = {"object": "string", "str": "string"}


class Outcome(NamedTuple):
    """Rows, and what the schema says of each column."""

    table: pa.Table
    facts: dict


def enter(folder):
    """Give Merlin a new working folder. It writes vocabularies there, and caches them by path."""
    os.chdir(folder)
    clean_worker_cache()


def evaluated(source, **names):
    """Return the value of an expression that is written for both sides."""
    known = {"ops": ops, "np": np, "pd": pd, "sparse": sparse, "Tags": Tags, "Dataset": Dataset}
    return eval(source, {**known, "Schema": Schema, "ColumnSchema": ColumnSchema, **names})


def dataset(table, partitions=1, tags=None):
    """Return a table as a dataset, with tags by column."""
    if IN_MERLIN:  # Its Categorify needs each partition's index to start at 0.
        data = Dataset(dd.from_pandas(table.to_pandas(), partitions).reset_index(drop=True))
    else:
        data = Dataset(table, npartitions=partitions)
    for name, given in (tags or {}).items():
        data.schema[name] = data.schema[name].with_tags(given)
    return data


def outcome(data):
    """Return what a dataset holds."""
    if not IN_MERLIN:
        return Outcome(data.to_arrow(), facts(data.schema))
    frame = data.compute(scheduler="synchronous")
    return Outcome(pa.Table.from_pandas(frame, preserve_index=False), facts(data.schema))


def facts(schema):
    """Return, in plain values, what both sides can say of each column."""
    return {
        column.name: {
            "dtype": _STRINGS.get(column.dtype.name, column.dtype.name),
            "tags": {getattr(tag, "value", tag) for tag in column.tags},
            "lengths": [(dim.min, dim.max) for dim in (column.shape.dims or ())[1:]],
            "range": tuple(column.properties.get("domain", {}).get(k) for k in ("min", "max")),
            "embedding": column.properties.get("embedding_sizes"),
            "unit": column.properties.get("unit"),
        }
        for column in schema
    }


def transformed(graph, train, test=None, *, partitions=1, tags=None, save=None, **names):
    """Fit a graph, which is given as source, and return its output for `test` or else `train`."""
    workflow = Workflow(evaluated(graph, **names))
    workflow.fit(dataset(train, partitions, tags))
    if save:
        workflow.save(save)
    return outcome(workflow.transform(dataset(train if test is None else test, partitions, tags)))


def same(ours, theirs, where=""):
    """Raise unless two values agree. pandas gives NaN for null, and may compute in float32."""
    if isinstance(ours, pa.Table):
        ours, theirs = ours.to_pydict(), theirs.to_pydict()
    if isinstance(ours, dict) and isinstance(theirs, dict):
        same(set(ours), set(theirs), f"{where} names")
        for name in ours:
            same(ours[name], theirs[name], f"{where} {name}")
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for place, pair in enumerate(zip(ours, theirs, strict=True)):
            same(*pair, f"{where}[{place}]")
    elif isinstance(ours, float) and isinstance(theirs, float) and ours == ours:
        assert math.isclose(ours, theirs, rel_tol=1e-6, abs_tol=1e-6), f"{where}: {ours} {theirs}"
    elif not all(value is None or value != value for value in (ours, theirs)):
        assert ours == theirs, f"{where}: {ours!r:.200} here, {theirs!r:.200} there"
