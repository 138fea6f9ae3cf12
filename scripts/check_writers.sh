#!/usr/bin/env bash
# Holds the footers of old and new Parquet writers against their data. See docs/design/footers.md.
#
#   scripts/check_writers.sh [PYTEST ARGUMENTS]
#
# It needs uv. parquet-mr needs the JDK 17 or 21, which is installed with apt if there is none.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if ! command -v javac > /dev/null; then
    sudo=()
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" apt-get install -qq --yes --no-install-recommends default-jdk-headless > /dev/null
fi

# The oldest writers have no wheels for a later Python.
UV_PROJECT_ENVIRONMENT=$scratch/venv uv sync --quiet --python 3.11
"$scratch/venv/bin/python" -m pytest -m writers --dist loadgroup --basetemp "$scratch/files" \
    tests/io/writers "$@"
