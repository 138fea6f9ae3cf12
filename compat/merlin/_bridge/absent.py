"""Errors for the names of Merlin that are not here, each with what to use."""

import sys
from collections.abc import Mapping
from typing import Any, NoReturn

_advice: dict[str, str] = {}


def unsupported(what: str, advice: str) -> str:
    """Return the message for something that Merlin has and this distribution does not."""
    return f"merlin-schema-compat does not support {what}; {advice}"


def explain_absent(module: str, advice: Mapping[str, str] | None = None) -> None:
    """Make a module explain the names and submodules that it lacks.

    Args:
        module: The module's `__name__`.
        advice: What to use, by absent names. Spaces part the names that share their advice.
    """
    for names, instead in (advice or {}).items():
        _advice.update({f"{module}.{name}": instead for name in names.split()})

    def refuse(name: str) -> NoReturn:
        raise absent_name(module, name)

    vars(sys.modules[module]).setdefault("__getattr__", refuse)
    if _FINDER not in sys.meta_path:
        sys.meta_path.append(_FINDER)


def absent_name(module: str, name: str) -> Exception:
    """Return the error for a name that a module lacks."""
    if advice := _advice.get(f"{module}.{name}"):
        # `from module import name` would replace an AttributeError, and lose the advice.
        return ImportError(unsupported(f"{module}.{name}", advice), name=module)
    return AttributeError(f"module {module!r} of merlin-schema-compat has no attribute {name!r}")


class _AbsentModules:
    """The last finder that Python asks, so it sees only imports that would fail anyway."""

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> None:
        if advice := _advice.get(fullname):
            raise ModuleNotFoundError(unsupported(fullname, advice), name=fullname)


_FINDER = _AbsentModules()
