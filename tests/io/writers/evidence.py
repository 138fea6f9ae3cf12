"""Holding what we take from a file's footer against the file's rows. Its one column is `v`."""

import operator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from merlin_io import Dataset, Serial
from merlin_io.formats.parquet.statistics import FooterColumn
from merlin_schema import ColumnSchema, Schema


class Chunk(NamedTuple):
    """The nulls, the least and the greatest value of a row group: by its footer, and in truth."""

    said: tuple
    held: tuple
    is_exact: bool

    @property
    def is_right(self):
        (nulls, low, high), (true_nulls, least, most), is_exact = self
        if is_exact and least is not None and (low, high) != (least, most):
            return False
        in_bounds = low is None or least is None or (low <= least and most <= high)
        return in_bounds and nulls in (None, true_nulls)


def chunks(path):
    with pq.ParquetFile(path) as file:
        footer = FooterColumn(file.metadata, range(1), file.schema_arrow.field("v").type)
        said = [footer.statistics(file.metadata.row_group(g)) for g in range(file.num_row_groups)]
        return [
            Chunk(s[:3], _held(file.read_row_group(group, use_threads=False)["v"]), s.is_exact)
            for group, s in enumerate(said)
        ]


def _held(values):
    """Return the nulls at all levels, and the extremes as stored numbers, NaN aside."""
    nulls = 0
    while pa.types.is_nested(values.type):
        values, nulls = pc.list_flatten(values), nulls + values.null_count
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    kind, nulls = values.type, nulls + values.null_count
    values = values.drop_null()
    if pa.types.is_temporal(kind):
        values = values.cast(f"int{kind.bit_width}")
    if pa.types.is_decimal(kind) and len(values):
        ends = pc.min_max(values).values()
        return nulls, *(int(f"{end.as_py():.{kind.scale}f}".replace(".", "")) for end in ends)
    numbers = values.to_numpy() if pa.types.is_primitive(kind) else np.empty(0)
    numbers = numbers[numbers == numbers]
    return nulls, *((numbers.min().item(), numbers.max().item()) if len(numbers) else (None, None))


def wrong_answers(path, most_groups=3):
    """Return the filters and the rules whose results differ from those of a plain read.

    They ask for the extremes of some row groups, first of those whose footers are wrong.
    """
    found = chunks(path)
    order = sorted(range(len(found)), key=lambda group: found[group].is_right)
    with pq.ParquetFile(path) as file:
        groups = [_values(file.read_row_group(group)["v"]) for group in range(len(found))]
    values, wrong = np.concatenate(groups), []
    with Serial():
        for group in [group for group in order if len(groups[group])][:most_groups]:
            least, most = groups[group].min(), groups[group].max()
            for relation, compare, end in ("<=", operator.le, least), (">=", operator.ge, most):
                end = end.item() if isinstance(end, np.number) else end
                kept = Dataset(path, filters=[("v", relation, end)]).to_arrow()
                if len(kept) != compare(values, end).sum():
                    wrong.append(f"v {relation} {end}")
            # Just inside the extremes, so that this row group breaks both rules.
            inner = groups[group][(least < groups[group]) & (groups[group] < most)]
            if len(inner):
                schema = Schema([ColumnSchema("v", min=inner.min(), max=inner.max())])
                counts = {f.rule: f.rows for f in Dataset(path).check(schema).errors}
                outside = (values < inner.min()).sum(), (values > inner.max()).sum()
                if (counts.get("value.min"), counts.get("value.max")) != outside:
                    wrong.append(f"from {inner.min()} to {inner.max()}")
    return wrong


def _values(column):
    values = column.drop_null().to_numpy()
    return values[values == values]
