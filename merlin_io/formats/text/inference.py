"""Type inference, for the columns that no schema gives a type."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from merlin_io.formats.text.column_types import (
    element_type,
    in_lists,
    read_type,
    text_type,
    type_of,
    unified,
)
from merlin_io.formats.text.conventions import AmbiguousCellError, Conventions, Style
from merlin_io.formats.text.dates import arrow_reads, iso_pattern
from merlin_io.formats.text.nested import ListItem, load_cell
from merlin_io.formats.text.scalars import parse_scalars, without_nulls
from merlin_io.formats.text.strings import any_true, matching, unparsed
from merlin_schema import ColumnSchema

Guesses = Mapping[str, pa.DataType]
_LIST_SAMPLES = 32
_STAMPS = [pa.timestamp(unit, zone) for zone in (None, "UTC") for unit in ("us", "ns")]
_NUMBERS = [pa.int64(), pa.uint64(), pa.float64()]
# What inference can give. No type holds all the values of one that comes later.
SCALARS = [pa.null(), pa.bool_(), pa.time64("us"), *_NUMBERS, pa.date32(), *_STAMPS, pa.string()]
# The first value narrows the choice, which spares most columns most attempts.
_CANDIDATES = {
    r"true|false": [pa.bool_()],
    r"\d\d?:\d\d.*": [pa.time64("us")],
    r"(\d+([-/.])\d\d?\2\d+|(\w+,? )?\w+[- ]\w+,?[- ]\d{4})([T, ].*)?": [pa.date32(), *_STAMPS],
    r"-?([.,]?\d[\d\W]*(e[-+]?\d+)?|nan|inf(inity)?)": _NUMBERS,
}
_PLAIN = {
    pa.null(): "",
    pa.bool_(): "(?i:true|false)",
    pa.int64(): r"0|-?[1-9]\d{0,17}",
    pa.float64(): r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d\d?)?|nan|NaN",
}


def infer_types(
    samples: Callable[[Guesses], Iterable[Mapping[str, pa.Array]]],
    columns: Mapping[str, pa.DataType | None],
    conventions: Conventions,
) -> dict[str, pa.DataType]:
    """Return for each column the first type that holds all its sampled cells without loss.

    A column with nothing in it gets Arrow's null type.

    Args:
        samples: Takes the current guesses, which change while it runs, and yields those columns.
            After its first sample it may leave out cells that fit a guess.
        columns: For each, the only type to try before string, or None to try them all.
    """
    choices = {name: [arrow, pa.string()] for name, arrow in columns.items() if arrow}
    written, guesses = set(), {n: t or pa.null() for n, t in columns.items() if t != pa.string()}
    while guesses:
        widened = set()  # A type that a later sample brings in must suit the earlier ones too.
        for index, sample in enumerate(samples(guesses)):
            for name in guesses.keys() & sample.keys():
                style = Style(name, conventions, inferred=True)
                if len(cells := without_nulls(sample[name], pa.null(), style).drop_null()):
                    choices.setdefault(name, _candidates(cells[0].as_py(), style))
                    # One cell rules out most wrong types, and those are the slowest to try.
                    while not all(fits(c, choices[name][0], style) for c in (cells[:1], cells)):
                        del choices[name][0]
                        widened.update([name] if index and guesses[name] != pa.null() else [])
                    guesses[name] = choices[name][0]
                elif not fits(sample[name], pa.null(), style):
                    written.add(name)  # So far it has only spellings of null, which may be text.
                if guesses[name] == pa.string():
                    del guesses[name]
            if not guesses:
                break
        guesses = {name: guesses[name] for name in widened & guesses.keys()}
    empty = {name: pa.string() if name in written else pa.null() for name in columns}
    return empty | {name: types[0] for name, types in choices.items()}


def fits(cells: pa.Array, arrow: pa.DataType, style: Style) -> bool:
    """Return whether a type holds all the cells without loss. The null type holds empty ones."""
    cells = without_nulls(cells, pa.string() if arrow == pa.null() else arrow, style)
    try:
        return bool(parse_scalars(cells, arrow, style).null_count == cells.null_count)
    except AmbiguousCellError:  # Either reading will do here. Reading the column raises it again.
        either = style.conventions.with_decimal_point()
        either.options = replace(either.options, thousands=None, date_format="day-first")
        return not pa.types.is_integer(arrow) and fits(
            cells, arrow, replace(style, conventions=either)
        )


def plain_pattern(first: pa.Array, arrow: pa.DataType, style: Style) -> str | None:
    """Return a pattern for cells that surely fit a type, if a column's `first` cells are such."""
    pattern = _PLAIN.get(arrow)
    if pa.types.is_temporal(arrow) and not pa.types.is_time(arrow) and arrow_reads(arrow, style):
        pattern = iso_pattern(arrow, strict=True)
    if pattern is None or (
        arrow == pa.float64() and style.conventions.decimal_mark(style.column, search=False) != "."
    ):
        return None
    nulls = unparsed(first, without_nulls(first, pa.null(), style)).drop_null().unique()
    pattern = "|".join([pattern, "", *map(re.escape, filter(None, nulls.to_pylist()))])
    return None if any_true(pc.invert(matching(first, pattern))) else pattern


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
        element = infer_types(lambda _: samples, {column.name: None}, plain)[column.name]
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
            return [*stated, *types, pa.string()]
    return [*stated, pa.string()]
