"""`pattern` and the string lengths: the form of strings and binary values."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from merlin_schema import dtypes
from merlin_schema.arrays.arrow import from_bytes, string_buffers, to_numpy
from merlin_schema.arrays.column import Array
from merlin_schema.constraints.batch_tests import ValueTest, outside_span, string_test
from merlin_schema.constraints.constraint import Constraint, CountRange
from merlin_schema.constraints.descriptions import CODE, Evidence, Flaw, Gap, Harm, Wording
from merlin_schema.constraints.thresholds import UnsuitableError
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, is_text
from merlin_schema.model.schema import Schema
from merlin_schema.model.value_text import span_text


class TextConstraint(Constraint[ColumnSchema]):
    """A constraint that only strings and binary values can be held to."""

    def applies_to(self, found: DType) -> bool:
        return is_text(found)

    def unsuited_facts(self) -> Iterator[tuple[str, str]]:
        for fact in () if is_text(self.owner.dtype) else self.stated:
            yield fact, f"has no text for its `{fact}` to apply to"


class Pattern(TextConstraint):
    """Each whole string matches an RE2 regular expression. Patterns are compared as text."""

    facts, rules, change_rule = ("pattern",), ("value.pattern",), "change.pattern"
    loss = Harm((CODE,), "code may rely on the old pattern")

    def value_test(self, fact: str, found: DType) -> ValueTest:
        import pyarrow.compute as pc  # Slow to import.

        whole = rf"\A(?:{self.owner.pattern})\z"
        try:
            for tried in (self.owner.pattern, whole):
                pc.match_substring_regex(from_bytes([b""]).cast(found.to_arrow), tried)
        except (pa.ArrowInvalid, UnicodeError) as error:
            raise UnsuitableError(str(error)) from None
        return string_test("value.pattern", lambda s: ~to_numpy(pc.match_substring_regex(s, whole)))

    def wording(self, found: Evidence) -> Wording:
        message = f"{found.name} does not match `{self.owner.pattern}` {found.in_rows}"
        return Wording(message, "the whole string must match; correct it or the pattern")

    def follows_from(self, other: ColumnSchema) -> bool:
        return other.pattern == self.owner.pattern

    def gap(self, promise: ColumnSchema) -> Gap:
        return Gap("promise.constraint", "pattern", f"to match {self.owner.pattern}")

    def flaws(self, schema: Schema) -> Iterator[Flaw]:
        try:
            self.value_test("pattern", dtypes.string)
        except UnsuitableError as error:
            reason = str(error).removeprefix("Invalid regular expression: ")
            text = f"has a pattern that RE2 refuses: {reason}"
            advice = "correct it; RE2 has no look-ahead, look-behind or back-references"
            yield Flaw("schema.pattern", "pattern", text, advice)

    def __str__(self) -> str:
        return f"matches {self.owner.pattern}"


class StringLength(TextConstraint, CountRange[ColumnSchema]):
    """The characters of each string, or the bytes of each binary value, number within a range."""

    facts, noun = ("min_string_length", "max_string_length"), "string length"
    rules, change_rule = ("value.length",), "change.string_length"

    def value_test(self, fact: str, found: DType) -> ValueTest | None:
        import pyarrow.compute as pc  # Slow to import.

        low, high = self.span(self.owner)

        def fails(strings: pa.Array) -> Array:
            if found == dtypes.string:
                lengths = to_numpy(pc.utf8_length(strings))
            else:
                lengths = np.diff(string_buffers(strings)[0])
            return outside_span(lengths, low or 0, high)

        def passes(value: str | bytes) -> bool:
            return (low or 0) <= len(value) and (high is None or len(value) <= high)

        return string_test("value.length", fails, passes) if low or high is not None else None

    def wording(self, found: Evidence) -> Wording:
        span = span_text(*self.span(self.owner))
        message = f"{found.name} has a length outside {span} {found.in_rows}"
        return Wording(message, "correct the values, or widen the lengths")

    def follows_from(self, other: ColumnSchema) -> bool:
        # Even a minimum of 0 cannot be checked on other values than text.
        return (is_text(other.dtype) or bool(self.of(other))) and super().follows_from(other)

    def __str__(self) -> str:
        return f"length {span_text(*self.span(self.owner))}"
