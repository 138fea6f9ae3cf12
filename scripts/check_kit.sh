#!/usr/bin/env bash
# Runs the conformance kit as a user does: from a wheel, outside the checkout. It needs uv.
#
#   scripts/check_kit.sh dist/merlin_schema-*.whl
set -euo pipefail

if (($# != 1)) || [[ ! -f $1 ]]; then
    echo "usage: $0 WHEEL" >&2
    exit 2
fi
wheel=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
example=$(cd "$(dirname "$0")/.." && pwd)/examples/downstream
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH PYTEST_ADDOPTS
python=$scratch/venv/bin/python
pytest=("$scratch/venv/bin/pytest" -q -p no:cacheprovider --basetemp "$scratch/files")

mkdir "$scratch/empty"
cd "$scratch/empty"
uv venv --quiet "$scratch/venv"
# With `text`, the cases of Tokenize run too.
uv pip install --quiet --python "$python" "${wheel}[conformance,text]"

echo "--- The kit, on every CPU backend"
"${pytest[@]}" --pyargs merlin_conformance \
    --merlin-backend arrow --merlin-backend pandas --merlin-backend dask

echo "--- A backend that cannot run"
if CUDA_VISIBLE_DEVICES='' "${pytest[@]}" --pyargs merlin_conformance --merlin-backend cupy \
    > "$scratch/refusal" 2>&1; then
    echo "Asking for cupy without a GPU should fail, but it passed." >&2
    exit 1
fi
if ! grep "the backend cupy cannot run" "$scratch/refusal"; then
    cat "$scratch/refusal" >&2
    echo "Asking for cupy without a GPU failed for another reason." >&2
    exit 1
fi

echo "--- A downstream project"
cp -R "$example" "$scratch/downstream"
cd "$scratch/downstream"
uv pip install --quiet --python "$python" ".[test]"
rm -r shop_features # So that the installed copy is the one that is tested.
"${pytest[@]}"
