"""What operators may expect of their data. `isinstance` checks only that the members exist."""

from collections.abc import Iterator
from typing import Any, Protocol, runtime_checkable


@runtime_checkable
class DictLike(Protocol):
    """Columns by name, which can be added and removed."""

    copy: Any
    items: Any
    keys: Any
    update: Any
    values: Any

    def __getitem__(self, key: Any, /) -> Any: ...
    def __setitem__(self, key: Any, value: Any, /) -> None: ...
    def __delitem__(self, key: Any, /) -> None: ...
    def __iter__(self) -> Iterator[Any]: ...
    def __len__(self) -> int: ...


@runtime_checkable
class SeriesLike(Protocol):
    """One column."""

    dtype: Any
    values: Any

    def __getitem__(self, index: Any, /) -> Any: ...


@runtime_checkable
class Transformable(DictLike, Protocol):
    """A frame or a TensorTable."""

    columns: Any
    dtypes: Any


@runtime_checkable
class DataFrameLike(Transformable, Protocol):
    """A frame of pandas or cuDF."""

    apply: Any
    describe: Any
    drop: Any
    explode: Any
    groupby: Any
    head: Any
    join: Any
    max: Any
    mean: Any
    rename: Any
    sample: Any
    shape: Any
    sum: Any
    tail: Any
    to_dict: Any
    to_numpy: Any
