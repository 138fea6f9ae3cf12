"""A schema from data: a new one, or an old one relaxed until the data meets it."""

from typing import Any

from merlin_schema.inferring.guessing import guessed_schema
from merlin_schema.inferring.tables import InMemory
from merlin_schema.inferring.updating import updated, updated_by_profile
from merlin_schema.model.arguments import require_schema
from merlin_schema.model.schema import Schema
from merlin_schema.profiling import Profile, profile

__all__ = ["infer"]


def infer(data: Any, *, update: Schema | None = None) -> Schema:
    """Return a schema that the data meets, and that similar data should meet too.

    Args:
        data: A table in memory, as for `check`, or a `Profile`. For files use `Dataset.infer`.
        update: A schema to relax just enough, in place of starting anew. Given a profile, it is
            relaxed only where the profile shows a fault.

    Raises:
        ValidationError: The data has a fault that no schema allows, such as two columns of one
            name.
    """
    if update is None:
        found = data if isinstance(data, Profile) else profile(data)
        return guessed_schema({name: [column] for name, column in found.columns.items()})
    require_schema(update, "update")
    if isinstance(data, Profile):
        return updated_by_profile(update, data)
    return updated(update, InMemory(data))
