"""A schema of merlin-schema with Merlin's synonyms, whose columns can be edited in place.

`merlin._bridge` says why this is a package.
"""

from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from typing import Any

import merlin._bridge  # noqa: F401
import merlin_schema
from merlin.schema.column import ColumnSchema
from merlin.schema.tags import TagsType
from merlin_schema import Domain

__all__ = ["ColumnSchema", "Domain", "Schema"]


class Schema(merlin_schema.Schema):
    """Columns by name. `Schema(other)` converts a schema of merlin-schema, with all its facts."""

    def to_native(self) -> merlin_schema.Schema:
        """Return the plain schema of merlin-schema, from which `Schema()` gives this again."""
        columns = [column.to_native() for column in self]
        return merlin_schema.Schema(columns, origin=self.origin, **self.stated_facts())

    @property
    def column_schemas(self) -> "_Columns":
        """The columns by name. Changes to it change the schema."""
        return _Columns(self)

    @column_schemas.setter
    def column_schemas(self, columns: Mapping[str, merlin_schema.ColumnSchema]) -> None:
        facts = self.select_by_name(list(columns))  # Without the keys on columns that go.
        replacement = Schema(columns, origin=self.origin, **facts.stated_facts())
        vars(self).clear()
        vars(self).update(vars(replacement))

    def copy(self) -> "Schema":
        """Return a schema that shares nothing with this one."""
        return Schema(self)

    def get(self, col_name: str, default: Any = None) -> Any:
        """Return a column, or `default` if there is none of that name."""
        return super().get(col_name, default)

    def with_facts(self, **facts: Any) -> "Schema":
        """Return a copy with other facts of the whole table."""
        return Schema(self, **facts)

    def select_by_name(self, names: str | Iterable[str]) -> "Schema":
        """Return these columns, in the order asked. Unknown names are skipped."""
        return Schema(super().select_by_name(names))

    def excluding_by_name(self, col_names: str | Iterable[str]) -> "Schema":
        """Return all columns but these."""
        return Schema(super().excluding_by_name(col_names))

    def select_by_tag(self, tags: TagsType, pred_fn: Any = None) -> "Schema":
        """Return the columns with any of these tags, or with all of them given `pred_fn=all`."""
        return Schema(super().select_by_tag(tags, pred_fn))

    def remove_col(self, col_name: str) -> "Schema":
        """Return all columns but this one."""
        return self.excluding_by_name(col_name)

    apply = merlin_schema.Schema.select
    apply_inverse = merlin_schema.Schema.excluding
    remove_by_tag = merlin_schema.Schema.excluding_by_tag
    without = excluding_by_name

    def __getitem__(self, name: Any) -> Any:
        found = super().__getitem__(name)
        return Schema(found) if isinstance(found, merlin_schema.Schema) else found

    def __setitem__(self, name: str, column: merlin_schema.ColumnSchema) -> None:
        if isinstance(column, merlin_schema.ColumnSchema) and not isinstance(column, ColumnSchema):
            column = ColumnSchema.from_native(column)
        super().__setitem__(name, column)

    def __iter__(self) -> Iterator[ColumnSchema]:
        return super().__iter__()  # type: ignore[return-value]

    def __add__(self, other: merlin_schema.Schema | None) -> "Schema":
        joined = super().__add__(other)
        return joined if joined is NotImplemented else Schema(joined)


class _Columns(MutableMapping[str, ColumnSchema]):
    """A schema as the dict that Merlin keeps its columns in."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema

    def copy(self) -> dict[str, ColumnSchema]:
        return dict(self)

    def __getitem__(self, name: str) -> ColumnSchema:
        column = self._schema.get(name)
        if not isinstance(column, ColumnSchema):
            raise KeyError(name)
        return column

    def __setitem__(self, name: str, column: ColumnSchema) -> None:
        self._schema[name] = column

    def __delitem__(self, name: str) -> None:
        remaining = self.copy()
        del remaining[name]
        self._schema.column_schemas = remaining

    def __iter__(self) -> Iterator[str]:
        return iter(self._schema.column_names)

    def __len__(self) -> int:
        return len(self._schema)

    def __or__(self, other: Mapping[str, ColumnSchema]) -> dict[str, ColumnSchema]:
        return {**self, **other}

    def __repr__(self) -> str:
        return repr(self.copy())
