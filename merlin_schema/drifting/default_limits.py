"""The default limits: a change that is large enough to matter, and beyond sampling noise."""

import math

_LOG_ODDS = math.log(1e6)  # Noise passes a default limit about once in a million, or less.
_MIN_SHARE_LIMIT = 0.05
_MIN_DIVERGENCE_LIMIT = 0.02
_ROW_FACTOR = 2


def share_limit(sizes: tuple[float, float]) -> float:
    """Return the limit on the change in a share, from Hoeffding's inequality."""
    noise = math.sqrt((_LOG_ODDS + math.log(4)) * _variance_factor(sizes) / 2)
    return min(max(_MIN_SHARE_LIMIT, noise), 1.0)


def divergence_limit(sizes: tuple[float, float], bins: int) -> float:
    """Return the limit on a divergence, whose sampling noise is close to a scaled chi-square."""
    freedom = bins - 1
    chi_square = freedom + 2 * math.sqrt(freedom * _LOG_ODDS) + 2 * _LOG_ODDS
    return min(
        max(_MIN_DIVERGENCE_LIMIT, chi_square * _variance_factor(sizes) / math.log(2**8)), 1.0
    )


def row_ratio_limits(
    base_rows: int, least: float | None, most: float | None
) -> tuple[float, float]:
    """Return the least and the greatest ratio of rows, with a default for each that is None."""
    noise = math.sqrt(4 * _LOG_ODDS / base_rows)
    default_least = max(min(1 / _ROW_FACTOR, 1 - noise), 1 / base_rows)
    default_most = max(_ROW_FACTOR, 1 + noise)
    # Where a stated limit demands a change, the default at the other end moves with it.
    return (
        default_least * min(1, 1 if most is None else most) if least is None else least,
        default_most * max(1, least or 0) if most is None else most,
    )


def _variance_factor(sizes: tuple[float, float]) -> float:
    return sum(1 / count for count in sizes)
