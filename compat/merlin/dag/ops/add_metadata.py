"""Operators that change only the schema."""

from typing import ClassVar

from merlin.dag.operator import Computed
from merlin.dag.ops._built_in import BuiltIn
from merlin.schema import TagsType
from merlin_dag import ops


class AddMetadata(BuiltIn):
    """`AddMetadata(tags=None, properties=None)` adds those to columns."""

    wraps: ClassVar[type[ops.AddMetadata]] = ops.AddMetadata
    output_tags = Computed(lambda op: list(op.tags))
    output_properties = Computed(lambda op: dict(op.properties))


class AddTags(AddMetadata):
    """`AddTags(tags)` adds those to columns."""

    wraps: ClassVar[type[ops.AddMetadata]] = ops.AddTags


class AddProperties(AddMetadata):
    """`AddProperties(properties)` adds those to columns."""

    wraps = ops.AddProperties


class _TagAs(AddTags):
    def __init__(self, tags: TagsType | None = None) -> None:
        super().__init__()  # Merlin takes `tags` too, and ignores it.


class TagAsUserID(_TagAs):
    """Adds the tags `USER` and `ID`."""

    wraps = ops.TagAsUserID


class TagAsItemID(_TagAs):
    """Adds the tags `ITEM` and `ID`."""

    wraps = ops.TagAsItemID


class TagAsUserFeatures(_TagAs):
    """Adds the tag `USER`."""

    wraps = ops.TagAsUserFeatures


class TagAsItemFeatures(_TagAs):
    """Adds the tag `ITEM`."""

    wraps = ops.TagAsItemFeatures
