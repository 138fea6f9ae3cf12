"""Tables that a process keeps between tasks."""

import threading
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager
from typing import Any

import pandas as pd

_caches: dict[str, dict[Any, Any]] = {}
_lock = threading.RLock()


@contextmanager
def get_worker_cache(name: str) -> Iterator[dict[Any, Any]]:
    """Give this process's dict of that name, to one thread at a time."""
    with _lock:
        yield _caches.setdefault(name, {})


def clean_worker_cache(name: str | None = None) -> None:
    """Empty one of this process's caches, or all of them."""
    with _lock:
        for key in list(_caches) if name is None else [name]:
            _caches.pop(key, None)


def fetch_table_data(
    table_cache: MutableMapping[Any, Any],
    path: Any,
    *,
    cache: str = "disk",
    cats_only: bool = False,
    reader: Callable[..., Any] | None = None,
    columns: Any = None,
    **reader_kwargs: Any,
) -> Any:
    """Return a file as a frame, and keep it in `table_cache` unless `cache` is `"disk"`.

    With `cats_only` the index becomes the column `labels`. The reader is by default Parquet's.
    """
    if cache not in ("disk", "host", "device"):
        raise ValueError(f"cache is 'disk', 'host' or 'device', not {cache!r}")
    if path in table_cache:
        return table_cache[path]
    chosen = {} if columns is None else {"columns": columns}
    frame = (reader or pd.read_parquet)(path, **chosen, **reader_kwargs)
    if cats_only:
        frame = frame.rename_axis("labels").reset_index()
    if cache != "disk":
        table_cache[path] = frame
    return frame
