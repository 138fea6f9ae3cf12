"""Modules that are only other names for those of `merlin`."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from merlin._bridge.absent import absent_name


def names_of(alias: str, *originals: str) -> Callable[[str], Any]:
    """Return the `__getattr__` of a module that has the public names of some others."""

    def find(name: str) -> Any:
        modules = list(map(import_module, originals))
        if name == "__all__":
            return [public for module in modules for public in getattr(module, "__all__", ())]
        for module in () if name.startswith("__") else modules:
            if hasattr(module, name):
                return getattr(module, name)
        raise absent_name(alias, name)

    return find
