"""Commands and renderers are the modules of a folder, so adding one is adding a file."""

import importlib
import pkgutil
from collections.abc import Iterable
from difflib import get_close_matches
from types import ModuleType


def module_names(package: ModuleType) -> list[str]:
    """Return the names of a package's modules, without importing them."""
    return sorted(module.name for module in pkgutil.iter_modules(package.__path__))


def load_module(package: ModuleType, name: str) -> ModuleType:
    """Import one of a package's modules."""
    return importlib.import_module(f"{package.__name__}.{name}")


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return a question that offers the nearest known name, or nothing if none is near."""
    near = get_close_matches(name, list(known), n=1)
    return f"did you mean `{near[0]}`?" if near else ""
