"""Operators that change the schema and leave the data as it is."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from merlin_dag.export import OnnxBuilder
from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.ops.bases import BuiltIn, Columns, OnnxColumns
from merlin_schema import ColumnSchema, Schema, Tags, TagSet, TagsType
from merlin_schema.model.tags import listed_tags
from merlin_schema.model.values import as_names


class _Relabelling(BuiltIn):
    keeps_values = True
    columnwise = True


class AddMetadata(_Relabelling):
    """Adds tags and properties to columns. Old tags that conflict with the new ones go."""

    def __init__(
        self, tags: TagsType | None = None, properties: Mapping[str, Any] | None = None
    ) -> None:
        if not isinstance(properties, Mapping | None):
            raise TypeError(f"properties must be a dict, not {type(properties).__name__}")
        self.tags, self.properties = listed_tags(tags), dict(properties or {})
        TagSet(self.tags)  # Tags that conflict fail here, on the user's own line.

    def compute_column_schema(self, col_name: str, input_schema: Schema) -> ColumnSchema:
        """Return the column with the tags and properties."""
        return input_schema.first.with_tags(self.tags).with_properties(self.properties)


class AddTags(AddMetadata):
    """Adds tags to columns."""

    def __init__(self, tags: TagsType | None = None) -> None:
        super().__init__(tags=tags)


class AddProperties(AddMetadata):
    """Adds properties to columns."""

    def __init__(self, properties: Mapping[str, Any] | None = None) -> None:
        super().__init__(properties=properties)


class TagAsUserID(AddMetadata):
    """Adds the tags `USER` and `ID`."""

    def __init__(self) -> None:
        super().__init__([Tags.USER, Tags.ID])


class TagAsItemID(AddMetadata):
    """Adds the tags `ITEM` and `ID`."""

    def __init__(self) -> None:
        super().__init__([Tags.ITEM, Tags.ID])


class TagAsUserFeatures(AddMetadata):
    """Adds the tag `USER`."""

    def __init__(self) -> None:
        super().__init__(Tags.USER)


class TagAsItemFeatures(AddMetadata):
    """Adds the tag `ITEM`."""

    def __init__(self) -> None:
        super().__init__(Tags.ITEM)


class RemoveMetadata(_Relabelling):
    """Takes tags, and the properties of some names, from the columns that have them."""

    def __init__(
        self, tags: TagsType | None = None, properties: str | Iterable[str] | None = None
    ) -> None:
        self.tags, self.properties = listed_tags(tags), list(as_names(properties, "property names"))

    def compute_column_schema(self, col_name: str, input_schema: Schema) -> ColumnSchema:
        """Return the column without the tags and properties."""
        return input_schema.first.without_tags(self.tags).without_properties(self.properties)


class RemoveTags(RemoveMetadata):
    """Takes tags from the columns that have them."""

    def __init__(self, tags: TagsType | None = None) -> None:
        super().__init__(tags=tags)


class Rename(_Relabelling):
    """Gives columns new names. Of the arguments, the first that is given applies.

    Args:
        f: A function from the old name to the new one.
        postfix: Text to add to each name.
        name: The new name of a single column.
    """

    def __init__(
        self,
        f: Callable[[str], str] | None = None,
        postfix: str | None = None,
        name: str | None = None,
    ) -> None:
        if f is None and postfix is None and name is None:
            raise ValueError("Rename needs f, postfix or name")
        if f is not None and not callable(f):
            raise TypeError(
                f"f is a function of a name, not {f!r}; did you mean name= or postfix=?"
            )
        self.f, self.postfix, self.name = f, postfix, name

    def column_mapping(self, col_selector: ColumnSelector) -> dict[str, list[str]]:
        """Return each new name with its old one."""
        names = col_selector.names
        if self.f is None and self.postfix is None and len(names) > 1:
            raise RuntimeError(f"name= renames one column, not {names}; use f or postfix")
        mapping: dict[str, list[str]] = {}
        for old in names:
            new = self._renamed(old)
            if not isinstance(new, str):
                raise TypeError(f"the new name of {old!r} must be a string, not {new!r}")
            if new in mapping:
                raise ValueError(f"both {mapping[new][0]!r} and {old!r} would be named {new!r}")
            mapping[new] = [old]
        return mapping

    def transform(self, col_selector: ColumnSelector, transformable: Columns) -> Columns:
        """Return the columns under their new names."""
        return {
            new: transformable[old] for new, (old,) in self.column_mapping(col_selector).items()
        }

    def to_onnx(
        self, col_selector: ColumnSelector, columns: OnnxColumns, onnx: OnnxBuilder
    ) -> OnnxColumns:
        """Return the columns under their new names."""
        return {new: columns[old] for new, (old,) in self.column_mapping(col_selector).items()}

    def _renamed(self, old: str) -> str | None:
        if self.f is not None:
            return self.f(old)
        return self.name if self.postfix is None else old + self.postfix
