"""Counts and sizes that users give as arguments."""

import re
from typing import Any

from merlin_schema.model.shapes import as_count

_SIZE = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)


def as_positive(value: Any, name: str) -> int:
    """Return `value` as an int from 1 up, or raise an error that names it."""
    try:
        if count := as_count(value, name):
            return count
    except ValueError:
        pass
    raise ValueError(f"{name} must be a whole number from 1 up, not {value!r}")


def as_bytes(size: int | str, name: str) -> int:
    """Return a number of bytes, which may be written as in `128MB` or `1.5 GiB`."""
    if not isinstance(size, str):
        return as_positive(size, name)
    if not (match := _SIZE.fullmatch(size)):
        raise ValueError(f"{name} must be a size such as '128MB', not {size!r}")
    power = "kmgt".index(match[2].lower()) + 1 if match[2] else 0
    return as_positive(int(float(match[1]) * (1024 if match[3] else 1000) ** power), name)


def as_side(side: str, pad: object) -> str:
    """Return the argument `pad_side`, or raise if it is no side or nothing is padded."""
    if side not in ("right", "left"):
        raise ValueError(f"pad_side must be 'right' or 'left', not {side!r}")
    if side == "left" and not pad:
        raise ValueError("pad_side='left' has no effect without pad")
    return side
