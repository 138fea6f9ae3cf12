"""Run tests with the stand-in as CuPy.

    python -m pytest -p tests.device.plugin --pyargs merlin_conformance --merlin-backend cupy

That is no run on a GPU, and its output says so. Add `-p tests.device.bare` for a bare machine.
"""

import sys

from tests.device import stand_in

NOTICE = "NOT A GPU RUN: `cupy` is a strict stand-in over NumPy"

sys.modules["cupy"] = stand_in.module()


def pytest_report_header():
    return NOTICE


def pytest_unconfigure(config):
    """It comes last, below any summary by backend."""
    if reporter := config.pluginmanager.get_plugin("terminalreporter"):
        reporter.write_sep("!", NOTICE, yellow=True)
