"""The conformance kit: cases that hold an implementation to the format, and ways to run them.

pytest imports this package in every run, for the plugin, so the names below load on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from merlin_conformance.dag import operator_checks
    from merlin_conformance.dataset import FilesystemSuite, ReaderSuite

_HOME_OF = {"FilesystemSuite": "dataset", "ReaderSuite": "dataset", "operator_checks": "dag"}

__all__ = ["FilesystemSuite", "ReaderSuite", "operator_checks"]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # Else a type checker would take any name for ours.

    def __getattr__(name: str) -> Any:
        if name not in _HOME_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)
