"""Suggestions for a misspelled name: "did you mean ...?"."""

import bisect
import difflib
from collections.abc import Iterable
from functools import cached_property

# A fuzzy comparison is slow, so these caps make their number independent of a schema's width.
_MAX_SEARCHES = 10
_NEIGHBOURS = 1000  # On each side of a name. Among no more names than this, all are compared.


class NearNames:
    """Suggests one of some names in place of a name that is not among them."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = names
        self._searches = 0

    @cached_property
    def _by_letters(self) -> dict[str, str]:
        return {_letters(name): name for name in self._names}

    def nearest(self, name: str) -> str | None:
        """Return a name that differs only in case and punctuation, else a similar one."""
        letters = _letters(name)
        if letters not in self._by_letters and self._searches < _MAX_SEARCHES:
            self._searches += 1
            close = difflib.get_close_matches(letters, self._neighbours(letters), n=1, cutoff=0.75)
            letters = close[0] if close else letters
        return self._by_letters.get(letters)

    @cached_property
    def _sorted(self) -> dict[int, list[str]]:
        return {step: sorted(name[::step] for name in self._by_letters) for step in (1, -1)}

    def _neighbours(self, letters: str) -> set[str]:
        """Return the names that share the longest beginnings with this one, or endings."""
        near: set[str] = set()
        for step, names in self._sorted.items():
            at = bisect.bisect(names, letters[::step])
            near.update(name[::step] for name in names[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS])
        return near


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold())) or name
