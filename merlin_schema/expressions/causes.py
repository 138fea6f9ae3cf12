"""Saying why an expression cannot be computed for a row."""

from collections.abc import Mapping

import numpy as np

from merlin_schema.arrays.column import Column
from merlin_schema.expressions.tree import Call, Instant, Tree

_CAUSES = {"//": "divides by 0 or overflows", "%": "divides by 0"}


def cause_of_failure(node: Tree, row: Mapping[str, Column], now: Instant) -> str:
    """Return what the innermost call that fails for one row does wrong."""
    if not isinstance(node, Call):
        return "a value does not fit its type"
    with np.errstate(all="ignore"):
        failing = [each for each in node.arguments if each.compute(row, now).failed is not None]
    if failing:
        return cause_of_failure(failing[0], row, now)
    if (name := node.function.name).startswith("cast"):
        return f"the {name} fails"
    return f"`{name}` {_CAUSES.get(name, 'overflows, or is not defined there')}"
