"""The options of `Categorify` that may differ from one vocabulary to the next."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

from merlin_dag.ops.categorify.vocabulary import UNKNOWN

ByName: TypeAlias = int | Mapping[str, int] | None

_CODES = "codes are 0 for padding, 1 for null, 2 for an unknown value, then the vocabulary's"
_NO_FILES = "vocabularies are held in memory, and saved with the workflow"
_RETIRED = {
    **dict.fromkeys(("start_index", "na_sentinel"), _CODES),
    **dict.fromkeys(("out_path", "cat_cache", "on_host", "search_sorted"), _NO_FILES),
    **dict.fromkeys(("cardinality_memory_limit", "tree_width"), _NO_FILES),
    **dict.fromkeys(("split_out", "split_every"), _NO_FILES),
}


class Limits(NamedTuple):
    """One vocabulary's options, which are also properties of its columns."""

    freq_threshold: int
    max_size: int
    num_buckets: int | None

    @property
    def reserved(self) -> int:
        """How many codes come before those of the values."""
        return UNKNOWN + (self.num_buckets or 1)

    @property
    def max_values(self) -> int | None:
        """How many values may have a code of their own."""
        return self.max_size - self.reserved if self.max_size else None

    def check(self, name: str | None) -> None:
        """Raise unless the options agree with each other."""
        where = "" if name is None else f" for {name!r}"
        if self.max_size and self.freq_threshold:
            raise ValueError(f"give max_size or freq_threshold{where}, not both")
        if self.max_size and self.max_size < self.reserved:
            raise ValueError(
                f"max_size{where} is {self.max_size}, but must be at least {self.reserved}: "
                "it counts the codes for padding, null and unknown values"
            )


def checked(option: str, value: Any) -> ByName:
    """Return a count, or a dict of counts, in plain Python numbers."""
    if isinstance(value, Mapping):
        return {name: _count(f"{option}[{name!r}]", count) for name, count in value.items()}
    return None if value is None else _count(option, value)


def for_name(option: ByName, name: str | None) -> int:
    """Return an option's value for one vocabulary; 0 if it has none."""
    if isinstance(option, Mapping):
        return 0 if name is None else option.get(name, 0)
    return option or 0


def reject_unknown(options: Mapping[str, Any]) -> None:
    """Raise for any further keyword, and explain those that NVTabular had."""
    for option in options:
        if option not in _RETIRED:
            raise TypeError(f"Categorify has no option {option!r}")
        error = ValueError if _RETIRED[option] is _CODES else TypeError
        raise error(f"Categorify has no option {option!r}: {_RETIRED[option]}")


def _count(option: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral | None):
        raise TypeError(f"{option} must be a whole number, not {value!r}")
    if int(value or 0) < 0:
        raise ValueError(f"{option} cannot be negative, and is {value}")
    return int(value or 0)
