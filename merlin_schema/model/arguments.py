"""Arguments that several public functions take, and refuse in the same words."""

import operator
from typing import Any

import pyarrow as pa

from merlin_schema.model.schema import Schema


def require_schema(value: object, argument: str = "schema") -> None:
    """Raise `TypeError` unless the value of this argument is a `Schema`."""
    if isinstance(value, pa.Schema):
        raise TypeError(
            f"{argument} must be a Schema of ours, not Arrow's; Schema.from_arrow() converts it"
        )
    if not isinstance(value, Schema):
        raise TypeError(
            f"{argument} must be a Schema, not {type(value).__name__}; "
            "load() reads one, and Schema([...]) makes one"
        )


def as_seed(seed: Any) -> int:
    """Return a seed as an int."""
    try:
        return operator.index(seed)
    except TypeError:
        raise TypeError(f"seed must be a whole number, not {seed!r}") from None
