"""The rule that each fact falls under, and whether its change breaks data, code or models."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from merlin_schema import dtypes
from merlin_schema.constraints import COLUMN_KINDS, Kind
from merlin_schema.constraints.descriptions import CODE, MODEL, Harm, to_data, to_readers
from merlin_schema.constraints.lists import are_among, layouts_of
from merlin_schema.diffing.type_changes import admits_type
from merlin_schema.linting.casts import is_a_width_of
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.shapes import Dimension
from merlin_schema.model.tags import Tags
from merlin_schema.model.tfmd_fields import unevaluated, unsuited_domains

Harms = Iterator[Harm]
# For each rule: the facts that fall under it, and what gives the harms of a change from old to new.
Rules = dict[str, tuple[tuple[str, ...], Callable[[Any, Any], Harms]]]


def constraint_rules(kinds: Iterable[Kind]) -> Rules:
    """Return the rules that some kinds of constraint fall under."""
    by_rule: dict[str, list[Kind]] = {}
    for kind in kinds:
        by_rule.setdefault(kind.change_rule, []).append(kind)
    return {
        rule: (sum((k.facts + k.options for k in same), ()), partial(_constraints, same))
        for rule, same in by_rule.items()
    }


def _constraints(kinds: list[Kind], old: Any, new: Any) -> Harms:
    if not all(constraint.follows_from(old) for kind in kinds for constraint in kind.of(new)):
        yield to_data()
    for constraint in (constraint for kind in kinds for constraint in kind.of(old)):
        yield from constraint.harms_of_loss(new)


def _type(old: ColumnSchema, new: ColumnSchema) -> Harms:
    if not admits_type(new, old):
        yield to_data()
    settled = old.open_width and not new.open_width and is_a_width_of(old.dtype, new.dtype)
    if old.dtype != dtypes.unknown and not settled:
        yield to_readers("code and models that take the old dtype need a cast")


def _shape(old: ColumnSchema, new: ColumnSchema) -> Harms:
    if not _admits_layouts(new, old):
        yield to_data()
    if not _admits_layouts(old, new):
        yield to_readers("code and models expect the old nesting")
    batch = (old.shape.dims or [Dimension()])[0]
    if not batch.is_unknown and batch != (new.shape.dims or [Dimension()])[0]:
        yield Harm((MODEL,), "the size of a model's batches changes")


def _admits_layouts(new: ColumnSchema, old: ColumnSchema) -> bool:
    if new.shape.is_unknown or old.shape.is_unknown:
        return new.shape.is_unknown
    as_deep = len(old.shape.list_dims) == len(new.shape.list_dims)  # Then `_length` has the first.
    return are_among(layouts_of(old)[as_deep:], layouts_of(new))


def _length(old: ColumnSchema, new: ColumnSchema) -> Harms:
    was, now = layouts_of(old), layouts_of(new)
    # A change of lengths can also end, or begin, what `allow_flat` permits.
    flat = slice(None if old.allow_flat == new.allow_flat else 1)
    if not are_among(was[flat], now):
        yield to_data()
    if not are_among(now[flat], was):
        yield Harm((CODE,), "code may get lists of a length that it has not met")
    pairs = zip(was[0], now[0], strict=True)
    if any(a.is_fixed != b.is_fixed or a.max not in (None, b.max) for a, b in pairs):
        yield Harm((MODEL,), "a model's input changes shape, so pad or slice it, or train again")


def _tags(old: ColumnSchema, new: ColumnSchema) -> Harms:
    if lost := [tag for tag in old.tags if tag not in new.tags]:
        standard = any(isinstance(tag, Tags) for tag in lost)
        advice = "whatever selects by a lost tag no longer finds the column"
        yield to_readers(advice) if standard else Harm((CODE,), advice)
    if Tags.TARGET in new.tags and Tags.TARGET not in old.tags:
        yield to_readers("batches now give it as a label, and no longer as a feature")


def _embedding(old: ColumnSchema, new: ColumnSchema) -> Harms:
    sizes = old.free_properties.get("embedding_sizes")
    resized = sizes not in (None, new.free_properties.get("embedding_sizes"))
    if resized or old.domain_name not in (None, new.domain_name):
        yield Harm((MODEL,), "trained embeddings no longer fit, so train again")


def uninterpreted(old: Any, new: Any) -> Harms:
    """Yield the harms of a change to the kept TensorFlow Metadata fields of a column or a table."""
    if unevaluated(new) or (isinstance(new, ColumnSchema) and unsuited_domains(new, old.dtype)):
        yield to_data("nothing shows that existing data meets these constraints")


def harmless(old: Any, new: Any) -> Harms:
    """Yield no harm, for facts that no check, code or model depends on."""
    return iter(())


COLUMN_RULES: Rules = constraint_rules(COLUMN_KINDS) | {
    "change.type": (("dtype", "open_width"), _type),
    # A shape falls under two rules, in the parts that `facts.py` splits it into.
    "change.shape": (("levels", "batch_size", "allow_flat"), _shape),
    "change.length": (("lengths",), _length),
    "change.tags": (("tags",), _tags),
    "change.embedding": (("embedding_sizes", "domain_name"), _embedding),
    "change.drift": (("drift", "skew"), harmless),
    "change.metadata": (("description", "properties"), harmless),
    "change.other": (("unevaluated", "tfmd_fields"), uninterpreted),
}
