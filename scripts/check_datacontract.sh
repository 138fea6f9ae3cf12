#!/usr/bin/env bash
# Hand our ODCS export of a schema to datacontract-cli: lint it, and export dbt and Avro.
#
# It needs uv, and installs datacontract-cli in a temporary folder. The tool is given its own copy
# of the standard's JSON Schema, so it fetches nothing.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export DO_NOT_TRACK=1

uv venv --quiet "$scratch/venv"
uv pip install --quiet --python "$scratch/venv" "datacontract-cli[avro]==1.2.8"
standard=("$scratch"/venv/lib/*/site-packages/datacontract/schemas/odcs-3.1.0.schema.json)

contract=$scratch/orders.odcs.yaml
uv run --quiet python -m merlin_cli convert --dialect odcs \
    tests/schema/dialects/foreign/format_1/orders.pbtxt "$contract"
datacontract() {
    "$scratch/venv/bin/datacontract" "$@" "$contract" --json-schema "${standard[0]}"
}
datacontract lint
datacontract export dbt-models --output "$scratch/dbt.yml"
datacontract export avro --output "$scratch/orders.avsc"

uv run --quiet python - "$scratch" << 'PYTHON'
import json, pathlib, sys
import fastavro, yaml

folder = pathlib.Path(sys.argv[1])
(model,) = yaml.safe_load((folder / "dbt.yml").read_bytes())["models"]
columns = {column["name"]: column for column in model["columns"]}
assert {"not_null", "unique"} <= {rule["type"] for rule in columns["id"]["constraints"]}, columns
assert "'values': ['no', 'web']" in str(columns["channel"]), columns

record = json.loads((folder / "orders.avsc").read_bytes())
fastavro.parse_schema(record)
types = {field["name"]: field["type"] for field in record["fields"]}
assert list(types) == list(columns), types
assert (types["id"], types["score"]) == ("long", ["null", "float"]), types
assert (types["total"]["precision"], types["total"]["scale"]) == (8, 2), types
assert types["items"] == ["null", {"type": "array", "items": "int"}], types
PYTHON
