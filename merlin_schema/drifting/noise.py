"""The default limits: a change that matters, and that chance does not explain."""

import math

_SURPRISE = math.log(1e6)  # Chance passes a default limit about once in a million, or less.
_SHARE_THAT_MATTERS = 0.05
_DIVERGENCE_THAT_MATTERS = 0.02
_ROW_FACTOR = 2


def share_limit(draws: tuple[float, float]) -> float:
    """Return the limit on the change in a share, from Hoeffding's inequality."""
    chance = math.sqrt((_SURPRISE + math.log(4)) * _spread(draws) / 2)
    return min(max(_SHARE_THAT_MATTERS, chance), 1.0)


def divergence_limit(draws: tuple[float, float], bins: int) -> float:
    """Return the limit on a divergence, which by chance is close to a scaled chi-square."""
    freedom = bins - 1
    chi_square = freedom + 2 * math.sqrt(freedom * _SURPRISE) + 2 * _SURPRISE
    return min(max(_DIVERGENCE_THAT_MATTERS, chi_square * _spread(draws) / math.log(2**8)), 1.0)


def row_ratio_limits(
    base_rows: int, least: float | None, most: float | None
) -> tuple[float, float]:
    """Return the least and the greatest ratio of rows, with a default for each that is None."""
    chance = math.sqrt(4 * _SURPRISE / base_rows)
    usual_least = max(min(1 / _ROW_FACTOR, 1 - chance), 1 / base_rows)
    usual_most = max(_ROW_FACTOR, 1 + chance)
    # Where a stated limit demands a change, the default at the other end makes room for it.
    return (
        usual_least * min(1, 1 if most is None else most) if least is None else least,
        usual_most * max(1, least or 0) if most is None else most,
    )


def _spread(draws: tuple[float, float]) -> float:
    return sum(1 / count for count in draws)
