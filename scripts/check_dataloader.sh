#!/usr/bin/env bash
# Run the published merlin-dataloader, unmodified, on merlin-schema-compat.
#
#   scripts/check_dataloader.sh PYTHON
#
# PYTHON has pytest, PyTorch, this project and compat/. uv installs the loader into it.
set -euo pipefail
if (($# != 1)); then
    echo "usage: $0 PYTHON" >&2
    exit 2
fi
python=$(command -v "$1") || { echo "There is no Python at $1." >&2 && exit 2; }
[[ $python == /* ]] || python=$PWD/$python
cd "$(dirname "$0")/.."

# Without its dependencies, one of which is merlin-core. pip 26.3 refuses its metadata.
uv pip install --quiet --python "$python" --no-deps merlin-dataloader==23.8.0
"$python" -c "import merlin.dataloader.torch" # The tests would skip, not fail, without it.

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$python" examples/dataloader/train.py "$scratch"
"$python" -m pytest -n 0 -m frameworks tests/compat/test_dataloader.py
