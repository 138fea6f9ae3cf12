"""Commands and renderers are the modules of a folder, so adding one is adding a file."""

import importlib
import pkgutil
from types import ModuleType


def module_names(package: ModuleType) -> list[str]:
    """Return the names of a package's modules, without importing them."""
    return sorted(module.name for module in pkgutil.iter_modules(package.__path__))


def load_module(package: ModuleType, name: str) -> ModuleType:
    """Import one of a package's modules."""
    return importlib.import_module(f"{package.__name__}.{name}")
