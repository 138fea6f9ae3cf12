"""What the findings on a table's structure say. A constraint words its own."""

from merlin_schema.constraints.descriptions import Evidence, Wording
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema
from merlin_schema.text import counted

_NUMBER_TYPES = ("int", "uint", "float", "decimal")


def structure_wording(found: Evidence, owner: ColumnSchema | Schema, in_files: str) -> Wording:
    """Return what a finding says. `in_files` says how many files fail, if there are several."""
    match found.rule:
        case "constraint.unsupported":
            whose = "the table" if isinstance(owner, Schema) else found.name
            why = found.seen or "it is kept, but cannot be evaluated"
            advice = "correct or remove the constraint, or waive it with --ignore " + found.rule
            message = f"`{found.detail}` of {whose} was not checked: {why}"
            return Wording(message, advice, found.detail)
        case "column.undeclared":
            message = f"{found.name} is in the data{in_files}, but not in the schema"
            advice = "declare the column, or drop it from the data"
            return Wording(message, advice, "allow_undeclared")
        case "table.empty":
            named = found.detail and f" `{found.detail}`, which a foreign key refers to,"
            return Wording(f"the table{named} has no rows", "did the job that writes it finish?")
        case "row.malformed":
            message = f"{counted(found.rows, 'record')} cannot be split into the table's columns"
            advice = "look for a stray separator or quote, or for a file that was cut short; "
            advice += "if no cell is quoted, pass quote='' (--quote '')"
            return Wording(message, advice)
        case "column.missing":
            advice = "add it to the data, or mark it as optional in the schema"
            if found.seen:
                advice = f"the data has `{found.seen}`; was the column renamed?"
            return Wording(f"required column {found.name} is absent{in_files}", advice)
        case "column.duplicate":
            message = f"several columns are named {found.name}{in_files}, so none was checked"
            return Wording(message, "give each column a name of its own")
    assert isinstance(owner, ColumnSchema)
    return _type_wording(found, owner, in_files)


def runs_on_any_numbers(column: ColumnSchema, seen: str) -> bool:
    """Return whether a mistyped column's rules still ran, as those on numbers do on any numbers."""
    return column.dtype.is_numeric and seen.startswith(_NUMBER_TYPES)


def _type_wording(found: Evidence, column: ColumnSchema, in_files: str) -> Wording:
    holds = f"{found.name} holds {found.seen}{in_files}"
    if found.rule == "column.shape":
        message = f"{holds}, but its shape is {column.shape}"
        return Wording(message, "nest the values as declared, or change the shape", "shape")
    if not found.detail:
        message = f"{found.name} has values that do not fit {column.dtype} {found.in_rows}"
        return Wording(message, "declare a wider or finer dtype, or correct the values", "dtype")
    message = f"{holds}, but is declared as {column.dtype}"
    advice = "cast the column, or change its dtype in the schema"
    if found.detail == "kind" and not runs_on_any_numbers(column, found.seen):
        message += f"; any rule that does not suit {found.seen} values did not run"
    if column.dtype.is_integer and found.seen == "float64":
        advice = "pandas turns integers with nulls into floats; use its Int64 type, or cast back"
    return Wording(message, advice, "dtype")
