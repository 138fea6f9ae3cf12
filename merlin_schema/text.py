"""Users' text, made safe to show."""

import re

_USER_INFO = re.compile(r"(?<=://)[^/\s]*@")
_QUERY = re.compile(r"""(https?://[^\s?'"]*)\?[^\s'"]*""")


def printable(text: str) -> str:
    """Return `text` with line breaks, escape codes and other invisible characters spelled out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def without_credentials(text: str) -> str:
    """Return `text` without the passwords and signed queries of the URLs in it."""
    return _QUERY.sub(r"\1", _USER_INFO.sub("", text))


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, as in `1 row` and `8,000 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
