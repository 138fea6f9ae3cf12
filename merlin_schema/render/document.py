"""What every page has: the head, the filter, the cards, and the frame for notebooks."""

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from html import escape
from importlib.resources import files

from merlin_schema.render.markup import Content, Markup, tag

_FRAME_HEIGHTS = (240, 480, 640)  # In pixels, for no card, one, and more.


def document(kind: str, title: str, header: Content, sections: Sequence[Markup]) -> str:
    """Return a whole page. It is ASCII, so that it survives any encoding of a file or a pipe."""
    style, script = _asset("page.css"), _asset("page.js")
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    head = (
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{title} · {kind} · merlin-schema"),
        tag("link", rel="icon", href="data:,"),  # Or a browser would ask the server for one.
        tag("style", style),
    )
    masthead = tag(
        "div.masthead",
        tag("p", "merlin-schema ", tag("b", kind)),
        tag("button", "Dark theme", id="theme", type="button", aria_pressed="false", hidden=""),
    )
    body = (
        tag("header", masthead, header),
        tag("main", _filter() if any(sections) else None, sections),
        tag("script", script),
    )
    page = tag("html", tag("head", head), tag("body", body), lang="en")
    return f"<!DOCTYPE html>\n{page}\n".encode("ascii", "xmlcharrefreplace").decode()


def section(layout: str, title: str, cards: Sequence[Markup], aside: Content = None) -> Markup:
    """Return cards under a heading, as a `stack` or a `grid`; nothing if there are none."""
    if not cards:
        return Markup()
    heading = tag("h2", title, " ", tag("span.count", f"{len(cards):,}"))
    return tag("section", tag("div.heading", heading, aside), tag(f"div.{layout}", cards))


def card(look: str, column: str, note: Content, body: Content, words: Sequence[str]) -> Markup:
    """Return a column's card, which the filter finds by its name and by `words`."""
    name = tag("h3.name", column) if column else tag("h3", "Whole table")
    key = " ".join(dict.fromkeys([column or "whole table", *words]))
    return tag(f"article.{look}", tag("div.top", name, note), body, data_key=key)


def notebook_frame(page: str) -> str:
    """Return a page in a sandboxed frame, which shares no styles or scripts with its notebook."""
    height = _FRAME_HEIGHTS[min(page.count("<article"), 2)]
    return (
        f'<div style="height:{height}px;resize:vertical;overflow:hidden;padding-bottom:12px">'
        '<iframe title="merlin-schema" sandbox="allow-scripts" '
        'style="width:100%;height:100%;border:1px solid #8884;border-radius:8px;'
        f'box-sizing:border-box" srcdoc="{escape(page)}"></iframe></div>'
    )


def _filter() -> Markup:
    """Return the search box, which stays hidden unless the script runs."""
    label = "Filter by column, rule or type"
    field = tag("input", type="search", aria_label=label, placeholder=label, spellcheck="false")
    return tag("div", field, tag("output"), id="filter", role="search", hidden="")


def _asset(name: str) -> Markup:
    return Markup(files("merlin_schema.render").joinpath(name).read_text("ascii"))


def _digest(source: str) -> str:
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"
