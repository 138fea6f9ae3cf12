"""The domains of strings and binary values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from merlin_schema import dtypes
from merlin_schema.arrays.arrow import from_numpy
from merlin_schema.arrays.column import Array, Strings
from merlin_schema.constraints import constraints_of, value_tests
from merlin_schema.constraints.allowed import AllowedValues
from merlin_schema.constraints.number_text import holds_numbers
from merlin_schema.constraints.thresholds import UnsuitableError
from merlin_schema.model.column import ColumnSchema
from merlin_schema.sampling import defaults
from merlin_schema.sampling.domains import MAX_ENUMERATED, Domain, Enumerated, array_of
from merlin_schema.sampling.numbers import number_domain
from merlin_schema.sampling.patterns.automaton import Automaton, automaton_of
from merlin_schema.sampling.patterns.matches import Matches
from merlin_schema.sampling.prng import permuted, positions

_ANYTHING, _ANY_NUMBER = r"(?s).*", r"-?[0-9]+(\.[0-9]+)?"
_PLACES = (0, 1, 2, 3, 4, 6, 12, 24, 60)
_MATCHES = 1_000
_LONGEST = 2**26


@dataclass(frozen=True)
class _NumberText:
    """Numbers as text, after a prefix, and filled up to a least length."""

    column: ColumnSchema
    numbers: Domain | None
    size: int
    prefix: str = ""

    def take(self, numbers: Array) -> pa.Array:
        values = self.numbers.take(numbers) if self.numbers else from_numpy(numbers)
        text = values.cast(pa.string())
        if self.prefix:
            text = pc.binary_replace_slice(text, 0, 0, self.prefix)
            text = pc.ascii_rpad(text, self.column.min_string_length or 0, "x")
        return text.cast(self.column.dtype.to_arrow)


def string_domain(column: ColumnSchema, need: int) -> Domain:
    """Return strings that meet a column's rules: at least `need`, or else all that we find."""
    least, most = column.min_string_length or 0, column.max_string_length
    if least > _LONGEST:
        raise ValueError(f"strings of {least:,} characters are too long to be sampled")
    if holds_numbers(column):
        return _number_strings(column, need)
    wanted = max(need, defaults.vocabulary(column))
    if column.pattern is None:
        prefix = (re.sub(r"[^A-Za-z0-9]+", "_", column.name).strip("_")[:20] or "value") + "_"
        if most is None or len(prefix) + len(str(wanted - 1)) <= most:
            return _NumberText(column, None, wanted, prefix)
    elif not defaults.is_discrete(column):
        wanted = max(wanted, _MATCHES)
    plain = Matches(automaton_for(column, plain=True), max(least, 1), most, need, wanted)
    if plain.size >= need:
        return plain
    return Matches(automaton_for(column, plain=False), least, most, need, wanted)


def automaton_for(column: ColumnSchema, plain: bool, otherwise: str = _ANYTHING) -> Automaton:
    """Return the automaton of a column's pattern."""
    pattern = otherwise if column.pattern is None else column.pattern
    return automaton_of(pattern, column.dtype == dtypes.binary, plain)


def allowed_strings(column: ColumnSchema) -> pa.Array:
    """Return the allowed values that also meet the column's other rules."""
    listed = column.allowed_values or ()
    if odd := [value for value in listed if not isinstance(value, str | bytes)]:
        raise ValueError(f"its allowed value {odd[0]!r} is not text")
    encoded = [value.encode() if isinstance(value, str) else value for value in listed]
    return passing(column, array_of(column.dtype, encoded))


def passing(column: ColumnSchema, strings: pa.Array) -> pa.Array:
    """Return the strings that meet a column's rules, apart from its allowed values."""
    others = [c for c in constraints_of(column) if not isinstance(c, AllowedValues)]
    tests, unsuited = value_tests(others, column.dtype)
    if unsuited:
        raise UnsuitableError(next(iter(unsuited.values())))
    for test in tests.values():
        if len(strings) and (failing := test.failing(Strings(column.dtype, strings))) is not None:
            strings = strings.filter(from_numpy(~failing))
    return strings


def _number_strings(column: ColumnSchema, need: int) -> Domain:
    if (column.pattern, column.min_string_length, column.max_string_length) == (None,) * 3:
        enough = (domain for domain in _number_texts(column, need) if domain.size >= need)
        return next(enough, None) or max(
            _number_texts(column, need), key=lambda domain: domain.size
        )
    # No one domain has both the range and the form, so each is searched for the other.
    found = array_of(column.dtype, [])
    for candidates in _candidates(column, need):
        found = pa.concat_arrays([found, passing(column, candidates)]).unique()
        if len(found) >= min(max(need, 10), MAX_ENUMERATED):
            break
    return Enumerated(found)


def _number_texts(column: ColumnSchema, need: int) -> Iterator[Domain]:
    if column.parses_as == "int64":
        numbers = number_domain(column, dtypes.int64, need)
        yield _NumberText(column, numbers, numbers.size)
        return
    for places in _PLACES[: 6 if column.parses_as else None]:  # 38 digits fit a float32.
        numbers = number_domain(column, dtypes.decimal(76 if places > 6 else 38, places), need)
        yield _NumberText(column, numbers, numbers.size)


def _candidates(column: ColumnSchema, need: int) -> Iterator[pa.Array]:
    def some(domain: Domain) -> pa.Array:
        count = min(domain.size, max(4 * need, _MATCHES), MAX_ENUMERATED)
        return domain.take(permuted(domain.size, positions(0, count), 0))

    automaton = automaton_for(column, plain=False, otherwise=_ANY_NUMBER)
    least, most = column.min_string_length or 0, column.max_string_length
    widths = list(islice(automaton.lengths(least, most), 3))
    for domain in islice(_number_texts(column, need), 5):
        text = some(domain).cast(pa.string())
        for width in (0, *widths):
            yield pc.ascii_lpad(text, width, "0").cast(column.dtype.to_arrow)
    yield some(Matches(automaton, least, most, need, max(4 * need, _MATCHES)))
