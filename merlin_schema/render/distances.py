"""A distance beside its limit, with the chart that suits its bins."""

from merlin_schema.render import charts
from merlin_schema.render.markup import Markup, tag
from merlin_schema.report import Distance
from merlin_schema.shares import share_text

_NAMES = {
    "drift.jensen_shannon": "Jensen-Shannon",
    "drift.l_infinity": "L-infinity",
    "drift.list_length": "List lengths",
    "drift.null_fraction": "Null share",
    "drift.rows": "Change in rows",
}


def distance_figure(distance: Distance) -> Markup:
    """Return a figure with the distance as its caption."""
    name, limit = _NAMES.get(distance.rule, distance.rule), distance.limit
    shares = [charts.Share(part.label, part.current, part.base) for part in distance.bins]
    if shares and distance.rule == "drift.null_fraction":
        name, shares = f"{name} {' → '.join(shares[0].percents)}", []
    is_over = limit is not None and distance.value > limit
    text = share_text if distance.rule == "drift.rows" else _number
    bound = "no limit" if limit is None else f"{'over ' * is_over}limit {text(limit)}"
    value = tag("span.over" if is_over else "span", tag("b", text(distance.value)), " ", bound)
    return tag("figure", tag("figcaption", tag("span", name), value), _chart(distance, shares))


def _chart(distance: Distance, shares: list[charts.Share]) -> Markup | None:
    if not shares:
        return None
    if distance.rule == "drift.l_infinity" or shares[0].label.startswith('"'):  # Categories.
        return charts.bars(sorted(shares, key=lambda share: -max(share.current, share.base or 0)))
    return charts.bars(shares) if len(shares) <= charts.MOST_BARS else charts.histogram(shares)


def _number(value: float) -> str:
    return "<0.0001" if 0 < value < 1e-4 else f"{value:.2g}" if value < 0.01 else f"{value:.3g}"
