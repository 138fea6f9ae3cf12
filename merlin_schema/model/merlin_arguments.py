"""Merlin's ways to state a column's range and shape: two properties and two flags."""

from collections.abc import Iterable, Mapping
from typing import Any

from merlin_schema.model.shapes import DefaultShapes, Dimension, Shape
from merlin_schema.model.values import Domain

DOMAIN_FACTS = {"min": "min", "max": "max", "name": "domain_name"}


def _view(value: Any, name: str, keys: Iterable[str]) -> Mapping[str, Any]:
    if isinstance(value, Domain):
        return vars(value)
    if not isinstance(value, Mapping) or set(value) - set(keys):
        raise ValueError(f"properties[{name!r}] is a dict of {', '.join(keys)}, not {value!r}")
    return value


def domain_facts(domain: Any) -> dict[str, Any]:
    """Return the facts that `properties["domain"]` stands for."""
    stated = {} if domain is None else _view(domain, "domain", DOMAIN_FACTS)
    return {DOMAIN_FACTS[key]: value for key, value in stated.items()}


def counted_dimension(counts: Any, fixed: bool) -> Dimension:
    """Return the axis that `properties["value_count"]` stands for. If fixed, one bound will do."""
    counts = _view(counts, "value_count", ("min", "max"))
    low, high = counts.get("min"), counts.get("max")
    if fixed:
        low, high = low or high, high or low
    return Dimension(low or 0, high)


def stated_shape(
    dims: Shape, counts: Any, carried: Shape, is_list: bool | None, is_ragged: bool | None
) -> Shape:
    """Return the shape from the first argument that states one. The flags must agree with it."""
    if is_ragged and is_list is False:
        raise ValueError("is_ragged=True needs is_list=True")
    shape = dims
    if shape.is_unknown and counts is not None:
        shape = Shape((None, counted_dimension(counts, fixed=is_ragged is False)))
    if shape.is_unknown:
        shape = carried
    if shape.is_unknown:
        if is_list or is_ragged:
            return Shape(DefaultShapes.LIST)  # Without a length it can only be ragged.
        return shape if is_list is None else Shape(DefaultShapes.SCALAR)
    for flag, value in (("is_list", is_list), ("is_ragged", is_ragged)):
        if value not in (None, getattr(shape, flag)):
            raise ValueError(f"{flag}={value} disagrees with the shape {shape}")
    return shape
