"""How a saved workflow names functions and classes. Only what the caller allows is imported."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from importlib import import_module
from typing import Any

from merlin_dag import ops
from merlin_dag.nodes.operator import Operator
from merlin_dag.ops.transform_workflow import WorkflowInputs

# These are saved by name, and loaded without being allowed.
BUILTINS: dict[str, type[Operator]] = {
    kind.__name__: kind
    for kind in (Operator, WorkflowInputs, *(getattr(ops, name) for name in ops.__all__))
    if isinstance(kind, type) and issubclass(kind, Operator)
}
_PUBLIC_MODULES = ("merlin_schema", "merlin_io", "merlin_dag", "merlin_dag.ops")


def path_of(code: Any) -> str:
    """Return the import path of a function or class, as `module:QualifiedName`."""
    is_ufunc = type(code).__name__ == "ufunc"  # Older NumPy gives these no module.
    module = getattr(code, "__module__", "numpy" if is_ufunc else "")
    return _public(f"{module}:{getattr(code, '__qualname__', getattr(code, '__name__', ''))}")


def is_importable(code: Any) -> bool:
    """Return whether another process can find this very object by its path."""
    module, _, name = path_of(code).partition(":")
    found = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    return found is code and module != "__main__"


class Permissions:
    """What a caller lets a saved workflow use.

    Args:
        allow: Classes and functions, their dotted names, or the names of modules or packages.
        functions: The functions that were saved as labels.
    """

    def __init__(self, allow: Any, functions: Mapping[str, Callable[..., Any]] | None) -> None:
        several = isinstance(allow, Iterable) and not isinstance(allow, str)
        listed = list(allow) if several else [allow]
        names = (item.replace(":", ".").rsplit(".", 1) for item in listed if isinstance(item, str))
        self._names = {_public(":".join(parts)).replace(":", ".") for parts in names}
        self._objects = {path_of(item): item for item in listed if not isinstance(item, str)}
        self.functions = dict(functions or {})

    def require(self, paths: Iterable[str], labels: Iterable[str], folder: str) -> None:
        """Raise one error that lists everything that is not allowed or not supplied."""
        labels = self._with_short_labels(labels)
        refused = sorted({p.replace(":", ".") for p in map(_public, paths) if not self._allows(p)})
        lacking = sorted(set(labels).difference(self.functions))
        needs = [f"allow={refused}"] * bool(refused) + [functions_argument(lacking)] * bool(lacking)
        if needs:
            raise ValueError(
                f"the workflow in {folder} uses code that is not stored with it; "
                f"if you trust it, load it with {', '.join(needs)}"
            )

    def imported(self, path: str) -> Any:
        """Return the function or class at an allowed path."""
        if (path := _public(path)) in self._objects:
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

    def _with_short_labels(self, labels: Iterable[str]) -> list[str]:
        """Let `UDF` and `UDF 2` stand for `UDF(a)` and `UDF(b)`, as earlier releases named them."""
        listed, counts = list(dict.fromkeys(labels)), Counter[str]()
        for label in listed:
            if found := re.fullmatch(r"(\w+)\(.*\)( \d+)?", label, re.DOTALL):
                counts[kind := found[1]] += 1
                short = kind if counts[kind] == 1 else f"{kind} {counts[kind]}"
                if short in self.functions and short not in listed:
                    self.functions.setdefault(label, self.functions[short])
        return listed

    def _allows(self, path: str) -> bool:
        parts = path.replace(":", ".").split(".")
        prefixes = (".".join(parts[: end + 1]) for end in range(len(parts)))
        return path in self._objects or not self._names.isdisjoint(prefixes)


def functions_argument(labels: Iterable[str]) -> str:
    """Return the argument of `load` that supplies these functions, as a user would type it."""
    return "functions={" + ", ".join(f"{label!r}: ..." for label in labels) + "}"


def _public(path: str) -> str:
    """Return one of our own names under the module that exports it, as inner modules may move."""
    module, _, name = path.partition(":")
    for public in _PUBLIC_MODULES if module.partition(".")[0] in _PUBLIC_MODULES else ():
        if name.partition(".")[0] in sys.modules[public].__all__:
            return f"{public}:{name}"
    return path
