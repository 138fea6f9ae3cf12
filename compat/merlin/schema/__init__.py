"""Merlin's schemas. They are schemas of merlin-schema too, so its functions take them."""

from merlin._bridge.absent import explain_absent
from merlin.schema.column import ColumnSchema
from merlin.schema.schema import Schema
from merlin.schema.tags import Tags, TagSet, TagsType

explain_absent(__name__)

__all__ = ["ColumnSchema", "Schema", "TagSet", "Tags", "TagsType"]
