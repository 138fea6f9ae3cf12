"""Where a schema or a column was read from. None of it counts in comparisons."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from merlin_schema.report import Finding, Location

QUOTED = r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'"""
# One character of a string in protobuf's text or in JSON. An unknown escape stays as two.
_CHARACTER = re.compile(
    r"""\\(?: (?:[0-7]{1,3}|x[0-9a-fA-F]{1,2}) (?:\\(?:2[0-7]{2}|x[89abAB][0-9a-fA-F]))*
           | u[dD][89abAB]..\\u.... | u[0-9a-fA-F]{4} | U[0-9a-fA-F]{8} | [abfnrtv"'\\?/] ) | .""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Origin:
    """The place and the spelling of a definition in a schema file.

    Attributes:
        file: The file's name, fit to be shown: it holds no credentials.
        line: Where the definition starts, from 1; None in a binary file.
        lines: Where single facts stand, by the name of their attribute, such as `max`.
        spellings: For an expression, by its attribute: the column where its field starts, and
            the file's text from there to the end of its quotes.
        dialect: The dialect that the file was in.
        tfmd_spelling: A serialised `tfmd` message with the way that the file worded its facts.
        findings: What the reader noticed and the model does not keep, such as a repeated tag.
    """

    file: str = ""
    line: int | None = None
    lines: Mapping[str, int] = field(default_factory=dict)
    dialect: str = "native"
    tfmd_spelling: bytes = b""
    findings: tuple[Finding, ...] = ()
    spellings: Mapping[str, tuple[int, str]] = field(default_factory=dict)

    def locate(self, *facts: str) -> Location | None:
        """Return where the first stated of `facts` stands, else where the definition starts."""
        if not self.file:
            return None
        line = next((self.lines[fact] for fact in facts if fact in self.lines), self.line)
        return Location(self.file, line)

    def locate_in(self, fact: str, offset: int) -> Location | None:
        """Return where a character of an expression stands, past any escapes and line breaks."""
        if fact not in self.spellings:
            return self.locate(fact)
        column, text = self.spellings[fact]
        before = text[: _place_of(text, offset)]
        last_line = before.rpartition("\n")[2] if "\n" in before else " " * (column - 1) + before
        return Location(self.file, self.lines[fact] + before.count("\n"), len(last_line) + 1)


def _place_of(field_text: str, offset: int) -> int:
    """Return where a field's text spells a character of its value, or else closes its quotes."""
    for token in re.compile(rf"#.*|({QUOTED})").finditer(field_text, field_text.index(":")):
        for spelled in _CHARACTER.finditer(field_text, token.start() + 1, token.end() - 1):
            if token[1] and (offset := offset - 1) < 0:
                return spelled.start()
    return len(field_text) - 1
