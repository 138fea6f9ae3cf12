"""The aggregates of table rules: from a batch to partial results, and from those to values.

Sums are exact, so no result depends on how the rows were divided, or on their order.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_numpy, to_numpy
from merlin_schema.arrays.column import Array, Column, Numbers, Strings, namespace_of, to_host
from merlin_schema.arrays.devices import array_moved_to
from merlin_schema.arrays.group_ids import group_extremes, group_ids, group_sizes
from merlin_schema.arrays.selection import take
from merlin_schema.arrays.sums import DIGIT_BITS, ExactSums, digits_by_group
from merlin_schema.checking.tally import Aggregates, Group
from merlin_schema.expressions import Aggregate
from merlin_schema.expressions.exact import integers
from merlin_schema.expressions.types import EXACT, ValueType
from merlin_schema.expressions.values import both, column_of, strings_of
from merlin_schema.model.dtype import DType

NAN = "nan"  # As a key, NaN itself would not equal itself.


class Grouping(NamedTuple):
    """A batch's groups.

    Attributes:
        at: Their positions in the partial results.
        sizes: Their rows.
        ids: Each row's position among them, if there are several.
    """

    at: Array
    sizes: Array
    ids: Array | None

    def counts(self, mask: Array | None) -> Array:
        """Return how many of each group's rows a mask marks. None marks all."""
        if mask is None:
            return self.sizes
        if self.ids is None:
            return int(np.count_nonzero(mask) if namespace_of(mask) is np else mask.sum())
        return group_sizes(self.ids, len(self.at), mask)


def add_rows(into: Aggregates, keys: Sequence[Any], rows: int) -> Grouping | None:
    """Count a batch's rows by these key columns. Return its groups, unless there are too many."""
    groups: Iterable[Group] = [()]
    ids, sizes = None, np.array([rows])
    if keys and not into.has_too_many_groups:
        ids, members, sizes = group_ids(keys)
        groups = zip(*(_key_values(take(key, members)) for key in keys), strict=True)
    if (at := into.positions(groups)) is None:
        return None
    into.add("rows", at, sizes)
    return Grouping(at, sizes, ids if len(at) > 1 else None)


def accumulate(into: Aggregates, call: Aggregate, column: Any, grouping: Grouping) -> None:
    """Add what one aggregate needs of a batch to the partial results."""
    name, function, kept = call.name, call.function, column.validity
    if function == "count_if":
        into.add(f"{name}.true", grouping.at, grouping.counts(both(kept, column.values)))
    into.add(f"{name}.count", grouping.at, grouping.counts(kept))
    if function in ("count", "count_if"):
        return
    values, ordered = _ranks(column) if isinstance(column, Strings) else (column.values, None)
    values, xp = values.view(np.uint8) if values.dtype == bool else values, namespace_of(values)
    if values.dtype.kind == "f" and not (finite := xp.isfinite(values)).all():
        odd = {NAN: xp.isnan(values), "inf": values == math.inf, "-inf": values == -math.inf}
        for kind, mask in odd.items():
            into.add(f"{name}.{kind}", grouping.at, grouping.counts(both(kept, mask)))
        kept = both(kept, ~odd[NAN] if function in ("min", "max") else finite)
    elif kept is not None and function not in ("min", "max"):
        values, kept = values * kept, None  # Zeros add nothing, and this is quicker than a filter.
    ids = None if grouping.ids is None else array_moved_to(grouping.ids, xp)
    if kept is not None:
        values, ids = values.compress(kept), None if ids is None else ids.compress(kept)
    if function not in ("min", "max"):
        digits = digits_by_group(values, ids, len(grouping.at), function == "stddev")
        for (degree, place), each in digits.items():
            into.add(f"{name}.{'total' if degree == 1 else 'squares'}", grouping.at, each, place)
    elif len(values):
        ids, ends = map(to_host, group_extremes(values, ids, len(grouping.at), function))
        # Adding 0 leaves no -0.0, which would win or lose by the order of the rows.
        ends = ends + 0 if ordered is None else ordered.take(from_numpy(ends)).to_pylist()
        into.keep(name, function, grouping.at[ids], np.array(ends, object))


def sums_of(partial: Aggregates, name: str, point: int = 0) -> list[int]:
    """Return each group's sum of a quantity, in steps of 2^-`point`."""
    sums = np.zeros(len(partial.groups), object)
    for (own, place), digits in partial.sums.items():
        if own == name and digits.any():
            sums[: len(digits)] += digits.astype(object) << place * DIGIT_BITS + point
    return list(sums)


def results(partial: Aggregates, call: Aggregate) -> list[Any]:
    """Return an aggregate's value for each group, as a column stores it."""
    name, function = call.name, call.function
    if call.argument is None:
        return sums_of(partial, "rows")
    if function == "count distinct":
        return [partial.distinct.get(name, {}).get(group_label(g), 0) for g in partial.groups]
    counts = sums_of(partial, f"{name}.count")
    if function == "count":
        return counts
    values: list[Any]
    if function == "count_if":
        values = sums_of(partial, f"{name}.true")
    elif function in ("min", "max"):  # NaN counts as the greatest value.
        ends = partial.padded(partial.extremes.get((name, function)), None)
        values = [
            math.nan if end is None or (nans and function == "max") else end
            for end, nans in zip(ends, sums_of(partial, f"{name}.{NAN}"), strict=True)
        ]
    else:
        values = _moments(partial, call, call.argument.type.dtype, counts)
    least = 2 if function == "stddev" else 1
    return [value if count >= least else None for value, count in zip(values, counts, strict=True)]


def _moments(partial: Aggregates, call: Aggregate, given: DType, counts: list[int]) -> list[Any]:
    """Return each group's `sum`, `avg` or `stddev`."""
    name, unit = call.name, 10 ** (given.scale or 0)
    point = -DIGIT_BITS * min([0, *(at for own, at in partial.sums if own == f"{name}.total")])
    totals = sums_of(partial, f"{name}.total", point)
    squares = sums_of(partial, f"{name}.squares", 2 * point)
    sums = map(ExactSums, counts, totals, squares, repeat(point))
    if call.function == "stddev":
        values = [each.deviation / unit for each in sums]
    elif call.function == "avg":
        values = [each.total_over((each.count or 1) * unit) for each in sums]
    else:
        values = [each.total_over(1) if given.is_float else each.whole_total for each in sums]
    odd: dict[int, float] = {}  # The sums of the values that are not finite.
    for kind in (NAN, "inf", "-inf"):
        for at in np.flatnonzero(partial.sums.get((f"{name}.{kind}", 0), ())).tolist():
            odd[at] = odd.get(at, 0) + (math.nan if call.function == "stddev" else float(kind))
    return [odd.get(at, value) for at, value in enumerate(values)]


def stored_column(kind: ValueType, values: Sequence[Any]) -> Column:
    """Return keys or results as a column."""
    if kind.kind not in EXACT:
        return column_of(kind, [math.nan if value == NAN else value for value in values])
    validity = np.array([value is not None for value in values], bool)
    return Numbers(kind.dtype, integers([value or 0 for value in values]), validity)


def group_label(group: Group) -> bytes:
    """Return what stands for a group among the keys of a distinct count."""
    return repr(group).encode() if group else b""


def _key_values(column: Any) -> list[Any]:
    """Return single values as a group's keys hold them."""
    if isinstance(column, Strings):
        values: list[Any] = strings_of(column).cast(pa.large_binary()).to_pylist()
    elif column.values.dtype.kind == "f":
        values = [value + 0 if value == value else NAN for value in column.values.tolist()]
    else:
        values = column.values.tolist()
    if column.validity is None:
        return values
    return [v if valid else None for v, valid in zip(values, column.validity.tolist(), strict=True)]


def _ranks(column: Strings) -> tuple[Array, pa.Array]:
    """Return each row's position among the distinct strings in order, and those."""
    import pyarrow.compute as pc

    encoded = column.strings.cast(pa.large_binary()).dictionary_encode()
    order = pc.sort_indices(encoded.dictionary)
    ranks = np.append(np.argsort(to_numpy(order)), 0)[column.spread(to_numpy(encoded.indices))]
    return ranks, encoded.dictionary.take(order)
