"""What a table states beyond its columns' facts: rules, foreign keys and policies."""

import dataclasses
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

from merlin_schema.model.origin import Origin
from merlin_schema.model.shapes import as_count
from merlin_schema.model.values import as_fraction, as_names


class _Located:
    _origin = Origin()  # Where it was read from. It does not count in comparisons.

    def _read_from(self, origin: Origin) -> Self:
        vars(self)["_origin"] = origin
        return self

    def __repr__(self) -> str:
        (_, first), *others = arguments_of(self).items()
        keywords = "".join(f", {name}={value!r}" for name, value in others)
        return f"{type(self).__name__}({first!r}{keywords})"


@dataclass(frozen=True, init=False, repr=False)
class Rule(_Located):
    """A condition in SQL on each row, or on the whole table. Its findings are `custom.NAME`.

    It has either `each_row` or `table`. `lint` checks its expressions against the columns.

    Attributes:
        name: Up to 100 ASCII letters, digits, `_` and `-`. No two rules of a schema share one.
        each_row: A row fails if this is false. Null passes, as in SQL's `CHECK`.
        table: A condition on aggregates, such as `avg(clicked) < 0.05`. It fails unless it is true.
        where: Only the rows for which this is true count.
        group_by: Columns. `table` must hold for each group of rows that agree in them.
        min_group_rows: Groups with fewer rows are skipped.
        description: A note for people.
    """

    name: str
    each_row: str | None = None
    table: str | None = None
    where: str | None = None
    group_by: tuple[str, ...] = ()
    min_group_rows: int = 0
    description: str = ""

    def __init__(
        self,
        name: str,
        *,
        each_row: str | None = None,
        table: str | None = None,
        where: str | None = None,
        group_by: str | Iterable[str] = (),
        min_group_rows: int = 0,
        description: str = "",
    ) -> None:
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", _text(name, "a rule's name")):
            raise ValueError(
                f"a rule cannot be named {name[:100]!r}; "
                "give it a name of 1 to 100 ASCII letters, digits, `_` and `-`"
            )
        texts = {"each_row": each_row, "table": table, "where": where}
        vars(self).update(
            {k: _text(v, f"{k} of rule {name!r}") for k, v in texts.items() if v is not None},
            name=name,
            group_by=as_names(group_by, f"group_by of rule {name!r}"),
            min_group_rows=as_count(min_group_rows, f"min_group_rows of rule {name!r}"),
            description=_text(description, f"description of rule {name!r}"),
        )
        if (each_row is None) == (table is None):
            has = "neither each_row nor" if table is None else "both each_row and"
            raise ValueError(f"rule {name!r} has {has} table; give it one of them")
        if self.group_by and table is None:
            raise ValueError(f"rule {name!r} has group_by beside each_row; only table has groups")
        if self.min_group_rows and not self.group_by:
            raise ValueError(f"rule {name!r} has min_group_rows but no groups; add group_by")


@dataclass(frozen=True, init=False, repr=False)
class ForeignKey(_Located):
    """Each key without a null is in another table. Its findings are `table.reference`.

    Attributes:
        columns: The key's columns here. On a list, each element is a key.
        table: The other table's name, which a check binds to data with `tables=`.
        references: The other table's columns, one for each of `columns`.
    """

    columns: tuple[str, ...]
    table: str
    references: tuple[str, ...]

    def __init__(
        self,
        columns: str | Iterable[str],
        table: str,
        references: str | Iterable[str],
    ) -> None:
        vars(self).update(
            columns=_key_names(columns, "columns"),
            table=_text(table, "a foreign key's table"),
            references=_key_names(references, "references"),
        )
        if not (self.columns and table):
            raise ValueError(f"a foreign key names no {'column' if table else 'table'}; add one")
        if len(self.columns) != len(self.references):
            raise ValueError(
                f"the foreign key ({', '.join(self.columns)}) references "
                f"({', '.join(self.references)}) of {table!r}; give one reference for each column"
            )


@dataclass(frozen=True, repr=False)
class Policy(_Located):
    """How much of a rule's failure is tolerated, or that it is only a warning.

    Failures within every stated limit are a warning, and a quarantine still sets their rows
    aside. A policy for one column replaces, for that column, the one for all.

    Attributes:
        rule: The ID of a rule on data, such as `value.min` or `custom.NAME`.
        column: The column, or `a.b` for a struct's field. By default, all of them.
        max_failing_fraction: The greatest share of the table's rows that may fail.
        max_failing_rows: The most rows that may fail.
        severity: With `"warning"`, the rule never fails a check, and its rows stay valid.
    """

    rule: str
    _: dataclasses.KW_ONLY
    column: str | None = None
    max_failing_fraction: float | None = None
    max_failing_rows: int | None = None
    severity: Literal["error", "warning"] = "error"

    def __post_init__(self) -> None:
        if not _text(self.rule, "a policy's rule"):
            raise ValueError("a policy names no rule; add one, such as 'value.min'")
        for name, convert in (
            ("column", _text),
            ("max_failing_fraction", as_fraction),
            ("max_failing_rows", as_count),
        ):
            if (value := getattr(self, name)) is not None:
                vars(self)[name] = convert(value, f"{name} of the policy for {self.rule!r}")
        if self.severity not in ("error", "warning"):
            raise ValueError(f"severity must be 'error' or 'warning', not {self.severity!r}")


Clause: TypeAlias = Rule | ForeignKey | Policy

# The facts of a table that list clauses.
CLAUSE_TYPES: dict[str, type[Clause]] = {
    "rules": Rule,
    "foreign_keys": ForeignKey,
    "policies": Policy,
}


def arguments_of(clause: Any) -> dict[str, Any]:
    """Return the arguments that make a clause, without those at their defaults."""
    values = ((f, getattr(clause, f.name)) for f in dataclasses.fields(clause))
    return {f.name: value for f, value in values if value != f.default}


def as_clauses(clauses: Iterable[Any], fact: str) -> tuple[Clause, ...]:
    """Return the value of one of `CLAUSE_TYPES`. Repeated policies stay, for lint to find."""
    kind = CLAUSE_TYPES[fact]
    listed = tuple(clauses) if isinstance(clauses, Iterable) else None
    if listed is None or not all(isinstance(clause, kind) for clause in listed):
        raise TypeError(f"{fact} must be a list of {kind.__name__} objects, not {clauses!r}")
    if kind is Policy:
        return listed
    names: set[str] = set()
    for rule in dict.fromkeys(listed) if kind is Rule else ():
        if rule.name in names:
            raise ValueError(f"two rules are named {rule.name!r}; rename or remove one of them")
        names.add(rule.name)
    return tuple(dict.fromkeys(listed))


def _text(value: Any, what: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a string, not {value!r}")
    return value


def _key_names(names: str | Iterable[str], what: str) -> tuple[str, ...]:
    listed = [names] if isinstance(names, str) else names
    if isinstance(listed, set | frozenset) or not isinstance(listed, Iterable):
        raise TypeError(f"a foreign key's {what} are a name or a list of names, not {names!r}")
    listed = list(listed)
    if len(distinct := as_names(listed, f"a foreign key's {what}")) < len(listed):
        raise ValueError(f"a foreign key has a name twice among its {what}; keep one")
    return distinct
