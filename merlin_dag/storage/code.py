"""Functions and classes by their import paths. Only what the caller allows is imported."""

import sys
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from importlib import import_module
from typing import Any


def path_of(code: Any) -> str:
    """Return where a function or class says that it is defined, as `module:QualifiedName`."""
    is_ufunc = type(code).__name__ == "ufunc"  # Older NumPy gives these no module.
    module = getattr(code, "__module__", "numpy" if is_ufunc else "")
    return f"{module}:{getattr(code, '__qualname__', getattr(code, '__name__', ''))}"


def is_importable(code: Any) -> bool:
    """Return whether another process can find this very object by its path."""
    module, _, name = path_of(code).partition(":")
    found = reduce(
        lambda owner, part: getattr(owner, part, None), name.split("."), sys.modules.get(module)
    )
    return found is code and module != "__main__"


class Permissions:
    """What a caller lets a saved workflow use.

    Args:
        allow: Classes and functions, their dotted names, or the names of modules or packages.
        functions: The functions that were saved as labels.
    """

    def __init__(self, allow: Any, functions: Mapping[str, Callable[..., Any]] | None) -> None:
        listed = (
            list(allow) if isinstance(allow, Iterable) and not isinstance(allow, str) else [allow]
        )
        self._names = {item.replace(":", ".") for item in listed if isinstance(item, str)}
        self._objects = {path_of(item): item for item in listed if not isinstance(item, str)}
        self.functions = dict(functions or {})

    def require(self, paths: Iterable[str], labels: Iterable[str], folder: str) -> None:
        """Raise one error that lists everything that is not allowed or not supplied."""
        refused = sorted({path.replace(":", ".") for path in paths if not self._allows(path)})
        lacking = sorted(set(labels).difference(self.functions))
        needs = [f"allow={refused}"] * bool(refused) + [functions_argument(lacking)] * bool(lacking)
        if needs:
            raise ValueError(
                f"the workflow in {folder} uses code that is not stored with it; "
                f"if you trust it, load it with {', '.join(needs)}"
            )

    def imported(self, path: str) -> Any:
        """Return the function or class at an allowed path."""
        if path in self._objects:
            return self._objects[path]
        module, _, name = path.partition(":")
        if module.endswith(".__main__"):
            raise ValueError(f"{module} is a program, which importing it would run")
        try:
            code = reduce(getattr, name.split("."), import_module(module))
        except (ImportError, AttributeError) as error:
            advice = "install its package, or put the object itself in allow"
            raise ImportError(f"cannot import {module}.{name} ({error}); {advice}") from None
        # A name may lead on to something that its module only imported.
        if path_of(code) != path:
            raise ValueError(f"{module}.{name} is really {path_of(code)}, which was not allowed")
        return code

    def _allows(self, path: str) -> bool:
        parts = path.replace(":", ".").split(".")
        prefixes = (".".join(parts[: end + 1]) for end in range(len(parts)))
        return path in self._objects or not self._names.isdisjoint(prefixes)


def functions_argument(labels: Iterable[str]) -> str:
    """Return the argument of `load` that supplies these functions, as a user would type it."""
    return "functions={" + ", ".join(f"{label!r}: ..." for label in labels) + "}"
