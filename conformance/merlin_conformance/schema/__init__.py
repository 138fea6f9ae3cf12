"""The schema suite: cases that are data, put to a validator in this process or in another."""

from collections.abc import Callable
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]
Validator: TypeAlias = Callable[[Json], Json]
"""Answers a request of the protocol in docs/reference/conformance-cases.md."""
