"""From text to terms.

sqlglot finds the structure. It sees no name and no literal, since it would rewrite the calls that
it knows. Its tree is then read beside the tokens. That gives each term its exact place, and
refuses whatever sqlglot accepts beyond the language.
"""

from functools import lru_cache
from typing import Any

from merlin_schema.limits import MAX_EXPRESSION_DEPTH
from merlin_schema.sql.terms import ExpressionError, Term
from merlin_schema.sql.tokens import SYNTAX, Lexeme, tokenize
from merlin_schema.text import shortened

_SAME = {"==": "=", "!=": "<>"}
_OPERATORS = ("add", "sub", "mul", "dpipe")
_PREDICATES = ("eq", "is", "in", "between", "like", "ilike", "nullsafeeq", "nullsafeneq")
_OPERANDS = ("column", "number", "string", "constant")
_INSTEAD = {
    "at": "for AT TIME ZONE, write timezone('Europe/Paris', x)",
    "escape": "a pattern has no escapes; write contains(x, '%') or regexp_full_match",
    "filter": "write count_if(p), or sum(CASE WHEN p THEN x END)",
    "precision": "write DOUBLE",
}
_TOO_DEEP = f"operations nest more than {MAX_EXPRESSION_DEPTH} deep"


@lru_cache(maxsize=256)
def parse(text: str) -> Term:
    """Return an expression's syntax tree.

    Raises:
        ExpressionError: The text is not in the language, or is beyond its limits.
    """
    reader = _TreeReader(text)
    try:
        term = reader.read(reader.tree())
    except RecursionError:
        raise ExpressionError(_TOO_DEEP, "simplify it", text, 0, len(text)) from None
    reader.take("")
    return term


class _TreeReader:
    def __init__(self, text: str) -> None:
        self.text, self.tokens = text, tokenize(text)
        self.at = self.depth = 0

    def tree(self) -> Any:
        from sqlglot import ParseError, Parser, exp
        from sqlglot.tokens import Token, TokenType  # type: ignore[attr-defined]

        given = []
        for at, token in enumerate(self.tokens[:-1]):
            before = self.tokens[at - 1]
            kind, word = SYNTAX.get(token.kind, "NUMBER"), token.text
            if token.kind == "string" and before.kind == "type":
                continue  # `DATE '2024-01-01'` is one operand.
            if token.kind == "type" and before.kind in ("as", "::"):
                kind, word = "INT", "int"
            elif token.kind == "function":
                # As TRY_CAST, either call differs from `::` in the tree.
                kind, word = "VAR", "try_cast" if word in ("cast", "try_cast") else "f"
            elif token.kind == "column":
                kind, word = "IDENTIFIER", "x"
            elif kind == "NUMBER":
                word = "1"
            given.append(Token(TokenType[kind], word, line=at))
        if not given:
            raise ExpressionError("the expression is empty", "", self.text, 0, len(self.text))
        try:
            return next(iter(Parser().parse_into(exp.Condition, given, self.text)), None)
        except ParseError as error:
            detail = error.errors[0]
            if "recursion" in detail["description"]:
                raise RecursionError from None
            at = detail["line"]
            # At the end of the text, sqlglot points at the last token.
            is_cut_short = at == given[-1].line and "Unexpected" not in detail["description"]
            closes = self.tokens[at].kind in (")", "]") and "Expect" not in detail["description"]
            raise self.unexpected(self.tokens[-1 if is_cut_short and not closes else at]) from None

    def unexpected(self, token: Lexeme) -> ExpressionError:
        written = shortened(self.text[token.start : token.end])
        message, advice = f"`{written}` is not expected here", _INSTEAD.get(written.lower(), "")
        if not token.kind:
            message, advice = "the expression ends too soon", "add the missing value or bracket"
        elif token.kind in SYNTAX and token.kind.isalpha():
            advice = f'if it is a column, write "{written}"'
        return ExpressionError(message, advice, self.text, token.start, token.end)

    def take(self, *kinds: str) -> Lexeme:
        token = self.tokens[self.at]
        if token.kind not in kinds:
            raise self.unexpected(token)
        self.at += 1
        return token

    def skip(self, kind: str) -> bool:
        return self.tokens[self.at].kind == kind and bool(self.take(kind))

    def read(self, node: Any) -> Term:
        first = self.tokens[self.at]
        self.depth += 1
        if self.depth > MAX_EXPRESSION_DEPTH:
            raise ExpressionError(_TOO_DEEP, "simplify it", self.text, 0, len(self.text))
        term = self.term(node, first.start)
        self.depth -= 1
        return term

    def call(self, name: str, start: int, *arguments: Term) -> Term:
        return Term("call", name, start, self.tokens[self.at - 1].end, arguments)

    def term(self, node: Any, start: int) -> Term:
        match getattr(node, "key", None):
            case "literal" | "identifier":
                if self.tokens[self.at].kind != "type":
                    return self.operand(self.take(*_OPERANDS))
                kind, value = Term(*self.take("type")), Term(*self.take("string"))
                return self.call("cast", start, value, kind)
            case "column" | "dot":
                parts = node.parts if node.key == "column" else [node.this, node.expression]
                term = self.term(parts[0], start)
                for _ in parts[1:]:
                    self.take(".")
                    field = Term(*self.take("column"))._replace(kind="string")
                    term = self.call("struct_extract", start, term, field)
                return term
            case "paren":
                return self.listed("(", [node.this], ")")[0]
            case "bracket":
                whole = self.read(node.this)
                return self.call("[]", start, whole, *self.listed("[", node.expressions[:1], "]"))
            case "neg":
                self.take("-")
                return self.call("-", start, self.read(node.this))
            case "not":  # In `x NOT IN (...)`, the predicate reads the word.
                is_prefix, term = self.skip("not"), self.read(node.this)
                return self.call("not", start, term) if is_prefix else term
            case "anonymous":
                return self.function(node.expressions, start)
            case "cast":
                value, _ = self.read(node.this), self.take("::")
                return self.call("cast", start, value, Term(*self.take("type")))
            case "trycast":
                name, _, value = self.take("function").text, self.take("("), self.read(node.this)
                _, kind, _ = self.take("as"), Term(*self.take("type")), self.take(")")
                return self.call(name, start, value, kind)
            case "case":
                return self.case(node, start)
            case "and" | "or":
                return self.chain(node, start)
            case key if key in _OPERATORS:
                left, sign = self.read(node.this), self.take(*SYNTAX).kind
                return self.call(sign, start, left, self.read(node.expression))
            case key if key in _PREDICATES:
                return self.predicate(node, start)
        if inner := getattr(node, "this", None):  # Such as `x AS y`, which is right up to `AS`.
            self.read(inner)
        raise self.unexpected(self.tokens[self.at])

    def operand(self, token: Lexeme) -> Term:
        if token.kind != "constant" or not token.text.startswith("current_"):
            return Term(*token)
        now, date = self.call("now", token.start), Term("type", "date", token.start, token.end)
        return self.call("cast", token.start, now, date) if token.text == "current_date" else now

    def chain(self, node: Any, start: int) -> Term:
        """Read `a OR b OR c` as one call, so that its length does not count as depth."""
        word, later = node.key, list[Any]()
        while node and node.key == word:
            node, later = node.this, [node.expression, *later]
        terms = [self.read(node)]
        for operand in later:
            self.take(word)
            terms.append(self.read(operand))
        return self.call(word, start, *terms)

    def listed(self, opening: str, nodes: list[Any], closing: str) -> list[Term]:
        self.take(opening)
        terms: list[Term] = []
        for node in nodes:
            if terms:
                self.take(",")
            terms.append(self.read(node))
        self.take(closing)
        return terms

    def function(self, nodes: list[Any], start: int) -> Term:
        name, keys = self.take("function").text, [node.key for node in nodes]
        if name == "count" and keys == ["star"]:
            for kind in "(*)":
                self.take(kind)
            return self.call(name, start)
        if name == "count" and keys == ["distinct"]:
            self.take("(")
            arguments = self.listed("distinct", nodes[0].expressions, ")")
            return self.call("count distinct", start, *arguments)
        return self.call(name, start, *self.listed("(", nodes, ")"))

    def case(self, node: Any, start: int) -> Term:
        self.take("case")
        terms = [self.read(node.this)] if node.this else []
        for branch in node.args["ifs"] or [None]:
            self.take("when")
            terms.append(self.read(branch and branch.this))
            self.take("then")
            terms.append(self.read(branch.args.get("true")))
        otherwise = self.read(node.args.get("default")) if self.skip("else") else None
        end = self.take("end")
        otherwise = otherwise or Term("constant", "null", end.start, end.end)
        return self.call("case of" if node.this else "case", start, *terms, otherwise)

    def predicate(self, node: Any, start: int) -> Term:
        terms, is_negated = [self.compared(node.this)], self.skip("not")
        name = self.take(*SYNTAX).kind
        if name == "in":
            terms += self.listed("(", node.expressions or [None], ")")
        elif name == "between":
            terms.append(self.compared(node.args["low"]))
            self.take("and")
            terms.append(self.compared(node.args["high"]))
        elif name != "is":
            terms.append(self.compared(node.expression))
        else:
            is_negated, name = self.skip("not"), "is distinct from"
            if self.skip("distinct"):
                self.take("from")
                terms.append(self.compared(node.expression))
            elif (value := self.operand(self.take("constant"))).text == "null":
                name = "is null"
            else:
                terms, is_negated = [*terms, value], not is_negated
        term = self.call(_SAME.get(name, name), start, *terms)
        return self.call("not", start, term) if is_negated else term

    def compared(self, node: Any) -> Term:
        """Read an operand of a comparison. Dialects disagree on what `a = b IS NULL` means."""
        if node and node.key == "paren" and self.tokens[self.at].kind != "(":
            node = node.this  # sqlglot added these brackets.
        term = self.read(node)
        if node.key in (*_PREDICATES, "not"):
            advice = "join comparisons with AND, or put this one in brackets"
            raise ExpressionError("comparisons do not chain", advice, self.text, *term[2:4])
        return term
