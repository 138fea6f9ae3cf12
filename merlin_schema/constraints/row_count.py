"""`min_rows` and `max_rows`: the size of the table."""

from merlin_schema.constraints.constraint import CountRange
from merlin_schema.constraints.descriptions import Evidence, Flaw, Gap, Totals, Wording
from merlin_schema.model.schema import Schema
from merlin_schema.model.value_text import span_text
from merlin_schema.text import counted


class RowCount(CountRange[Schema]):
    """The rows of all files together number within a range."""

    facts, noun, counts = ("min_rows", "max_rows"), "row count", "rows"
    rules, change_rule = ("table.rows",), "change.rows"

    def failed_end(self, totals: Totals) -> str | None:
        return self.end_past(totals.rows)

    def wording(self, found: Evidence) -> Wording:
        rows, end = counted(found.totals.rows, "row"), found.detail
        advice = "are files missing?" if end == "min" else "was some data written twice?"
        return Wording(f"the table has {rows}, but {self.limit_text(end)}", advice, f"{end}_rows")

    def gap(self, promise: Schema) -> Gap:
        low, high = self.span(self.owner)
        return Gap("promise.constraint", "min_rows", f"{span_text(low or 0, high)} rows")

    def flaws(self, schema: Schema) -> list[Flaw]:
        return [flaw._replace(text=f"the table {flaw.text}") for flaw in super().flaws(schema)]
