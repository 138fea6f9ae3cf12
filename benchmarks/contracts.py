"""The two benchmark tables' rules, in a form that every contender can translate."""

from typing import NamedTuple


class Feature(NamedTuple):
    """One column. A list column has `lengths`, and its other rules apply to its elements."""

    name: str
    dtype: str
    bounds: tuple[float, float] | None = None
    lengths: tuple[int, int] | None = None
    allowed: tuple[str, ...] | None = None
    nullable: bool = False


_COUNTRIES = tuple(f"{chr(65 + i // 16)}{chr(75 + i % 16)}" for i in range(160))

CONTRACTS = {
    # Shaped like the Criteo click logs.
    "clicks": [
        Feature("label", "int8", (0, 1)),
        *(Feature(f"I{i}", "float32", (0, 1e6), nullable=True) for i in range(13)),
        *(Feature(f"C{i}", "int32", (0, 10 ** (i % 6 + 1) - 1)) for i in range(26)),
    ],
    "sessions": [
        Feature("session_id", "int64", (0, 2**40)),
        Feature("user_id", "int32", (0, 999_999)),
        Feature("item_ids", "int32", (0, 499_999), lengths=(1, 20)),
        Feature("dwell", "float32", (0, 600), lengths=(1, 20)),
        Feature("embedding", "float32", (-1, 1), lengths=(16, 16)),
        Feature("country", "string", allowed=_COUNTRIES),
        Feature("device", "string", allowed=("desktop", "mobile", "tablet", "tv")),
        Feature("converted", "int8", (0, 1)),
    ],
}
ROWS = {"clicks": 8_000_000, "sessions": 2_000_000}
# The rows that the generator spoils, by column.
FAULTS = {
    "clicks": {"label": 1, "I2": 2, "C3": 3},
    "sessions": {"item_ids": 2, "dwell": 3, "country": 4},
}
