"""Features from the earlier rows of each key: lags and rolling windows."""

import datetime
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from numbers import Integral
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.nodes.operator import EARLIER, OWN, RowsRead
from merlin_dag.ops.bases import (
    BuiltIn,
    Columns,
    check_key,
    check_numeric,
    per_column,
    raise_errors,
)
from merlin_dag.ops.groupby import aggregate_names, aggregated
from merlin_dag.ops.kernels.numbers import as_scalars
from merlin_dag.ops.kernels.windows import Windows, take_or_null
from merlin_dag.ops.output_schemas import ROLE_TAGS
from merlin_dag.ops.windows.frames import ONNX_ADVICE, Frames, of_another_row
from merlin_dag.ops.windows.times import as_length, as_unit, check_time, in_ticks, tick_of
from merlin_dag.plan.column_types import order_refusal
from merlin_schema import ColumnSchema, Finding, Schema, Tags
from merlin_schema.arrays.categoricals import has_own_order
from merlin_schema.arrays.selection import take
from merlin_schema.model.values import as_names

Names = str | Sequence[str]
Window = int | str | datetime.timedelta

_OF_NUMBERS = ("sum", "mean", "std", "var")
_OF_OWN_VALUES = ("min", "max", "first", "last", "list")


class _LookingBack(BuiltIn):
    """Gives each row something of the strictly earlier rows of its key."""

    _reads_unselected = True
    _needs_history, _onnx_advice = True, ONNX_ADVICE

    def __init__(self, by: Names, order: Names) -> None:
        self.by, self.order = list(as_names(by, "by")), list(as_names(order, "order"))
        if not (self.by and self.order):
            raise ValueError(f"{self.label} needs a key column in by, and a time column in order")
        self.partition_keys, self.dependencies = self.by, [*self.by, *self.order]
        self._time_column, self._raw_keys = self.order[0], self.by

    def column_mapping(self, col_selector: ColumnSelector) -> dict[str, list[str]]:
        """Return each output with its column."""
        return {output: [name] for output, name, *_ in self._outputs(col_selector)}

    def _outputs(self, selector: ColumnSelector) -> Iterator[tuple[str, str, str, Any]]:
        """Yield each output's name, its column, its aggregate and its window."""
        raise NotImplementedError

    def _key_errors(self, schema: Schema, needs_unit: bool) -> Iterator[Finding]:
        yield from check_time(schema[self.order[0]], needs_unit)
        for name in (*self.by, *self.order[1:]):
            yield from check_key(schema[name])

    def _rows_read(self, col_selector: ColumnSelector) -> RowsRead:
        own = [(name, OWN) for name in (*self.by, self.order[0])]
        return {output: [*own, (name, EARLIER)] for output, name, *_ in self._outputs(col_selector)}

    def _logical_types(
        self, col_selector: ColumnSelector, given: Mapping[str, pa.Field]
    ) -> dict[str, pa.Field]:
        outputs = [one for one in self._outputs(col_selector) if one[1] in given]
        for name in (
            *self.order,
            *(name for _, name, kind, _ in outputs if kind in ("min", "max")),
        ):
            if name in given and has_own_order(given[name]):
                raise order_refusal(name, given[name])
        return {output: given[name] for output, name, kind, _ in outputs if kind in _OF_OWN_VALUES}


class Lag(_LookingBack):
    """Gives `<column>_lag_<n>`: the value `n` rows earlier for the same key, or null.

    Only rows with a strictly earlier time count. The rows keep their order.

    Args:
        by: The key columns. Null is a key like any other.
        order: The column of times or numbers. A row with a null there has no earlier rows, and
            no other row sees it. Further columns here break ties. Any ties that remain are broken
            by the values of the column that is lagged.
        n: How many rows to go back, or a list of several.
    """

    def __init__(self, by: Names, order: Names, n: int | Sequence[int] = 1) -> None:
        super().__init__(by, order)
        self.n = [_as_rows(one, "n") for one in _listed(n, "n")]

    def compute_output_schema(self, input_schema: Schema, col_selector: ColumnSelector) -> Schema:
        """Return each column's type and tags, less those that make it a target or an id."""
        raise_errors(self._key_errors(input_schema, needs_unit=False))
        return Schema(
            of_another_row(input_schema[name]).without_tags(ROLE_TAGS).with_name(output)
            for output, name, _, _ in self._outputs(col_selector)
        )

    def transform(self, col_selector: ColumnSelector, transformable: Columns) -> Columns:
        """Return the lags for a batch that has all rows of its keys."""
        frames, result = Frames(transformable, self.by, self.order), {}
        firsts, stops = frames.firsts[frames.places], frames.stops[frames.places]
        for name in col_selector.names:
            events = frames.events(transformable[name])
            for output, _, _, n in self._outputs(ColumnSelector([name])):
                result[output] = take_or_null(events, stops - n, stops - n >= firsts)
        return result

    def _outputs(self, selector: ColumnSelector) -> Iterator[tuple[str, str, str, Any]]:
        return ((f"{name}_lag_{n}", name, "last", n) for name in selector.names for n in self.n)


class Rolling(_LookingBack):
    """Gives `<column>_<aggregate>_<window>`, over the strictly earlier rows of the same key.

    The rows keep their order. `by` and `order` are as for `Lag`.

    Args:
        by: The key columns.
        order: The column of times or numbers, and any more that order rows at one instant.
        window: A length of time such as `"7d"`, which takes in a row exactly that old; a number of
            rows; or a list of several.
        aggs: One or several of count, sum, mean, std, var, min and max, which skip null and NaN,
            and first, last and list, which go from oldest to newest; or a dict of those by column.
        unit: What `order` counts if it holds plain numbers, such as `"s"` for epoch seconds.
    """

    def __init__(
        self,
        by: Names,
        order: Names,
        window: Window | Sequence[Window],
        aggs: Names | Mapping[str, Names] = "count",
        unit: str | None = None,
    ) -> None:
        super().__init__(by, order)
        self.window = list(dict.fromkeys(map(_as_window, _listed(window, "window"))))
        known = ("count", *_OF_NUMBERS, *_OF_OWN_VALUES)
        self.aggs = per_column(aggs, lambda given: aggregate_names(given, known))
        self.unit = as_unit(unit)

    def compute_output_schema(self, input_schema: Schema, col_selector: ColumnSelector) -> Schema:
        """Return the aggregates, in the types that `Groupby` gives them."""
        raise_errors(dict.fromkeys(self._column_errors(input_schema, col_selector)))
        columns, lists = [], dict[Any, list[str]]()
        for output, name, aggregate, window in self._outputs(col_selector):
            column = _over_window(input_schema[name], aggregate, window)
            columns.append(column.without_tags(ROLE_TAGS).with_name(output))
            lists.setdefault(window, []).extend([output] * (aggregate == "list"))
        return Schema(columns, equal_lengths=[names for names in lists.values() if names[1:]])

    def transform(self, col_selector: ColumnSelector, transformable: Columns) -> Columns:
        """Return the aggregates for a batch that has all rows of its keys."""
        outputs = list(self._outputs(col_selector))
        ordered = {name for _, name, kind, w in outputs if kind != "count" or isinstance(w, int)}
        frames = Frames(transformable, self.by, self.order)
        tick = tick_of(as_scalars(transformable[self.order[0]]).dtype, self.unit)
        starts = {
            w: frames.last(w) if isinstance(w, int) else frames.within(in_ticks(w, tick))
            for w in self.window
        }
        result = {}
        with np.errstate(all="ignore"):
            for name, of_column in groupby(outputs, itemgetter(1)):
                events = frames.events(transformable[name], name in ordered)
                for window, of_window in groupby(of_column, itemgetter(3)):
                    windows = Windows(name, events, starts[window], frames.stops)
                    for output, _, aggregate, _ in of_window:
                        result[output] = take(getattr(windows, aggregate)(), frames.places)
        return result

    def _outputs(self, selector: ColumnSelector) -> Iterator[tuple[str, str, str, Any]]:
        for name in selector.names:
            kinds = self.aggs.get(name, ()) if isinstance(self.aggs, dict) else self.aggs
            yield from ((f"{name}_{k}_{w}", name, k, w) for w in self.window for k in kinds)

    def _column_errors(self, schema: Schema, selector: ColumnSelector) -> Iterator[Finding]:
        is_timed = any(isinstance(window, str) for window in self.window)
        yield from self._key_errors(schema, needs_unit=is_timed and self.unit is None)
        for name in self.aggs if isinstance(self.aggs, dict) else ():
            if name not in selector.names:
                message = f"aggs names `{name}`, which is not among the selected columns"
                yield Finding("column.missing", name, message, "select it, or take it out of aggs")
        for _, name, aggregate, _ in self._outputs(selector):
            is_extreme = aggregate in ("min", "max")
            if is_extreme or aggregate in _OF_NUMBERS:
                yield from check_key(schema[name])
                if not (is_extreme and schema[name].dtype.is_temporal):
                    yield from check_numeric(schema[name])


def _over_window(column: ColumnSchema, aggregate: str, window: int | str) -> ColumnSchema:
    """Unlike a group, a window may be empty, and a row may be in several."""
    result = aggregated(of_another_row(column), aggregate)
    if aggregate == "list":
        lengths = (0, window if isinstance(window, int) else None)
        nulls = aggregated(column, aggregate).allow_null_elements
        result = result.with_facts(allow_null_elements=nulls)
        return result.with_shape((None, lengths, *column.shape.list_dims))
    if aggregate in _OF_OWN_VALUES:
        return result
    return result.with_tags(Tags.CONTINUOUS)


def _listed(value: Any, argument: str) -> list[Any]:
    listed = list(value) if isinstance(value, list | tuple | range) else [value]
    if not listed:
        raise ValueError(f"{argument} is empty")
    return listed


def _as_rows(value: Any, argument: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 0 < int(value) < 2**31:
        raise ValueError(f"{argument} counts rows from 1, as no row sees itself; got {value!r}")
    return int(value)


def _as_window(value: Any) -> int | str:
    if isinstance(value, Integral) and not isinstance(value, np.timedelta64):
        return _as_rows(value, "window")
    if not in_ticks(length := as_length(value, "window"), 1):
        raise ValueError(f"a window of {length} would always be empty")
    return length
