"""The name that somebody probably meant."""

import difflib
from collections.abc import Iterable
from functools import cached_property

# Each search reads every name, so a cap keeps a report on a wide schema linear in its columns.
_MAX_SEARCHES = 10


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
            close = difflib.get_close_matches(letters, self._by_letters, n=1, cutoff=0.75)
            letters = close[0] if close else letters
        return self._by_letters.get(letters)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold())) or name
