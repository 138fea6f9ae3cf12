"""Stores one of everything, with a release's code: storing.py CHECKOUT FOLDER."""

import dataclasses
import json
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from origins import require_origin
from samples import CITIES, EVENTS, FUNCTIONS, KEYS, PROFILED, TOKENIZER, visits

import nvtabular
from merlin_dag import Workflow, ops
from merlin_io import Dataset, Serial
from merlin_schema import ColumnSchema, Schema, infer, load, loads, profile, save

# It has parts that our model lacks, and keeps for the next save.
FOREIGN = """
feature { name: "photo" type: BYTES image_domain {} presence { min_fraction: 1 } }
feature { name: "color" type: BYTES domain: "colors" value_count { min: 1 max: 3 } }
feature { name: "weight" type: FLOAT float_domain { min: 0.1 } annotation { comment: "kg" } }
string_domain { name: "colors" value: ["red", "grün"] }
weighted_feature { name: "both" feature { step: "color" } weight_feature { step: "weight" } }
"""


def store_schemas(folder, checkout):
    """Store each schema in both dialects and all encodings."""
    every_fact = load(checkout / "tests/schema/files/format_1/native.pbtxt")
    unstated = {field.name for field in dataclasses.fields(ColumnSchema)}
    unstated -= {"name", "tags", "dtype", "shape", "free_properties", "tfmd_fields", "origin"}
    unstated -= {fact for column in every_fact for fact in column.stated_facts()}
    assert not unstated, f"no stored schema states {unstated}"
    schemas = {"facts": every_fact, "inferred": infer(visits(CITIES)), "foreign": loads(FOREIGN)}
    for name, schema in schemas.items():
        for dialect in ("native", "tfmd"):
            for suffix in ("pbtxt", "json", "pb"):
                save(schema, folder / f"{name}-{dialect}.{suffix}", dialect)


def store_datasets(folder):
    """Store a plain dataset, and partitioned ones with odd keys of each type."""
    Dataset(visits(CITIES)).to_parquet(folder / "plain", output_files=2, write_pbtxt=True)
    Dataset(visits(CITIES)).to_parquet(folder / "city", partition_on="city")
    Dataset(visits(CITIES[:2], 50)).to_parquet(folder / "city", partition_on="city", mode="append")
    Dataset(visits(CITIES)).to_parquet(folder / "city,bool", partition_on=["city", "bool"])
    for key in KEYS:
        Dataset(visits(CITIES[:4])).to_parquet(folder / key, partition_on=key)


def store_interruptions(folder):
    """Store what a kill would leave before each step of an overwrite that changes a name."""
    live, steps, watching = folder / "live", [], False

    def copy_folder(event, _):
        if watching and event in ("os.link", "os.rename", "os.remove"):
            steps.append(event)
            shutil.copytree(live, folder / f"before-step-{len(steps)}")

    Dataset(visits(CITIES[:4])).to_parquet(live, partition_on="city")
    sys.addaudithook(copy_folder)
    watching = True
    with Serial():
        Dataset(visits(CITIES[1:5], 50)).to_parquet(live, partition_on="city", mode="overwrite")
    watching = False
    assert len(set(steps)) == 3, f"the write should commit, move and delete, but did {steps}"
    shutil.rmtree(live)


def store_checks(folder, checkout):
    """Store a quarantine, and the report of the example's faulty orders."""
    shutil.copytree(checkout / "examples/orders", folder)
    report = Dataset(folder / "orders.csv").quarantine(
        folder / "out", load(folder / "schema.pbtxt")
    )
    assert report.errors
    (folder / "report.json").write_text(report.to_json(), encoding="utf-8")


def store_profiles(folder):
    """Store profiles of exact counts, and of sketches."""
    folder.mkdir()
    for name, table in PROFILED.items():
        profile(table).save(folder / f"{name}.pb")


def store_workflows(folder):
    """Store fitted workflows that have every built-in operator between them."""
    nodes = {"columns": _on_columns(), "rows": _on_rows()}
    with warnings.catch_warnings(action="ignore"):  # That lambdas are saved by their labels.
        for name, node in nodes.items():
            Workflow(node).fit(EVENTS).save(folder / name)
    graphs = (json.loads((folder / name / "workflow.json").read_bytes()) for name in nodes)
    saved = {n.get("operator", {}).get("builtin") for graph in graphs for n in graph["node"]}
    built_in = {getattr(ops, name).__name__ for name in ops.__all__ if name[0].isupper()}
    # An inner workflow is saved as its nodes.
    assert built_in - saved == {"TransformWorkflow"}, f"no workflow has {built_in - saved}"


def store_int96(folder):
    """Store timestamps as Spark does, and a contract, a dataset and a workflow made from them."""
    sink, spark = pa.BufferOutputStream(), {"org.apache.spark.sql.parquet.row.metadata": "{}"}
    table = EVENTS.select(["at"]).replace_schema_metadata(spark)
    with pq.ParquetWriter(
        sink, table.schema, use_deprecated_int96_timestamps=True, store_schema=False
    ) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(spark)
    folder.mkdir(parents=True)
    content = bytes(sink.getvalue()).replace(b"parquet-cpp-arrow", b"parquet-mr (mock)")
    (folder / "spark.parquet").write_bytes(content)
    data = Dataset(folder / "spark.parquet")
    save(data.infer(), folder / "contract.pbtxt")
    data.to_parquet(folder / "dataset")
    Workflow(["at"] >> ops.Categorify()).fit(data).save(folder / "workflow")


def store_nvtabular(folder):
    """Store a workflow and its output through Merlin's own names."""
    node = (["user", "item"] >> nvtabular.ops.Categorify()) + (["price"] >> nvtabular.ops.LogOp())
    workflow = nvtabular.Workflow(node)
    workflow.fit_transform(nvtabular.Dataset(EVENTS.to_pandas())).to_parquet(str(folder / "output"))
    workflow.save(str(folder / "workflow"))


def _on_columns():
    def named(node, name):
        return node >> ops.Rename(name=name)

    known = Schema([ColumnSchema("user", min=0)])
    cities = pa.table({"user": [1, 2], "city": ["Oslo", "東京"]})
    inner = Workflow(["price"] >> ops.NormalizeMinMax()).fit({"price": [0.0, 10.0]})
    codes = ["item"] >> ops.Categorify() >> ops.TagAsItemID() >> ops.TagAsItemFeatures()
    vocabs = {"item": ["tea", "jam"]}
    fitted = Workflow(["item"] >> ops.Categorify(vocabs=vocabs)).fit(EVENTS)
    marked = ["at"] >> ops.AddMetadata(["a"], {"x": 1}) >> ops.AddTags(["b", "c"])
    marked = marked >> ops.AddProperties({"y": 0.5}) >> ops.RemoveMetadata(["a"], ["x"])
    product = ops.UDF(FUNCTIONS["times user"], ["user"], "times user", "float64")
    return (
        (["user"] >> ops.TagAsUserID() >> ops.TagAsUserFeatures() >> ops.Validate(known))
        + codes
        + named(["item"] >> ops.Categorify(vocabs=vocabs) >> ops.Decategorify(fitted), "name")
        + ([("user", "item")] >> ops.Categorify(encode_type="combo"))
        + named(["item"] >> ops.Categorify(2, num_buckets=5), "frequent")
        + named(["item"] >> ops.HashBucket(1000), "hash")
        + (["item"] >> ops.Tokenize(TOKENIZER, 3, padding=True) >> ops.Rename(postfix="_text"))
        + (["price"] >> ops.FillMissing(6, add_binary_cols=True) >> ops.Normalize())["price"]
        + named(["price"] >> ops.FillMedian(), "median")
        + named(["price"] >> ops.Clip(0, 9) >> ops.LogOp(), "log")
        + named(["price"] >> ops.Bucketize([2, 4]), "bucket")
        + named(["price"] >> ops.TransformWorkflow(inner, "prices"), "share")
        + named(["price"] >> ops.UDF(np.negative), "negative")
        + named(["price"] >> product, "product")
        + (["seen"] >> ops.ValueCount() >> ops.ListSlice(-2, pad=True))
        + (["user"] >> ops.JoinExternal(cities, "user"))["city"]
        + (marked >> ops.RemoveTags(["b"]))
    )


def _on_rows():
    kept = ["user", "item", "price", "at"] >> ops.Dropna() >> ops.Filter(FUNCTIONS["Filter"])
    return kept >> ops.Groupby("user", "at", {"item": ["list", "last"], "price": ["sum"]})


if __name__ == "__main__":
    checkout, target = Path(sys.argv[1]), Path(sys.argv[2]).resolve()
    store_schemas(target / "schemas", checkout)
    store_datasets(target / "datasets")
    store_interruptions(target / "interruptions")
    store_checks(target / "checks" / "orders", checkout)
    store_profiles(target / "profiles")
    store_workflows(target / "workflows")
    store_int96(target / "int96" / "spark")
    store_nvtabular(target / "nvtabular" / "recipe")
    files = sum(path.is_file() for path in target.rglob("*"))
    print(f"Stored {files} files with {require_origin(checkout)}")
