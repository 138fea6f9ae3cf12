"""One key of Dask's configuration, overridden for as long as anyone needs it."""

import threading
from contextlib import ExitStack
from typing import Any


class DaskSetting:
    """Holds may end in any order and on any thread, which `dask.config.set` does not allow."""

    def __init__(self, key: str) -> None:
        self._key = key
        self._holds: dict[object, Any] = {}
        self._before: Any = None
        self._override = ExitStack()
        self._lock = threading.Lock()

    def hold(self, holder: object, value: Any) -> None:
        """Set the key to `value` until `holder` releases it, or a later hold outranks it.

        None stands for the value from before any hold.
        """
        import dask

        with self._lock:
            if not self._holds:
                self._before = dask.config.get(self._key, None)
                self._override.enter_context(dask.config.set({self._key: self._before}))
            self._holds[holder] = self._before if value is None else value
            dask.config.set({self._key: self._holds[holder]})

    def release(self, holder: object) -> None:
        """Go back to the latest hold that remains, or else to the value from before any."""
        import dask

        with self._lock:
            del self._holds[holder]
            if self._holds:
                dask.config.set({self._key: next(reversed(self._holds.values()))})
            else:
                self._override.close()
