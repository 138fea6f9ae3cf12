"""Single values as the text that reports show."""

from decimal import Decimal

import numpy as np

from merlin_schema.arrays.arrow import string_buffers
from merlin_schema.arrays.column import Column, Lists, Numbers, Strings, Structs, to_host
from merlin_schema.model.dtype import DType, ElementType
from merlin_schema.text import LONGEST_SHOWN, shortened


def value_text(column: Numbers | Strings, index: int) -> str:
    """Return one value of a column as text."""
    if isinstance(column, Strings):
        offsets, data = string_buffers(column.strings)
        at = index if column.codes is None else int(column.codes[index])
        return bytes_text(data[offsets[at] : offsets[at + 1]].tobytes())
    value = to_host(column.values[index : index + 1])[0]
    if column.dtype.element_type is ElementType.Bool:
        return str(bool(value)).lower()
    return str(value) if column.dtype.is_float else integer_text(column.dtype, int(value))


def cell_text(column: Column, index: int) -> str:
    """Return one row of any column as text, with strings in quotes."""
    if column.validity is not None and not column.validity[index]:
        return "null"
    if isinstance(column, Lists):
        items = range(*column.offsets[index : index + 2].tolist())[:LONGEST_SHOWN]
        return shortened(f"[{', '.join(cell_text(column.items, at) for at in items)}]")
    if isinstance(column, Structs):
        fields = (f"{name}: {cell_text(field, index)}" for name, field in column.fields.items())
        return shortened(f"{{{', '.join(fields)}}}")
    text = value_text(column, index)
    return f"'{text}'" if isinstance(column, Strings) else text


def bytes_text(value: bytes) -> str:
    """Return bytes as text, cut short if they are many."""
    return shortened(value[: 4 * LONGEST_SHOWN + 4].decode(errors="backslashreplace"))


def integer_text(dtype: DType, value: int) -> str:
    """Return the integer, decimal or time that a column of `dtype` stores as `value`."""
    unit = dtype.element_unit.value if dtype.element_unit else "D"
    match dtype.element_type:
        case ElementType.Decimal:
            return format(Decimal(f"{value}e{-(dtype.scale or 0)}"), "f")
        case ElementType.Duration:
            return f"{value} {unit}"
        case ElementType.Date | ElementType.DateTime | ElementType.Time:
            text = str(np.array(value, np.int64).view(f"M8[{unit}]"))
            text = text.rstrip("0").rstrip(".") if "." in text else text
            if dtype.element_type is ElementType.Time:
                return text.removeprefix("1970-01-01T")
            return text + ("Z" if dtype.zone else "")
    return str(value)
