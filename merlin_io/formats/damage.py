"""One plain error for the many ways in which a decoder fails."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from merlin_io.formats.reader import UnreadableFileError
from merlin_schema.stores.temporary import NoTemporarySpaceError, reporting_full_disk
from merlin_schema.text import printable, without_credentials

_MAX_CAUSE = 200
_UNSUPPORTED = re.compile("Not yet implemented|LogicalType that is not recognized")


@contextmanager
def reporting_damage(format: str) -> Iterator[None]:
    """Raise `UnreadableFileError` for whatever goes wrong while decoding a file of `format`."""
    try:
        with reporting_full_disk():  # A decoder writes nothing but temporary files.
            yield
    except (UnreadableFileError, ImportError, NoTemporarySpaceError):
        raise
    except (FileNotFoundError, PermissionError, ConnectionError, TimeoutError) as error:
        raise UnreadableFileError(f"the file cannot be read ({_cause(error)})") from None
    except Exception as error:  # damaged bytes bring anything from IndexError to MemoryError
        if isinstance(error, NotImplementedError) or _UNSUPPORTED.search(str(error)):
            raise UnreadableFileError(
                f"the {format} file has a type or an encoding that PyArrow {pa.__version__} cannot "
                f"read, or is damaged ({_cause(error)})",
                "upgrade PyArrow, or write the file again in plainer types",
            ) from None
        raise UnreadableFileError(
            f"the {format} file is cut short or damaged ({_cause(error)})",
            "copy or write the file again",
        ) from None


def _cause(error: Exception) -> str:
    text = without_credentials(str(error)).partition("\n")[0] or type(error).__name__
    return printable(text[:_MAX_CAUSE])
