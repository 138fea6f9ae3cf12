"""What the rules on single values have in common."""

from dataclasses import dataclass
from typing import Any

from merlin_schema.arrays.column import Array


@dataclass(frozen=True)
class ValueTest:
    """One rule, made ready for values of one type."""

    rule: str

    def failing(self, column: Any) -> Array | None:
        """Return which values fail, or None if none does. The column is not empty.

        The caller disregards the entries of null values.
        """
        raise NotImplementedError

    def holds_between(self, low: Any, high: Any) -> bool:
        """Return whether the rule holds for NaN and all stored numbers from `low` to `high`."""
        return False
