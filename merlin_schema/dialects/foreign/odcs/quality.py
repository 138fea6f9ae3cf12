"""Reading quality checks. A plain one is a column's fact, and any other a rule where it can be."""

import re
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from typing import Any

from merlin_schema import dtypes, sql
from merlin_schema.dialects.encodings import yaml_text
from merlin_schema.dialects.foreign.documents import Part, did_you_mean
from merlin_schema.dialects.foreign.drafts import Draft
from merlin_schema.dialects.foreign.odcs.vocabulary import ENGINE
from merlin_schema.dialects.source import SourceFile
from merlin_schema.errors import SchemaError
from merlin_schema.model.rules import Rule, arguments_of

_OPERATORS = {
    "mustBe": "=",
    "mustNotBe": "<>",
    "mustBeGreaterThan": ">",
    "mustBeGreaterOrEqualTo": ">=",
    "mustBeLessThan": "<",
    "mustBeLessOrEqualTo": "<=",
    "mustBeBetween": "BETWEEN",
    "mustNotBeBetween": "NOT BETWEEN",
}
# Version 3.0 has other names, and lists `validValues` beside the rule. Its tests need no operator.
_TESTS = {"nullCheck": "nullValues", "validValues": "invalidValues"}
_METRICS = _TESTS | {"duplicateCount": "duplicateValues"}
_READ = {*_OPERATORS, "type", "metric", "rule", "arguments", "unit", "severity", "query"}
_READ |= {"engine", "implementation", "validValues"}
_REMARKS = {"id", "name", "description", "dimension", "method", "businessImpact", "tags"}
_REMARKS |= {"schedule", "scheduler", "authoritativeDefinitions", "customProperties"}
_QUERY = re.compile(
    r"SELECT\s(.{1,500}?)\sFROM\s+\$?\{(?:object|table|model)\}(?:\s+WHERE\s(.+))?", re.I | re.S
)


class QualityCheck:
    """One entry of `quality`, on the table or on a column.

    Args:
        columns: The table's columns, by the names that the contract uses for them.
        on_items: It stands on the items of an array.
    """

    def __init__(
        self, part: Part, owner: Draft, table: Draft, columns: dict[str, Draft], on_items: bool
    ) -> None:
        self._part, self._owner, self._table, self._columns = part, owner, table, columns
        self._fields, self._on_items = part.fields(), on_items
        self._arguments = self._fields["arguments"].fields() if "arguments" in self._fields else {}
        if "validValues" in self._fields:
            self._arguments.setdefault("validValues", self._fields["validValues"])
        self._metric_name = self._text("metric") or self._text("rule")
        self._limits = [p for name, p in self._fields.items() if name in _OPERATORS]
        self._warns = self._text("severity").lower() in ("warning", "warn", "info")
        self._used = set(_READ)
        self._column = sql.quoted(owner.name)

    def _text(self, name: str) -> str:
        return self._fields[name].text("") if name in self._fields else ""

    def read(self) -> bool:
        """State what it checks, and return whether it could be evaluated."""
        try:
            for name in self._fields.keys() - _READ - _REMARKS:
                raise ValueError(f"it has `{name}`; {did_you_mean(name, _READ) or 'remove that'}")
            if self._fields.get("validValues") not in (None, self._arguments.get("validValues")):
                raise ValueError("it lists `validValues` twice")
            if self._text("engine") == ENGINE and "implementation" in self._fields:
                self._refuse_unused(
                    *_OPERATORS, "query", "arguments", "validValues", "metric", "rule"
                )
                self._rule(**arguments_of(Rule(**self._fields["implementation"].plain())))
            elif self._text("type") in ("text", "custom"):
                raise ValueError("it is for people, or for another engine")
            elif len(self._limits) != 1 and (self._limits or self._metric_name not in _TESTS):
                raise ValueError("it needs exactly one operator, such as `mustBe`")
            elif "query" in self._fields:
                self._refuse_unused("arguments", "validValues", "metric", "rule")
                self._query()
            else:
                self._metric(self._metric_name)
        except SchemaError:
            raise
        except (TypeError, ValueError) as error:
            self._owner.leave_unevaluated(self._summary(), self._part.at, str(error))
            return False
        if remarks := [name for name in self._fields if name not in self._used]:
            self._owner.lose(
                f"quality: {', '.join(remarks)}", self._part.at, "the check itself is kept"
            )
        return True

    def _refuse_unused(self, *names: str) -> None:
        for name in filter(self._fields.__contains__, names):
            raise ValueError(f"such a check takes no `{name}`")

    def _summary(self) -> str:
        parts = [part for name, part in self._fields.items() if name not in _REMARKS]
        parts = parts if self._text("type") != "text" else list(self._fields.values())
        return f"quality: {{{', '.join(map(str, parts))}}}"

    def _rule(self, name: str, **arguments: Any) -> None:
        given = "name" if "name" in self._fields else "id"
        self._used |= {given, "description"}
        arguments.setdefault("description", self._text("description"))
        at = self._part.at
        name = self._table.add_rule(self._text(given) or name, self._summary(), at, **arguments)
        if self._warns:
            self._table.add("policies", {"rule": f"custom.{name}", "severity": "warning"}, at)

    def _comparison(self) -> tuple[str, list[int | Decimal]]:
        if not self._limits:
            return "=", [0]
        sign, values = _OPERATORS[self._limits[0].name], self._limits[0].each()
        if len(values) != 1 + ("BETWEEN" in sign):
            raise ValueError(f"`{self._limits[0].name}` has {len(values)} numbers")
        return sign, [value.number() for value in values]

    def _limit(self, name: str, measure: str, where: str | None = None, rows: str = "") -> None:
        """Add the rule that a measure is within the limit, which may be a percentage of `rows`."""
        sign, numbers = self._comparison()
        texts = [f"{Decimal(number):f}{rows and ' * '}{rows}" for number in numbers]
        measure = f"100 * ({measure})" if rows else measure
        self._rule(name, table=f"{measure} {sign} {' AND '.join(texts)}", where=where)

    def _allows_none(self) -> bool:
        sign, numbers = self._comparison()
        below_one = (sign, numbers) == ("<", [1]) and self._text("unit") in ("", "rows")
        return below_one or (sign in ("=", "<=") and numbers == [0])

    def _query(self) -> None:
        query = re.sub(
            r"\$?\{(?:property|column|field)\}", lambda _: self._column, self._text("query")
        )
        if not (found := _QUERY.fullmatch(query.strip().removesuffix(";").rstrip())):
            raise ValueError("only `SELECT ... FROM {object} WHERE ...` is read")
        if self._text("unit") not in ("", "rows"):
            raise ValueError("the unit of a query must be `rows`")
        measure, where = found[1].strip(), found[2] and found[2].strip()
        if not (measure.lower() == "count(*)" and where and self._allows_none()):
            return self._limit("query", f"({measure})", where)
        negated = re.fullmatch(r"NOT \((.*)\)", where, re.DOTALL)
        is_whole = negated and _is_expression(negated[1])
        return self._rule(
            "query", each_row=negated[1] if negated and is_whole else f"NOT ({where})"
        )

    def _metric(self, metric: str) -> None:
        if metric == "validValues" and not self._allows_none():
            raise ValueError("its limit may be on valid or on invalid rows; use `invalidValues`")
        metric, unit = _METRICS.get(metric, metric), self._text("unit")
        if unit not in ("", "rows", "percent"):
            raise ValueError(f"`{unit}` is not a unit")
        known = {
            "rowCount": set(),
            "nullValues": set(),
            "missingValues": {"missingValues"},
            "invalidValues": {"validValues", "pattern"},
            "duplicateValues": set() if self._owner.path else {"properties"},
        }
        if metric not in known:
            raise ValueError(did_you_mean(metric, known) or "it names no metric of the standard")
        for name in self._arguments.keys() - known[metric]:
            raise ValueError(f"`{metric}` takes no `{name}`")
        if metric == "rowCount" and unit != "percent":
            return self._row_count()
        is_strict = self._allows_none() and not self._warns
        if metric == "duplicateValues" and not self._owner.path:
            names = self._arguments["properties"].each() if self._arguments else []
            key = [self._columns.get(name.text()) for name in names]
            if not (is_strict and key and all(key)):
                raise ValueError("a key needs declared `properties`, and tolerates no duplicate")
            return self._table.add_key(list(filter(None, key)), self._part.at)
        if not self._owner.path or metric == "rowCount":
            raise ValueError(f"`{metric}` does not apply here")
        if is_strict and self._fact(metric):
            return None
        if not self._owner.is_single:
            raise ValueError("such a limit applies only to a column of single values")
        name, column = f"{self._owner.name}_{metric}", self._column
        if metric == "duplicateValues":
            measure = f"count({column}) - count(DISTINCT {column})"
        elif self._allows_none():
            return self._rule(name, each_row=f"NOT ({self._failure(metric)})")
        else:
            measure = f"count_if({self._failure(metric)})"
        return self._limit(name, measure, rows="count(*)" * (unit == "percent"))

    def _row_count(self) -> None:
        (sign, numbers), at = self._comparison(), self._part.at
        low, high = numbers[0] + (sign == ">"), numbers[-1] - (sign == "<")
        is_plain = all(isinstance(n, int) and 0 <= n < 2**63 for n in (low, high))
        if sign in ("<>", "NOT BETWEEN") or self._warns or not is_plain:
            return self._limit("rowCount", "count(*)")
        for fact, value, other_side in (("min_rows", low, "<"), ("max_rows", high, ">")):
            if other_side not in sign:
                self._table.state(fact, value, at)
        return None

    def _values(self, name: str) -> list[Part]:
        if self._arguments[name].value is None:
            self._arguments[name].refuse("a list")
        return self._arguments[name].items()

    def _fact(self, metric: str) -> bool:
        """State a check that tolerates nothing as a fact of the column, if there is one for it."""
        column, at = self._owner, self._part.at
        if metric == "nullValues" and not self._on_items:
            column.state("min_non_null_fraction", 1.0, at)
        elif column.lengths and not self._on_items:
            return False
        elif metric == "duplicateValues":
            column.state("unique", True, at)
        elif metric == "invalidValues" and self._arguments:
            if "validValues" in self._arguments:
                values = [part for part in self._values("validValues") if part.value is not None]
                column.allow(map(column.value_of, values), at)
            if pattern := self._arguments.get("pattern"):
                column.match(pattern.text(), str(pattern), pattern.at)
        else:
            return False
        return True

    def _failure(self, metric: str) -> str:
        """Return the condition of the rows that a metric counts."""
        column, tests = self._column, []
        if metric != "invalidValues" and not self._arguments:
            return f"{column} IS NULL"
        for name, operator in (("missingValues", "IN"), ("validValues", "NOT IN")):
            parts = self._values(name) if name in self._arguments else []
            values = [self._literal(part) for part in parts if part.value is not None]
            if name == "missingValues" and len(values) < len(parts):
                tests.append(f"{column} IS NULL")
            if values:
                tests.append(f"{column} {operator} ({', '.join(values)})")
        if "pattern" in self._arguments:
            part = self._arguments["pattern"]
            if (pattern := self._owner.pattern_of(part.text(), part.at)) is None:
                raise ValueError("RE2 does not take its pattern")
            tests.append(f"NOT regexp_full_match({column}, {_string(pattern)})")
        if not tests:
            raise ValueError("its `arguments` list no values")
        return " OR ".join(tests)

    def _literal(self, part: Part) -> str:
        """A value of another type becomes a string, and so keeps the rule from compiling."""
        value = part.text() if self._owner.dtype == dtypes.string else part.plain()
        return part.text() if isinstance(value, int | float) else _string(part.text())


def still_stated(entries: list[Any], unevaluated: Iterable[str]) -> list[Any]:
    """Return the kept entries of `quality` whose summary has not been taken out of a schema."""
    summaries = []
    for text in unevaluated:
        source = SourceFile("")
        source.text = text
        with suppress(SchemaError):
            if text.startswith("quality: {"):
                summaries.append(Part(source, yaml_text.parse(source)).plain().get("quality"))
    return [
        entry
        for entry in entries
        if isinstance(entry, dict)
        and (entry in summaries or {k: entry[k] for k in entry.keys() - _REMARKS} in summaries)
    ]


def _string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _is_expression(text: str) -> bool:
    try:
        return bool(sql.parse(text))
    except sql.ExpressionError:
        return False
