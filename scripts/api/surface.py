"""Everything that a program may rely on, found by looking at the code."""

import argparse
import enum
import importlib
import inspect
import re
from collections.abc import Iterator
from dataclasses import is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from merlin_cli import commands
from merlin_cli.modules import load_module, module_names
from merlin_cli.outcome import Status
from merlin_conformance import plugin
from merlin_schema.catalogue import RULES

ROOT = Path(__file__).parents[2]
MODULES = (
    "merlin_schema",
    "merlin_schema.dtypes",
    "merlin_schema.strategies",
    "merlin_io",
    "merlin_dag",
    "merlin_dag.export",
    "merlin_dag.ops",
    "merlin_cli",
    "merlin_conformance",
)
_OURS = ("merlin", "nvtabular")
_OPERATIONS = ("add", "sub", "rshift", "rrshift", "getitem", "setitem", "iter", "len", "contains")
_SPECIAL = {f"__{name}__" for name in (*_OPERATIONS, "bool", "enter")}


class Entry(NamedTuple):
    """A public name, its parameters if it can be called, and its docstring."""

    name: str
    signature: str = ""
    doc: str = ""


def entries_of(module_name: str) -> Iterator[Entry]:
    """Yield a module's public names, each class followed by its members."""
    module = importlib.import_module(module_name)
    defined = (n for n, v in vars(module).items() if getattr(v, "__module__", "") == module_name)
    for name in vars(module).get("__all__") or [n for n in defined if not n.startswith("_")]:
        value, path = getattr(module, name), f"{module_name}.{name}"
        is_code = inspect.isclass(value) or inspect.isfunction(value)
        if is_code and _is_ours(value) and _is_at_home(value, module_name):
            yield Entry(path, _signature(value), inspect.cleandoc(value.__doc__ or ""))
            yield from _members(path, value) if inspect.isclass(value) else ()
        else:
            yield Entry(path)


def surface() -> dict[str, str]:
    """Return each name, flag, rule and exit status, with its parameters, choices or number."""
    modules = [*MODULES, *_compat_modules()]
    found = {entry.name: entry.signature for module in modules for entry in entries_of(module)}
    found |= dict.fromkeys([*_flags(), *_options_of_the_kit()], "")
    found |= {f"rule {rule}": "" for rule in RULES}
    return found | {f"status {status.name} is {status.value}": "" for status in Status}


def _compat_modules() -> list[str]:
    names = []
    for path in sorted((ROOT / "compat").glob("[mn]*/**/*.py")):
        parts = path.relative_to(ROOT / "compat").with_suffix("").parts
        parts = parts[:-1] if parts[-1] == "__init__" else parts
        if not any(part.startswith("_") for part in parts):
            names.append(".".join(parts))
    return names


def _is_ours(value: Any) -> bool:
    return str(value.__module__).startswith(_OURS)


def _is_at_home(value: Any, module_name: str) -> bool:
    """What several modules give is described once: in the first, or in compat where it is made."""
    if module_name.partition(".")[0] in _OURS:
        return bool(value.__module__ == module_name or "._" in value.__module__)
    earlier = MODULES[: MODULES.index(module_name)] if module_name in MODULES else MODULES
    return not any(
        vars(importlib.import_module(name)).get(value.__name__) is value for name in earlier
    )


def _members(path: str, cls: type) -> Iterator[Entry]:
    """What a class takes unchanged from a public base is that base's to list."""
    public = [b for b in cls.__mro__[1:] if _is_ours(b) and not _is_at_home(b, "")]
    names: dict[str, None] = {}
    for base in filter(_is_ours, cls.__mro__):
        if base not in public:
            names |= dict.fromkeys([*inspect.get_annotations(base), *vars(base)])
            described = (inspect.getdoc(base) or "").partition("\nAttributes:")[2]
            names |= dict.fromkeys(re.findall(r"^    (\w+):", described.split("\n\n")[0], re.M))
    for name in names:
        is_public = not name.startswith(("_", "test_", "pytest_")) or name in _SPECIAL
        if is_public and not any(hasattr(base, name) for base in public):
            member = inspect.getattr_static(cls, name, None)
            if isinstance(member, classmethod | staticmethod) or inspect.isfunction(member):
                function = getattr(cls, name)
                yield Entry(f"{path}.{name}", _signature(function), inspect.getdoc(function) or "")
            elif isinstance(member, property | cached_property):
                yield Entry(f"{path}.{name}", doc=inspect.cleandoc(member.__doc__ or ""))
            else:
                yield Entry(f"{path}.{name}")


def _signature(value: Any) -> str:
    if inspect.isclass(value) and issubclass(value, enum.Enum | Warning):
        return ""
    try:
        parameters = list(inspect.signature(value).parameters.values())
    except ValueError:  # It has the constructor of a built-in class.
        return ""
    if is_dataclass(value):
        parameters = [p for p in parameters if not (p.name[0] == "_" and p.kind is p.KEYWORD_ONLY)]
        if any(parameter.name[0] == "_" for parameter in parameters):
            return ""  # Only we make these.
    plain = [
        parameter.replace(annotation=parameter.empty, default=_default(parameter.default))
        for parameter in parameters
        if parameter.name != "self"
    ]
    return str(inspect.Signature(plain))


class _Elided:
    def __repr__(self) -> str:
        return "..."


def _default(value: Any) -> Any:
    return value if value is inspect.Parameter.empty or _is_literal(value) else _Elided()


def _is_literal(value: Any) -> bool:
    if type(value) in (tuple, list):
        return all(map(_is_literal, value))
    return value is None or type(value) in (bool, int, float, str)


def _flags() -> Iterator[str]:
    for name in module_names(commands):
        parser = argparse.ArgumentParser(add_help=False)
        load_module(commands, name).add_arguments(parser)
        yield f"merlin-schema {name}"
        for action in parser._actions:  # argparse has no public list of them.
            for flag in action.option_strings:
                yield f"merlin-schema {name} {flag}"
                yield from (f"merlin-schema {name} {flag} {c}" for c in action.choices or ())


def _options_of_the_kit() -> list[str]:
    source = inspect.getsource(plugin.pytest_addoption)
    return [f"pytest {option}" for option in re.findall(r'"(--merlin-[\w-]+)"', source)]
