"""Detecting a file's locale from its cells: the decimal mark, and the order of day and month."""

import copy
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from merlin_io.formats.reader import UnreadableFileError
from merlin_io.formats.text.strings import matching, raw_bytes
from merlin_io.formats.text_options import DATE_ORDERS, TextOptions
from merlin_schema import ColumnSchema, dtypes

Samples = Callable[[], Iterable[Mapping[str, pa.Array]]]
_Answers = dict[str | None, str]  # Each column's, and under None the one that they all agree on.
OTHER_MARK = {".": ",", ",": "."}
YEAR_FIRST = "year-first"
_OVER_TWELVE, _UP_TO_TWELVE = "(1[3-9]|2[0-9]|3[01])", "(0?[1-9]|1[0-2])"
_DATE_SIGNS = {
    "day-first": rf"{_OVER_TWELVE}[-/.]{_UP_TO_TWELVE}[-/.]\d\d.*",
    "month-first": rf"{_UP_TO_TWELVE}[-/.]{_OVER_TWELVE}[-/.]\d\d.*",
    YEAR_FIRST: r"\d{4}[-/.]\d.*",
}


class AmbiguousCellError(UnreadableFileError):
    """A cell has two readings, and nothing in the file chooses between them."""

    def __init__(self, message: str, help: str, cell: str = "") -> None:
        super().__init__(message, help)
        self.cell = cell

    def row_in(self, texts: Iterable[object]) -> int:
        """Return the index of the first row that holds the cell."""
        return next((row for row, text in enumerate(texts) if self.cell in str(text)), 0)

    def at_line(self, line: int) -> UnreadableFileError:
        """Return the same error, with its place in the file."""
        return UnreadableFileError(f"line {line}: {self.message}", self.help)


class Conventions:
    """One file's conventions, worked out when first needed.

    A column's own cells decide. If they do not tell, the other columns do, where they agree.
    Columns that show different decimal marks are all read with one of them.

    Args:
        options: What the user stated, which needs no evidence.
        samples: Yields the file's cells as text, in parts that do not depend on the block size.
        declared: The types of the declared columns.
        sep: The file's separator.
    """

    def __init__(
        self,
        options: TextOptions,
        samples: Samples,
        declared: Mapping[str, pa.DataType],
        sep: str = ",",
    ) -> None:
        self.options, self.sep, self._declared = options, sep, declared
        self._marks, self._orders = (
            _Vote(samples, self._mark, self._one_mark),
            _Vote(samples, self._order, _agreed),
        )

    def with_decimal_point(self) -> "Conventions":
        """Return a copy for numbers in JSON and in lists, which follow no locale."""
        other = copy.copy(self)  # It shares what was worked out.
        other.options = replace(self.options, decimal=".", thousands="")
        return other

    def decimal_mark(self, column: str, search: bool = True) -> str | None:
        """Return a column's decimal mark. Without `search`, look only at the file's start."""
        stated = self.options.decimal or OTHER_MARK.get(self.options.thousands or "")
        return stated or self._marks.result(column, search, "," if self.doubts_commas else None)

    @cached_property
    def doubts_commas(self) -> bool:
        """Whether a point outvotes `3,10`, which may be a list: no option, `;` or type vouches."""
        is_stated = self.options.decimal or self.options.thousands in OTHER_MARK or self.sep == ";"
        return not (is_stated or self._declared.keys() & self._marks.at_start.keys())

    def date_order(self, column: str) -> str | None:
        """Return whether a column's dates are day-first, month-first or year-first."""
        stated = self.options.date_format
        return stated if stated in DATE_ORDERS else self._orders.result(column, search=True)

    def _mark(self, column: str, cells: pa.Array) -> str | None:
        arrow = self._declared.get(column)
        whole = arrow is not None and pa.types.is_integer(arrow)
        if arrow and not (whole or pa.types.is_floating(arrow) or pa.types.is_decimal(arrow)):
            return None
        text = raw_bytes(cells)
        if b"." not in text and b"," not in text:
            return None
        if arrow is None and _count(cells, r"[^A-Za-z]*|.*\d[eE].*") * 2 <= len(cells.drop_null()):
            return None
        if arrow is None and _count(cells, r"\d+(,\d\d?,\d+|\.\d\d?\.\d+)[\d.,]*"):
            return None  # Lists of numbers, versions or dates.
        votes = {}
        for mark, other in OTHER_MARK.items():
            signs = [rf"\d{{1,3}}([{other}]\d{{3}}){{2,}}"] if arrow else []
            if whole:
                signs.append(rf"\d+[{mark}]00?")
            elif arrow or mark != self.sep:  # In a file with commas, "1,2" may well be a list.
                signs.append(_fraction(mark))
            votes[mark] = _count(cells, f"[-+\N{MINUS SIGN}]?({'|'.join(signs)})") if signs else 0
        mark = max(votes, key=votes.__getitem__)
        # One stray "1,5" must not turn every "1.234" beside it into thousands.
        against = votes[OTHER_MARK[mark]]
        if mark == "," and self.sep != ";":
            against += _count(cells, r"[-+]?\d{1,3}\.\d{3}")
        return mark if votes[mark] > against else None

    def _one_mark(self, marks: _Answers) -> _Answers:
        """Declared columns choose the file's mark. Against a point, a comma needs semicolons."""
        declared = [mark for column, mark in marks.items() if column in self._declared]
        votes = Counter(declared or marks.values())
        mark = "," if votes[","] > votes["."] and (self.sep == ";" or not votes["."]) else "."
        return _agreed(marks) | dict.fromkeys(marks, mark)

    def _order(self, column: str, cells: pa.Array) -> str | None:
        arrow = self._declared.get(column)
        if arrow and not (pa.types.is_date(arrow) or pa.types.is_timestamp(arrow)):
            return None
        year = r"" if arrow else r"\d\d"  # Versions such as 1.14.20 are not evidence.
        votes = sorted(
            (_count(cells, sign.replace(".*", year + ".*")), order)
            for order, sign in _DATE_SIGNS.items()
            if arrow or order != YEAR_FIRST
        )
        return votes[-1][1] if votes[-1][0] > votes[-2][0] else None


@dataclass(frozen=True)
class Style:
    """How one column's cells are to be read.

    Attributes:
        column: Its name.
        conventions: Those of its file.
        inferred: Its type is only inferred, so a cell must be plainly of that type.
        bools_are_ints: `true` and `false` are also 1 and 0.
    """

    column: str
    conventions: Conventions
    inferred: bool = False
    bools_are_ints: bool = False

    @property
    def options(self) -> TextOptions:
        """What the user stated."""
        return self.conventions.options

    @property
    def is_hex(self) -> bool:
        """Whether its integers are written in hexadecimal."""
        return self.options.is_hex(self.column)

    @classmethod
    def of(cls, name: str, column: ColumnSchema | None, conventions: Conventions) -> "Style":
        """Return how to read a column, which the schema may not declare."""
        if column is None or column.dtype == dtypes.unknown:
            return cls(name, conventions, inferred=True)
        return cls(name, conventions, bools_are_ints=column.open_width)


class _Vote:
    """Detects one convention for each column: from the first sample, or else from them all."""

    def __init__(
        self,
        samples: Samples,
        detect: Callable[[str, pa.Array], str | None],
        settle: Callable[[_Answers], _Answers],
    ) -> None:
        self._samples, self._detect, self._settle = samples, detect, settle

    def result(self, column: str, search: bool, doubted: str | None = None) -> str | None:
        found = self.at_start.get(column) or self.at_start.get(None)
        if found not in (None, doubted) or not search:
            return found
        return self._anywhere.get(column) or self._anywhere.get(None)

    @cached_property
    def at_start(self) -> _Answers:
        return self._detect_in(itertools.islice(self._samples(), 1))

    @cached_property
    def _anywhere(self) -> _Answers:
        return self._detect_in(self._samples())

    def _detect_in(self, samples: Iterable[Mapping[str, pa.Array]]) -> _Answers:
        answers: _Answers = {}
        for sample in samples:
            for column, cells in sample.items():
                if column not in answers and (answer := self._detect(column, cells)):
                    answers[column] = answer
        return self._settle(answers)


def _agreed(answers: _Answers) -> _Answers:
    distinct = set(answers.values()) - {YEAR_FIRST}
    return answers | {None: distinct.pop()} if len(distinct) == 1 else answers


def _fraction(mark: str) -> str:
    """Return a pattern for the numbers in which a mark cannot be one between thousands."""
    return (
        rf"\d*[{mark}](\d{{1,2}}|\d{{4,}}|\d*[eE][-+]?\d+)|(0|\d{{4,}})?[{mark}]\d{{3}}"
        rf"|\d{{1,3}}([^\d{mark}]\d{{3}})+[{mark}]\d+"
    )


def _count(cells: pa.Array, pattern: str) -> int:
    return int(pc.sum(matching(cells, rf"\s*(?:{pattern})\s*")).as_py() or 0)
