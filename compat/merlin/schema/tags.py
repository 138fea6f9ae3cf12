"""Tags say what a column is for."""

import merlin_schema
from merlin._bridge.absent import explain_absent
from merlin_schema import Tags, TagsType

explain_absent(
    __name__,
    {"COMPOUND_TAGS TAG_COLLISIONS": "a TagSet splits compound tags and refuses conflicts itself"},
)

__all__ = ["TagSet", "Tags", "TagsType"]


class TagSet(merlin_schema.TagSet):
    """An immutable set of tags that do not conflict."""

    __slots__ = ()

    @property
    def _tags(self) -> set[Tags | str]:
        return set(self)

    def override(self, tags: TagsType) -> "TagSet":
        """Return a set with these tags added, and without the old ones that conflict with them."""
        return TagSet(super().override(tags))

    def __add__(self, tags: TagsType) -> "TagSet":
        return TagSet(super().__add__(tags))

    def __sub__(self, tags: TagsType) -> "TagSet":
        return TagSet(super().__sub__(tags))
