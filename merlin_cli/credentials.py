"""Storage options, and keeping them out of everything that the command prints."""

import argparse
import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

from merlin_schema.text import SECRET_NAME, masked, secrets_in, without_credentials

_SENSITIVE = re.compile(f"{SECRET_NAME.pattern}|user", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://([^/:@\s]*:(?!\d+/)(\S+))@")
_LITERALS = {"true": True, "false": False, "null": None, "none": None}
# Programs match on these fields, so an option whose value is such a word must not blot it out.
_IDENTIFIERS = ("rule", "column", "breaks")


def storage_option(text: str) -> tuple[str, Any]:
    """Return the key and the value of `KEY=VALUE`. Errors never repeat the value."""
    key, equals, value = text.partition("=")
    if not equals or not key.isidentifier():
        raise argparse.ArgumentTypeError("write it as KEY=VALUE, as in anon=true")
    if value.lower() in _LITERALS:
        return key, _LITERALS[value.lower()]
    number = re.fullmatch(r"(0|[1-9]\d{0,17})(\.\d+)?", value) and not _SENSITIVE.search(key)
    if not number and not value.startswith("{"):
        return key, value
    try:
        return key, json.loads(value)
    except (ValueError, RecursionError):
        raise argparse.ArgumentTypeError(f"the value of {key} is not a JSON object") from None


class Redactor:
    """Removes credentials from text: those in any URL, and those that a command line holds."""

    def __init__(self, argv: Sequence[str]) -> None:
        self._secrets = set(_secrets(argv))

    def __call__(self, value: Any) -> Any:
        """Return a copy of text, or of dataclasses and JSON values, with no credentials in it."""
        if isinstance(value, str):
            return masked(_without_url_credentials(value), self._secrets)
        if isinstance(value, tuple | list):
            return type(value)(map(self, value))
        if isinstance(value, dict):
            return {key: self(item) for key, item in value.items()}
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **{f.name: self._field(value, f.name) for f in fields(value)})
        return value

    def _field(self, owner: object, name: str) -> Any:
        redact = _without_url_credentials if name in _IDENTIFIERS else self
        return redact(getattr(owner, name))


def _without_url_credentials(value: Any) -> Any:
    return without_credentials(value) if isinstance(value, str) and "://" in value else value


def _secrets(argv: Sequence[str]) -> Iterator[str]:
    """Yield what must stay hidden. It reads raw arguments, since a mistyped line is echoed too."""
    for before, argument in zip(["", *argv], argv, strict=False):
        for with_user, password in _URL_PASSWORD.findall(argument):
            # A library's message may come with only the password blotted out.
            yield from (with_user, with_user.removesuffix(password) + "***", password)
        flagged = before.startswith("--stor") and "=" not in before
        if argument.startswith("--stor"):
            flagged, argument = True, argument.partition("=")[2]
        key, _, value = argument.partition("=")
        stray = re.fullmatch(r"[\w-]+", key) and _SENSITIVE.search(key)
        if flagged or (stray and not os.path.exists(argument)):
            try:
                yield from secrets_in(storage_option(argument)[1], is_secret=True)
            except argparse.ArgumentTypeError:
                yield value
