#!/usr/bin/env bash
# Regenerate everything that is derived from proto/.
set -euo pipefail
cd "$(dirname "$0")/.."
unset VIRTUAL_ENV UV_PROJECT_ENVIRONMENT
uv run --quiet --locked --project scripts/generator buf generate
