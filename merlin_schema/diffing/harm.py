"""Whom a change breaks, and why."""

from collections.abc import Iterator
from typing import NamedTuple

KINDS = DATA, CODE, MODEL = "data", "code", "model"


class Harm(NamedTuple):
    """Some of `KINDS`, with words on what goes wrong for them or what to do."""

    kinds: tuple[str, ...]
    advice: str


Harms = Iterator[Harm]


def to_data(advice: str = "check existing data against the new schema") -> Harm:
    """Return the harm of a change that existing data may not meet."""
    return Harm((DATA,), advice)


def to_readers(advice: str) -> Harm:
    """Return the harm of a change that neither code nor models expect."""
    return Harm((CODE, MODEL), advice)
