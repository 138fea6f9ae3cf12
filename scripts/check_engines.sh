#!/usr/bin/env bash
# Exchange folders with real Spark, Hugging Face datasets, deltalake and pyiceberg.
#
#   scripts/check_engines.sh [PYTEST ARGUMENTS]
#
# It needs uv. Spark needs Java 17 or 21, which is installed with apt if there is no Java.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if ! command -v java > /dev/null; then
    sudo=()
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" apt-get install -qq --yes --no-install-recommends default-jre-headless > /dev/null
fi

python=$scratch/venv/bin/python
UV_PROJECT_ENVIRONMENT=$scratch/venv uv sync --quiet --python 3.11
uv pip install --quiet --python "$python" pyspark==4.3.0 datasets==5.2.0 deltalake==1.7.0 \
    "pyiceberg[sql-sqlite]==0.12.0" pyiceberg-core==0.10.1

export LC_ALL=C.UTF-8 # Java takes the encoding of file names from the locale.
export SPARK_LOCAL_IP=127.0.0.1 PYSPARK_PYTHON=$python
export HF_HOME=$scratch/huggingface HF_HUB_OFFLINE=1 HF_HUB_DISABLE_TELEMETRY=1
"$python" -m pytest -n 0 -m engines tests/io/engines "$@"
