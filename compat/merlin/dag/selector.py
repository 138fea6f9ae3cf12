"""A selector of merlin-schema with Merlin's errors, which starts Merlin's graphs."""

from collections.abc import Iterable
from typing import Any

import merlin_dag
import merlin_schema
from merlin.dag._starting import node_class
from merlin.schema import Tags, TagsType


class ColumnSelector:
    """Columns by name, by tag, or all of them.

    Args:
        names: A name or a list of names; `"*"` for all columns. A list inside the list is a group.
        subgroups: More groups, or a selector for one.
        tags: Also select the columns that have any of these tags.
    """

    def __init__(
        self,
        names: Any = None,
        subgroups: "Iterable[Any] | ColumnSelector | None" = None,
        tags: TagsType | None = None,
    ) -> None:
        if isinstance(names, node_class()):
            raise TypeError("a ColumnSelector cannot hold a Node; use the node itself")
        plain = list(map(_entry, names)) if isinstance(names, list | tuple) else _native(names)
        groups = [subgroups] if isinstance(subgroups, ColumnSelector) else subgroups or ()
        self._native = merlin_dag.ColumnSelector(plain, list(map(_entry, groups)), tags)

    def to_native(self) -> merlin_dag.ColumnSelector:
        """Return the selector of merlin-schema, from which `ColumnSelector()` gives this again."""
        return self._native

    @property
    def all(self) -> bool:
        """Whether this is the wildcard."""
        return self._native.all

    @property
    def names(self) -> list[str]:
        """Every name once: the plain ones, then those in groups."""
        return self._native.names

    @property
    def grouped_names(self) -> list[str | tuple[str, ...]]:
        """The plain names, then each group as a tuple."""
        return self._native.grouped_names

    @property
    def subgroups(self) -> list["ColumnSelector"]:
        """Each group as a selector."""
        return list(map(ColumnSelector, self._native.subgroups))

    @property
    def tags(self) -> list[Tags | str]:
        """The tags, of which a column needs any one."""
        return self._native.tags

    @property
    def _names(self) -> list[str]:
        return [entry for entry in self.grouped_names if isinstance(entry, str)]

    def resolve(self, schema: merlin_schema.Schema) -> "ColumnSelector":
        """Return the schema's columns that this selects, by name. Unknown names are skipped."""
        return ColumnSelector(self._native.resolve(schema))

    def filter_columns(self, other_selector: "ColumnSelector") -> "ColumnSelector":
        """Return a selector without the other's names, and without each group that has one.

        As in Merlin, if either is the wildcard, the result is the other one.
        """
        if self.all or other_selector.all:
            return other_selector if self.all else self
        return ColumnSelector(self._native.filter_columns(other_selector.to_native()))

    def __add__(self, other: Any) -> Any:
        if isinstance(other, node_class()):
            return other + self
        return ColumnSelector(self._native + ColumnSelector(other).to_native())

    def __radd__(self, other: Any) -> Any:
        return self + other  # Merlin's order of columns, which trained models depend on.

    def __sub__(self, columns: Any) -> Any:
        return node_class()(self) - columns

    def __rshift__(self, operator: Any) -> Any:
        starts = hasattr(operator, "supported_formats") and not isinstance(operator, type)
        return (operator.create_node(self) if starts else node_class()(self)) >> operator

    def __eq__(self, other: object) -> bool:
        return bool(self._native == _native(other))

    def __hash__(self) -> int:
        return hash(self._native)

    def __bool__(self) -> bool:
        return bool(self._native)

    def __repr__(self) -> str:
        return repr(self._native)


def _native(value: Any) -> Any:
    return value.to_native() if isinstance(value, ColumnSelector) else value


def _entry(entry: Any) -> Any:
    """Return a name or a tag as it is, and a group as a selector of merlin-schema."""
    if isinstance(entry, str | Tags):
        return entry
    if isinstance(entry, node_class()):
        raise ValueError("a ColumnSelector cannot hold a Node; join nodes with +")
    if (group := ColumnSelector(entry)).subgroups:
        raise AttributeError(f"Too many nested subgroups: groups do not nest, as in {entry!r}")
    return group.to_native()
