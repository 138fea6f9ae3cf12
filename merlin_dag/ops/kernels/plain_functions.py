"""Telling from its bytecode whether a user's function can be called on a stand-in frame."""

import dis
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType
from typing import Any

_CONSTANTS = (type(None), bool, int, float, str, range)


def tried(function: Callable[..., Any], call: Callable[[], Any]) -> Any:
    """Return the result of a call of a user's function, or None if it is not plain or raises."""
    with suppress(Exception):
        return call() if _is_plain(function) else None
    return None


def _is_plain(function: Callable[..., Any]) -> bool:
    """Return whether it reaches only its arguments and constants, and catches and changes nothing.

    So it has no `isinstance` to ask, and a call that fails leaves no trace.
    """
    if not isinstance(function, FunctionType) or function.__code__.co_exceptiontable:
        return False
    reached = [
        function.__code__.co_consts,
        function.__defaults__,
        *(function.__kwdefaults__ or {}).values(),
        *(cell.cell_contents for cell in function.__closure__ or ()),
    ]
    for step in dis.get_instructions(function):
        if step.opname == "LOAD_GLOBAL":
            reached.append(function.__globals__.get(step.argval, function))
        elif _changes_or_pries(step):
            return False
    return all(map(_is_constant, reached))


def _changes_or_pries(step: dis.Instruction) -> bool:
    if step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
        return str(step.argval).startswith("_")
    if step.opname == "BINARY_OP":
        return step.argrepr.endswith("=")  # pandas does `+=` in place.
    return step.opname.startswith(("IMPORT", "STORE", "DELETE")) and "FAST" not in step.opname


def _is_constant(value: Any) -> bool:
    if type(value) in (tuple, frozenset):
        return all(map(_is_constant, value))
    return type(value) in _CONSTANTS
