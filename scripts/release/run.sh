#!/usr/bin/env bash
# Holds the working tree to the promises that each release made. It needs uv, and git's history.
#
#   scripts/release/run.sh [PYTEST ARGUMENTS FOR THE KIT]
#
# A release stores one of everything, and both it and today's code must find the same in that.
# Then its conformance kit runs on today's code. To add a release, add releases/COMMIT.toml.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd -P)
today=$(dirname "$(dirname "$here")")
scratch=$(cd "$(mktemp -d)" && pwd -P)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH PYTEST_ADDOPTS VIRTUAL_ENV
status=0

# Run Python with a checkout's own code and locked dependencies.
python_of() {
    uv run --quiet --frozen --project "$1" python "${@:2}"
}

for corrected in "$here"/releases/*.toml; do
    commit=$(basename "$corrected" .toml)
    if ! git -C "$today" cat-file -e "$commit^{commit}" 2> /dev/null; then
        echo "This clone lacks the released commit $commit." >&2
        echo "If it is shallow, run: git fetch --unshallow" >&2
        exit 1
    fi
    release=$scratch/$commit/release
    mkdir -p "$release" "$scratch/$commit/kit"
    cd "$scratch/$commit"
    git -C "$today" archive "$commit" | tar -x -C "$release"

    echo "--- What $commit stores"
    (
        export UV_PROJECT_ENVIRONMENT=$release/.venv
        python_of "$release" "$here/storing.py" "$release" stored
        python_of "$release" "$here/opening.py" "$release" stored then.json
    )
    python_of "$today" "$here/opening.py" "$today" stored now.json
    python_of "$today" "$here/comparing.py" then.json now.json || status=1

    echo "--- The kit of $commit"
    cp -R "$release/conformance/merlin_conformance" "$here/origins.py" kit
    PYTHONPATH=$PWD/kit python_of "$today" -m pytest -q -n auto --maxprocesses 4 \
        -p no:cacheprovider --basetemp files -p origins "--code=$today" \
        --pyargs merlin_conformance "--merlin-known-failures=$corrected" \
        --merlin-backend arrow --merlin-backend pandas --merlin-backend dask "$@" || status=1
done
exit "$status"
