#!/usr/bin/env bash
# Compares this project with the real merlin-core and NVTabular 23.8, on a CPU. It needs uv.
#
#   scripts/real_merlin/run.sh [TOPIC...]
#
# The topics are schemas, folders, categories, operators, differences and movielens.
#
# The originals need Python 3.10 and the libraries of their day, so they get an environment in
# a temporary folder. Set MERLIN_ENV to a folder to keep that environment, and to use it again.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
theirs=${MERLIN_ENV:-$scratch/venv}
unset PYTHONPATH

if [[ ! -x $theirs/bin/python ]]; then
    # uv downloads a Python only if neither it nor pyenv has one.
    python=$(uv python find --quiet --no-project --system 3.10 2> /dev/null) ||
        python=$(pyenv prefix 3.10 2> /dev/null)/bin/python || python=3.10
    uv venv --quiet --no-project --python "$python" "$theirs"
fi
theirs=$(cd "$theirs" && pwd)
uv pip install --quiet --no-config --python "$theirs/bin/python" --exclude-newer 2023-10-01 \
    merlin-core==23.8.0 nvtabular==23.8.0
# Both sides import the published recipes from here. Its dependencies would bring in merlin-core.
export MERLIN_MODELS=$theirs/models
uv pip install --quiet --no-config --python "$theirs/bin/python" --target "$MERLIN_MODELS" \
    --no-deps merlin-models==23.8.0

ours=(uv run --quiet --project "$here/../.." python)
if [[ -x $here/../../.venv/bin/python ]]; then
    ours=("$here/../../.venv/bin/python")
fi
mkdir "$scratch/files"
cd "$scratch/files"
"${ours[@]}" "$here/compare.py" "$theirs/bin/python" "$@"
