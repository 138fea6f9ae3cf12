"""Fractions as percentages, the same in messages and on pages."""

from collections.abc import Iterable

from merlin_schema.report import Bin

_CHANGES_NAMED = 3


def share_text(share: float) -> str:
    """Return a share as a percentage that is 0% or 100% only if it is exactly that."""
    if 0 < share < 0.0001:
        return "<0.01%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share * 100:,.{2 if abs(share) < 0.01 else 1}f}".rstrip("0").rstrip(".") + "%"


def largest_changes(bins: Iterable[Bin]) -> list[str]:
    """Return a phrase for each of the bins whose shares changed most."""
    ranked = sorted(bins, key=lambda part: (-_change(part), -part.current))
    return [
        f"{part.label} went from {share_text(part.base)} to {share_text(part.current)}"
        for part in ranked[:_CHANGES_NAMED]
        if _change(part)
    ]


def _change(part: Bin) -> float:
    return round(abs(part.current - part.base), 12)
