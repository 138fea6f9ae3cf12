"""Opens what storing.py stored, and writes down all that it finds: opening.py CHECKOUT FOLDER JSON.

The release and today's code each run this, on a copy of their own. It leaves out the wording of
messages, which may change.
"""

import dataclasses
import json
import shutil
import sys
import tempfile
import traceback
import warnings
from collections.abc import Mapping
from contextlib import chdir
from pathlib import Path

import pyarrow as pa
from google.protobuf import json_format
from origins import require_origin
from samples import CITIES, FUNCTIONS, NEW_EVENTS, PROFILED, visits

import nvtabular
from merlin_dag import Workflow, ops
from merlin_io import Dataset
from merlin_schema import (
    ColumnSchema,
    DriftLimits,
    Profile,
    Report,
    Schema,
    TagSet,
    dumps,
    load,
    loads,
    profile,
)
from merlin_schema.v1 import report_pb2


def open_schema(path):
    """Return its facts, and what is left of them when it is saved again."""
    schema = load(path)
    again = {dialect: loads(dumps(schema, "text", dialect)) for dialect in ("native", "tfmd")}
    return {"schema": schema, "dialect": schema.origin.dialect, "saved again": again}


def open_dataset(path):
    """Return its rows, then those after an append, and after an overwrite of some partitions."""
    keys = {"plain": []}.get(path.name, path.name.split(","))
    with warnings.catch_warnings(action="error", category=UserWarning):
        found = {"as stored": _contents(path), "in order": Dataset(path).to_arrow("id")}
    for key in keys[:1]:
        values = Dataset(path).to_arrow().sort_by("id")[key].drop_null().unique().to_pylist()
        kept = (Dataset(path, filters=[(key, "==", value)]) for value in values)
        found["filtered"] = [rows.to_arrow("id").sort_by("id") for rows in kept]
    Dataset(visits([*CITIES, "Köln"], 100)).to_parquet(path, partition_on=keys, mode="append")
    found["appended"] = _after_a_write(path)
    if keys:
        # Zürich, 東京, the empty text and null; of other keys, the first value only.
        new = visits(CITIES[: 4 if "city" in keys else 1], 200)
        Dataset(new).to_parquet(path, partition_on=keys, mode="overwrite_partitions")
        found["overwritten"] = _after_a_write(path)
    return found


def open_interruption(path):
    """Return the rows that the write left, and those after the next write."""
    found = {"as left": _contents(path)}
    Dataset(visits(CITIES[1:3], 100)).to_parquet(path, partition_on="city", mode="append")
    return {**found, "appended": _after_a_write(path)}


def open_check(path):
    """Return both sides of the quarantine, the stored report, and the report of a new check."""
    stored = json_format.Parse((path / "report.json").read_bytes(), report_pb2.Report())
    return {
        "valid": _contents(path / "out/valid", []),
        "invalid": _contents(path / "out/invalid", []),
        "stored report": json_format.MessageToDict(stored),
        "new report": Dataset(path / "orders.csv").check(load(path / "schema.pbtxt")),
    }


def open_profile(path):
    """Return its figures, and those of its sum with a new one, which needs the same hashes."""
    stored = Profile.load(path)
    rows = PROFILED[path.stem]
    # The first release took a tensor for one flat list, which now has to be declared.
    flat = Schema([ColumnSchema("tensor", dims=(None, 6))])
    both = stored + (
        Dataset(rows, schema=flat).profile() if path.stem == "tensor" else profile(rows)
    )
    return {"stored": json.loads(stored.to_json()), "added up": json.loads(both.to_json())}


def open_workflow(path):
    """Return its schemas and its output, also for one request, and after an update."""
    labels = {"columns": ["times user"], "rows": ["Filter"]}[path.name]
    functions = {label: FUNCTIONS[label] for label in labels}
    workflow = Workflow.load(path, allow=["numpy.negative"], functions=functions)
    return {
        "input schema": workflow.input_schema,
        "output schema": workflow.output_schema,
        "embeddings": ops.get_embedding_sizes(workflow),
        "output": workflow.transform(NEW_EVENTS),
        "request": workflow.transform(NEW_EVENTS.to_pylist()[0]),
        "updated": workflow.update(NEW_EVENTS).transform(NEW_EVENTS),
    }


def open_int96(path):
    """Return what the contract, the dataset and the workflow make of Spark's timestamps."""
    data, contract = Dataset(path / "spark.parquet"), load(path / "contract.pbtxt")
    data.to_parquet(path / "dataset", mode="append")
    validating = Workflow(["at"] >> ops.Validate(contract))
    return {
        "checks": [Dataset(rows).check(contract).ok for rows in (data, data.compute())],
        "validated": validating.fit_transform(data).num_rows,
        "appended": _contents(path / "dataset", []),
        "codes": list(Workflow.load(path / "workflow").transform(data.compute())["at"]),
    }


def open_nvtabular(path):
    """Return the stored output, and the workflow's output for new rows."""
    workflow = nvtabular.Workflow.load(str(path / "workflow"))
    output = workflow.transform(nvtabular.Dataset(NEW_EVENTS.to_pandas())).compute()
    return {"stored": _contents(path / "output", []), "new": pa.table(output)}


def _contents(path, order=("id",)):
    dataset = Dataset(path)
    rows = dataset.to_arrow()
    rows = rows.sort_by([(name, "ascending") for name in order]) if order else rows
    return {"schema": dataset.schema, "rows": rows, "check": dataset.check()}


def _after_a_write(path):
    """A corrected result: the first release wrote the ordered `size` as bare strings."""
    found = _contents(path)
    rows = found["rows"]
    sizes = rows["size"].cast(pa.string())
    return found | {"rows": rows.set_column(rows.column_names.index("size"), "size", sizes)}


def plain(value):
    """Return a value as dicts, lists and text."""
    if isinstance(value, pa.Table):
        # To Arrow, list types are equal whatever their items are called.
        types = {n: str(value[n].type).replace("<element: ", "<item: ") for n in value.schema.names}
        columns = {name: [kind, value[name].to_pylist()] for name, kind in types.items()}
        return plain({"names": value.schema.names, "columns": columns})
    if isinstance(value, Report):
        return plain(json.loads(value.to_json(), object_hook=_without_wording) | {"run": None})
    if isinstance(value, Schema | ColumnSchema):
        names = (field.name for field in dataclasses.fields(value))
        facts = {
            name: getattr(value, name) for name in names if name != "origin" and name[0] != "_"
        }
        return plain({**facts, "columns": list(value)} if isinstance(value, Schema) else facts)
    if isinstance(value, DriftLimits):  # By field, since its repr would show a new limit.
        return plain(dataclasses.asdict(value))
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, TagSet | set | frozenset):
        return sorted(map(plain, value))
    return list(map(plain, value)) if isinstance(value, list | tuple) else repr(value)


def _without_wording(fields):
    """Coverage goes too: a footer that we stop trusting changes it, but no finding."""
    return {k: v for k, v in fields.items() if k not in ("message", "help", "coverage")}


OPENERS = {
    "schemas": open_schema,
    "datasets": open_dataset,
    "interruptions": open_interruption,
    "checks": open_check,
    "profiles": open_profile,
    "workflows": open_workflow,
    "int96": open_int96,
    "nvtabular": open_nvtabular,
}


def open_all(folder):
    """Yield the name of each stored thing, and what is found in it."""
    for kind, opener in OPENERS.items():
        for path in sorted((folder / kind).iterdir()):
            try:
                yield f"{kind}/{path.name}", plain(opener(path))
            except Exception:  # Go on, so that one run shows every failure.
                yield f"{kind}/{path.name}", {"raised": traceback.format_exc()}


if __name__ == "__main__":
    checkout, stored, output = map(Path, sys.argv[1:])
    warnings.simplefilter("ignore", UserWarning)  # Advice on new writes is no break.
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(stored, Path(scratch, "copy"))
        with chdir(scratch):  # So that both sides' reports name the same paths.
            found = dict(open_all(Path("copy")))
    output.write_text(json.dumps(found), encoding="utf-8")
    print(f"Opened {len(found)} things with {require_origin(checkout)}")
