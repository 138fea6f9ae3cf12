"""Cutting an expression into the tokens that the language has, and refusing all others."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from merlin_schema.limits import MAX_EXPRESSION_BRACKETS, MAX_EXPRESSION_LENGTH
from merlin_schema.sql.terms import ExpressionError
from merlin_schema.text import shortened

# Each keyword and sign, with the name of its `TokenType` in sqlglot. The type sets only the
# precedence, which for `%` would not be DuckDB's.
SYNTAX = {
    **{word: word.upper() for word in ("and", "or", "not", "is", "in", "between", "like", "from")},
    **{word: word.upper() for word in ("case", "when", "then", "else", "end", "distinct", "ilike")},
    **dict.fromkeys(["=", "==", "<>", "!=", "<", "<=", ">", ">="], "EQ"),
    **dict.fromkeys(["*", "/", "//", "%"], "STAR"),
    "+": "PLUS",
    "-": "DASH",
    "||": "DPIPE",
    "::": "DCOLON",
    ",": "COMMA",
    "as": "ALIAS",
    "(": "L_PAREN",
    ")": "R_PAREN",
    "[": "L_BRACKET",
    "]": "R_BRACKET",
    ".": "DOT",
}
_CONSTANTS = ("null", "true", "false", "current_date", "current_timestamp")
_INSTEAD = {
    "select": "an expression reads one table; a `foreign_key` looks into another",
    "&&": "write AND",
    "&": "write AND",
    "|": "write OR",
    "!": "write NOT",
    "~": "write NOT, or regexp_full_match(x, '...')",
    "^": "write pow(x, y)",
    "**": "write pow(x, y)",
    "`": "a name that is not plain goes in double quotes",
}
_WORD = re.compile(r"[^\W\d]\w*")
_NUMBER = re.compile(r"(\d+(_\d+)*(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)
_TYPED_LITERALS = ("date", "time", "timestamp", "timestamptz", "interval")


class Lexeme(NamedTuple):
    """One token. `kind` is a key of `SYNTAX`, a kind of `Term`, `function`, or empty at the end."""

    kind: str
    text: str
    start: int
    end: int


def quoted(name: str) -> str:
    """Return a column's name as an expression spells it: in double quotes unless it is plain."""
    is_reserved = name.lower() in (*SYNTAX, *_CONSTANTS, *_INSTEAD)
    is_plain = name.isascii() and _WORD.fullmatch(name) and not is_reserved
    return name if is_plain else '"' + name.replace('"', '""') + '"'


def tokenize(text: str) -> list[Lexeme]:
    """Return an expression's tokens, and then one that marks its end."""
    if len(text) > MAX_EXPRESSION_LENGTH:
        message = f"the expression is longer than {MAX_EXPRESSION_LENGTH:,} characters"
        raise ExpressionError(message, "split it", text, MAX_EXPRESSION_LENGTH, len(text))
    if broken := re.search("[\0\ud800-\udfff]", text):
        raise ExpressionError("this character is not text", "remove it", text, *broken.span())
    tokens = [*_scan(text), Lexeme("", "", len(text), len(text))]
    depth = 0
    for at, token in enumerate(tokens[:-1]):
        before, after = tokens[at - 1].kind, tokens[at + 1].kind
        word = text[token.start : token.end].lower()
        if before == "." and _WORD.fullmatch(word):  # A field may have any name.
            tokens[at] = token._replace(kind="column", text=text[token.start : token.end])
        elif token.kind == "unsupported":
            message = f"`{shortened(text[token.start : token.end])}` is not part of the language"
            raise ExpressionError(message, _INSTEAD.get(word, ""), text, token.start, token.end)
        elif token.kind == "column" and not word.startswith('"'):
            is_literal = word in _TYPED_LITERALS and after in ("string", "number")
            if is_literal or before in ("as", "::"):
                tokens[at] = token._replace(kind="type", text=word)
            elif after == "(":
                tokens[at] = token._replace(kind="function", text=word)
        kind = tokens[at].kind
        depth += (kind in ("(", "[", "case")) - (kind in (")", "]", "end"))
        if depth > MAX_EXPRESSION_BRACKETS:
            message = f"brackets and CASE nest more than {MAX_EXPRESSION_BRACKETS} deep"
            raise ExpressionError(message, "simplify it", text, token.start, token.end)
    return list(_without_special_forms(tokens))


def line_comments(text: str) -> Iterator[tuple[int, int]]:
    """Yield where each `--` comment starts and ends."""
    gaps = re.compile(r"/\*.*?\*/|(--[^\r\n]*)", re.DOTALL)
    for before, token in pairwise([Lexeme("", "", 0, 0), *tokenize(text)]) if "--" in text else ():
        yield from (c.span() for c in gaps.finditer(text, before.end, token.start) if c[1])


def one_line(text: str) -> str:
    """Return an expression without its comments and line breaks, so that it means the same."""
    try:
        pairs = pairwise([Lexeme("", "", 0, 0), *tokenize(text)])
    except ExpressionError:
        return text
    words = (" " * (a.end < b.start) + text[b.start : b.end] for a, b in pairs)
    return "".join(words).strip()


def _scan(text: str) -> Iterator[Lexeme]:
    from sqlglot import Dialect, TokenError

    tokenizer = Dialect.get_or_raise("duckdb").tokenizer()
    try:
        # After a first word such as `show`, sqlglot would take the rest as one string.
        tokens = tokenizer.tokenize(f"({text}")[1:]
    except TokenError:
        start = len(text) - len(text[tokenizer.tokens[-1].end :].lstrip())
        message, advice = "this quote or comment is never closed", "in a string, write ' as ''"
        raise ExpressionError(message, advice, text, start, len(text)) from None
    done = 0
    for token in tokens:
        start, end = token.start - 1, token.end
        if start < done:
            continue
        if number := _NUMBER.match(text, start):  # sqlglot cuts `.5` in two.
            end = max(end, number.end())
        done, written = end, text[start:end]
        word = written.lower()
        if word in SYNTAX:
            yield Lexeme(word, word, start, end)
        elif word in _CONSTANTS:
            yield Lexeme("constant", word, start, end)
        elif _NUMBER.fullmatch(word):
            yield Lexeme("number", word.replace("_", ""), start, end)
        elif (quote := written[:1]) in ("'", '"'):
            inside = written[1:-1].replace(quote * 2, quote)
            yield Lexeme("string" if quote == "'" else "column", inside, start, end)
        else:
            is_name = _WORD.fullmatch(written) and word not in _INSTEAD
            yield Lexeme("column" if is_name else "unsupported", written, start, end)


def _without_special_forms(tokens: list[Lexeme]) -> Iterator[Lexeme]:
    """Join `DECIMAL(8, 2)` into one type, and `INTERVAL 1 DAY` into a type and a string.

    `EXTRACT(year FROM x)` becomes a plain call.
    """
    at = 0
    while at < len(tokens):
        token, ahead = tokens[at], tokens[at + 1 : at + 6]
        kinds = " ".join(each.kind for each in ahead) if token.kind == "type" else ""
        if sizes := re.match(r"\( number( , number)? \)", kinds):
            parts = ahead[: len(sizes[0].split())]
            yield token._replace(
                text=token.text + "".join(p.text for p in parts), end=parts[-1].end
            )
            at += len(parts)
        elif token.text == "interval" and re.match("(number|string) column", kinds):
            count, unit = ahead[:2]
            yield from (token, Lexeme("string", f"{count.text} {unit.text}", count.start, unit.end))
            at += 2
        elif token[:2] == ("function", "extract") and [t.kind for t in ahead[2:3]] == ["from"]:
            opening, part, word = ahead[:3]
            yield from (token._replace(text="date_part"), opening)
            yield from (part._replace(kind="string"), word._replace(kind=",", text=","))
            at += 3
        else:
            yield token
        at += 1
