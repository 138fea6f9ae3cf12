"""The shape of a column's lists, and lists that must line up within a row."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Self

from merlin_schema.arrays.column import Array, Column, Lists
from merlin_schema.arrays.devices import common_namespace
from merlin_schema.constraints.batch_tests import FoundType, ListTest, outside_span
from merlin_schema.constraints.constraint import ColumnGroup, Constraint
from merlin_schema.constraints.descriptions import CODE, Evidence, Flaw, Gap, Harm, Wording
from merlin_schema.constraints.spans import Span, is_above, spans_overlap, spans_within
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema
from merlin_schema.model.shapes import Dimension, Shape, is_scalar

ListDims = tuple[Dimension, ...]  # The lengths of each level of lists, outermost first.


class ListLengths(Constraint[ColumnSchema]):
    """A column has the levels of lists that its shape states, each with lengths in a range."""

    facts, options = ("shape",), ("allow_flat",)
    rules, change_rule = ("list.length",), "change.length"

    @classmethod
    def of(cls, owner: ColumnSchema) -> Sequence[Self]:
        return () if owner.shape.is_unknown else [cls(owner)]

    def list_tests(self, found: FoundType) -> Iterator[ListTest]:
        def show(lists: Lists, at: int) -> str:
            return f"length {int(lists.offsets[at + 1] - lists.offsets[at])}"

        allowed = lengths_for(self.owner, len(found.dims), found.all_null) or ()
        for level, (dim, typed) in enumerate(zip(allowed, found.dims, strict=False)):
            if not (dim.is_unknown or (typed.is_fixed and dim.allows(typed.min))):
                failing, passes = partial(_wrong_lengths, dim), partial(_has_length, dim)
                yield ListTest("list.length", failing, show, level, passes=passes)

    def wording(self, found: Evidence) -> Wording:
        message = f"{found.name} has a list outside its shape {self.owner.shape} {found.in_rows}"
        return Wording(message, "cut or pad the lists, or widen the shape")

    def follows_from(self, other: ColumnSchema) -> bool:
        return not other.shape.is_unknown and are_among(layouts_of(other), layouts_of(self.owner))

    def gap(self, promise: ColumnSchema) -> Gap:
        needed, given = f"as {_shape_text(self.owner.shape)}", f"gives {_shape_text(promise.shape)}"
        if promise.shape.is_unknown:
            return Gap(
                "column.shape", "shape", needed, "states no shape", "state the shape upstream"
            )
        offers, wanted = layouts_of(promise), layouts_of(self.owner)
        as_deep = [offer for offer in offers if len(offer) in map(len, wanted)]
        if not are_among(as_deep, wanted):
            possible = any(are_among([offer], wanted, spans_overlap) for offer in as_deep)
            advice = "slice or pad the lists before this step"
            return Gap("promise.length", "shape", needed, given, advice, not possible)
        given += ", which may also come flat" if offers[0] in as_deep else ""
        advice = "reshape it before this step, or give the step another column"
        return Gap("column.shape", "shape", needed, given, advice, not as_deep)


class EqualLengths(ColumnGroup):
    """The outermost lists of some columns have one length in each row. A null list has 0."""

    facts, noun, cell = ("equal_lengths",), "the group of equal lengths", "a list"
    rules, change_rule = ("list.equal_length",), "change.equal_lengths"
    lint_rule, loss = "schema.length_group", Harm((CODE,), "code may rely on the lists lining up")

    def inputs(self, absent: Collection[str]) -> tuple[str, ...]:
        present = tuple(name for name in self.columns if name not in absent)
        return present if len(present) > 1 else ()

    def accepts(self, found: FoundType) -> bool:
        return bool(found.dims) or found.all_null

    def failing_rows(self, batch: Mapping[str, Column]) -> tuple[Array, Callable[[int], str]]:
        xp = common_namespace(batch.values())
        lengths = {
            name: xp.asarray(data.lengths) if isinstance(data, Lists) else xp.zeros(len(data), int)
            for name, data in batch.items()
        }
        first, second, *others = lengths.values()
        mask = first != second
        for other in others:
            mask |= first != other
        return mask, lambda at: ", ".join(f"{n}: {int(each[at])}" for n, each in lengths.items())

    def wording(self, found: Evidence) -> Wording:
        message = f"the lists {found.detail} differ in length {found.in_rows}"
        return Wording(message, "cut, pad and filter these lists together")

    def follows_from(self, other: Schema) -> bool:
        return any(map(set(self.columns).issubset, other.equal_lengths))

    def gap(self, promise: Schema) -> Gap:
        needed = f"({', '.join(self.columns)}) to have equal lengths"
        return Gap("promise.constraint", "equal_lengths", needed)

    def flaws(self, schema: Schema) -> Iterator[Flaw]:
        lists = [column for column in self.members if column.is_list]
        longest = max(lists, key=lambda column: column.shape[1].min, default=None)
        for column in self.members:
            if is_scalar(column.shape):
                yield self.member_flaw(column.name, "is not a list")
            elif column.is_list and longest and is_above(longest.shape[1].min, column.shape[1].max):
                fault = f"is {column.shape} while `{longest.name}` is {longest.shape}"
                yield self.member_flaw(column.name, fault)

    def no_effect(self) -> str | None:
        checked = len(self.columns) - sum(column.deprecated for column in self.members)
        return "without two columns that are checked" if checked < 2 else None


def layouts_of(column: ColumnSchema) -> list[ListDims]:
    """Return the list axes that a column's rows may have: as declared, then flat."""
    dims = column.shape.list_dims
    layouts = [dims]
    if column.allow_flat and len(dims) > 1 and not column.is_ragged:
        size = min(math.prod(dim.min for dim in dims), 2**63 - 1)
        layouts.append((Dimension(size, size),))
    if column.allow_flat and len(dims) == 1 and dims[0].allows(1):
        layouts.append(())
    return layouts


def lengths_for(column: ColumnSchema, depth: int, all_null: bool) -> list[Dimension] | None:
    """Return the lengths that each of `depth` levels of lists may have; None if none will do.

    Lists of Arrow's null type say nothing of how deep their items would nest.
    """
    if column.shape.is_unknown:
        return [Dimension()] * depth
    dims = column.shape.list_dims
    matching = (list(layout) for layout in layouts_of(column) if len(layout) == depth)
    return next(matching, list(dims[:depth]) if all_null and depth < len(dims) else None)


def are_among(
    layouts: list[ListDims],
    others: list[ListDims],
    fit: Callable[[Span, Span], bool] = spans_within,
) -> bool:
    """Return whether each layout is as deep as one of `others`, with lengths that `fit` there."""
    by_depth = {len(other): other for other in others}
    return all(
        len(layout) in by_depth
        and all(
            fit((a.min, a.max), (b.min, b.max))
            for a, b in zip(layout, by_depth[len(layout)], strict=True)
        )
        for layout in layouts
    )


def _has_length(dim: Dimension, items: Sequence[object]) -> bool:
    return dim.allows(len(items))


def _wrong_lengths(dim: Dimension, lists: Lists) -> Array | None:
    lengths = lists.lengths
    if not len(lengths) or (dim.allows(int(lengths.min())) and dim.allows(int(lengths.max()))):
        return None
    return outside_span(lengths, dim.min, dim.max)


def _shape_text(shape: Shape) -> str:
    return str(shape) if shape.is_list else "a scalar"
