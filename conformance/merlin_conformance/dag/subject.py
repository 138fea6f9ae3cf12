"""An operator under test, with its data, and the calls that checks make of it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import pyarrow as pa

import merlin_schema
from merlin_conformance.backends import BACKENDS, Backend
from merlin_conformance.dataset.expecting import needs
from merlin_conformance.dataset.samples import ordinary, table_of, without_nulls
from merlin_conformance.tables import assert_same_table, values_of
from merlin_dag import Graph, Operator, StatOperator, Workflow, ops
from merlin_io import Dataset
from merlin_schema import Schema

_SAMPLED_ROWS = 12
_SHOWN_ROWS = 12
_ON_DEVICE = ("cupy", "cudf", "dask-cudf")
_DEVICE_ROUNDING = 1e-6


def libraries_for(graph: Graph) -> Iterator[str]:
    """Yield the libraries that a graph's operators need, beyond NumPy and PyArrow."""
    for op in graph.operators(Operator):
        if op.data_form == "frame" or (isinstance(op, ops.Filter) and callable(op.f)):
            yield "pandas"
        if isinstance(op, StatOperator) and type(op).fit is not StatOperator.fit:
            yield "dask"
        if isinstance(op, ops.Tokenize):
            yield "tokenizers"


class WholeTables(Workflow):
    """A workflow that takes any data as a whole table, and never as a request without its past."""

    def transform(self, data: Any, *, history: Any = None, **options: Any) -> Any:
        """Return the output for rows that have no earlier ones."""
        options.setdefault("out_of_fold", False)  # The checks transform the rows of the fit.
        return super().transform(data, history=[] if history is None else history, **options)


class Subject:
    """An operator or a pipeline, what it declares, and the data that it is tried on."""

    def __init__(self, op: Any, columns: Any, tolerance: float) -> None:
        self.graph, self.tolerance = Graph(op), tolerance
        self.operators = self.graph.operators(Operator)
        if not self.operators:
            raise TypeError(f"expected an operator, or a node that has one, not {op!r}")
        data = _data_for(columns)
        self.table, self.schema = data.to_arrow(), data.schema
        if len(self.table) < 4:
            raise ValueError(f"the checks need 4 rows or more, not {len(self.table)}")
        self.label = " >> ".join(op.label for op in self.operators)
        self.keeps_rows = all(op.keeps_rows for op in self.operators)
        self.is_fitted = any(isinstance(op, StatOperator) for op in self.operators)
        self.is_grouped = any(op.partition_keys for op in self.operators)
        keys = next((op.partition_keys for op in self.operators if op.partition_keys), ())
        self.keys = [key for key in keys if key in self.table.column_names]
        self._trials: dict[str, Trial] = {}

    def on(self, backend: Backend) -> "Trial":
        """Return the subject on a backend, or skip the test if it cannot run there."""
        needs(*libraries_for(self.graph))
        if backend.name not in self._trials:
            self._trials[backend.name] = Trial(self, backend)
        return self._trials[backend.name]


class Trial:
    """A subject on one backend. Each call gets a copy of the data, so no check spoils another.

    Attributes:
        table: The subject's rows; only those without nulls, if the backend has none.
    """

    def __init__(self, subject: Subject, backend: Backend) -> None:
        self.subject, self.backend, self.table = subject, backend, subject.table
        if any(map(backend.cannot_hold, self.table.columns)):
            self.table = without_nulls(self.table)
            backend.require(self.table if len(self.table) >= 4 else subject.table)

    @cached_property
    def workflow(self) -> Workflow:
        """The workflow that is fitted to all rows, as one Arrow table."""
        return self.fit(self.table, backend=BACKENDS["arrow"])

    @cached_property
    def whole(self) -> pa.Table:
        """What that workflow gives for that table. Most checks compare with it."""
        return self.as_one_batch(self.table)

    def fit(
        self, table: pa.Table, npartitions: int = 1, backend: Backend | None = None
    ) -> Workflow:
        """Return a new workflow that is fitted to some rows."""
        data = self._dataset(backend or self.backend, table, npartitions)
        return WholeTables(self.subject.graph).fit(data)

    def as_one_batch(self, table: pa.Table, workflow: Workflow | None = None) -> pa.Table:
        """Return the output for an Arrow table, if the backend can hold it."""
        output = (workflow or self.workflow).transform(copied(table))
        self.backend.require(output)
        return output

    def transform(
        self, table: pa.Table, workflow: Workflow | None = None, strict: bool = False
    ) -> pa.Table:
        """Return the output for rows that are given as the backend's data."""
        given = self.backend.from_arrow(copied(table))
        return self.backend.to_arrow((workflow or self.workflow).transform(given, strict=strict))

    def lazily(self, table: pa.Table, npartitions: int = 1) -> Dataset:
        """Return the output for a dataset that is made from the backend's data."""
        output: Dataset = self.workflow.transform(self._dataset(self.backend, table, npartitions))
        return output

    def assert_same(self, actual: pa.Table, expected: pa.Table, ordered: bool = False) -> None:
        """Compare outputs; in order, unless the operator says that it may move rows."""
        __tracebackhide__ = True
        least = _DEVICE_ROUNDING if self.backend.name in _ON_DEVICE else 0
        try:
            assert_same_table(
                actual,
                expected,
                ordered=ordered or self.subject.keeps_rows,
                tolerance=max(self.subject.tolerance, least),
            )
        except AssertionError as error:
            both = f"  actual    {shown(actual)}\n  expected  {shown(expected)}"
            raise AssertionError(f"{str(error).splitlines()[0]}\n{both}") from None

    @contextmanager
    def calling(self, call: str, table: pa.Table) -> Iterator[None]:
        """Add the call and its input to whatever goes wrong."""
        __tracebackhide__ = True
        try:
            yield
        except Exception as error:
            where = f"{self.subject.label} on {self.backend.name}: {call}"
            error.add_note(f"  call      {where}\n  input     {shown(table)}")
            raise

    def _dataset(self, backend: Backend, table: pa.Table, npartitions: int) -> Dataset:
        if self.subject.is_grouped and npartitions > 1:
            needs("dask")  # For the shuffle.
        return backend.dataset(copied(table), self.subject.schema, npartitions)


def copied(table: pa.Table) -> pa.Table:
    """Return the same rows in memory of their own."""
    return table.take(pa.array(range(len(table)), pa.int64()))


def shown(table: pa.Table) -> str:
    """Return a table's first rows, by column."""
    first = {name: values_of(table[name][:_SHOWN_ROWS]) for name in table.column_names}
    return f"{first}{' ...' if len(table) > _SHOWN_ROWS else ''}"


def _data_for(columns: Any) -> Dataset:
    if isinstance(columns, Schema):
        rows = max(_SAMPLED_ROWS, columns.min_rows or 0)
        return Dataset(merlin_schema.sample(columns, rows=rows, seed=0), schema=columns)
    if not isinstance(columns, Mapping):
        return Dataset(columns)
    for name, kind in columns.items():
        if not isinstance(kind, str | pa.DataType):
            raise TypeError(
                f"columns[{name!r}] should be a type such as 'float32' or 'list<int64>'; "
                "give values of your own as an Arrow table"
            )
    return Dataset(table_of(columns, ordinary))
