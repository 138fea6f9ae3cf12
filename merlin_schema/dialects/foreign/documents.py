"""The values of a YAML or JSON document, read by the type that each field should have."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NoReturn

from merlin_schema.dialects.encodings.nodes import Fields, Items, Unquoted, Value
from merlin_schema.dialects.source import SourceFile, quoted
from merlin_schema.near_names import NearNames

# No leading zero, since YAML 1.1 reads `010` as 8 and YAML 1.2 as 10.
_NUMBER = re.compile(
    r"[-+]?(?:(?:0|[1-9]\d{0,999})(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,3})?", re.ASCII
)
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WORDS = {"true": True, "false": False} | {f".{w}": float(w) for w in ("inf", "nan")}
_WORDS["-.inf"] = float("-inf")


@dataclass(frozen=True)
class Part:
    """One value, with its key and its offset. A value of the wrong type refuses the file."""

    source: SourceFile
    value: Value
    name: str = ""
    at: int = 0

    def refuse(self, wanted: str, advice: str = "") -> NoReturn:
        """Refuse the file because this value is not what is `wanted`."""
        kinds = {Fields: "a mapping", Items: "a list", type(None): "empty"}
        found = kinds.get(type(self.value)) or quoted(str(self.value))
        fault = f"{quoted(self.name) if self.name else 'this'} must be {wanted}, but is {found}"
        self.source.refuse("schema.syntax", fault, advice, self.at)

    def fields(self) -> dict[str, "Part"]:
        """Return a mapping's values by key."""
        if not isinstance(self.value, Fields | None):
            self.refuse("a mapping")
        parts: dict[str, Part] = {}
        for name, value, at in self.value or ():
            if name in parts:
                first = self.source.locate(parts[name].at).line
                fault = f"{quoted(name)} is given twice, here and on line {first}"
                is_json = self.source.text.lstrip().startswith("{")
                advice = "keep one" if is_json else "keep one; is a `- ` missing?"
                self.source.refuse("schema.syntax", fault, advice, at)
            parts[name] = Part(self.source, value, name, at)
        return parts

    def items(self) -> list["Part"]:
        """Return a list's values."""
        if not isinstance(self.value, Items | None):
            self.refuse("a list")
        return [Part(self.source, value, "", at) for _, value, at in self.value or ()]

    def each(self) -> list["Part"]:
        """Return a list's values, or the value itself."""
        return self.items() if isinstance(self.value, Items | None) else [self]

    def text(self, default: str | None = None) -> str:
        """Return a scalar as it is spelt. Without a `default`, an empty one is a mistake."""
        if self.value is None and default is not None:
            return default
        if not isinstance(self.value, str):
            self.refuse("text", "put quotes around it")
        return str(self.value)

    def is_flag(self) -> bool:
        """Return whether it is spelt as a bool."""
        return isinstance(self.value, Unquoted) and self.value.lower() in _FLAGS

    def flag(self) -> bool:
        """Return a bool."""
        if (flag := _FLAGS.get(str(self.value).lower())) is None:
            self.refuse("true or false")
        return flag

    def number(self) -> int | Decimal:
        """Return a number exactly."""
        if not (isinstance(self.value, str) and _NUMBER.fullmatch(self.value)):
            self.refuse("a number", "write it as in 1200.5, without a leading zero or separators")
        return int(self.value) if self.value.lstrip("-+").isdigit() else Decimal(self.value)

    def count(self) -> int:
        """Return a whole number from 0."""
        if not 0 <= (number := self.number()) < 2**63 or number % 1:
            self.refuse("a whole number from 0")
        return int(number)

    def plain(self) -> Any:
        """Return a JSON value. Only the spellings of YAML 1.2 are numbers and bools."""
        if isinstance(self.value, Fields):
            return {name: part.plain() for name, part in self.fields().items()}
        if isinstance(self.value, Items):
            return [part.plain() for part in self.items()]
        if not isinstance(self.value, Unquoted):
            return self.value
        if _NUMBER.fullmatch(self.value):
            return number if isinstance(number := self.number(), int) else float(number)
        return _WORDS.get(self.value.lower(), str(self.value))

    def __str__(self) -> str:
        value = json.dumps(self.plain(), ensure_ascii=False)
        return f"{self.name}: {value}" if self.name else value


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a question that offers the nearest known name, or nothing if none is near."""
    near = NearNames(list(known)).nearest(name)
    return f"did you mean `{near}`?" if near else ""
