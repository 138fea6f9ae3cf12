name: GPU

# Started by hand, and never by a pull request: a self-hosted runner runs whatever it is given.
on:
  workflow_dispatch:
    inputs:
      runner:
        description: The label of a Linux runner with an NVIDIA GPU
        default: gpu

permissions:
  contents: read

jobs:
  gpu:
    runs-on: ${{ inputs.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
        with:
          python-version: "3.12"
      - run: scripts/gpu.sh 2>&1 | tee gpu.log
        shell: bash # With pipefail, so that the script's status counts.
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: gpu-log
          path: gpu.log
