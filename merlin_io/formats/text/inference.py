"""Type inference, for the columns that no schema gives a type."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from merlin_io.formats.text.column_types import (
    element_type,
    in_lists,
    read_type,
    text_type,
    type_of,
    unified,
)
from merlin_io.formats.text.conventions import AmbiguousCellError, Conventions, Samples, Style
from merlin_io.formats.text.nested import ListItem, load_cell
from merlin_io.formats.text.scalars import parse_scalars, without_nulls
from merlin_schema import ColumnSchema

_LIST_SAMPLES = 32
_STAMPS = [pa.timestamp(unit, zone) for zone in (None, "UTC") for unit in ("us", "ns")]
# The first value narrows the choice, which spares most columns most attempts.
_CANDIDATES = {
    r"true|false": [pa.bool_()],
    r"\d\d?:\d\d.*": [pa.time64("us")],
    r"(\d+([-/.])\d\d?\2\d+|(\w+,? )?\w+[- ]\w+,?[- ]\d{4})([T, ].*)?": [pa.date32(), *_STAMPS],
    r"-?([.,]?\d[\d\W]*(e[-+]?\d+)?|nan|inf(inity)?)": [pa.int64(), pa.uint64(), pa.float64()],
}


def infer_types(
    samples: Samples, columns: Sequence[str], conventions: Conventions
) -> dict[str, pa.DataType]:
    """Return for each column the first type that holds all its sampled cells without loss.

    A column with nothing in it gets Arrow's null type.
    """
    choices: dict[str, list[pa.DataType]] = {}
    written: set[str] = set()
    again = bool(columns)
    while again:
        again = False  # A type that a later sample brings in must suit the earlier ones too.
        for index, sample in enumerate(samples()):
            for name in columns:
                style = Style(name, conventions, inferred=True)
                if len(without_nulls(sample[name], pa.string(), style).drop_null()):
                    written.add(name)
                cells = without_nulls(sample[name], pa.null(), style).drop_null()
                if not len(cells):
                    continue
                if name not in choices:
                    choices[name] = _candidates(cells[0].as_py(), style)
                while choices[name] and not _parses_as(choices[name][0], cells, style):
                    del choices[name][0]
                    again = again or (index > 0 and bool(choices[name]))
    return {
        name: [*choices.get(name, ()), pa.string()][0] if name in written else pa.null()
        for name in columns
    }


def complete_nested_type(
    column: ColumnSchema, parts: Iterable[pa.Array], conventions: Conventions
) -> pa.DataType:
    """Return the type of a column of lists or structs, with what its schema leaves open."""
    declared, element = text_type(column), element_type(column)
    if not (column.allow_flat or pa.types.is_null(element) or pa.types.is_struct(element)):
        return declared
    style = Style(column.name, conventions)
    loaded = (
        [
            load_cell(text, declared)
            for text in without_nulls(part, declared, style).drop_null().to_pylist()
        ]
        for part in parts
    )
    if pa.types.is_struct(element):
        seen = pa.null()
        for values in loaded:
            seen = unified(seen, type_of([value for value in values if type(value) is not str]))
        return read_type(seen, column)
    depth = len(column.shape.list_dims)
    if pa.types.is_null(element):
        words = (pa.array(list(_list_items(values)), pa.string()) for values in loaded)
        samples = [{column.name: part} for part in itertools.islice(words, _LIST_SAMPLES)]
        plain = conventions.with_decimal_point()
        element = infer_types(lambda: samples, [column.name], plain)[column.name]
    elif first := next((value for values in loaded for value in values if value), None):
        depth = 0  # The values may come flat, and the first one shows whether they do.
        while type(first) is list:
            first, depth = (first and first[0]) or None, depth + 1
    return in_lists(element, depth)


def _list_items(values: list[Any]) -> Iterator[str]:
    for value in values:
        if type(value) is list:
            yield from _list_items(value)
        elif isinstance(value, ListItem):
            yield value


def _candidates(first: str, style: Style) -> list[pa.DataType]:
    stated = [pa.date32(), *_STAMPS] if "%" in (style.options.date_format or "") else []
    for pattern, types in _CANDIDATES.items():
        if len(first) < 100 and re.fullmatch(pattern, first, re.IGNORECASE):
            return [*stated, *types]
    return stated


def _parses_as(arrow: pa.DataType, cells: pa.Array, style: Style) -> bool:
    try:
        return not parse_scalars(cells, arrow, style).null_count
    except AmbiguousCellError:
        return not pa.types.is_integer(arrow)  # Reading the column raises it again.
