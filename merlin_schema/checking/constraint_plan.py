"""One rule on several columns, compiled for the columns that the data has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple, Self

from merlin_schema.arrays.column import Column, Numbers, Strings
from merlin_schema.checking.column_plan import Statistics
from merlin_schema.checking.key_sets import key_table
from merlin_schema.checking.recorder import Recorder
from merlin_schema.checking.tally import Key, Tally, group_subject
from merlin_schema.constraints.constraint import ColumnGroup


class SplitStatistics(NamedTuple):
    """What is known of one split without reading it.

    Attributes:
        rows: None if a mask leaves some out, so that the statistics only bound the others.
        of: Gives a column's statistics.
    """

    rows: int | None
    of: Callable[[str], Statistics]


class ConstraintPlan(ABC):
    """A constraint of the table, compiled for the data. It reads its `columns` together."""

    columns: tuple[str, ...]

    def at(self, now: datetime) -> Self:
        """Return the plan for a later check, in which `now()` is another instant."""
        return self

    def start_file(self, tally: Tally) -> None:  # noqa: B027
        """Note what the end of the check must know of one file's types."""

    def settle(self, splits: Sequence[SplitStatistics], tally: Tally) -> list[bool]:
        """Count those of a file's splits that statistics settle, and return which they are."""
        return [False] * len(splits)

    @abstractmethod
    def check(self, batch: Mapping[str, Column], recorder: Recorder) -> None:
        """Test one batch of its columns."""


class ColumnGroupPlan(ConstraintPlan):
    """The plan of a unique key, or of lists with equal lengths."""

    def __init__(self, group: ColumnGroup, columns: tuple[str, ...]) -> None:
        self._group, self.columns = group, columns

    def check(self, batch: Mapping[str, Column], recorder: Recorder) -> None:
        """Keep the batch's keys, or count its failing rows."""
        group = self._group
        if group.counts == "keys":
            columns = [data for data in batch.values() if isinstance(data, Numbers | Strings)]
            key = Key(tuple((name,) for name in batch), composite=True)
            recorder.tally.keys.append((key, key_table(columns, recorder, True)))
        else:
            subject = group_subject(group.rules[0], group.columns)
            recorder.record(subject, recorder.failures(*group.failing_rows(batch)))
