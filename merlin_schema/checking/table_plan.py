"""A schema's rules, made ready for the columns that the data has."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import columns_of, from_arrow
from merlin_schema.arrays.block import Block
from merlin_schema.arrays.column import Array, Column, Lists, Numbers, Strings
from merlin_schema.arrays.devices import common_namespace
from merlin_schema.arrays.formatting import value_text
from merlin_schema.checking.column_plan import Policy, is_keyed, plan_columns
from merlin_schema.checking.failed_rows import FailedRows
from merlin_schema.checking.key_sets import key_table
from merlin_schema.checking.matching import Widths
from merlin_schema.checking.recorder import Recorder
from merlin_schema.checking.tally import WHOLE_FILE, Key, Occurrence, Subject, Tally
from merlin_schema.linting.presence import is_in_environment, is_required, require_environment
from merlin_schema.model.arguments import require_schema
from merlin_schema.model.column import ColumnSchema, columns_by_path
from merlin_schema.model.schema import Schema
from merlin_schema.text import shortened

_PLANS_KEPT = 16


class TablePlan:
    """What must be tested in each batch of the files that share one set of columns.

    Attributes:
        columns: The plan of each declared column that the data has.
        tied: The columns that rules on several columns need, in one batch.
    """

    def __init__(self, schema: Schema, fields: Sequence[pa.Field], policy: Policy) -> None:
        self.columns, self._problems = plan_columns(schema, fields, policy)
        self._keys = [key for key in schema.unique_keys if self._usable(schema, key, lists=False)]
        present = (
            [name for name in group if name in self.columns or name not in schema]
            for group in schema.equal_lengths
        )
        self._groups = {
            declared: names
            for declared, names in zip(schema.equal_lengths, present, strict=True)
            if len(names) > 1 and self._usable(schema, tuple(names), lists=True)
        }
        self._paths = {path for plan in self.columns.values() for path in plan.paths()}
        self.tied = {name for names in (*self._keys, *self._groups.values()) for name in names}

    def start_file(self, tally: Tally, file: int) -> None:
        """Count what one file's columns and types show to be wrong."""
        for subject, seen in self._problems:
            tally.violations_of(subject).add([Occurrence(file, WHOLE_FILE, seen)], files=1)
        tally.seen.update(self._paths)

    def check(self, block: Block, tally: Tally, failed_rows: FailedRows | None = None) -> None:
        """Test a block of planned columns. A rule on several runs if all of its own are here."""
        for record in block.malformed:
            text = f"{record.problem}: {shortened(record.text)}"
            example = Occurrence(block.file, WHOLE_FILE, text, record.line or 0)
            tally.violations_of(Subject((), "row.malformed")).add([example], rows=1)
        if not len(block):
            return
        batch, unparsed = columns_of(block.table), block.unparsed
        recorder = Recorder(tally, block, failed_rows)
        for name, data in batch.items():
            present = _check_parsed(name, unparsed[name], recorder) if name in unparsed else None
            self.columns[name].check(data, recorder, present)
        for key in self._keys:
            if not batch.keys() >= set(key):
                continue
            columns = [c for name in key if isinstance(c := batch[name], Numbers | Strings)]
            paths = tuple((name,) for name in key)
            recorder.tally.keys.append(
                (Key(paths, composite=True), key_table(columns, recorder, True))
            )
        for declared, names in self._groups.items():
            if batch.keys() >= set(names):
                lists = {name: batch[name] for name in names}
                _check_equal_lengths(group_subject("list.equal_length", declared), lists, recorder)

    def _usable(self, schema: Schema, names: tuple[str, ...], lists: bool) -> bool:
        """Return whether a rule on these columns can run. If not, some finding says why."""
        subject = Subject((), "constraint.unsupported", "equal_lengths" if lists else "unique_keys")
        for name in names:
            plan = self.columns.get(name)
            if name not in schema:
                self._problems.append((subject, f"{name!r} is not a declared column"))
            elif plan and plan.suits_group(lists):
                continue
            elif plan and not plan.is_mistyped:
                needed = "a list" if lists else "a single value"
                self._problems.append((subject, f"{name!r} does not hold {needed} in each row"))
            elif schema[name].deprecated:
                self._problems.append((subject, f"{name!r} is deprecated, so it is not read"))
            return False
        return True


class Checker:
    """One run's schema and choices. It makes the plans, and can be sent to a worker."""

    def __init__(self, schema: Schema, strict_dtypes: bool, environment: str | None) -> None:
        require_schema(schema)
        self.schema, self.strict_dtypes, self.environment = schema, strict_dtypes, environment
        self._plans: list[tuple[pa.Schema, Widths, TablePlan]] = []
        require_environment(schema, environment)

    def __reduce__(self) -> tuple[object, ...]:
        return Checker, (self.schema, self.strict_dtypes, self.environment)

    @cached_property
    def has_keys(self) -> bool:
        """Whether some rule compares values from different batches."""
        return bool(self.schema.unique_keys) or any(
            map(is_keyed, columns_by_path(self.schema).values())
        )

    def plan(self, found: pa.Schema, widths: Widths = Widths.ALL) -> TablePlan:
        """Return the plan for data with these columns, in a format with these `widths`."""
        for known, known_widths, plan in self._plans:
            if known_widths is widths and known.equals(found):
                return plan
        policy = Policy(self.strict_dtypes and widths is not Widths.NONE, widths, self._is_required)
        plan = TablePlan(self.schema, list(found), policy)
        self._plans = [(found, widths, plan), *self._plans[: _PLANS_KEPT - 1]]
        return plan

    def _is_required(self, column: ColumnSchema) -> bool:
        return is_required(column) and is_in_environment(column, self.schema, self.environment)


def group_subject(rule: str, names: Collection[str]) -> Subject:
    """Return the subject of a rule on several columns."""
    return Subject((), rule, ", ".join(f"`{name}`" for name in names))


def _check_parsed(name: str, unparsed: pa.Array, recorder: Recorder) -> Array | None:
    """Count the cells that did not parse, and return which did."""
    cells = from_arrow(unparsed)
    assert isinstance(cells, Strings)
    failed = np.ones(len(cells), bool) if cells.validity is None else cells.validity
    failures = recorder.failures(failed, lambda at: value_text(cells, at))
    recorder.record(Subject((name,), "value.parse"), failures)
    return ~failed


def _check_equal_lengths(subject: Subject, lists: Mapping[str, Column], recorder: Recorder) -> None:
    """Count the rows whose lists differ in length. A null list has the length 0."""
    lengths = {
        name: data.lengths if isinstance(data, Lists) else np.zeros(len(data), np.int64)
        for name, data in lists.items()
    }
    xp = common_namespace(lists.values())
    lengths = {name: xp.asarray(array) for name, array in lengths.items()}
    first, second, *others = lengths.values()
    mask = first != second
    for other in others:
        mask |= first != other

    def show(at: int) -> str:
        return ", ".join(f"{name}: {int(array[at])}" for name, array in lengths.items())

    recorder.record(subject, recorder.failures(mask, show))
