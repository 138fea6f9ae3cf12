"""The aggregates of table rules: from a batch to partial results, and from those to values.

Sums are exact, so no result depends on how the rows were divided, or on their order.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import to_numpy
from merlin_schema.arrays.column import Array, Column, Numbers, Strings, namespace_of
from merlin_schema.arrays.devices import array_moved_to
from merlin_schema.arrays.group_ids import group_ids, group_sizes
from merlin_schema.arrays.selection import take
from merlin_schema.arrays.sorting import differs_from_previous, order_by
from merlin_schema.arrays.sums import ExactSums, sums_by_group
from merlin_schema.checking.tally import Aggregates, Group
from merlin_schema.expressions.exact import integers
from merlin_schema.expressions.types import EXACT, ValueType
from merlin_schema.expressions.values import both, column_of, strings_of
from merlin_schema.model.dtype import DType

NAN = "nan"  # As a key, NaN itself would not equal itself.


class Grouping(NamedTuple):
    """A batch's groups, their rows, and each row's position among them if there are several."""

    groups: list[Group]
    sizes: Counter[Group]
    ids: Array | None = None

    def counts(self, mask: Array | None) -> Counter[Group]:
        """Return how many of each group's rows a mask marks. None marks all."""
        if mask is None:
            return self.sizes
        if self.ids is None:
            return Counter({self.groups[0]: _count(mask)})
        counts = group_sizes(self.ids, len(self.groups), mask)
        return Counter(dict(zip(self.groups, counts.tolist(), strict=True)))


def grouping_by(keys: Sequence[Any], rows: int) -> Grouping:
    """Return the groups of a batch with these key columns, which has rows."""
    if not keys:
        return Grouping([()], Counter({(): rows}))
    ids, members, sizes = group_ids(keys)
    groups = list(zip(*(group_keys(take(key, members)) for key in keys), strict=True))
    counted = Counter(dict(zip(groups, sizes.tolist(), strict=True)))
    return Grouping(groups, counted, ids if len(groups) > 1 else None)


def accumulate(into: Aggregates, name: str, function: str, column: Any, grouping: Grouping) -> None:
    """Put what one aggregate needs of a batch into new partial results, under `name`."""
    kept = column.validity
    if function == "count_if":
        into.sums[f"{name}.true"] = grouping.counts(both(kept, column.values))
    into.sums[f"{name}.count"] = grouping.counts(kept)
    if function in ("count", "count_if"):
        return
    if isinstance(column, Strings):
        _accumulate_strings(into, name, function, column, grouping)
        return
    values, xp = column.values, namespace_of(column.values)
    values = values.view(np.uint8) if values.dtype == bool else values
    if values.dtype.kind == "f" and not (finite := xp.isfinite(values)).all():
        odd = {NAN: xp.isnan(values), "inf": values == math.inf, "-inf": values == -math.inf}
        for kind, mask in odd.items():
            into.sums[f"{name}.{kind}"] = grouping.counts(both(kept, mask))
        kept = both(kept, ~odd[NAN] if function in ("min", "max") else finite)
    elif kept is not None and function not in ("min", "max"):
        values, kept = values * kept, None  # Zeros add nothing, and this is quicker than a filter.
    ids = None if grouping.ids is None else array_moved_to(grouping.ids, xp)
    if kept is not None:
        values, ids = values.compress(kept), None if ids is None else ids.compress(kept)
    if function in ("min", "max"):
        extremes = _extremes(values, ids, grouping.groups, function)
        (into.least if function == "min" else into.greatest)[name] = extremes
        return
    totals, squares = sums_by_group(values, ids, len(grouping.groups), function == "stddev")
    into.sums[f"{name}.total"] = Counter(dict(zip(grouping.groups, totals, strict=True)))
    if function == "stddev":
        into.sums[f"{name}.squares"] = Counter(dict(zip(grouping.groups, squares, strict=True)))


def result(partial: Aggregates, name: str, function: str, given: DType, group: Group) -> Any:
    """Return one group's aggregate of values of type `given`, as a column stores it."""

    def summed(part: str) -> int:
        return partial.sum_of(f"{name}.{part}", group)

    if function == "count distinct":
        return partial.sum_of(f"{name}.distinct", (group_label(group),))
    count = summed("count")
    if function == "count":
        return count
    if count < (2 if function == "stddev" else 1):
        return None
    if function == "count_if":
        return summed("true")
    if function in ("min", "max"):  # NaN counts as the greatest value.
        extreme = (partial.least if function == "min" else partial.greatest)[name].get(group)
        is_nan = extreme is None or (function == "max" and summed(NAN))
        return math.nan if is_nan else extreme
    if odd := [float(kind) for kind in (NAN, "inf", "-inf") if summed(kind)]:
        return math.nan if function == "stddev" else sum(odd)
    sums, unit = ExactSums(count, summed("total"), summed("squares")), 10 ** (given.scale or 0)
    if function == "stddev":
        return sums.deviation / unit
    if function == "avg":
        return sums.total_over(count * unit)
    return sums.total_over(1) if given.is_float else sums.whole_total


def stored_column(kind: ValueType, values: Sequence[Any]) -> Column:
    """Return keys or results as a column."""
    if kind.kind not in EXACT:
        return column_of(kind, [math.nan if value == NAN else value for value in values])
    validity = np.array([value is not None for value in values], bool)
    return Numbers(kind.dtype, integers([value or 0 for value in values]), validity)


def group_label(group: Group) -> bytes:
    """Return what stands for a group among the keys of a distinct count."""
    return repr(group).encode() if group else b""


def group_keys(column: Column) -> list[Any]:
    """Return single values as a group's keys hold them."""
    if isinstance(column, Strings):
        values: list[Any] = strings_of(column).cast(pa.large_binary()).to_pylist()
    else:
        assert isinstance(column, Numbers)
        values = [value + 0 if value == value else NAN for value in column.values.tolist()]
    if column.validity is None:
        return values
    return [v if valid else None for v, valid in zip(values, column.validity.tolist(), strict=True)]


def _accumulate_strings(
    into: Aggregates, name: str, function: str, column: Strings, grouping: Grouping
) -> None:
    """Find the extremes among the strings' ranks."""
    import pyarrow.compute as pc

    encoded = column.strings.cast(pa.large_binary()).dictionary_encode()
    order = pc.sort_indices(encoded.dictionary)
    ranks = np.append(np.argsort(to_numpy(order)), 0)[column.spread(to_numpy(encoded.indices))]
    numbered = Numbers(column.dtype, ranks, column.validity)
    accumulate(into, name, function, numbered, grouping)
    extremes = (into.least if function == "min" else into.greatest)[name]
    ordered = encoded.dictionary.take(order)
    extremes.update({group: ordered[rank].as_py() for group, rank in extremes.items()})


def _extremes(values: Array, ids: Array | None, groups: list[Group], end: str) -> dict[Group, Any]:
    """Adding 0 to each leaves no -0.0, which would win or lose by the order of the rows."""
    if not len(values):
        return {}
    if ids is None:
        extreme = values.min() if end == "min" else values.max()
        return {groups[0]: (extreme if values.dtype == object else extreme.item()) + 0}
    if namespace_of(values) is np:
        extremes, found = np.zeros(len(groups), values.dtype), np.zeros(len(groups), bool)
        extremes[ids], found[ids] = values, True
        (np.minimum if end == "min" else np.maximum).at(extremes, ids, values)
        ids, values = np.flatnonzero(found), extremes[found]
    else:
        order = order_by([ids, values])[:: 1 if end == "min" else -1]
        firsts = order[differs_from_previous([ids[order]])]
        ids, values = ids[firsts], values[firsts]
    return {groups[at]: v + 0 for at, v in zip(ids.tolist(), values.tolist(), strict=True)}


def _count(mask: Array) -> int:
    return int(np.count_nonzero(mask) if namespace_of(mask) is np else mask.sum())
