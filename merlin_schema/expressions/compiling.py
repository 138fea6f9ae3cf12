"""From an expression's text and the columns' types to its typed tree."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import pyarrow as pa

from merlin_schema.expressions import calendar, functions, literals, types
from merlin_schema.expressions.aggregates import AGGREGATES
from merlin_schema.expressions.binding import ArgumentError, bind, cast, unified
from merlin_schema.expressions.function import FUNCTIONS
from merlin_schema.expressions.orderings import refuse_own_orders
from merlin_schema.expressions.tree import Aggregate, Constant, Expression, Input, Now, Tree
from merlin_schema.expressions.types import BIGINT, BOOL, NULL, UNKNOWN
from merlin_schema.limits import MAX_EXPRESSION_LENGTH
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema
from merlin_schema.near_names import NearNames
from merlin_schema.sql import (
    ExpressionError,
    Term,
    UnknownColumnError,
    line_comments,
    parse,
    quoted,
)
from merlin_schema.text import one_of, shortened

_COMPARISONS = ("=", "<>", "<", "<=", ">", ">=", "in", "between")
_SHORTHANDS = ("now", "nullif", "case of", "ilike", "date", *calendar.PARTS)
_EPOCH = (b"epoch", b"EPOCH")
_UTC = (None, "", "UTC", "Etc/UTC", "+00:00")
_CONSTANTS = {"null": (NULL, None), "true": (BOOL, True), "false": (BOOL, False)}


def compile_expression(
    text: str,
    declared: Schema | Iterable[ColumnSchema] = (),
    *,
    found: pa.Schema | Mapping[str, pa.DataType] | None = None,
    condition: bool = False,
    aggregates: bool = False,
    group_by: Collection[str] = (),
) -> Expression:
    """Check an expression against its columns' types, and return it ready to evaluate.

    Args:
        text: The expression.
        declared: The columns. It is typed by these, whatever width or unit the data has.
        found: The data's types. They stand for the columns that are not declared, that have no
            dtype, or that hold another kind of value than is declared.
        condition: Whether it must give true or false.
        aggregates: Whether it is a table rule, in which columns stand inside aggregates.
        group_by: The columns that a table rule may also name outside them.

    Raises:
        ExpressionError: It has a mistake.
    """
    if comment := next((span for span in line_comments(text) if span[1] == len(text)), None):
        message = "no line break ends this comment, so it hides all that follows"
        raise ExpressionError(message, r"end it with \n, or write /* ... */", text, *comment)
    if isinstance(found, pa.Schema):
        refuse_own_orders(text, found)
        found = dict(zip(found.names, found.types, strict=True))
    columns = declared.column_schemas if isinstance(declared, Schema) else declared
    by_name = columns if isinstance(columns, Mapping) else {c.name: c for c in columns}
    compiler = _Compiler(text, by_name, found or {}, group_by if aggregates else None)
    term = parse(text)
    expression = compiler.expression(term)
    if not condition or expression.type in (BOOL, UNKNOWN):
        return replace(expression, text=text)
    if expression.type == NULL:
        return replace(expression, text=text, root=Constant(BOOL, None))
    message = f"the expression gives {expression.type} values, not true or false"
    raise compiler.error(term, message, "compare it with something")


class _Compiler:
    def __init__(
        self,
        text: str,
        declared: Mapping[str, ColumnSchema],
        found: Mapping[str, pa.DataType],
        group_by: Collection[str] | None,
    ) -> None:
        self.text, self.declared, self.found = text, declared, found
        self.group_by = group_by  # None where aggregates are not allowed.
        self.aggregates: dict[tuple[str, Tree | None], Aggregate] = {}
        self.inputs: dict[str, Input] = {}
        self.is_typed, self.uses_now, self.size = True, False, 0

    def error(self, term: Term, message: str, help: str = "") -> ExpressionError:
        return ExpressionError(message, help, self.text, term.start, term.end)

    def expression(self, term: Term) -> Expression:
        root, declared = self.node(term), self.declared
        required = [c for n, c in self.inputs.items() if n in declared and not declared[n].nullable]
        return Expression(
            self.text[term.start : term.end],
            root,
            tuple(dict.fromkeys(column.text for column in term.columns())),
            tuple(self.aggregates.values()),
            tuple(required),
            self.is_typed,
            self.uses_now,
        )

    def node(self, term: Term) -> Tree:
        self.size += 1
        match term.kind:
            case "column":
                return self.column(term)
            case "number":
                return Constant(*literals.number_literal(term.text))
            case "string":
                return Constant(types.STRING, term.text.encode())
            case "constant":
                return Constant(*_CONSTANTS[term.text])
        try:
            return self.call(term)
        except ArgumentError as error:
            places = term.arguments[error.at :] if error.at is not None else ()
            raise self.error(places[0] if places else term, *error.args) from None

    def column(self, term: Term) -> Tree:
        name = term.text
        if name not in self.declared and name not in self.found:
            advice = ""
            if near := NearNames([*self.declared, *self.found]).nearest(name):
                advice = f"did you mean {quoted(near)}?"
            elif self.text[term.start] == '"':
                advice = f"a string goes in single quotes: '{shortened(name)}'"
            message = f"there is no column {shortened(name)!r}"
            raise UnknownColumnError(message, advice, self.text, term.start, term.end)
        if self.group_by is not None and name not in self.group_by:
            message = f"{shortened(name)!r} has a value for each row, not one for the table"
            advice = "put it in an aggregate such as min or avg, or make this an `each_row` rule"
            raise self.error(term, message, advice)
        if name not in self.inputs:
            own = types.column_type(self.declared.get(name), self.found.get(name))
            self.inputs[name] = Input(own, name)
        return self.noted(self.inputs[name])

    def noted(self, node: Tree) -> Tree:
        """Return a node, after noting if its type is unknown."""
        self.is_typed &= UNKNOWN not in (node.type, node.type.item)
        return node

    def call(self, term: Term) -> Tree:
        name, terms = functions.ALIASES.get(term.text, term.text), term.arguments
        if name in AGGREGATES:
            return self.aggregate(name, term)
        if name in ("cast", "try_cast") and terms[1:] and terms[1].kind == "type":
            return self.cast(name, *terms)
        if name not in FUNCTIONS and name not in _SHORTHANDS:
            names = [*FUNCTIONS, *AGGREGATES, *_SHORTHANDS]
            near = NearNames(filter(str.isidentifier, names)).nearest(name)
            advice = functions.INSTEAD.get(name) or (f"did you mean {near}?" if near else "")
            place = term._replace(end=term.start + len(name))
            raise self.error(place, f"there is no function {shortened(name)!r}", advice)
        for null in (t for t in terms if name in _COMPARISONS and t[:2] == ("constant", "null")):
            message = "a comparison with NULL is never true or false"
            raise self.error(null, message, "write IS NULL or IS NOT NULL")
        before, nodes = self.size, [self.node(terms[0])] if terms else []
        first_size = self.size - before
        nodes += map(self.node, terms[1:])
        if name in ("in", "nullif", "case of"):  # These compute their first argument repeatedly.
            self.size += first_size * sum(
                not isinstance(n, Constant) or name != "in" for n in nodes
            )
            if self.size > 2 * MAX_EXPRESSION_LENGTH:
                raise self.error(term, "the expression is too large", "simplify it")
        self.refuse_local_times(terms, nodes)
        return self.noted(self.expanded(name, nodes))

    def refuse_local_times(self, terms: Sequence[Term], nodes: Sequence[Tree]) -> None:
        """Without an offset, a time is UTC here, but is in its column's zone in a bound."""
        zones = ((node.type.item or node.type).dtype.zone for node in nodes)
        if zone := next((zone for zone in zones if zone not in _UTC), None):
            constant = (t for t, n in zip(terms, nodes, strict=True) if isinstance(n, Constant))
            for part in (part for term in constant for part in term.parts()):
                if part.kind == "string" and literals.lacks_offset(part.text):
                    message = f"{part.text!r} has no offset, so it could be in UTC or in {zone}"
                    advice = "add one, as in '2024-01-31 00:00+09:00', or compare it with "
                    raise self.error(part, message, f"{advice}timezone('{zone}', x)")

    def expanded(self, name: str, nodes: Sequence[Tree]) -> Tree:
        """Return a call, in terms of other functions if it is short for them."""
        if name == "now":
            if nodes:
                raise ArgumentError("now takes no arguments", at=0)
            self.uses_now = True
            return Now()
        if name == "ilike":
            return bind("like", [bind("lower", [node]) for node in nodes])
        if name == "date" or name in calendar.PARTS:
            if len(nodes) != 1:
                raise ArgumentError(f"{name} takes 1 argument")
            part = Constant(types.STRING, name.encode())
            return (
                cast(nodes[0], types.DATE) if name == "date" else bind("date_part", [part, *nodes])
            )
        if name == "date_part" and nodes and getattr(nodes[0], "value", None) in _EPOCH:
            return bind("epoch", nodes[1:])
        if name == "nullif":
            if len(nodes) != 2:
                raise ArgumentError("nullif takes 2 arguments")
            return bind("case", [bind("=", nodes), Constant(NULL, None), nodes[0]])
        if name == "case of":
            subject, *rest = nodes
            try:
                rest[:-1:2] = [bind("=", [subject, value]) for value in rest[:-1:2]]
                return bind("case", rest)
            except ArgumentError as error:
                raise ArgumentError(*error.args) from None
        if name == "in":
            subject, *choices = unified(name, nodes)
            values = [c.value for c in choices if isinstance(c, Constant) and c.value is not None]
            others = [c for c in choices if not isinstance(c, Constant) or c.value is None]
            tests = [bind("=", [subject, other]) for other in others]
            tests += [bind("in", [subject], constants=(frozenset(values),))] if values else []
            return bind("or", tests) if tests[1:] else tests[0]
        return bind(name, nodes)

    def cast(self, name: str, value: Term, named: Term) -> Tree:
        if named.text == "interval" and value.kind == "string":
            try:
                return Constant(*literals.interval_literal(value.text))
            except ValueError as error:
                raise self.error(value, *error.args) from None
        if (to := literals.type_named(named.text)) is None:
            near = NearNames(literals.TYPES).nearest(named.text)
            advice = f"did you mean {near.upper()}?" if near else ""
            if named.text == "interval":
                advice = "multiply one, as in n * INTERVAL 1 DAY"
            elif named.text.startswith(("decimal(", "numeric(")):
                advice = "a decimal has from 1 to 38 digits, and no more after its point"
            raise self.error(named, f"cannot cast to {shortened(named.text).upper()}", advice)
        return cast(self.node(value), to, is_lenient=name == "try_cast")

    def aggregate(self, name: str, term: Term) -> Tree:
        shown = name.split()[0]
        if self.group_by is None:
            advice = "an aggregate belongs in a `table` rule, and not inside another"
            if name in ("min", "max") and term.arguments[1:]:
                advice = f"write {'least' if name == 'min' else 'greatest'}(a, b)"
            raise self.error(term, f"the aggregate {shown} cannot be used here", advice)
        if len(term.arguments) != 1 and (name != "count" or term.arguments):
            raise self.error(term, f"{shown} takes 1 argument")
        argument, gives, results = None, BIGINT, AGGREGATES[name]
        if term.arguments:
            inner = _Compiler(self.text, self.declared, self.found, None)
            inner.size = self.size
            argument = inner.expression(term.arguments[0])
            self.size, self.uses_now = inner.size, self.uses_now or inner.uses_now
            self.is_typed &= inner.is_typed
            if argument.type == BOOL and "bool" not in results:
                argument = replace(argument, root=cast(argument.root, BIGINT))
            own = argument.type
            if own in (NULL, UNKNOWN):
                agreed = set(results.values())
                gives = (agreed.pop() if len(agreed) == 1 else None) or own
            elif own.kind in results:
                gives = results[own.kind] or (types.number_type(own) if name == "sum" else own)
            else:
                advice = f"it takes {one_of(results)}"
                advice += "; epoch(x) gives a time in seconds" * (own.kind in types.TIMES)
                raise self.error(term.arguments[0], f"{shown} cannot take {own} values", advice)
            if own == NULL:  # So that accumulators need not know Arrow's null type.
                argument = replace(
                    argument, root=Constant(BOOL if name == "count_if" else BIGINT, None)
                )
        call = Aggregate(self.text[term.start : term.end], name, argument, gives)
        call = self.aggregates.setdefault((name, argument.root if argument else None), call)
        return Input(call.type, call.name)
