"""Recognising other libraries' objects through `sys.modules`, so that asking imports nothing."""

import sys
from typing import Any


def is_from(data: Any, module: str, name: str) -> bool:
    """Return whether `data` is an instance of the class `module.name`."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def is_frame(data: Any) -> bool:
    """Return whether `data` is a pandas, Polars or cuDF frame."""
    return any(is_from(data, library, "DataFrame") for library in ("pandas", "polars", "cudf"))
