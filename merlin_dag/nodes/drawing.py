"""A graph as an SVG picture, which needs no other program."""

import html
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from merlin_schema.text import printable

_WIDTH, _HEIGHT, _GAP_X, _GAP_Y = 190, 30, 20, 26
_CHARACTERS = 26


def drawing(nodes: Sequence[Any]) -> str:
    """Return nodes, which are in order, as boxes in rows from the inputs down to the output."""
    depths: dict[Any, int] = {}
    for node in nodes:
        depths[node] = 1 + max((depths[earlier] for earlier in node.upstream), default=-1)
    # A node stays in the column of its first parent if that is free, so that chains are straight.
    places: dict[Any, int] = {}
    taken: dict[int, int] = defaultdict(int)
    for node in nodes:
        wanted = places[node.parents[0]] if node.parents else 0
        places[node] = max(wanted, taken[depths[node]])
        taken[depths[node]] = places[node] + 1

    def corner(node: Any) -> tuple[int, int]:
        return 1 + places[node] * (_WIDTH + _GAP_X), 1 + depths[node] * (_HEIGHT + _GAP_Y)

    edges, boxes = [], []
    for node in nodes:
        x, y = corner(node)
        for earlier in node.upstream:
            start_x, start_y = corner(earlier)
            dashes = "" if earlier in node.parents else ' stroke-dasharray="4"'
            route = f"M{start_x + _WIDTH // 2} {start_y + _HEIGHT} V{y - _GAP_Y // 2}"
            route += f" H{x + _WIDTH // 2} V{y}"
            edges.append(f'<path d="{route}" fill="none" stroke="#888"{dashes}/>')
        boxes.append(_box(x, y, printable(node.label), "#dbe9fb" if node.op else "#f1f1f1"))
    width = max(taken.values()) * (_WIDTH + _GAP_X)
    height = len(taken) * (_HEIGHT + _GAP_Y)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'font-family="monospace" font-size="12">{"".join(edges + boxes)}</svg>'
    )


def _box(x: int, y: int, label: str, colour: str) -> str:
    shown = label if len(label) <= _CHARACTERS else label[: _CHARACTERS - 1] + "…"
    return (
        f"<g><title>{html.escape(label)}</title>"
        f'<rect x="{x}" y="{y}" width="{_WIDTH}" height="{_HEIGHT}" rx="5" fill="{colour}" '
        f'stroke="#888"/><text x="{x + _WIDTH // 2}" y="{y + 19}" text-anchor="middle" '
        f'fill="#111">{html.escape(shown)}</text></g>'
    )
