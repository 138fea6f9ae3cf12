"""Cells of text as the values of a column."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from merlin_io.formats.text.column_types import text_type
from merlin_io.formats.text.conventions import Conventions, Style
from merlin_io.formats.text.inference import complete_nested_type, infer_types
from merlin_io.formats.text.nested import load_cell, to_array
from merlin_io.formats.text.scalars import parse_scalars, without_nulls
from merlin_io.formats.text.strings import any_true, is_in, matching, null_where, unparsed
from merlin_io.formats.text_options import TextOptions
from merlin_schema import ColumnSchema

_PLAIN_NUMBER = r"-?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?"
_FLAT_NUMBERS = rf"\[\s*({_PLAIN_NUMBER}((,\s*|\s+){_PLAIN_NUMBER})*\s*)?\]"


def parse_cells(
    strings: pa.Array, column: ColumnSchema, options: TextOptions | None = None
) -> tuple[pa.Array, pa.Array | None]:
    """Return text as a column's values, and the cells that did not parse, if any.

    The values have the type `text_type(column)`, or an inferred one if the dtype is unknown.
    Both arrays are as long as `strings`, and each is null where the other is not.

    Raises:
        UnreadableFileError: A cell is ambiguous, and no other cell or option settles it.
    """
    if isinstance(strings, pa.ChunkedArray):
        strings = strings.combine_chunks()
    sample, arrow = {column.name: strings.cast(pa.string())}, text_type(column)
    declared = {} if pa.types.is_null(arrow) else {column.name: arrow}
    conventions = Conventions(options or TextOptions(), lambda: [sample], declared)
    if not declared:
        arrow = infer_types(lambda _: [sample], {column.name: None}, conventions)[column.name]
    elif pa.types.is_nested(arrow):
        arrow = complete_nested_type(column, sample.values(), conventions)
    return parse_as(sample[column.name], arrow, Style.of(column.name, column, conventions))


def parse_as(cells: pa.Array, arrow: pa.DataType, style: Style) -> tuple[pa.Array, pa.Array | None]:
    """Return cells as values of a type, and those that did not parse, if any."""
    cells = without_nulls(cells, arrow, style)
    if pa.types.is_nested(arrow):
        plain = replace(style, conventions=style.conventions.with_decimal_point())
        values = _parse_nested(cells, arrow, plain)
    else:
        values = parse_scalars(cells, arrow, style)
    if values.null_count == cells.null_count:
        return values, None
    return values, unparsed(cells, values)


def drop_rows(values: pa.Array, rows: set[int]) -> pa.Array:
    """Return the values with null in these rows."""
    if not rows:
        return values
    mask = np.zeros(len(values), bool)
    mask[list(rows)] = True
    return values.take(pa.array(np.arange(len(values)), mask=mask))


def _parse_nested(cells: pa.Array, arrow: pa.DataType, style: Style) -> pa.Array:
    element = arrow.value_type if pa.types.is_list(arrow) else arrow
    numeric = pa.types.is_integer(element) or pa.types.is_floating(element)
    if (
        numeric
        and not style.options.null_values
        and not any_true(pc.invert(matching(cells, _FLAT_NUMBERS)))
    ):
        lists = _split_numbers(cells, arrow, style)
        if not lists.values.null_count:
            return lists
    texts = cells.to_pylist()
    return drop_rows(*to_array([text and load_cell(text, arrow) for text in texts], arrow, style))


def _split_numbers(cells: pa.Array, arrow: pa.DataType, style: Style) -> pa.Array:
    """Parse flat lists of plain numbers without leaving Arrow."""
    inner = pc.ascii_trim(pc.replace_substring(cells, ",", " "), "[] \t\r\n\f")
    words = pc.ascii_split_whitespace(null_where(inner, is_in(inner, [""])))
    values = parse_scalars(words.values, arrow.value_type, style)
    return pa.Array.from_buffers(
        arrow, len(cells), [pc.is_valid(cells).buffers()[1], words.buffers()[1]], children=[values]
    )
