"""One table's contract."""

import copy
import difflib
from collections.abc import Callable, ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from dataclasses import dataclass
from types import MappingProxyType
from typing import (
    Any,
    Protocol,
    SupportsFloat,
    SupportsIndex,
    TypeAlias,
    TypedDict,
    Unpack,
    overload,
)

import pyarrow as pa

from merlin_schema.limits import MAX_COLUMNS
from merlin_schema.model import arrow_metadata
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import UNKNOWN
from merlin_schema.model.facts import Converter, Flag, checked_facts, stated_facts
from merlin_schema.model.origin import Origin
from merlin_schema.model.properties import FrozenDict, as_properties, canonical
from merlin_schema.model.renaming import columns_in_facts, with_new_names
from merlin_schema.model.rules import CLAUSE_TYPES, ForeignKey, Policy, Rule, as_clauses
from merlin_schema.model.shapes import as_count
from merlin_schema.model.tags import TagsType, listed_tags
from merlin_schema.model.values import as_names, as_ratio
from merlin_schema.views import view

Names: TypeAlias = str | Iterable[str]
Quantifier: TypeAlias = Callable[[Iterable[bool]], bool]


class _Resolved(Protocol):
    @property
    def names(self) -> list[str]: ...


class Selector(Protocol):
    """What chooses columns, as `merlin_dag.ColumnSelector` does."""

    def resolve(self, schema: "Schema") -> _Resolved:
        """Return an object whose `names` are the chosen columns of this schema."""


class TableFacts(TypedDict, total=False):
    """The keywords of `Schema`, for type checkers and editors. None means the default."""

    name: str | None
    version: str | None
    description: str | None
    owner: str | None
    properties: Mapping[str, Any] | None
    min_rows: SupportsIndex | None
    max_rows: SupportsIndex | None
    min_row_ratio: SupportsFloat | None
    max_row_ratio: SupportsFloat | None
    allow_undeclared: Flag | None
    unique_keys: Iterable[Iterable[str]] | None
    equal_lengths: Iterable[Iterable[str]] | None
    rules: Iterable[Rule] | None
    foreign_keys: Iterable[ForeignKey] | None
    policies: Iterable[Policy] | None
    default_environments: Iterable[str] | None
    unevaluated: Iterable[str] | None
    tfmd_fields: bytes | None
    origin: Origin | None


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Schema:
    """An ordered mapping from names to columns, with the facts of the whole table.

    A schema owns copies of its columns. Only `schema[name] = column` and
    `schema[name].remove_tag(...)` change it; everything else returns a new schema.
    Iterating gives the columns. Every attribute is a keyword argument, here and in `with_facts`.

    Attributes:
        name: The table's name.
        version: The version of this contract, in any form.
        description: A note for people.
        owner: Who answers for the table, such as a team.
        properties: Free JSON values by name, which checks leave alone.
        min_rows: The fewest rows.
        max_rows: The most rows.
        min_row_ratio: For `drift`, the fewest rows as a multiple of those of the table before.
        max_row_ratio: For `drift`, the most rows, likewise.
        allow_undeclared: Whether a column that is not declared is a warning, not an error.
        unique_keys: Groups of columns whose values, taken together, never repeat.
        equal_lengths: Groups of list columns whose lists have one length in each row.
        rules: Conditions in SQL on each row, or on the whole table.
        foreign_keys: Keys that must be in other tables.
        policies: Failures that are tolerated, and rules that only warn.
        default_environments: The environments that have every column that does not say otherwise.
        unevaluated: Constraints from another schema language that cannot be evaluated, as
            text. Every check reports them as unchecked.
        tfmd_fields: A serialised `tfmd` schema with the standard fields that we keep
            without interpreting them.
        origin: Where the schema was read from. Pass it on to a copy; its own members may change.
    """

    _columns: dict[str, ColumnSchema]
    name: str = ""
    version: str = ""
    description: str = ""
    owner: str = ""
    properties: Mapping[str, Any] = FrozenDict()
    min_rows: int | None = None
    max_rows: int | None = None
    min_row_ratio: float | None = None
    max_row_ratio: float | None = None
    allow_undeclared: bool = True
    unique_keys: tuple[tuple[str, ...], ...] = ()
    equal_lengths: tuple[tuple[str, ...], ...] = ()
    rules: tuple[Rule, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    policies: tuple[Policy, ...] = ()
    default_environments: tuple[str, ...] = ()
    unevaluated: tuple[str, ...] = ()
    tfmd_fields: bytes = b""
    origin: Origin = Origin()  # noqa: RUF009 - immutable

    def __init__(
        self,
        column_schemas: Mapping[str, ColumnSchema] | Iterable[ColumnSchema | str] | None = None,
        **facts: Unpack[TableFacts],
    ) -> None:
        stated: Mapping[str, Any] = facts
        if isinstance(column_schemas, Schema):
            stated = {**column_schemas.stated_facts(), "origin": column_schemas.origin, **facts}
        vars(self).update(checked_facts(Schema, stated, _CONVERTERS), _columns={})
        if isinstance(column_schemas, Mapping):
            for name, column in column_schemas.items():
                self[name] = column
        elif isinstance(column_schemas, str | set) or not isinstance(
            column_schemas, Iterable | None
        ):
            raise TypeError(
                f"a schema is made from a list or dict of columns, not {column_schemas!r}"
            )
        else:
            for item in column_schemas or ():
                if not isinstance(item, str):
                    self[getattr(item, "name", "")] = item
                elif item not in self:  # A bare name states nothing, so it replaces nothing.
                    self[item] = ColumnSchema(item)

    @classmethod
    def from_arrow(cls, arrow_schema: pa.Schema) -> "Schema":
        """Return the schema that an Arrow schema describes, with the facts that `to_arrow` stored.

        A field's own name, type and nullability win where they have been changed since.
        """
        if len(set(arrow_schema.names)) < len(arrow_schema):
            twice = next(name for name in arrow_schema.names if arrow_schema.names.count(name) > 1)
            raise ValueError(f"the Arrow schema has two fields named {twice!r}")
        columns, facts = arrow_metadata.from_arrow(arrow_schema)
        return cls(columns, **facts)

    def to_arrow(self) -> pa.Schema:
        """Return the schema as an Arrow schema, whose metadata holds every other fact."""
        return arrow_metadata.to_arrow(self, self.stated_facts())

    def to_pandas(self) -> Any:
        """Return a frame with a row for each column, and properties under dotted names."""
        import pandas as pd

        described = ("name", "tags", "dtype", "is_list", "is_ragged", "properties")
        return pd.json_normalize([{key: getattr(c, key) for key in described} for c in self])

    @property
    def column_names(self) -> list[str]:
        """The names, in order."""
        return list(self._columns)

    @property
    def column_schemas(self) -> Mapping[str, ColumnSchema]:
        """A read-only view of the columns by name."""
        return MappingProxyType(self._columns)

    @property
    def first(self) -> ColumnSchema:
        """The first column."""
        if not self:
            raise ValueError("the schema has no columns, so it has no first column")
        return next(iter(self))

    def get(self, name: str, default: ColumnSchema | None = None) -> ColumnSchema | None:
        """Return a column, or `default` if there is none by that name."""
        return self._columns.get(name, default)

    def keys(self) -> KeysView[str]:
        """Return the names."""
        return self._columns.keys()

    def values(self) -> ValuesView[ColumnSchema]:
        """Return the columns."""
        return self._columns.values()

    def items(self) -> ItemsView[str, ColumnSchema]:
        """Return the pairs of name and column."""
        return self._columns.items()

    def stated_facts(self) -> dict[str, Any]:
        """Return the facts of the whole table that differ from their defaults, by name."""
        return stated_facts(self)

    def copy(self) -> "Schema":
        """Return a schema that shares nothing with this one."""
        return Schema(self)

    def with_facts(self, **facts: Unpack[TableFacts]) -> "Schema":
        """Return a copy with other facts of the whole table."""
        return Schema(self, **facts)

    def select(self, selector: Selector | None) -> "Schema":
        """Return the columns that a selector names, then those with its tags. None keeps all."""
        if selector is None:
            return self.copy()
        if not hasattr(selector, "resolve"):
            raise TypeError(
                f"a selector is a ColumnSelector, not {selector!r}; "
                "the methods that end in _by_name and _by_tag take names and tags"
            )
        return self.select_by_name(selector.resolve(self).names)

    def excluding(self, selector: Selector | None) -> "Schema":
        """Return the columns that a selector does not choose. None excludes nothing."""
        return self.copy() if selector is None else self - self.select(selector)

    def select_by_name(self, names: Names) -> "Schema":
        """Return these columns, in the order asked. Unknown names are skipped."""
        wanted = as_names(names, "column names")
        return self._of(self._columns[name] for name in wanted if name in self._columns)

    def excluding_by_name(self, col_names: Names) -> "Schema":
        """Return all columns but these."""
        unwanted = set(as_names(col_names, "column names"))
        return self._of(column for column in self if column.name not in unwanted)

    def select_by_tag(self, tags: TagsType, pred_fn: Quantifier | None = None) -> "Schema":
        """Return the columns with any of these tags, or with all of them given `pred_fn=all`.

        A compound tag such as `Tags.ITEM_ID` needs all of its parts. A `TagSet` holds only the
        parts, and each of them counts as a tag of its own.
        """
        if pred_fn is not None and not callable(pred_fn):
            raise TypeError(f"pred_fn is any or all, not {pred_fn!r}; pass several tags as a list")
        wanted, matches = listed_tags(tags), pred_fn or any
        return self._of(c for c in self if matches([tag in c.tags for tag in wanted]))

    def excluding_by_tag(self, tags: TagsType, pred_fn: Quantifier | None = None) -> "Schema":
        """Return the columns that `select_by_tag` leaves out."""
        return self - self.select_by_tag(tags, pred_fn)

    def without_tags(self, tags: TagsType, columns: Names | None = None) -> "Schema":
        """Return a copy in which these columns, by default all, lack these tags."""
        unwanted = listed_tags(tags)
        return self._changed(columns, lambda column: column.without_tags(unwanted))

    def without_properties(self, keys: Names, columns: Names | None = None) -> "Schema":
        """Return a copy in which these columns, by default all, lack these properties."""
        unwanted = as_names(keys, "property names")
        return self._changed(columns, lambda column: column.without_properties(unwanted))

    def _changed(
        self, names: Names | None, change: Callable[[ColumnSchema], ColumnSchema]
    ) -> "Schema":
        changed = self.copy()
        for name in self.keys() if names is None else as_names(names, "column names"):
            changed[name] = change(self[name])
        return changed

    def _of(self, columns: Iterable[ColumnSchema]) -> "Schema":
        """Return some of the columns, with the facts that still hold for them."""
        kept, facts = {column.name: column for column in columns}, self.stated_facts()
        if len(kept) < len(self):
            named = columns_in_facts(facts) & self.keys()
            facts = with_new_names(facts, {name: name if name in kept else None for name in named})
        return Schema(kept, origin=self.origin, **facts)

    @overload
    def __getitem__(self, name: str) -> ColumnSchema: ...
    @overload
    def __getitem__(self, name: list[str] | tuple[str, ...]) -> "Schema": ...
    def __getitem__(self, name: str | list[str] | tuple[str, ...]) -> "ColumnSchema | Schema":
        if isinstance(name, list | tuple):
            return self._of(self[one] for one in name)
        if name not in self._columns:
            near = difflib.get_close_matches(str(name), self._columns, n=1)
            hint = f"; did you mean {near[0]!r}?" if near else ""
            raise KeyError(f"the schema has no column {name!r}{hint}")
        return self._columns[name]

    def __setitem__(self, name: str, column: ColumnSchema) -> None:
        if not isinstance(column, ColumnSchema):
            raise TypeError(f"a schema holds ColumnSchemas, not {column!r}")
        if name != column.name:
            raise ValueError(f"column {column.name!r} cannot go under {name!r}; use with_name()")
        if len(self._columns) >= MAX_COLUMNS and name not in self._columns:
            raise ValueError(f"a schema may have at most {MAX_COLUMNS:,} columns")
        self._columns[name] = copy.copy(column)

    def __contains__(self, item: object) -> bool:
        if isinstance(item, ColumnSchema):
            return self.get(item.name) == item
        return item in self._columns

    def __iter__(self) -> Iterator[ColumnSchema]:
        return iter(self._columns.values())

    def __len__(self) -> int:
        return len(self._columns)

    def __add__(self, other: "Schema | None") -> "Schema":
        """Return the columns only here, then all of `other`. What `other` states wins."""
        if other is None:
            return self.copy()
        if not isinstance(other, Schema):
            return NotImplemented
        ours = [column for column in self if column.name not in other]
        theirs = [_merged(self[c.name], c) if c.name in self else c for c in other]
        facts = self.stated_facts() | other.stated_facts()
        joined = ("unique_keys", "equal_lengths", "foreign_keys", "default_environments")
        for name in (*joined, "unevaluated"):
            facts[name] = getattr(self, name) + getattr(other, name)
        facts["properties"] = {**self.properties, **other.properties}
        facts["rules"] = {rule.name: rule for rule in self.rules + other.rules}.values()
        replaced = {(policy.rule, policy.column) for policy in other.policies}
        kept = [policy for policy in self.policies if (policy.rule, policy.column) not in replaced]
        facts["policies"] = [*kept, *other.policies]
        return Schema(ours + theirs, origin=(self or other).origin, **facts)

    def __radd__(self, other: None) -> "Schema":
        return self.copy() if other is None else NotImplemented

    def __sub__(self, other: "Schema | None") -> "Schema":
        if other is None:
            return self.copy()
        return self.excluding_by_name(other.keys()) if isinstance(other, Schema) else NotImplemented

    def __copy__(self) -> "Schema":
        return self.copy()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Schema):
            return NotImplemented
        return self._key() == other._key()

    def _key(self) -> tuple[Any, ...]:
        return self._columns, self.stated_facts() | {"properties": canonical(self.properties)}

    def __repr__(self) -> str:
        facts = "".join(f", {name}={value!r}" for name, value in self.stated_facts().items())
        return f"Schema({list(self)!r}{facts})"

    def __str__(self) -> str:
        return view("schema_text", self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        return view("schema_html", self)


def _merged(old: ColumnSchema, new: ColumnSchema) -> ColumnSchema:
    """Return `new`, with the facts of `old` that it leaves unstated."""
    typed = old if new.dtype == UNKNOWN else new
    facts = old.stated_facts()
    if (new.min, new.max) != (None, None):
        facts |= {"min": None, "max": None, "float32_bounds": None}
    facts |= new.stated_facts() | {"open_width": typed.open_width, "fields": typed.fields}
    return ColumnSchema(
        new.name,
        old.tags.override(new.tags),
        {**old.free_properties, **new.free_properties},
        typed.dtype,
        dims=old.shape if new.shape.is_unknown else new.shape,
        origin=new.origin if new.origin.file else old.origin,
        **facts,
    )


def _as_groups(groups: Iterable[Iterable[str]], name: str) -> tuple[tuple[str, ...], ...]:
    listed = list(groups)
    if any(isinstance(group, str) or not group for group in listed):
        raise TypeError(f"{name} is a list of groups of names, as in [['user', 'item']]")
    return tuple(dict.fromkeys(as_names(group, name) for group in listed))


_CONVERTERS: dict[str, Converter] = {
    "min_rows": as_count,
    "max_rows": as_count,
    "min_row_ratio": as_ratio,
    "max_row_ratio": as_ratio,
    "unique_keys": _as_groups,
    "equal_lengths": _as_groups,
    "default_environments": as_names,
    "unevaluated": as_names,
    "properties": as_properties,
    **dict.fromkeys(CLAUSE_TYPES, as_clauses),
}
