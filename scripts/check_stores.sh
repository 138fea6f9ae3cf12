#!/usr/bin/env bash
# Run the tests on Azure's and Google's emulators, and those through fsspec's caching wrappers.
#
#   scripts/check_stores.sh [PYTEST ARGUMENTS]
#
# It needs uv, Node.js and npm, and installs the rest in a temporary folder. All runs on loopback.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

npm install --prefix "$scratch" --loglevel error --ignore-scripts --no-audit --no-fund \
    --no-update-notifier azurite@3.35.0
UV_PROJECT_ENVIRONMENT=$scratch/venv uv sync --quiet
uv pip install --quiet --python "$scratch/venv" \
    adlfs==2026.8.0 azure-storage-blob==12.31.1 gcsfs==2026.12.0 gcp-storage-emulator==2026.7.19

PATH=$scratch/node_modules/.bin:$PATH "$scratch/venv/bin/python" -m pytest \
    -m stores --dist load tests/stores "$@"
