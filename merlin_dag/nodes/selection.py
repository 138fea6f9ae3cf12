"""Choosing columns by name or by tag."""

from collections.abc import Iterable
from typing import Any, Self

from merlin_schema import Schema, Tags, TagsType
from merlin_schema.model.tags import Tag, listed_tags, tag_name


class Selection:
    """The value behind `ColumnSelector`, which adds the operators that build graphs."""

    __slots__ = ("_all", "_groups", "_names", "_plain", "_tags")
    _plain: tuple[str, ...]
    _groups: tuple[tuple[str, ...], ...]
    _tags: tuple[Tag, ...]

    def __init__(
        self,
        names: Any = None,
        subgroups: Iterable[Any] | None = None,
        tags: TagsType | None = None,
    ) -> None:
        plain, groups, tagged = [], list(subgroups or ()), listed_tags(tags)
        self._all = isinstance(names, str) and names == "*"
        if isinstance(names, Selection):
            self._all, plain = names._all, list(names._plain)
            groups, tagged = [*names._groups, *groups], [*names._tags, *tagged]
        elif names is not None and not self._all:
            for item in _listed(names):
                kind = (
                    plain if isinstance(item, str) else tagged if isinstance(item, Tags) else groups
                )
                kind.append(item)
        self._plain = tuple(dict.fromkeys(plain))
        self._groups = tuple(dict.fromkeys(filter(None, map(_group, groups))))
        self._tags = tuple(dict.fromkeys(tagged))
        self._names = tuple(dict.fromkeys([*plain, *(n for group in self._groups for n in group)]))

    @property
    def all(self) -> bool:
        """Whether this is the wildcard, `ColumnSelector("*")`."""
        return self._all

    @property
    def names(self) -> list[str]:
        """Every name once: the plain ones, then those in groups."""
        return list(self._names)

    @property
    def grouped_names(self) -> list[str | tuple[str, ...]]:
        """The plain names, then each group as a tuple."""
        return [*self._plain, *self._groups]

    @property
    def subgroups(self) -> list[Self]:
        """Each group as a selector."""
        return [type(self)(group) for group in self._groups]

    @property
    def tags(self) -> list[Tag]:
        """The tags, of which a column needs any one."""
        return list(self._tags)

    def resolve(self, schema: Schema) -> Self:
        """Return the schema's columns that this selects, by name. Unknown names are skipped."""
        searched = schema if self._all or self._tags else ()
        tagged = (c.name for c in searched if self._all or any(tag in c.tags for tag in self._tags))
        grouped = {name for group in self._groups for name in group}
        named = [name for name in self._plain if name in schema]
        groups = [[name for name in group if name in schema] for group in self._groups]
        return type(self)([*named, *(name for name in tagged if name not in grouped)], groups)

    def filter_columns(self, other: "Selection") -> Self:
        """Return a selector without the other's names, and without each group that has one."""
        if other.all:
            return type(self)()
        if self._all:
            raise ValueError("resolve the wildcard against a schema before taking names from it")
        gone = set(other._names)
        groups = [group for group in self._groups if gone.isdisjoint(group)]
        tags = [tag for tag in self._tags if tag not in other._tags]
        return type(self)([name for name in self._plain if name not in gone], groups, tags)

    def __add__(self, other: Any) -> Self:
        if not isinstance(other, Selection | str | Tags | list | tuple | None):
            return NotImplemented
        more = type(self)(other)
        if self._all or more._all:
            return type(self)("*")
        plain, groups = self._plain + more._plain, self._groups + more._groups
        return type(self)(plain, groups, self._tags + more._tags)

    def __radd__(self, other: Any) -> Self:
        return type(self)(other) + self

    def _key(self) -> tuple[Any, ...]:
        return self._all, self._plain, self._groups, frozenset(self._tags)

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, Selection) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())

    def __bool__(self) -> bool:
        return bool(self._all or self._names or self._tags)

    def __str__(self) -> str:
        named = (n if isinstance(n, str) else f"({', '.join(n)})" for n in self.grouped_names)
        return "*" if self._all else ", ".join([*named, *(f"#{tag_name(t)}" for t in self._tags)])

    def __repr__(self) -> str:
        tags = f", tags={[tag_name(tag) for tag in self._tags]}" if self._tags else ""
        return f"{type(self).__name__}({'*' if self._all else self.grouped_names!r}{tags})"


def _listed(names: Any) -> list[Any]:
    if isinstance(names, Schema):
        return names.column_names
    if isinstance(names, str | Tags):
        return [names]
    if not isinstance(names, Iterable):
        raise TypeError(f"a selector takes names and tags, not a {type(names).__name__}")
    return sorted(names, key=str) if isinstance(names, set | frozenset) else list(names)


def _group(names: Any) -> tuple[str, ...]:
    if isinstance(names, Selection) and (names.all or names.tags):
        raise ValueError("a group holds names, not tags or the wildcard")
    members: list[Any] = names.grouped_names if isinstance(names, Selection) else _listed(names)
    if not all(isinstance(name, str) for name in members):
        raise ValueError(f"groups do not nest, and hold only names, not {names!r}")
    return tuple(dict.fromkeys(members))
