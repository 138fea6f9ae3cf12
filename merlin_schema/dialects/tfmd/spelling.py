"""Keeping the fields that a file used for a fact, such as `shape` and not `value_count`."""

from collections.abc import Iterable
from typing import Any

from google.protobuf.message import Message

from merlin_schema.dialects.tfmd import marker
from merlin_schema.dialects.tfmd.from_facts import plain_feature
from merlin_schema.dialects.tfmd.merlin_keys import MARKER, extras_of, take_extras
from merlin_schema.dialects.tfmd.to_facts import copied, feature_facts
from merlin_schema.model.column import ColumnSchema
from merlin_schema.v1.schema_pb2 import TfmdSpelling
from merlin_schema.v1.tfmd_pb2 import Tfmd

_NOTES = ("tag", "comment")


class SpelledFeature:
    """A column's standard fields, in its file's spelling where that holds.

    Attributes:
        feature: The fields.
        extras: The free properties and Merlin's keys.
        exact: The column's facts, encoded.
        standard: What `feature` and `extras` state, encoded.
        respelled: The fields of `feature` that are not as we would have put them.
        shared_domain: Whether the file declared the domain at its top.
    """

    def __init__(self, column: ColumnSchema) -> None:
        self.feature = plain_feature(column)
        self.extras = take_extras(self.feature.annotation) | extras_of(column)
        self.extras[MARKER] = {"parses_as": {}} if column.parses_as else {}
        self.exact = marker.encoded(marker.exact_facts(column))
        self.standard = self._reading(self.feature)
        spelling = TfmdSpelling.FromString(column.origin.tfmd_spelling)
        self.shared_domain = spelling.shared_domain
        self.respelled: list[str] = []
        parts = list(_differing(spelling.feature, self.feature, keep_domain=bool(column.fields)))
        if parts and not self._respell(spelling.feature, parts) and len(parts) > 1:
            for part in parts:
                self._respell(spelling.feature, [part])

    def _reading(self, feature: Tfmd.Feature) -> dict[str, Any]:
        return marker.encoded(feature_facts(feature, self.extras))

    def _respell(self, spelled: Tfmd.Feature, parts: list[str]) -> bool:
        """Take over some fields, unless that moves a fact to anything but its exact value."""
        candidate = copied(self.feature)
        _copy_parts(spelled, candidate, parts)
        try:
            reading = self._reading(candidate)
        except (TypeError, ValueError):
            return False
        moved = marker.differing(reading, self.standard) & marker.differing(reading, self.exact)
        if candidate.HasField("bool_domain"):  # Other readers take it to forbid NaN.
            moved.discard("allow_nan")
        if moved:
            return False
        self.feature, self.standard = candidate, reading
        self.respelled += parts
        return True


def shortest_spelling(column: ColumnSchema) -> TfmdSpelling:
    """Return only what a native file needs so that converting it back gives the same fields."""
    if not column.origin.tfmd_spelling:
        return TfmdSpelling()
    spelled = SpelledFeature(column)
    spelling = TfmdSpelling(shared_domain=spelled.shared_domain)
    # The order of tags is not worth a line, nor is a tag that `is_categorical` already states.
    plain_tags = set(spelled.feature.annotation.tag) <= set(spelled.exact["tags"])
    parts = [part for part in spelled.respelled if part != "tag" or not plain_tags]
    if parts:
        _copy_parts(spelled.feature, spelling.feature, parts)
    return spelling


def _differing(spelled: Tfmd.Feature, plain: Tfmd.Feature, *, keep_domain: bool) -> Iterable[str]:
    for field, value in spelled.ListFields():
        name = field.name
        is_domain = field.containing_oneof and field.containing_oneof.name == "domain_info"
        if name in ("name", "annotation") or (is_domain and keep_domain):
            continue
        if value != getattr(plain, name) or (field.has_presence and not plain.HasField(name)):
            yield name
    for name in _NOTES:
        if (notes := getattr(spelled.annotation, name)) and notes != getattr(
            plain.annotation, name
        ):
            yield name


def _copy_parts(source: Tfmd.Feature, target: Tfmd.Feature, parts: Iterable[str]) -> None:
    for name in parts:
        donor, recipient = (
            (source.annotation, target.annotation) if name in _NOTES else (source, target)
        )
        value = getattr(donor, name)
        recipient.ClearField(name)
        if isinstance(value, Message):
            getattr(recipient, name).SetInParent()
            getattr(recipient, name).CopyFrom(value)
        elif isinstance(value, int | str):
            setattr(recipient, name, value)
        else:
            getattr(recipient, name).extend(value)
