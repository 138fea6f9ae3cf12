"""Free properties: JSON values that nobody can change behind a column's back."""

import json
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np

from merlin_schema.limits import MAX_NESTING


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise TypeError(
        "properties are read-only; use with_properties(), without_properties() or with_facts()"
    )


class FrozenDict(dict[str, Any]):
    """A dict that refuses changes."""

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


class FrozenList(list[Any]):
    """A list that refuses changes."""

    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenList, (list(self),)


def frozen(value: Any, path: str = "properties", depth: int = 0) -> Any:
    """Return a read-only copy of a JSON value. NumPy values and tuples become plain ones."""
    if depth > MAX_NESTING:
        raise ValueError(f"properties may have at most {MAX_NESTING} levels of nesting")
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return FrozenList(frozen(item, path, depth + 1) for item in value)
    if not isinstance(value, Mapping):
        raise TypeError(
            f"{path} holds a {type(value).__name__}, which a schema file cannot store; "
            "use None, bools, numbers, strings, lists and dicts"
        )
    for key in value:
        if not isinstance(key, str):
            raise TypeError(f"the keys of {path} must be strings, not {key!r}")
    return FrozenDict({k: frozen(item, f"{path}[{k!r}]", depth + 1) for k, item in value.items()})


def as_properties(value: Any, name: str) -> Any:
    """Return a read-only copy of a mapping of JSON values."""
    if not isinstance(value, Mapping):
        raise TypeError(f"{name} must be a dict, not {type(value).__name__}")
    return frozen(value, name)


def canonical(value: Any) -> str:
    """Return text that two JSON values share only if they are the same, types and NaN included."""
    return json.dumps(value, sort_keys=True)
