"""Small charts of shares, for one table or for a base and a current one overlaid."""

from collections.abc import Sequence
from typing import NamedTuple

from merlin_schema.render.markup import Markup, tag
from merlin_schema.report import Distance
from merlin_schema.shares import share_text

MOST_BARS = 6  # So few values say more as labelled bars than as a histogram.
_HEIGHT = 100
_UNCUT_LABEL = 12  # A narrow card may show only the start of a longer one.
_LEGEND = ("Base", "Current")
_DISTANCE_NAMES = {
    "drift.jensen_shannon": "Jensen-Shannon",
    "drift.l_infinity": "L-infinity",
    "drift.list_length": "List lengths",
    "drift.null_fraction": "Null share",
    "drift.rows": "Change in rows",
    "drift.unseen": "New values",
}


class Share(NamedTuple):
    """A value or a range of values, and its share of one table or of two, from 0 to 1."""

    label: str
    current: float
    base: float | None = None

    @property
    def percents(self) -> list[str]:
        """The base's share, if there is a base, and the current one."""
        return [share_text(part) for part in (self.base, self.current) if part is not None]


def legend() -> Markup:
    """Return the key to charts of two tables."""
    return tag("p.legend", (tag(f"span.{name.lower()}", name) for name in _LEGEND))


def histogram(shares: Sequence[Share]) -> Markup:
    """Return upright bars for values or ranges (`1 to 5`) in their order, with the figures."""
    top, ticks = _greatest(shares), _ticks(shares)

    def y(share: float) -> int:
        return _HEIGHT - _scaled(share, top)

    # A bin is 10 units wide. The base is an outline, so the two differ by more than colour.
    compared = shares[0].base is not None
    gap = 2 if compared else 1
    steps = "".join(f"V{y(share.base or 0)}h10" for share in shares)
    bars = "".join(
        f"M{10 * i + gap} {_HEIGHT}V{y(share.current)}h{10 - 2 * gap}V{_HEIGHT}"
        for i, share in enumerate(shares)
        if share.current
    )
    picture = tag(
        "svg.histogram",
        tag("path.base", d=f"M0 {_HEIGHT}{steps}V{_HEIGHT}") if compared else None,
        tag("path.current", d=bars),
        viewBox=f"0 0 {10 * len(shares)} {_HEIGHT}",
        preserveAspectRatio="none",
        role="img",
        aria_label=f"Histogram from {ticks[0]} to {ticks[-1]}",
    )
    axis = tag("div.axis", (tag("span", tick) for tick in ticks))
    return tag("div", picture, axis, _figures(shares))


def bars(shares: Sequence[Share]) -> Markup:
    """Return a labelled bar for each of the values that moved most, or else are most common."""
    moved = sorted(shares, key=lambda share: -abs(share.current - (share.base or 0)))[:MOST_BARS]
    shown = [share for share in shares if share in moved]
    top = _greatest(shown)

    def bar(share: Share) -> Markup:
        current = f"M0 {0 if share.base is None else 3}h{_scaled(share.current, top)}"
        return tag(
            "svg",
            tag("path.base", d=f"M0 0h{_scaled(share.base, top)}v12H0z") if share.base else None,
            tag("path.current", d=f"{current}v{12 if share.base is None else 6}H0"),
            viewBox=f"0 0 {_HEIGHT} 12",
            preserveAspectRatio="none",
            aria_hidden="true",
        )

    rows = (
        tag("li", tag("span.value", _label(s)), bar(s), tag("span", " → ".join(s.percents)))
        for s in shown
    )
    is_whole = len(shares) <= MOST_BARS and all(
        len(share.label) <= _UNCUT_LABEL for share in shares
    )
    return tag("div", tag("ul.bars", rows), None if is_whole else _figures(shares))


def distance_figure(distance: Distance) -> Markup:
    """Return a figure with the distance as its caption."""
    name, limit = _DISTANCE_NAMES.get(distance.rule, distance.rule), distance.limit
    shares = [Share(part.label, part.current, part.base) for part in distance.bins]
    if shares and distance.rule == "drift.null_fraction":
        name, shares = f"{name} {' → '.join(shares[0].percents)}", []
    name += f" where {distance.segment}" if distance.segment else ""
    is_over = limit is not None and distance.value > limit
    text = share_text if distance.rule in ("drift.rows", "drift.unseen") else _number
    bound = "no limit" if limit is None else f"{'over ' * is_over}limit {text(limit)}"
    value = tag("span.over" if is_over else "span", tag("b", text(distance.value)), " ", bound)
    return tag(
        "figure", tag("figcaption", tag("span", name), value), _distance_chart(distance, shares)
    )


def _distance_chart(distance: Distance, shares: list[Share]) -> Markup | None:
    if not shares:
        return None
    if distance.rule == "drift.l_infinity" or shares[0].label.startswith('"'):  # Categories.
        return bars(sorted(shares, key=lambda share: -max(share.current, share.base or 0)))
    return bars(shares) if len(shares) <= MOST_BARS else histogram(shares)


def _number(value: float) -> str:
    return "<0.0001" if 0 < value < 1e-4 else f"{value:.2g}" if value < 0.01 else f"{value:.3g}"


def _figures(shares: Sequence[Share]) -> Markup:
    names = ("Value", *(("Share",) if shares[0].base is None else _LEGEND))
    rows = (
        tag("tr", tag("td", _label(share)), (tag("td", cell) for cell in share.percents))
        for share in shares
    )
    table = tag("table.figures", tag("tr", (tag("th", name) for name in names)), rows)
    return tag("details", tag("summary", "As a table"), table)


def _label(share: Share) -> str:
    return share.label if share.label.strip() else f'"{share.label}"'


def _ticks(shares: Sequence[Share]) -> list[str]:
    """Return the axis's ends, and between them its middle if that is an edge and has room."""
    low, high = shares[0].label.split(" to ")[0], shares[-1].label.split(" to ")[-1]
    middle, is_range, _ = shares[len(shares) // 2].label.partition(" to ")
    fits = len(shares) % 2 == 0 and max(map(len, (low, middle, high))) <= _UNCUT_LABEL
    return [low, middle, high] if is_range and fits else [low, high]


def _greatest(shares: Sequence[Share]) -> float:
    return max(max(share.current, share.base or 0) for share in shares)


def _scaled(share: float, top: float) -> int:
    """Return a bar's length, which is at least 1 for any share above 0."""
    return max(1, round(_HEIGHT * share / top)) if share > 0 else 0
