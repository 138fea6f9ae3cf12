"""What `Workflow.load` must be told before it runs an operator's code."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

from merlin_dag import Operator


def code_of(operators: Sequence[Operator]) -> tuple[list[Any], dict[str, Any]]:
    """Return what `load` must be allowed, and the functions that it must be given by label."""
    allow: list[Any] = [type(op) for op in operators]
    functions: dict[str, Any] = {}
    for op in operators:
        for function in _functions_in(vars(op)):
            if _has_import_path(function):
                allow.append(function)
                continue
            label, count = op.label, 1
            while functions.setdefault(label, function) is not function:
                label = f"{op.label} {(count := count + 1)}"
    return allow, functions


def _functions_in(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _functions_in(item)
    elif callable(value):
        yield value


def _has_import_path(function: Any) -> bool:
    module = getattr(function, "__module__", "numpy")  # Older NumPy gives ufuncs none.
    name = getattr(function, "__qualname__", getattr(function, "__name__", ""))
    found = reduce(
        lambda at, part: getattr(at, part, None), name.split("."), sys.modules.get(module)
    )
    return found is function and module != "__main__"
