"""Which claims on several columns follow from those that a schema states."""

from collections.abc import Collection

from merlin_schema.model.schema import Schema


def implies_key(schema: Schema, key: Collection[str]) -> bool:
    """Return whether these columns together are unique, because some of them are."""
    if any(name in schema and schema[name].unique for name in key):
        return True
    return any(set(key) >= set(stated) for stated in schema.unique_keys)


def implies_equal_lengths(schema: Schema, group: Collection[str]) -> bool:
    """Return whether these lists have equal lengths, as part of a stated group."""
    return any(set(group) <= set(stated) for stated in schema.equal_lengths)
