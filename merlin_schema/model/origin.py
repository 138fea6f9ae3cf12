"""Where a schema or a column was read from. None of it counts in comparisons."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from merlin_schema.report import Finding, Location


@dataclass(frozen=True)
class Origin:
    """The place and the spelling of a definition in a schema file.

    Attributes:
        file: The file's name, fit to be shown: it holds no credentials.
        line: Where the definition starts, from 1; None in a binary file.
        lines: Where single facts stand, by the name of their attribute, such as `max`.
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

    def locate(self, *facts: str) -> Location | None:
        """Return where the first stated of `facts` stands, else where the definition starts."""
        if not self.file:
            return None
        line = next((self.lines[fact] for fact in facts if fact in self.lines), self.line)
        return Location(self.file, line)
