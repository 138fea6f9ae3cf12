"""What a constraint says of itself to a check, to lint, to `validate_schemas` and to a diff."""

from typing import NamedTuple

from merlin_schema.report import Location
from merlin_schema.text import counted

BREAKS = DATA, CODE, MODEL = "data", "code", "model"


class Totals(NamedTuple):
    """What a check has counted over the whole table. All but `rows` are of one column."""

    rows: int
    cells: int
    nulls: int
    values: int
    distinct: int


class RowEffect(NamedTuple):
    """Whether an operation may drop a table's rows, repeat them, or add rows that are all null."""

    dropped: bool = False
    repeated: bool = False
    padded: bool = False


class Evidence(NamedTuple):
    """What a check knows of one finding.

    Attributes:
        name: The column's name, quoted.
        rule: The rule's ID.
        detail: What tells the finding from others of that rule and column, such as `min`.
        seen: The first failing value.
        rows: How many rows fail.
        totals: The counts of the whole table.
    """

    name: str
    rule: str
    detail: str
    seen: str
    rows: int
    totals: Totals

    @property
    def in_rows(self) -> str:
        """How many of the rows fail, in words."""
        return f"in {self.rows:,} of {counted(self.totals.rows, 'row')}"


class Wording(NamedTuple):
    """A check's finding. It points to the line of `fact`, by default the constraint's first."""

    message: str
    help: str
    fact: str = ""


class Flaw(NamedTuple):
    """A lint finding. For a column's constraint, `text` follows the column's name."""

    rule: str
    fact: str
    text: str
    help: str
    column: str = ""
    location: Location | None = None  # If it is finer than the line of `fact`.


class Gap(NamedTuple):
    """One need that a promise does not cover.

    `needed` and `promised` complete "the step needs `x` ..." and "but upstream ...".
    """

    rule: str
    fact: str
    needed: str
    promised: str = "does not promise that"
    help: str = "state it upstream, or check the data before this step"
    contradicted: bool = False


class Harm(NamedTuple):
    """Which of `BREAKS` a change of a schema breaks, with what goes wrong or what to do."""

    breaks: tuple[str, ...]
    advice: str


def to_data(advice: str = "check existing data against the new schema") -> Harm:
    """Return the harm of a change that existing data may not meet."""
    return Harm((DATA,), advice)


def to_readers(advice: str) -> Harm:
    """Return the harm of a change that neither code nor models expect."""
    return Harm((CODE, MODEL), advice)


def needed_share(least: float, must: str) -> str:
    """Return the end of a message on a share, which is empty if every value must pass."""
    return "" if least == 1 else f", but {least * 100:g}% {must}"
