"""What the operators on statistics by key share: the fit, its state, and the lookup."""

from collections.abc import Collection, Iterable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from merlin_dag.export import OnnxBuilder, OnnxColumn
from merlin_dag.export.keys import codes_of
from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.nodes.operator import EARLIER, LATER, OWN, FittedToDependencies, RowsRead
from merlin_dag.ops.bases import (
    BuiltIn,
    Columns,
    OnnxColumns,
    check_key,
    check_numeric,
    raise_errors,
)
from merlin_dag.ops.by_key.totals import KeyTotals, merged, totals_of
from merlin_dag.ops.kernels.numbers import as_scalars
from merlin_schema import ColumnSchema, Schema
from merlin_schema.arrays.column import Array, Column, Numbers, namespace_of
from merlin_schema.arrays.devices import DeviceCopies
from merlin_schema.arrays.selection import take
from merlin_schema.arrays.tensors import gathered

Group = tuple[str, ...]
Fit = dict[Group, KeyTotals]


class Output(NamedTuple):
    """A statistic of one column, by a group of key columns."""

    keys: Group
    column: str
    statistic: str


class ByKey(BuiltIn, FittedToDependencies):
    """Learns totals of its dependencies by each selected column or group, and looks keys up.

    Only the fit reads the dependencies.
    """

    columnwise = True
    _kinds: Collection[str] = ("sum",)  # What `totals_of` measures.
    _fold_count = 1
    _measured: Sequence[str] = ()
    _outputs: dict[str, Output] = {}  # noqa: RUF012 - it is replaced, and never changed

    def column_mapping(self, col_selector: ColumnSelector) -> dict[str, list[str]]:
        """Return each output with its key columns."""
        return {name: list(output.keys) for name, output in self._selected(col_selector).items()}

    def compute_output_schema(self, input_schema: Schema, col_selector: ColumnSelector) -> Schema:
        """Return the statistics' columns, without the keys."""
        errors = [error for column in input_schema for error in check_key(column)]
        raise_errors(errors or [e for n in self._measured for e in check_numeric(input_schema[n])])
        outputs = self._selected(col_selector).items()
        return Schema(self._column_schema(name, output, input_schema) for name, output in outputs)

    def transform(self, col_selector: ColumnSelector, transformable: Columns) -> Columns:
        """Return the statistics of each row's key."""
        return self._looked_up(col_selector, transformable, None)

    def to_onnx(
        self, col_selector: ColumnSelector, columns: OnnxColumns, onnx: OnnxBuilder
    ) -> OnnxColumns:
        """Return the statistics of each row's key, from constant tables."""
        codes = {
            keys: codes_of(self._totals[keys].index, [columns[key] for key in keys])
            for keys in groups_of(col_selector)
        }
        found = {}
        for name, output in self._outputs.items():
            if (at := codes.get(output.keys)) is not None:
                table = self._table(output).host
                valid = None if table.validity is None else gathered(table.validity, at)
                found[name] = OnnxColumn(table.dtype, gathered(table.values, at), valid)
        return found

    def partial_fit(self, col_selector: ColumnSelector, transformable: Columns) -> Fit:
        """Return a batch's totals, for each group of keys."""
        measured, folds = {n: transformable[n] for n in self._measured}, self._folds(transformable)
        return {
            keys: totals_of(
                [as_scalars(transformable[key]) for key in keys],
                measured,
                self._kinds,
                folds,
                self._fold_count,
            )
            for keys in groups_of(col_selector)
        }

    def merge_partials(self, partials: list[Fit]) -> Fit:
        """Return the totals of several batches together."""
        groups = dict.fromkeys(keys for part in partials for keys in part)
        return {keys: merged([part[keys] for part in partials if keys in part]) for keys in groups}

    @staticmethod
    def _partial_size(partial: Fit) -> int:
        return sum(len(totals.keys) for totals in partial.values())

    def fit_finalize(self, stats: Fit) -> None:
        """Keep the totals."""
        self._totals = stats
        self._tables: dict[tuple[Output, bool], DeviceCopies] = {}

    def update_finalize(self, stats: Fit) -> None:
        """Add the totals of new rows."""
        self.fit_finalize(self.merge_partials([self._totals, stats]))

    def clear(self) -> None:
        """Forget the totals."""
        self.fit_finalize({})

    def state_dict(self) -> dict[str, Any]:
        """Return, for each group of key columns, its distinct keys and their totals."""
        totals = {group: own.as_dict() for group, own in self._totals.items()}
        return {"columns": list(self._measured), "totals": totals}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take back what `state_dict` gave."""
        self._measured = state["columns"]
        self.fit_finalize(
            {group: KeyTotals.from_dict(own) for group, own in state["totals"].items()}
        )

    def _summary(self) -> dict[str, Any]:
        fits = {", ".join(group): totals for group, totals in self._totals.items()}
        rows = {name: int(totals.rows().sum()) for name, totals in fits.items()}
        return {"keys": {name: len(totals.keys) for name, totals in fits.items()}, "rows": rows}

    def _bind(self, col_selector: ColumnSelector, dependencies: Sequence[str]) -> None:
        if self.fitted and set(dependencies) != set(self._measured):
            known, given = list(self._measured), list(dependencies)
            raise ValueError(f"it was fitted to {known}, but now depends on {given}; fit it again")
        outputs: dict[str, Output] = {}
        for name, output in self._named(groups_of(col_selector), dependencies):
            if outputs.setdefault(name, output) != output:
                raise ValueError(f"two outputs would be named {name!r}; give another name_sep")
        self._measured, self._outputs = dependencies, outputs

    def _rows_read(self, col_selector: ColumnSelector) -> RowsRead:
        rows = (EARLIER, LATER) if self._draws_folds else (EARLIER, OWN, LATER)
        return {
            name: [*product(keys, [OWN]), *product([column], rows)]
            for name, (keys, column, _) in self._selected(col_selector).items()
        }

    def _selected(self, col_selector: ColumnSelector) -> dict[str, Output]:
        groups = {(), *groups_of(col_selector)}
        return {name: output for name, output in self._outputs.items() if output.keys in groups}

    def _looked_up(self, selector: ColumnSelector, columns: Columns, folds: Array) -> Columns:
        places = {}
        for keys in groups_of(selector):
            if keys not in self._totals:
                raise RuntimeError(f"{list(keys)} has no statistics; call fit before transform")
            codes = self._totals[keys].index.codes([as_scalars(columns[k]) for k in keys])
            places[keys] = codes if folds is None else self._cells(codes, folds)
        found: dict[str, Column] = {}
        for name, output in self._outputs.items():
            if (at := places.get(output.keys)) is not None:
                found[name] = take(self._table(output, folds is not None).like(at), at)
        return found

    def _table(self, output: Output, by_fold: bool = False) -> DeviceCopies:
        """Return an output's values by code, or by code and then fold."""
        if (output, by_fold) not in self._tables:
            values = self._values(self._totals[output.keys], output, by_fold)
            self._tables[output, by_fold] = DeviceCopies(values)
        return self._tables[output, by_fold]

    def _cells(self, codes: Array, folds: Array) -> Array:
        xp = namespace_of(folds)  # The codes of strings are on the host.
        return xp.asarray(codes, np.int64) * self._fold_count + folds

    def _folds(self, columns: Columns) -> Array | None:
        return None

    def _named(self, groups: list[Group], columns: Sequence[str]) -> Iterable[tuple[str, Output]]:
        raise NotImplementedError

    def _column_schema(self, name: str, output: Output, inputs: Schema) -> ColumnSchema:
        raise NotImplementedError

    def _values(self, totals: KeyTotals, output: Output, by_fold: bool) -> Numbers:
        raise NotImplementedError


def groups_of(selector: ColumnSelector) -> list[Group]:
    """Return each selected column or group as a tuple of names."""
    entries = selector.grouped_names
    return list(dict.fromkeys((entry,) if isinstance(entry, str) else entry for entry in entries))
