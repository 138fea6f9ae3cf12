"""HTML built so that text stays text: every string is escaped unless it is already `Markup`."""

from collections.abc import Iterable
from html import escape

from merlin_schema.text import printable, without_credentials


class Markup(str):
    """A piece of HTML."""


Content = str | Iterable["Content"] | None

_VOID = ("input", "link", "meta")


def tag(selector: str, /, *content: Content, **attributes: object) -> Markup:
    """Return an element, named with its classes as in `p.help`. None leaves a part out."""
    name, *classes = selector.split(".")
    start = f'{name} class="{" ".join(classes)}"' if classes else name
    for key, value in attributes.items():
        if value is not None:
            start += f' {key.replace("_", "-")}="{_escaped(str(value))}"'
    return Markup(f"<{start}>" if name in _VOID else f"<{start}>{_joined(content)}</{name}>")


def _joined(content: Content) -> str:
    if isinstance(content, str):
        return content if isinstance(content, Markup) else _escaped(content)
    return "".join(map(_joined, content or ()))


def _escaped(text: str) -> str:
    return escape(printable(without_credentials(text) if "://" in text else text))
