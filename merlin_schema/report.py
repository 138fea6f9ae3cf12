"""What every check returns. `proto/merlin_schema/v1/report.proto` specifies it."""

import json
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from merlin_schema.views import view

if TYPE_CHECKING:
    from merlin_schema.v1 import report_pb2


@dataclass(frozen=True)
class Location:
    """A place in a schema file. Lines and columns count from 1."""

    file: str
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part)


@dataclass(frozen=True)
class Example:
    """One place in the data where a rule fails.

    Attributes:
        file: The data file; empty for data in memory.
        row: The row in that file, from 0; None when the whole file is meant.
        value: What was seen there, as text.
        line: The line in a text file, from 1.
    """

    file: str = ""
    row: int | None = None
    value: str = ""
    line: int | None = None

    def __str__(self) -> str:
        place = [self.file] if self.file else []
        if self.line is not None:
            row = "" if self.row is None else f" (row {self.row})"
            place.append(f"line {self.line}{row}")
        elif self.row is not None:
            place.append(f"row {self.row}")
        value = self.value if self.value == self.value.strip() else f'"{self.value}"'
        return ": ".join(filter(None, [", ".join(place), value and f"seen {value}"]))


@dataclass(frozen=True)
class Finding:
    """One rule that fails, or that could not be checked, for one column or for the table.

    Attributes:
        rule: The rule's ID, such as `value.max`. IDs are stable; wording is not.
        column: The column; `a.b` for a struct's field, and empty for the whole table.
        message: What is wrong.
        help: What to do about it.
        rows: Exactly how many rows fail; 0 when the fault is not in single rows.
        examples: The first few places in the data.
        location: Where the schema file states the constraint.
        breaks: Whom a change between two schemas breaks, among `data`, `code` and `model`.
        segment: The rows that drifted, as in `country = "DE"`; None for the whole table.
    """

    rule: str
    column: str = ""
    message: str = ""
    help: str = ""
    rows: int = 0
    examples: tuple[Example, ...] = ()
    location: Location | None = None
    breaks: tuple[str, ...] = ()
    segment: str | None = None


@dataclass(frozen=True)
class Bin:
    """One value or range of values, with its share of the base table and of the current one."""

    label: str
    base: float
    current: float


@dataclass(frozen=True)
class Distance:
    """How far one thing moved between two tables.

    Attributes:
        rule: The rule that a distance above the limit fails, such as `drift.l_infinity`.
        column: The column, named as in a finding.
        value: The distance.
        limit: The greatest distance that raises nothing; None when none applies.
        bins: The two histograms, cut to a size that people can read.
        segment: The rows that it was measured on, named as in a finding.
    """

    rule: str
    column: str
    value: float
    limit: float | None = None
    bins: tuple[Bin, ...] = ()
    segment: str | None = None


@dataclass(frozen=True)
class Coverage:
    """How a check of data was settled. A chunk is one column of one row group or batch.

    Attributes:
        files: The files that were looked at; 0 for data in memory.
        chunks_proved: The chunks that a file's schema or footer, or a state, settled.
        chunks_read: The chunks whose values were read.
        files_from_state: The files whose results came from a state; None if none did.
    """

    files: int = 0
    chunks_proved: int = 0
    chunks_read: int = 0
    files_from_state: int | None = None


@dataclass(frozen=True)
class RunInfo:
    """When data was checked or compared, and against what. It holds no credentials.

    Attributes:
        time: When it ran, or the instant that the caller set; in UTC.
        data: The paths or URLs of the data, as they were given; none for data in memory.
        base: Those of the table or profile that `drift` compared the data with.
        schema_file: The file that the contract was read from, if any.
        schema_name: The contract's `name`.
        schema_version: The contract's `version`.
        where: The expression that chose the rows of `data`, if any.
        snapshot: The snapshot of a table that was asked for, if any.
        schema_owner: The contract's `owner`.
    """

    time: datetime
    data: tuple[str, ...] = ()
    base: tuple[str, ...] = ()
    schema_file: str = ""
    schema_name: str = ""
    schema_version: str = ""
    where: str = ""
    snapshot: str = ""
    schema_owner: str = ""


@dataclass(frozen=True)
class Report:
    """Every finding of one run, in a stable order.

    Attributes:
        rows: The rows of data that were checked.
        errors: The rules that fail.
        warnings: Oddities that do not fail the run.
        unchecked: What could not be checked. It never counts as passed.
        waived: The findings that `ignoring` took out of the three lists.
        coverage: How the data was checked; None when no data was.
        distances: All that `drift` measured, whether or not it passed its limit.
        run: When and on what it ran; None when no data was involved. `==` leaves it out.
    """

    rows: int = 0
    errors: tuple[Finding, ...] = ()
    warnings: tuple[Finding, ...] = ()
    unchecked: tuple[Finding, ...] = ()
    waived: tuple[Finding, ...] = ()
    coverage: Coverage | None = None
    distances: tuple[Distance, ...] = ()
    run: RunInfo | None = field(default=None, compare=False, repr=False, kw_only=True)
    # The declared columns that the data had. A history tells by them which rules ran.
    _seen_columns: Collection[tuple[str, ...]] = field(
        default=(), compare=False, repr=False, kw_only=True
    )
    # Only for the wording: nothing else tells a diff without changes from a clean lint.
    _of_changes: bool = field(default=False, compare=False, repr=False, kw_only=True)

    @property
    def ok(self) -> bool:
        """Whether there is no error and nothing is unchecked."""
        return not self.errors and not self.unchecked

    def ignoring(self, rules: str | Iterable[str]) -> "Report":
        """Return a copy with findings waived, each named as `RULE` or `RULE:COLUMN`."""
        named = {rules} if isinstance(rules, str) else set(rules)
        kept: dict[str, Any] = {}
        waived = list(self.waived)
        for group in ("errors", "warnings", "unchecked"):
            kept[group] = ()
            for finding in getattr(self, group):
                if named.isdisjoint((finding.rule, f"{finding.rule}:{finding.column}")):
                    kept[group] += (finding,)
                else:
                    waived.append(finding)
        return replace(self, waived=tuple(waived), **kept)

    def to_json(self) -> str:
        """Return the report as JSON, with plain numbers."""
        fields = asdict(
            replace(self, _seen_columns=()),
            dict_factory=lambda pairs: {k: v for k, v in pairs if v is not None and k[0] != "_"},
        )
        return json.dumps({"ok": self.ok, **fields}, indent=2, default=time_text)

    def to_proto(self) -> "report_pb2.Report":
        """Return the report as a `merlin_schema.v1.Report` message."""
        from google.protobuf import json_format

        from merlin_schema.v1 import report_pb2

        return json_format.Parse(self.to_json(), report_pb2.Report())

    def to_html(self) -> str:
        """Return the report as one HTML page that needs no network."""
        return view("report_page", self)

    def _repr_html_(self) -> str:
        return view("notebook_frame", self.to_html())

    def __add__(self, other: "Report") -> "Report":
        """Return the findings of both, such as a lint and then a check. None is listed twice."""
        groups: dict[str, Any] = {
            group: tuple(dict.fromkeys(getattr(self, group) + getattr(other, group)))
            for group in ("errors", "warnings", "unchecked", "waived", "distances")
        }
        return replace(other if other.coverage else self, **groups)

    def __bool__(self) -> bool:
        """Return `ok`, so that `if check(...)` and `assert check(...)` mean what they say."""
        return self.ok

    def __str__(self) -> str:
        return view("report_text", self)


def by_severity(report: Report) -> list[tuple[str, Finding]]:
    """Return each finding that is not waived with its severity, the most serious first."""
    groups = {"unchecked": report.unchecked, "error": report.errors, "warning": report.warnings}
    return [(severity, finding) for severity, findings in groups.items() for finding in findings]


def time_text(time: datetime) -> str:
    """Return an instant as reports spell it in JSON."""
    return time.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
