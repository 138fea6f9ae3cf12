"""Tags and time zones that are probably mistyped."""

import difflib
import re
import zoneinfo
from functools import cache, lru_cache

from merlin_schema.model.tags import Tags
from merlin_schema.near_names import NearNames

_TAGS = {tag.value.replace("_", ""): tag for tag in Tags}
_SHORT = 4  # One letter more or less makes another word of a tag as short as `time`.
_ALIKE = 0.87  # Just above `content` and `context`.
_OFFSET = re.compile(r"[+-]([01][0-9]|2[0-3])(:?[0-5][0-9])?")


@lru_cache(maxsize=1024)
def tags_meant_by(free: str) -> tuple[Tags, ...]:
    """Return the standard tag that a free one nearly spells, or the several that it lists."""
    parts = [part for part in re.split(r"[,;|]", free) if part.strip()] or [free]
    return tuple(dict.fromkeys(filter(None, map(_tag_near, parts))))


def _tag_near(text: str) -> Tags | None:
    word = re.sub(r"[\s_'\"\[\]-]", "", text.casefold()).removeprefix("tags.")
    if word in _TAGS or not word.isalpha():  # `target_2` is meant as it stands.
        return _TAGS.get(word)
    return next((tag for name, tag in _TAGS.items() if _is_slip(word, name)), None)


def _is_slip(word: str, name: str) -> bool:
    if word[0] != name[0] or abs(len(word) - len(name)) > 1:
        return False
    if word == f"{name}s" or sorted(word) == sorted(name):
        return True
    return len(name) > _SHORT and difflib.SequenceMatcher(None, word, name).ratio() >= _ALIKE


@lru_cache(maxsize=256)
def is_unknown_zone(name: str) -> bool:
    """Return whether a zone is no offset, and is not in this machine's database if it has one."""
    if name == "UTC" or _OFFSET.fullmatch(name):
        return False
    try:
        zoneinfo.ZoneInfo(name)
    except (ValueError, KeyError, OSError):
        return bool(_zones())
    return False


@lru_cache(maxsize=256)
def zone_near(name: str) -> str | None:
    """Return the zone with a similar name, or that of a city."""
    cities = {zone.rpartition("/")[2]: zone for zone in _zones() if "/" in zone}
    city = NearNames(cities).nearest(name) if name.replace("_", "").isalpha() else None
    return cities[city] if city else NearNames(_zones()).nearest(name)


@cache
def _zones() -> list[str]:
    return sorted(zoneinfo.available_timezones())
