"""Each side reads the folders that the other wrote, and theirs pass `validate`."""

import io
import shutil
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from bridge import in_merlin
from either import Dataset, Workflow, dataset, evaluated, outcome, same, warns
from tables import events, every_type

TAGS = {"user": ["user", "id"], "price": ["continuous"], "seen": ["item", "list"]}
# Merlin cannot read integers with nulls.
_EVENTS = events(1).drop(["age"])
# Its schema files have no such types.
_AS_READ = {"flag": "int64", "day": "unknown"}
_GRAPH = """(
    (['user'] >> ops.Categorify(out_path='data') >> ops.TagAsUserID())
    + (['word', 'seen'] >> ops.Categorify(out_path='data', split_out=2))
    + (['price'] >> ops.FillMissing(add_binary_cols=True))
    + (['score'] >> ops.Normalize())
    + (['item'] >> ops.HashBucket(7))
    + (['paid'] >> ops.ListSlice(-3) >> ops.ValueCount())
    + (['shop'] >> ops.TargetEncoding('stars', kfold=1, out_path='data'))
)"""


def _read(path="data"):
    return outcome(Dataset(path, engine="parquet"))


def _write(table, partitions=3, **options):
    tags = {name: TAGS[name] for name in table.column_names if name in TAGS}
    dataset(table, partitions, tags).to_parquet("data", **options)


def _write_partitioned(table):
    """Merlin's writer asks for a method that only cuDF's frames have, so pandas' borrow one."""

    def searchsorted(frame, wanted, side):
        rows = list(frame.itertuples(index=False))
        return np.array([rows.index(row) for row in wanted.itertuples(index=False)])

    pd.DataFrame.searchsorted = searchsorted
    _write(table, partition_on=["flag"])
    del pd.DataFrame.searchsorted


def _write_with_workflow(table, saved_in):
    workflow = Workflow(evaluated(_GRAPH))
    workflow.fit_transform(dataset(table)).to_parquet("data")
    workflow.save(saved_in)


def _validates():
    from merlin_cli import main

    with redirect_stdout(io.StringIO()) as printed:
        status = main(["validate", "data"])
    assert status == 0, printed.getvalue()


def _tags(read):
    return {name: facts["tags"] for name, facts in read.facts.items() if facts["tags"]}


def they_read_ours(only_pbtxt=False, **options):
    """Raise unless Merlin gets the rows, tags and shapes."""
    written = dataset(_EVENTS, 3, TAGS)
    written.to_parquet("data", **options)
    if only_pbtxt:
        shutil.rmtree("data/.merlin")
    ours, theirs = outcome(written), in_merlin(_read)
    same(ours.table.sort_by("row"), theirs.table.sort_by("row"))
    for name, facts in ours.facts.items():
        same({**facts, "dtype": _AS_READ.get(name, facts["dtype"])}, theirs.facts[name], name)


def we_read_theirs(write, *arguments, without=(), **options):
    """Raise unless we get the rows and tags that Merlin gets."""
    in_merlin(write, _EVENTS, *arguments, **options)
    theirs = in_merlin(_read)
    for name in without:
        (shutil.rmtree if name == ".merlin" else Path.unlink)(Path("data", name))
    ours = _read()
    order = [(name, "ascending") for name in ("row", "score") if name in ours.facts]
    same(ours.table.sort_by(order), theirs.table.sort_by(order))
    assert len(ours.table) == len(_EVENTS)
    assert _tags(ours) == _tags(theirs) != {}
    _validates()


def after_an_overwrite():
    """Raise unless the parts of an earlier write are left out, as Merlin leaves them out."""
    in_merlin(_write, _EVENTS, 4)
    in_merlin(_write, _EVENTS[:50], 2)
    with warns(UserWarning, r"not read.*part_2\.parquet, data/part_3\.parquet"):
        ours, _ = _read(), _validates()
    same(ours.table, in_merlin(_read).table)
    same(ours.table, _EVENTS[:50])


def lost_types():
    """Raise unless the types that Merlin's schema files lose come back."""
    in_merlin(_write, table := every_type(), 2)
    data = Dataset("data")
    assert data.schema == Dataset(table).schema, data.schema
    assert data.to_arrow().to_pydict() == table.to_pydict()
    _validates()


def _write_counted(table):
    workflow = Workflow(evaluated("['user', 'seen'] >> ops.ValueCount()"))
    workflow.fit_transform(dataset(table)).to_parquet("data")


def counted_scalars():
    """Raise unless a scalar that `ValueCount` declared to be a list is read as it is."""
    in_merlin(_write_counted, _EVENTS)
    same(_read().table, _EVENTS.select(["user", "seen"]))
    _validates()


def checks():
    """Yield each check with its name."""
    yield "they read ours", they_read_ours
    yield "they read ours by schema.pbtxt", partial(they_read_ours, True, write_pbtxt=True)
    yield "they read our key=value folders", partial(they_read_ours, partition_on="user")
    yield "we read theirs", partial(we_read_theirs, _write)
    yield "by schema.pbtxt", partial(we_read_theirs, _write, without=[".merlin", "_metadata"])
    yield "other names", partial(we_read_theirs, _write, output_files=["z.pq", "a"], suffix=None)
    yield "cast", partial(we_read_theirs, _write, dtypes={"price": "float32"}, labels=["flag"])
    yield "key=value folders", partial(we_read_theirs, _write_partitioned)
    yield "a workflow below", partial(we_read_theirs, _write_with_workflow, "data/workflow")
    yield "a workflow beside", partial(we_read_theirs, _write_with_workflow, "data")
    yield "after an overwrite", after_an_overwrite
    yield "lost types", lost_types
    yield "counted scalars", counted_scalars
