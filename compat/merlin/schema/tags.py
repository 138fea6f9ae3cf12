"""Tags say what a column is for."""

import merlin_schema
from merlin._bridge.absent import explain_absent
from merlin_schema import Tags, TagsType

explain_absent(
    __name__,
    {"TAG_COLLISIONS": "a TagSet refuses conflicts itself"},
)

__all__ = ["COMPOUND_TAGS", "TagSet", "Tags", "TagsType"]

COMPOUND_TAGS = {
    Tags.USER_ID: [Tags.USER, Tags.ID],
    Tags.ITEM_ID: [Tags.ITEM, Tags.ID],
    Tags.SESSION_ID: [Tags.SESSION, Tags.ID],
    Tags.TEXT_TOKENIZED: [Tags.TEXT, Tags.TOKENIZED],
}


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
