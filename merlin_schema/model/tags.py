"""Tags say what a column is for."""

from collections.abc import Iterable, Iterator
from enum import Enum
from typing import TypeAlias


class Tags(Enum):
    """The tags that models understand. Any other string is a tag too."""

    CATEGORICAL = "categorical"
    CONTINUOUS = "continuous"
    LIST = "list"
    SEQUENCE = "sequence"
    TEXT = "text"
    TOKENIZED = "tokenized"
    TIME = "time"
    EMBEDDING = "embedding"
    ID = "id"
    USER = "user"
    ITEM = "item"
    SESSION = "session"
    CONTEXT = "context"
    TARGET = "target"
    REGRESSION = "regression"
    CLASSIFICATION = "classification"
    BINARY = "binary"
    MULTI_CLASS = "multi_class"
    BINARY_CLASSIFICATION = "binary_classification"
    MULTI_CLASS_CLASSIFICATION = "multi_class_classification"

    # Compound tags, which are stored as their parts.
    USER_ID = "user_id"
    ITEM_ID = "item_id"
    SESSION_ID = "session_id"
    TEXT_TOKENIZED = "text_tokenized"


Tag: TypeAlias = Tags | str
TagsType: TypeAlias = Tag | Iterable[Tag]

_BY_NAME = {tag.value: tag for tag in Tags}
_POSITION: dict[Tag, int] = {tag: position for position, tag in enumerate(Tags)}
_PARTS: dict[Tag, frozenset[Tag]] = {
    Tags.USER_ID: frozenset({Tags.USER, Tags.ID}),
    Tags.ITEM_ID: frozenset({Tags.ITEM, Tags.ID}),
    Tags.SESSION_ID: frozenset({Tags.SESSION, Tags.ID}),
    Tags.TEXT_TOKENIZED: frozenset({Tags.TEXT, Tags.TOKENIZED}),
}
_CONFLICTS = (
    (Tags.CATEGORICAL, Tags.CONTINUOUS),
    (Tags.CATEGORICAL, Tags.EMBEDDING),
    (Tags.CONTINUOUS, Tags.EMBEDDING),
    (Tags.ID, Tags.CONTINUOUS),
    (Tags.ID, Tags.EMBEDDING),
)


def tag_name(tag: Tag) -> str:
    """Return a tag as files spell it."""
    return tag.value if isinstance(tag, Tags) else tag


def listed_tags(tags: TagsType | None) -> list[Tag]:
    """Return one tag or several as a list, with known names turned into members."""
    if tags is None:
        return []
    listed = list(tags) if isinstance(tags, Iterable) and not isinstance(tags, str) else [tags]
    for tag in listed:
        if not isinstance(tag, Tags | str):
            raise TypeError(f"a tag is a member of Tags or a string, not {tag!r}")
    return [_BY_NAME.get(tag.lower(), tag) if isinstance(tag, str) else tag for tag in listed]


def _parts(tags: TagsType | None) -> frozenset[Tag]:
    return frozenset(part for tag in listed_tags(tags) for part in _PARTS.get(tag, (tag,)))


class TagSet:
    """An immutable set of tags that do not conflict.

    `Tags.ITEM_ID` is stored as `ITEM` and `ID`, and is in every set that holds both.
    """

    __slots__ = ("_members",)

    def __init__(self, tags: TagsType | None = None) -> None:
        self._members = _parts(tags)
        for one, other in _CONFLICTS:
            if one in self._members and other in self._members:
                raise ValueError(f"the tags {one} and {other} are incompatible; keep one of them")

    def override(self, tags: TagsType) -> "TagSet":
        """Return a set with these tags added, and without the old ones that conflict with them."""
        added = _parts(tags)
        displaced = {old for pair in _CONFLICTS for old, new in (pair, pair[::-1]) if new in added}
        return TagSet((self._members - displaced) | added)

    def __add__(self, tags: TagsType) -> "TagSet":
        return TagSet(self._members | _parts(tags))

    def __sub__(self, tags: TagsType) -> "TagSet":
        # Only whole matches go: removing ITEM_ID must not take ID from a user id.
        return TagSet(self._members - _parts(tag for tag in listed_tags(tags) if tag in self))

    def __contains__(self, tag: object) -> bool:
        return isinstance(tag, Tags | str) and _parts(tag) <= self._members

    def __iter__(self) -> Iterator[Tag]:
        last = len(_POSITION)
        return iter(sorted(self._members, key=lambda t: (_POSITION.get(t, last), tag_name(t))))

    def __len__(self) -> int:
        return len(self._members)

    def __eq__(self, other: object) -> bool:
        return self._members == other._members if isinstance(other, TagSet) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._members)

    def __repr__(self) -> str:
        return f"TagSet({[tag_name(tag) for tag in self]})"
