"""The committed list of what is public, and what counts as breaking it."""

import ast
from collections.abc import Mapping
from typing import NamedTuple

from scripts.api.surface import ROOT

PATH = ROOT / "tests" / "api" / "snapshot.txt"


def stored() -> dict[str, str]:
    """Return the snapshot, in the form that `surface` gives."""
    parts = (line.partition("(") for line in PATH.read_text(encoding="utf-8").splitlines())
    return {name: bracket + rest for name, bracket, rest in parts}


def text_of(surface: Mapping[str, str]) -> str:
    """Return a surface as the snapshot's text."""
    return "".join(f"{name}{surface[name]}\n" for name in sorted(surface))


def breaks(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """Return each change that could stop a program written against `old`."""
    return [
        f"{name}{was} is now {name}{new[name]}" if name in new else f"{name} is gone"
        for name, was in old.items()
        if name not in new or not _takes_every_call(was, new[name])
    ]


class _Parameters(NamedTuple):
    positional: list[str]
    by_name: set[str]
    defaults: dict[str, str | None]
    more: tuple[bool, bool]


def _parsed(signature: str) -> _Parameters:
    (function,) = ast.parse(f"def _{signature}: ...").body
    assert isinstance(function, ast.FunctionDef)
    given = function.args
    positional = [argument.arg for argument in (*given.posonlyargs, *given.args)]
    keywords = [argument.arg for argument in given.kwonlyargs]
    padded = [None] * (len(positional) - len(given.defaults)) + given.defaults + given.kw_defaults
    return _Parameters(
        positional,
        {*positional[len(given.posonlyargs) :], *keywords},
        {n: d and ast.unparse(d) for n, d in zip(positional + keywords, padded, strict=True)},
        (bool(given.vararg), bool(given.kwarg)),
    )


def _takes_every_call(was: str, now: str) -> bool:
    if not (was and now):
        return was == now
    old, new = _parsed(was), _parsed(now)
    in_order = new.positional if old.more[0] else new.positional[: len(old.positional)]
    return (
        in_order == old.positional
        and old.by_name <= new.by_name
        and all(kept or not had for had, kept in zip(old.more, new.more, strict=True))
        and all(old.defaults.get(name, "") is None for name, d in new.defaults.items() if d is None)
        and all(new.defaults[name] == d for name, d in old.defaults.items() if d is not None)
    )
