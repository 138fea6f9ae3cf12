"""Keyword facts, as columns and schemas both take and keep them."""

import dataclasses
import difflib
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from typing import Any, TypeAlias

import numpy as np

Converter: TypeAlias = Callable[[Any, str], Any]
Flag: TypeAlias = bool | np.bool_


@cache
def defaults_of(cls: type) -> dict[str, Any]:
    """Return a dataclass's keyword facts with their defaults, in the order of their declaration."""
    facts = dataclasses.fields(cls)
    return {fact.name: fact.default for fact in facts if fact.default is not dataclasses.MISSING}


def checked_facts(
    cls: type,
    facts: Mapping[str, Any],
    converters: Mapping[str, Converter],
    other_arguments: Collection[str] = (),
) -> dict[str, Any]:
    """Return facts in their plain forms, without those that are None or at their defaults.

    An unknown name may be a slip for a fact, or for one of the owner's `other_arguments`.
    """
    defaults, checked = defaults_of(cls), {}
    for name, value in facts.items():
        if name not in defaults:
            near = difflib.get_close_matches(name, [*defaults, *other_arguments], n=1)
            hint = f"did you mean {near[0]!r}?" if near else f"they are {', '.join(defaults)}"
            raise TypeError(f"{name!r} is not among the facts of a {cls.__name__}; {hint}")
        if value is None:
            continue
        if isinstance(value, np.bool_):
            value = bool(value)
        wanted = str if defaults[name] is None else type(defaults[name])
        if name in converters:
            value = converters[name](value, name)
        elif not isinstance(value, wanted):
            raise TypeError(f"{name} must be a {wanted.__name__}, not {value!r}")
        if value != defaults[name]:
            checked[name] = value
    return checked


def stated_facts(owner: Any) -> dict[str, Any]:
    """Return the facts that `checked_facts` kept for `owner`. Its origin is not a fact."""
    state = vars(owner)
    names = defaults_of(owner.__class__)
    return {name: state[name] for name in names if name in state and name != "origin"}


def unstated(names: Iterable[str]) -> dict[str, Any]:
    """Return the keywords with which `with_facts` drops some facts."""
    return dict.fromkeys(names)


def stated_among(owner: Any, names: Iterable[str]) -> list[str]:
    """Return those of some facts that `owner` states."""
    return list(filter(vars(owner).__contains__, names))


def states_any(owner: Any, names: Iterable[str]) -> bool:
    """Return whether `owner` states one of some facts."""
    return not vars(owner).keys().isdisjoint(names)
