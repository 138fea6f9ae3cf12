"""The default limits: a change that is large enough to matter, and beyond sampling noise."""

import math

_LOG_ODDS = math.log(1e6)  # Noise passes a default limit about once in a million, or less.
SHARE_LIMIT = 0.05
DIVERGENCE_LIMIT = 0.02
CHURN_LIMIT = 0.25  # Ids come and go, so this much of a large vocabulary may be replaced.
_FACTOR = 2


def share_noise(sizes: tuple[float, float]) -> float:
    """Return the most that chance changes a share, from Hoeffding's inequality."""
    return min(math.sqrt((_LOG_ODDS + math.log(4)) * _variance_factor(sizes) / 2), 1.0)


def divergence_noise(sizes: tuple[float, float], bins: int) -> float:
    """Return the greatest divergence that chance gives. It is close to a scaled chi-square."""
    freedom = bins - 1
    chi_square = freedom + 2 * math.sqrt(freedom * _LOG_ODDS) + 2 * _LOG_ODDS
    return min(chi_square * _variance_factor(sizes) / math.log(2**8), 1.0)


def is_halved_or_doubled(was: float, now: float, sizes: tuple[float, float], tries: int) -> bool:
    """Return whether a share, however small, changed by that much and by more than chance.

    It is a likelihood ratio test, for one of `tries` shares that are looked at.
    """
    if min(was, now) * _FACTOR >= max(was, now) * (1 - 1e-9):
        return False
    both = (was * sizes[0] + now * sizes[1]) / sum(sizes)
    evidence = sum(
        size * own * math.log(own / shared)
        for share, size in zip((was, now), sizes, strict=True)
        for own, shared in ((share, both), (1 - share, 1 - both))
        if own > 0
    )
    return evidence > _LOG_ODDS + math.log(2 * tries)


def row_ratio_limits(
    base_rows: int, least: float | None, most: float | None
) -> tuple[float, float]:
    """Return the least and the greatest ratio of rows, with a default for each that is None."""
    noise = math.sqrt(4 * _LOG_ODDS / base_rows)
    default_least = max(min(1 / _FACTOR, 1 - noise), 1 / base_rows)
    default_most = max(_FACTOR, 1 + noise)
    # Where a stated limit demands a change, the default at the other end moves with it.
    return (
        default_least * min(1, 1 if most is None else most) if least is None else least,
        default_most * max(1, least or 0) if most is None else most,
    )


def _variance_factor(sizes: tuple[float, float]) -> float:
    return sum(1 / count for count in sizes)
