"""A registry of named implementations, which other packages extend through entry points."""

import pkgutil
import warnings
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

from merlin_schema.text import one_of

Entry = TypeVar("Entry")


class Registry(Generic[Entry]):
    """The built-in entries of one kind, and then those of installed plug-ins.

    An entry is imported when it is first used. Listing entry points reads the metadata of every
    installed package, so that waits until the built-in entries have not answered.

    Args:
        group: The entry point group. It ends in a plural, such as `dialects`, which errors use.
        builtin: Where each built-in entry is, as `module:attribute`, by name.
    """

    def __init__(self, group: str, builtin: Mapping[str, str]) -> None:
        self.group = group
        self.builtin = builtin
        self._noun = group.rpartition(".")[2].removesuffix("s")
        self._loaded: dict[str, Entry] = {}

    def __iter__(self) -> Iterator[str]:
        yield from self.builtin
        yield from self._plugins

    def __contains__(self, name: object) -> bool:
        return name in self.builtin or name in self._plugins

    def __getitem__(self, name: str) -> Entry:
        """Return an entry. Raise `ValueError` if it is unknown, or its plug-in does not load."""
        if name not in self:
            raise ValueError(f"the {self._noun} is {one_of(map(repr, self))}, not {name!r}")
        if name not in self._loaded:
            self._loaded[name] = cast(Entry, self._load(name))
        return self._loaded[name]

    def items(self) -> Iterator[tuple[str, Entry]]:
        """Yield each name and entry, built-in ones first. Warn of a broken plug-in, and go on."""
        for name in self.builtin:
            yield name, self[name]
        for name in self._plugins:
            try:
                entry = self[name]
            except ValueError as error:
                warnings.warn(str(error), RuntimeWarning, stacklevel=2)
            else:
                yield name, entry

    def _load(self, name: str) -> Any:
        if name in self.builtin:
            return pkgutil.resolve_name(self.builtin[name])
        try:
            return self._plugins[name].load()
        except Exception as error:  # Importing a plug-in runs its code.
            reason = f"{type(error).__name__}: {error}"
            raise ValueError(
                f"{self._title(self._plugins[name])} did not load: {reason}"
            ) from error

    @cached_property
    def _plugins(self) -> dict[str, Any]:
        from importlib.metadata import entry_points  # Slow to import.

        found: dict[str, Any] = {}
        for point in sorted(entry_points(group=self.group), key=self._title):
            if point.name in self.builtin or point.name in found:
                message = f"{self._title(point)} is ignored, because that name is taken"
                warnings.warn(message, RuntimeWarning, stacklevel=2)
            else:
                found[point.name] = point
        return found

    def _title(self, point: Any) -> str:
        return f"the {self._noun} {point.name!r} of the package {point.dist.name}"
