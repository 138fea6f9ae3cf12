#!/usr/bin/env bash
# Run a command at the repository's root, with the locked generators on its PATH.
set -euo pipefail
cd "$(dirname "$0")/../.."
unset VIRTUAL_ENV UV_PROJECT_ENVIRONMENT UV_PYTHON
exec uv run --quiet --locked --project scripts/generator "$@"
