"""What each finding on data says: the fault, the way out, and the facts that it rests on."""

from dataclasses import dataclass
from typing import Any

from merlin_schema.checking.tally import Subject, Tally, Violations
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import ElementType
from merlin_schema.model.schema import Schema
from merlin_schema.model.tags import Tags
from merlin_schema.model.value_text import bound_text, span_text, values_text
from merlin_schema.model.values import format_value
from merlin_schema.text import counted

_FLOAT32_TEXT = 14  # Beside a longer value, a float32 bound is shown with all its digits too.
_NUMBER_TYPES = ("int", "uint", "float", "decimal")

Wording = tuple[str, str, tuple[str, ...]]


@dataclass(frozen=True)
class Evidence:
    """All that is known of one finding. `column` is None unless it is about a declared one."""

    subject: Subject
    fault: Violations
    schema: Schema
    column: ColumnSchema | None
    tally: Tally
    files: int

    @property
    def name(self) -> str:
        """The column's name, quoted."""
        return f"`{'.'.join(self.subject.path)}`"

    @property
    def seen(self) -> str:
        """What was seen at the first place."""
        return self.fault.examples[0].value if self.fault.examples else ""

    @property
    def in_rows(self) -> str:
        """How many of the rows fail."""
        return f"in {self.fault.rows:,} of {counted(self.tally.rows, 'row')}"

    @property
    def in_files(self) -> str:
        """How many of the files fail, if there are several."""
        return f" in {self.fault.files:,} of {self.files:,} files" if self.files > 1 else ""

    def count(self, what: str) -> int:
        """Return one of the column's totals."""
        return self.tally.counts[self.subject.path, what]


def wording(found: Evidence) -> Wording:
    """Return a finding's message, its help, and the facts whose line it points to."""
    if found.subject.rule == "constraint.unsupported":
        owner = f"of {found.name}" if found.column else "of the table"
        why = found.seen or "it is kept, but cannot be evaluated"
        return (
            f"`{found.subject.detail}` {owner} was not checked: {why}",
            "correct or remove the constraint, or waive it with --ignore constraint.unsupported",
            (found.subject.detail,),
        )
    if found.column is None:
        return _about_table(found)
    family = found.subject.rule.partition(".")[0]
    about = {"column": _about_column, "list": _about_lists, "value": _about_values}[family]
    return about(found, found.column)


def _about_table(found: Evidence) -> Wording:
    detail, schema = found.subject.detail, found.schema
    match found.subject.rule:
        case "column.undeclared":
            message = f"{found.name} is in the data{found.in_files}, but not in the schema"
            return message, "declare the column, or drop it from the data", ("allow_undeclared",)
        case "table.empty":
            return "the table has no rows", "did the job that writes it finish?", ()
        case "table.rows":
            limit = _limit(detail, schema.min_rows, schema.max_rows)
            advice = "are files missing?" if detail == "min" else "was some data written twice?"
            message = f"the table has {counted(found.tally.rows, 'row')}, but {limit}"
            return message, advice, (f"{detail}_rows",)
        case "table.unique":
            message = f"the key ({detail}) repeats that of an earlier row {found.in_rows}"
            return message, "drop the repeats, or add a column to the key", ("unique_keys",)
        case "list.equal_length":
            message = f"the lists {detail} differ in length {found.in_rows}"
            return message, "cut, pad and filter these lists together", ("equal_lengths",)
    return (
        f"{counted(found.fault.rows, 'record')} cannot be split into the table's columns",
        "look for a stray separator or quote, or for a file that was cut short",
        (),
    )


def _about_column(found: Evidence, column: ColumnSchema) -> Wording:
    name = found.name
    match found.subject.rule, found.subject.detail:
        case "column.missing", _:
            advice = "add it to the data, or mark it as optional in the schema"
            if found.seen:
                advice = f"the data has `{found.seen}`; was the column renamed?"
            return f"required column {name} is absent{found.in_files}", advice, ()
        case "column.duplicate", _:
            message = f"several columns are named {name}{found.in_files}, so none was checked"
            return message, "give each column a name of its own", ()
        case "column.shape", _:
            message = f"{name} holds {found.seen}{found.in_files}, but its shape is {column.shape}"
            return message, "nest the values as declared, or change the shape", ("shape",)
        case _, "":
            message = f"{name} has values that do not fit {column.dtype} {found.in_rows}"
            return message, "declare a wider or finer dtype, or correct the values", ("dtype",)
    message = f"{name} holds {found.seen}{found.in_files}, but is declared as {column.dtype}"
    advice = "cast the column, or change its dtype in the schema"
    both_numbers = column.dtype.is_numeric and found.seen.startswith(_NUMBER_TYPES)
    if found.subject.detail == "kind" and not both_numbers:  # Rules on numbers run on any numbers.
        message += f"; any rule that does not suit {found.seen} values did not run"
    if column.dtype.is_integer and found.seen == "float64":
        advice = "pandas turns integers with nulls into floats; use its Int64 type, or cast back"
    return message, advice, ("dtype",)


def _about_lists(found: Evidence, column: ColumnSchema) -> Wording:
    if found.subject.rule == "list.length":
        message = f"{found.name} has a list outside its shape {column.shape} {found.in_rows}"
        return message, "cut or pad the lists, or widen the shape", ("shape",)
    message = f"{found.name} has a null inside a list {found.in_rows}"
    return message, "fill or drop the null elements, or allow them", ("allow_null_elements",)


def _about_values(found: Evidence, column: ColumnSchema) -> Wording:
    name, in_rows, detail = found.name, found.in_rows, found.subject.detail
    rule = found.subject.rule.removeprefix("value.")
    match rule:
        case "min" | "max":
            return _about_bound(found, column, rule)
        case "null":
            needed = _share(column.min_non_null_fraction, "must have a value")
            advice = "fill or drop those rows, or allow more nulls"
            return f"{name} is null {in_rows}{needed}", advice, ("min_non_null_fraction",)
        case "count":
            filled = counted(found.count("cells") - found.count("nulls"), "row")
            message = f"{name} has a value in {filled}, but needs {column.min_non_null_count:,}"
            return message, "is the column still being filled?", ("min_non_null_count",)
        case "allowed":
            needed = _share(column.min_allowed_fraction, "of its values must be allowed")
            allowed = values_text(column.allowed_values or ()) or "none"
            advice = f"correct the values, or add them to those allowed ({allowed})"
            message = f"{name} has a value that is not allowed {in_rows}{needed}"
            return message, advice, ("allowed_values",)
        case "pattern":
            message = f"{name} does not match `{column.pattern}` {in_rows}"
            return message, "the whole string must match; correct it or the pattern", ("pattern",)
        case "length":
            span = span_text(column.min_string_length, column.max_string_length)
            message = f"{name} has a length outside {span} {in_rows}"
            facts = ("min_string_length", "max_string_length")
            return message, "correct the values, or widen the lengths", facts
        case "nan" | "infinity":
            message = f"{name} is {'NaN' if rule == 'nan' else 'infinite'} {in_rows}"
            return message, "look for a division by zero or an overflow", (f"allow_{rule}",)
        case "unique":
            message = f"{name} repeats an earlier value {in_rows}"
            return message, "drop the repeats; was some data written twice?", ("unique",)
        case "distinct":
            limit = _limit(detail, column.min_distinct, column.max_distinct)
            message = (
                f"{name} has {counted(found.count('distinct'), 'distinct value')}, but {limit}"
            )
            return message, "if the vocabulary changed, move the limit", (f"{detail}_distinct",)
    wanted = f"a list of {column.dtype}" if column.is_list else column.dtype.name
    if column.parses_as:
        message = f"{name} has text that does not parse as {column.parses_as} {in_rows}"
        return message, "correct the values, or make them null", ("parses_as",)
    wanted = (
        "a number" if column.dtype.name in ("string", "binary") and not column.is_list else wanted
    )
    advice = "correct the cells; if they stand for null, name them with --null-values"
    if column.dtype.element_type in (ElementType.Date, ElementType.DateTime):
        advice = f"state how dates are written with --date-format, or {advice}"
    return f"{name} has text that is not {wanted} {in_rows}", advice, ("dtype",)


def _about_bound(found: Evidence, column: ColumnSchema, end: str) -> Wording:
    bound: Any = getattr(column, end)
    side, move = ("below its minimum", "lower") if end == "min" else ("above its maximum", "raise")
    advice = f"correct or clip the values, or {move} the bound"
    if end == "max" and Tags.CATEGORICAL in column.tags:
        advice = "if the vocabulary grew, raise the maximum and resize the embedding table"
    shown = format_value(bound) if len(found.seen) > _FLOAT32_TEXT else bound_text(column, bound)
    if found.seen == shown:
        advice = "the nearest float of this width is past the exact bound; set float32_bounds"
    return f"{found.name} is {side} of {shown} {found.in_rows}", advice, (end,)


def _share(least: float, must: str) -> str:
    return "" if least == 1 else f", but {least * 100:g}% {must}"


def _limit(end: str, low: int | None, high: int | None) -> str:
    return f"needs at least {low:,}" if end == "min" else f"may have at most {high:,}"
