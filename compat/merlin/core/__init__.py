"""Merlin's helpers for frames, libraries and clusters."""

from merlin._bridge.absent import explain_absent
from merlin.core._version import VERSION

explain_absent(__name__, {"has_gpu": "use merlin.core.compat.HAS_GPU"})

__version__ = VERSION
