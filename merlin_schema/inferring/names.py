"""What a column's name says of its purpose: an id, an amount, a part of a date."""

import re
from enum import Enum, auto

# The greatest value of each part of a date. The first entry whose words are all in a name counts.
_CYCLES = {
    "minute": 59,
    "hour": 23,
    "weekday": 7,
    "dayofweek": 7,
    "dow": 7,
    "day week": 7,
    "day year": 366,
    "day": 31,
    "week": 53,
    "month": 12,
    "quarter": 4,
}
_EVER_NEW = {"batch", "build", "date", "ds", "dt", "partition", "release", "run", "version", "year"}


class Hint(Enum):
    """What a name suggests that the values are."""

    ID = auto()
    CATEGORY = auto()
    AMOUNT = auto()
    TIME = auto()
    TEXT = auto()
    EMBEDDING = auto()


_WORDS = {
    Hint.ID: "id uuid guid key sku",
    Hint.CATEGORY: "area brand cat category categories class code country gender genre group kind "
    "label region segment status tract type weekday zip zipcode",
    Hint.AMOUNT: "age amount cnt cost count distance duration height len length mass miles minutes "
    "n num price qty quantity revenue score second sum total weight width",
    Hint.TIME: "at date datetime epoch time timestamp ts",
    Hint.TEXT: "body comment description message query review text title",
    Hint.EMBEDDING: "emb embedding vec vector",
}
_HINT_OF = {word: hint for hint, words in _WORDS.items() for word in words.split()}
_CRITEO = {"C": Hint.CATEGORY, "I": Hint.AMOUNT}
_OF_LISTS = ("list", "seq", "sequence")
_LISTS_OF_IDS = {"history", "item", "items", "products", "tags", "tokens"}


def words_of(name: str) -> list[str]:
    """Return a name's words in lower case, without those that only say that it is a list."""
    words = re.findall(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+", name)
    return [word.lower() for word in words if word.lower() not in _OF_LISTS]


def hint_of(name: str) -> Hint | None:
    """Return what the last telling word suggests: `id_count` is an amount, `count_id` an id."""
    if re.fullmatch(r"[CI]\d+", name):
        return _CRITEO[name[0]]
    words = words_of(name)
    if words[:1] in (["n"], ["num"]):
        return Hint.AMOUNT
    hints = (_HINT_OF.get(word) or _HINT_OF.get(word.removesuffix("s")) for word in words[::-1])
    return next(filter(None, hints), None)


def lists_ids(name: str) -> bool:
    """Return whether a list of integers under this name holds ids, though the name has no `id`."""
    return not _LISTS_OF_IDS.isdisjoint(words_of(name)[-1:])


def entity_of(name: str) -> str | None:
    """Return `user`, `item` or `session` if the name is just that one's id."""
    match words_of(name):
        case [("user" | "item" | "session") as entity, "id" | "ids"]:
            return entity
    return None


def cycle_of(name: str) -> int | None:
    """Return the greatest value of the part of a date that a name tells of: 12 for `month`."""
    words = set(words_of(name))
    return next((last for part, last in _CYCLES.items() if words >= set(part.split())), None)


def keeps_growing(name: str) -> bool:
    """Return whether a name such as `year` or `app_version` promises new values."""
    return not _EVER_NEW.isdisjoint(words_of(name)[-1:])
