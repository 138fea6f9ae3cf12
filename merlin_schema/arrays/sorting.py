"""Sorting rows by several arrays, and finding the equal ones, on NumPy or CuPy."""

from collections.abc import Sequence

from merlin_schema.arrays.column import Array, namespace_of


def order_by(arrays: Sequence[Array]) -> Array:
    """Return the rows in a stable order of the first array, then of the second, and so on.

    CuPy's own `lexsort` wants all its keys in one dtype.
    """
    xp = namespace_of(arrays[0])
    order = xp.argsort(arrays[-1], kind="stable")
    for array in reversed(arrays[:-1]):
        order = order[xp.argsort(array[order], kind="stable")]
    return order


def differs_from_previous(arrays: Sequence[Array]) -> Array:
    """Return which rows differ from the one before in some array. The first one does."""
    differs = namespace_of(arrays[0]).zeros(len(arrays[0]), bool)
    differs[:1] = True
    for array in arrays:
        differs[1:] |= array[1:] != array[:-1]
    return differs
