"""From a schema's columns to the makers of their values."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from merlin_schema import dtypes
from merlin_schema.linting.lint import lint
from merlin_schema.linting.presence import is_in_environment, require_environment
from merlin_schema.model.arguments import require_schema
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema
from merlin_schema.model.shapes import Dimension
from merlin_schema.model.tags import Tags
from merlin_schema.sampling import usual
from merlin_schema.sampling.chance import key_for
from merlin_schema.sampling.nesting import Lists, Nulls, Structs
from merlin_schema.sampling.room import Maker
from merlin_schema.sampling.values import Values
from merlin_schema.text import printable

Path = tuple[str, ...]


def sampled_columns(schema: Schema, environment: str | None) -> dict[str, ColumnSchema]:
    """Return the columns that a sample has, with definite dtypes and shapes."""
    require_schema(schema)
    if errors := lint(schema).errors:
        raise ValueError(f"cannot sample: {'; '.join(printable(e.message) for e in errors[:5])}")
    require_environment(schema, environment)

    def is_sampled(column: ColumnSchema) -> bool:
        return not column.deprecated and is_in_environment(column, schema, environment)

    as_list = {name: False for key in schema.unique_keys for name in key}
    as_list |= {name: True for group in schema.equal_lengths for name in group}
    alone = {key[0] for key in schema.unique_keys if len(key) == 1}
    columns = _settled(schema, is_sampled, as_list)
    return {c.name: c.with_facts(unique=True) if c.name in alone else c for c in columns}


def _settled(
    columns: Iterable[ColumnSchema],
    is_sampled: Callable[[ColumnSchema], bool],
    as_list: Mapping[str, bool],
) -> Iterable[ColumnSchema]:
    for column in columns:
        if is_sampled(column):
            if column.fields:
                column = column.with_facts(fields=_settled(column.fields, is_sampled, {}))
            yield usual.settled(column, as_list.get(column.name, Tags.LIST in column.tags))


def length_groups(schema: Schema, columns: Iterable[str]) -> list[list[str]]:
    """Return the columns whose lists have equal lengths. Groups that overlap are one."""
    names, groups = list(columns), list[set[str]]()
    for declared in schema.equal_lengths:
        group = set(declared).intersection(names)
        group = group.union(*(other for other in groups if other & group))
        groups = [*(other for other in groups if not other & group), group]
    return [[name for name in names if name in group] for group in groups if len(group) > 1]


def common_length(columns: Sequence[ColumnSchema]) -> Dimension:
    """Return the lengths that the outermost lists of all these columns may have."""
    dims = [column.shape[1] for column in columns]
    low = max(dim.min for dim in dims)
    high = min((dim.max for dim in dims if dim.max is not None), default=None)
    if high is not None and low > high:
        titles = ", ".join(_title((column.name,)) for column in columns)
        raise ValueError(f"cannot sample: {titles} must have equal lengths, but share no length")
    return Dimension(low, high)


@dataclass
class Layout:
    """Builds the makers of one table.

    Attributes:
        rows: The table's rows.
        seed: Its seed.
        scalars: The values of each column that holds one in each row.
        nulls: Each level that may have nulls.
    """

    rows: int
    seed: int
    scalars: dict[str, Values] = field(default_factory=dict)
    nulls: list[Nulls] = field(default_factory=list)

    def column(self, column: ColumnSchema, parent: Path = (), per_row: int = 1) -> Maker:
        """Return the maker of a column, or of a field that has `per_row` values in a row."""
        path = (*parent, column.name)
        return self._rows([column], path, self._level(column, path, 0, per_row))

    def group(self, columns: Sequence[ColumnSchema]) -> Maker:
        """Return the maker of columns with equal lengths, as one column of lists of structs."""
        dim, path = common_length(columns), (columns[0].name,)
        lengths = usual.lengths(dim, 1)
        items = Structs({c.name: self._items(c, (c.name,), 1, lengths[1]) for c in columns})
        title = ", ".join(_title((column.name,)) for column in columns)
        lists = Lists(items, dim, lengths, title, self._key(path, "lengths", 0))
        return self._rows(columns, path, lists)

    def _rows(self, columns: Sequence[ColumnSchema], path: Path, inner: Maker) -> Maker:
        share = max(column.min_non_null_fraction for column in columns)
        neediest = max(columns, key=lambda column: column.min_non_null_count)
        title, count = _title((*path[:-1], neediest.name)), neediest.min_non_null_count
        self.nulls.append(Nulls(inner, share, count, title, self._key(path, "nulls", 0)))
        return self.nulls[-1]

    def _items(self, column: ColumnSchema, path: Path, level: int, per_row: int) -> Maker:
        inner = self._level(column, path, level, per_row)
        if not column.allow_null_elements:
            return inner
        self.nulls.append(Nulls(inner, 0, 0, _title(path), self._key(path, "nulls", level)))
        return self.nulls[-1]

    def _level(self, column: ColumnSchema, path: Path, level: int, per_row: int) -> Maker:
        if level < len(dims := column.shape.list_dims):
            lengths = usual.lengths(dims[level], per_row)
            items = self._items(column, path, level + 1, per_row * lengths[1])
            key = self._key(path, "lengths", level)
            return Lists(items, dims[level], lengths, _title(path), key)
        if column.dtype == dtypes.struct:
            return Structs({f.name: self.column(f, path, per_row) for f in column.fields})
        values = Values(column, _title(path), self._key(path, "values", 0), self.rows * per_row)
        if len(path) == 1 and not level:
            self.scalars[column.name] = values
        return values

    def _key(self, path: Path, purpose: str, level: int) -> int:
        return key_for(self.seed, purpose, level, *path)


def _title(path: Path) -> str:
    return f"`{printable('.'.join(path))}`"
