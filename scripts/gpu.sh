#!/usr/bin/env bash
# Everything that needs an NVIDIA GPU. It needs Linux, a driver and uv, and installs the rest.
#
#   scripts/gpu.sh                          all steps
#   scripts/gpu.sh cupy benchmark           only these
#   PYTHON=python3 scripts/gpu.sh cupy      in an environment of your own, installing nothing
#
# Every step runs, even after one has failed. Without a GPU it fails, and does not skip.
set -uo pipefail
cd "$(dirname "$0")/.." || exit 2

STEPS=(cupy cudf dask-cudf tests benchmark)

run_step() {
    case $1 in
    cupy | cudf | dask-cudf)
        python -m pytest -o addopts= -q --pyargs merlin_conformance --merlin-backend "$1"
        ;;
    tests) # They would skip, not fail, if the package saw no GPU.
        python -c "import merlin_io, cupy; assert merlin_io.HAS_GPU, 'no GPU is visible'" &&
            python -m pytest -n 0 -q tests/device/test_stand_in.py &&
            python -m pytest -n 0 -q -rs -m gpu tests
        ;;
    benchmark)
        python -m benchmarks.device
        ;;
    esac
}

python() {
    if [[ -n ${PYTHON:-} ]]; then
        command "$PYTHON" "$@"
    else
        uv run --isolated --quiet --locked --extra "$extra" python "$@"
    fi
}

(($#)) || set -- "${STEPS[@]}"
for step; do
    if [[ " ${STEPS[*]} " != *" $step "* ]]; then
        echo "There is no step '$step'; they are: ${STEPS[*]}" >&2
        exit 2
    fi
done
if ! nvidia-smi --query-gpu=name,driver_version --format=csv,noheader; then
    echo "No NVIDIA GPU answers here, so nothing was run." >&2
    exit 2
fi
extra=cuda12
[[ $(nvidia-smi) =~ CUDA\ Version:\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 13)) && extra=cuda13

status=0
summary=()
for step; do
    echo "=== $step"
    if run_step "$step"; then
        summary+=("$step: passed")
    else
        summary+=("$step: FAILED")
        status=1
    fi
done
printf '=== %s\n' "${summary[@]}"
exit $status
