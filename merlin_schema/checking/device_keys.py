"""Exact repeats among values that are on a device, of which only examples leave it."""

from collections.abc import Sequence

import pyarrow as pa

from merlin_schema.arrays.arrow import from_numpy
from merlin_schema.arrays.column import Array, namespace_of, to_host
from merlin_schema.arrays.sorting import differs_from_previous, order_by

POSITION = ("file", "row", "item")


class DeviceKeys(dict[str, Array]):
    """The columns of a key table."""

    @property
    def nbytes(self) -> int:
        """The memory that they take."""
        return sum(array.nbytes for array in self.values())


def keys_at(keys: DeviceKeys, rows: Array) -> DeviceKeys:
    """Return some rows, by their positions or by a mask."""
    return DeviceKeys({name: array[rows] for name, array in keys.items()})


def on_host(keys: DeviceKeys | pa.Table) -> pa.Table:
    """Return keys as a key table."""
    if not isinstance(keys, DeviceKeys):
        return keys
    return pa.table({name: from_numpy(to_host(array)) for name, array in keys.items()})


def split_repeats(parts: Sequence[DeviceKeys]) -> tuple[DeviceKeys, DeviceKeys]:
    """Return the first of each value, by place, and the later ones."""
    xp = namespace_of(parts[0]["hash"])
    keys = DeviceKeys({name: xp.concatenate([part[name] for part in parts]) for name in parts[0]})
    if differs_from_previous([xp.sort(keys["hash"])]).all():
        return keys, keys_at(keys, slice(0))
    values = [array for name, array in keys.items() if name.startswith(("body", "kind"))]
    order = order_by([*values, *(keys[name] for name in POSITION if name in keys)])
    is_first = differs_from_previous([array[order] for array in values])
    return keys_at(keys, order[is_first]), keys_at(keys, order[~is_first])


def first_in_each_row(keys: DeviceKeys) -> DeviceKeys:
    """Return the first key of each row, in the order of the rows."""
    order = order_by([keys[name] for name in POSITION if name in keys])
    return keys_at(keys, order[differs_from_previous([keys["file"][order], keys["row"][order]])])
