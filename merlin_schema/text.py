"""Users' text, made safe to show."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

LONGEST_SHOWN = 80
SECRET_NAME = re.compile("key|secret|token|pass|credential|auth|connection|cookie", re.IGNORECASE)
_LONG = 8  # A shorter secret is hidden only as a whole word, or it would blot out parts of others.
# A value that was cut short may have lost the `@` after its password.
_USER_INFO = re.compile(r"(?<=://)(?:[^/\s]*@|[^/\s:]*:[^/\s]*(?=\.\.\.))")
_QUERY = re.compile(r"""(https?://[^\s?'"]*)\?[^\s'"]*""")


def printable(text: str) -> str:
    """Return `text` with line breaks, escape codes and other invisible characters spelled out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def shortened(text: str, longest: int = LONGEST_SHOWN) -> str:
    """Return `text`, cut short if it is long."""
    return text if len(text) <= longest else text[: longest - 3] + "..."


def without_credentials(text: str) -> str:
    """Return `text` without the passwords and signed queries of the URLs in it."""
    return _QUERY.sub(r"\1", _USER_INFO.sub("", text))


def without_secrets(text: str, storage_options: Mapping[str, Any]) -> str:
    """Return `text` without the credentials of any URL in it, or of these options."""
    return masked(without_credentials(text), secrets_in(storage_options))


def masked(text: str, secrets: Iterable[str]) -> str:
    """Return `text` with each of these secrets blotted out."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        word = re.escape(secret)
        text = re.sub(word if len(secret) >= _LONG else rf"(?<!\w){word}(?!\w)", "***", text)
    return text


def secrets_in(value: Any, *, is_secret: bool = False) -> Iterator[str]:
    """Yield the strings under keys that name a secret; with `is_secret`, all strings."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from secrets_in(inner, is_secret=is_secret or bool(SECRET_NAME.search(str(key))))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from secrets_in(inner, is_secret=is_secret)
    elif is_secret and isinstance(value, str):
        yield value


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, as in `1 row` and `8,000 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def one_of(choices: Iterable[str]) -> str:
    """Return choices as a phrase, as in `a, b or c`."""
    *others, last = dict.fromkeys(choices)
    return f"{', '.join(others)} or {last}" if others else last
