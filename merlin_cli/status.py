"""How a command ends."""

from enum import IntEnum


class Status(IntEnum):
    """The exit statuses. A higher one outranks a lower one."""

    OK = 0
    ERRORS = 1
    COULD_NOT_CHECK = 2


class UsageError(Exception):
    """The command cannot do what it was asked. The message says why, in one line."""
