"""Saying plainly why a table's log cannot be read."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

from merlin_io.discovery.location import StorePath

DELTA_NAME, ICEBERG_NAME = "a Delta Lake table", "an Iceberg table"
_EXTRAS = {"deltalake": "delta", "pyiceberg": "iceberg"}


class UnsupportedTableError(ValueError):
    """A table cannot be read correctly. The message continues "X is a table, and"."""


class MissingExtraError(ImportError):
    """The library for a table format is not installed."""


@contextmanager
def reading_log(kind: str, folder: StorePath) -> Iterator[None]:
    """Turn whatever a table's library raises into a built-in error without credentials."""
    try:
        yield
    except UnsupportedTableError as error:
        raise ValueError(f"{folder.name} is {kind}, and {error}") from None
    except ModuleNotFoundError as error:
        if (library := (error.name or "").partition(".")[0]) not in _EXTRAS:
            raise
        raise MissingExtraError(
            f"{folder.name} is {kind}, which is read through {library}; "
            f"run: pip install 'merlin-schema[{_EXTRAS[library]}]'"
        ) from None
    except Exception as error:
        # The libraries' own classes stand for a damaged log and for a store that fails alike.
        with folder.scrubbing(f"read the log of {kind} at"):
            raise error if isinstance(error, OSError) else ValueError(_one_line(error)) from None


def _one_line(error: Exception) -> str:
    """deltalake colours its messages, and pydantic's may quote a whole file."""
    words = re.sub(r"\x1b\[[0-9;]*m", "", str(error) or type(error).__name__).split()
    return textwrap.shorten(" ".join(words), 500)
