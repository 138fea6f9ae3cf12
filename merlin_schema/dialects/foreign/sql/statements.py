"""Cutting a script into statements, and a table's definition into its elements.

sqlglot parses one element at a time. So each has its own line, and one that sqlglot does not know
hides no other.
"""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from sqlglot import Dialect, ParseError, TokenError, TokenType, exp
from sqlglot.tokens import Token, Tokenizer  # type: ignore[attr-defined]

from merlin_schema.dialects.source import SourceFile

# The commands of psql, and the rows after COPY.
_NOT_SQL = re.compile(
    r'^COPY (?:"[^"]*+"|[^;"])*? FROM stdin;[ \t\r]*\n.*?^\\\.[ \t\r]*$'
    r"|^\\(?:(?:un)?restrict|c|connect) [^\n]*",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Span:
    """Some tokens in a row. `words` has each in capitals, or nothing for a quoted one."""

    source: SourceFile
    dialect: str
    tokens: list[Token]
    words: list[str]

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, part: slice) -> "Span":
        return Span(self.source, self.dialect, self.tokens[part], self.words[part])

    @property
    def at(self) -> int:
        """The offset of its start."""
        return self.tokens[0].start

    @property
    def text(self) -> str:
        """Its text, as the file has it."""
        return self.source.text[self.at : self.tokens[-1].end + 1] if self.tokens else ""

    def __str__(self) -> str:
        return " ".join(self.text.split())

    def after(self, *phrases: str) -> "Span":
        """Return the rest, past each of these phrases that comes next."""
        rest = self
        for words in map(str.split, phrases):
            rest = rest[len(words) :] if rest.words[: len(words)] == words else rest
        return rest

    def name(self) -> tuple[list[str], "Span"]:
        """Return the parts of the dotted name at its start, and the rest."""
        end = 1
        while self.words[end : end + 1] in (["."], ["-"]):
            end += 2
        parts = [token.text for token in self.tokens[:end:2]] or [""]
        return ".".join(parts).split(".") if self.dialect == "bigquery" else parts, self[end:]

    def _depths(self) -> Iterator[int]:
        """Yield how many brackets are open after each token. `STRUCT<` opens one too."""
        opened: list[str] = []
        for before, word in zip(["", *self.words], self.words, strict=False):
            if word in ("(", "[") or (word == "<" and before in ("STRUCT", "ARRAY", "MAP")):
                opened.append(word)
            elif opened and word == {"(": ")", "[": "]", "<": ">"}[opened[-1]]:
                opened.pop()
            yield len(opened)

    def split(self) -> list["Span"]:
        """Return the parts between its outermost commas."""
        ends = [i for i, depth in enumerate(self._depths()) if not depth and self.words[i] == ","]
        parts = (self[a + 1 : b] for a, b in zip([-1, *ends], [*ends, len(self)], strict=True))
        return [part for part in parts if part]

    def bracket(self) -> tuple["Span", "Span"]:
        """Return what is inside the bracket at its start, and the rest."""
        end = next((i for i, depth in enumerate(self._depths()) if not depth), None)
        if end is None:
            self.source.refuse("schema.syntax", "this bracket is never closed", "", self.at)
        return self[1:end], self[end + 1 :]

    def _plain_text(self) -> str:
        """Return its text without the words on how a key is stored, which trip sqlglot up."""
        text, words = self.text, ["", *self.words]
        is_key = "CHECK" not in words and not {"PRIMARY KEY", "UNIQUE"}.isdisjoint(words)
        for token, before, word in zip(self.tokens, words, self.words, strict=False):
            is_order = is_key and word in ("ASC", "DESC") and before not in ("(", ",")
            is_layout = word.endswith("CLUSTERED") and before in ("PRIMARY KEY", "UNIQUE")
            is_layout |= self.dialect == "redshift" and word in ("DISTKEY", "SORTKEY")
            if (is_order or is_layout) and token.start > self.at:
                start = token.start - self.at
                text = text[:start] + " " * len(word) + text[start + len(word) :]
        return text

    def parsed(self, before: str = "", after: str = "") -> exp.Expr | None:
        """Return its tree within a frame of SQL, or None if sqlglot does not take it."""
        dialect = Dialect.get_or_raise(self.dialect)
        text = f"{before} {self._plain_text()}\n{after}"
        parser = dialect.parser()
        try:
            tokens = dialect.tokenize(text)
            for token, following in pairwise(tokens if self.dialect == "duckdb" else ()):
                if (token.token_type, following.token_type) == (TokenType.TEXT, TokenType.L_PAREN):
                    token.token_type = TokenType.VARCHAR  # sqlglot would drop the length.
            with _without_warnings():
                tree = parser.parse(tokens, text)[0]
        except (ParseError, TokenError, RecursionError) as error:
            if "recursion" in str(error).partition("Line")[0]:
                self.source.refuse_nesting(self.at)
            return None
        return None if isinstance(tree, exp.Command) else tree


@contextmanager
def _without_warnings() -> Iterator[None]:
    """sqlglot logs each statement that it does not know, and we report those ourselves."""
    logger, thread = logging.getLogger("sqlglot"), threading.get_ident()

    def is_of_another_thread(record: logging.LogRecord) -> bool:
        return record.thread != thread

    logger.addFilter(is_of_another_thread)
    try:
        yield
    finally:
        logger.removeFilter(is_of_another_thread)


@cache
def _tokenizer(dialect: str) -> type[Tokenizer]:
    """sqlglot's own takes all that follows `DO`, `GO` or `RENAME` for one string."""
    return type("Words", (Dialect.get_or_raise(dialect).tokenizer_class,), {"COMMANDS": set()})


def statements(source: SourceFile, dialect: str, advice: str) -> Iterator[Span]:
    """Yield a script's statements. One that lacks its semicolon ends where the next starts."""
    text = _NOT_SQL.sub(lambda found: " " * len(found[0]), source.text)
    tokenizer = _tokenizer(dialect)(dialect)
    try:
        tokens = tokenizer.tokenize(text)
    except TokenError:
        rest = text[tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0 :].lstrip()
        fault = "this quote or comment is never closed"
        source.refuse("schema.syntax", fault, advice, len(text) - len(rest))
    written = (text[token.start : token.end + 1] for token in tokens)
    words = ["" if word[-1:] in "'\"`" else " ".join(word.upper().split()) for word in written]
    if dialect == "tsql":
        words = [";" if _GO.match(text, t.start) else w for t, w in zip(tokens, words, strict=True)]
    script, start = Span(source, dialect, tokens, words), 0
    for i, word in enumerate([*words, ";"]):
        if word == ";" or (word, words[i + 1 : i + 2]) in _STARTS:
            if i > start:
                yield script[start:i]
            start = i + (word == ";")


_GO = re.compile(r"(?im)^GO[ \t]*(?:--.*)?\r?$")
_STARTS = [("ALTER", ["TABLE"]), ("DROP", ["TABLE"]), ("EXEC", ["SP_RENAME"]), ("COMMENT", ["ON"])]
_STARTS += [("CREATE", [word]) for word in ("TABLE", "OR", "UNIQUE", "INDEX", "TEMP", "TEMPORARY")]
