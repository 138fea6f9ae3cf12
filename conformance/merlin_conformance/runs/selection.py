"""Which tests are conformance cases, what they are called, and which of them run."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import pytest

_CPU_BACKENDS = ("arrow", "pandas", "dask")
BACKEND_NAMES = (*_CPU_BACKENDS, "cupy", "cudf", "dask-cudf")
CASE_PROPERTY, BACKEND_PROPERTY = "merlin_case", "merlin_backend"
_PACKAGE = "merlin_conformance."


class Label(NamedTuple):
    """A case's name, as AREA/TOPIC/NAME, and its backend, which is empty if it has none."""

    case: str
    backend: str

    @property
    def area(self) -> str:
        """The first part of the name."""
        return self.case.partition("/")[0]


class Mistakes(pytest.Item):
    """A test that fails with what is wrong in the options. Unlike an error, it survives xdist."""

    def __init__(self, *, mistakes: Sequence[str], **arguments: Any) -> None:
        super().__init__(**arguments)
        self._mistakes = mistakes

    def runtest(self) -> None:
        """Fail."""
        pytest.fail("\n".join(self._mistakes), pytrace=False)

    def reportinfo(self) -> tuple[str, int, str]:
        """Return the heading of the failure."""
        return str(self.path), 0, self.name


def backend_names(config: pytest.Config) -> list[str]:
    """Return the backends of this run."""
    return list(dict.fromkeys(config.getoption("merlin_backend") or _CPU_BACKENDS))


def labelled(items: Iterable[pytest.Item]) -> dict[pytest.Item, Label]:
    """Return the labels of the tests that are cases, and have their reports carry them."""
    labels = {item: label for item in items if (label := _label(item))}
    for item, label in labels.items():
        item.user_properties += [(CASE_PROPERTY, label.case), (BACKEND_PROPERTY, label.backend)]
    return labels


def narrow(
    config: pytest.Config, items: list[pytest.Item], labels: Mapping[pytest.Item, Label]
) -> list[str]:
    """Drop the cases that were not asked for, and return what was asked for in vain."""
    kept, mistakes = dict(labels), []
    if config.getoption("merlin_validator"):
        kept = {i: label for i, label in kept.items() if _home(i).startswith(f"{_PACKAGE}schema.")}
        if not kept:
            mistakes.append("no case for the validator is here; add `--pyargs merlin_conformance`")
    if areas := config.getoption("merlin_area"):
        known = sorted({label.area for label in kept.values()})
        mistakes += [
            f"there is no area {area!r}; this run has {', '.join(known) or 'none'}"
            for area in areas
            if area not in known
        ]
        kept = {item: label for item, label in kept.items() if label.area in areas}
    if dropped := [item for item in labels if item not in kept]:
        config.hook.pytest_deselected(items=dropped)
        items[:] = [item for item in items if item in kept or item not in labels]
    return mistakes


def _label(item: pytest.Item) -> Label | None:
    """A marker names a case. Else its module, class, function and parameters do."""
    if not isinstance(item, pytest.Function):
        return None
    call = getattr(item, "callspec", None)
    given = call.params.get("merlin_backend") if call else None
    backend = given if isinstance(given, str) and given in BACKEND_NAMES else ""
    if marker := item.get_closest_marker("merlin_case"):
        if not (marker.args and isinstance(marker.args[0], str)):
            raise pytest.UsageError(f'{item.nodeid}: merlin_case needs a name, "AREA/TOPIC/NAME"')
        return Label(marker.args[0], marker.kwargs.get("backend") or backend)
    if not (backend or _home(item).startswith(_PACKAGE)):
        return None
    # A suite's test is named for the subclass, and for the module that has that.
    module = item.module.__name__
    parts = module.split(".")[1:] if module.startswith(_PACKAGE) else ["own", item.path.stem]
    parts += [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    rest = f"-{call.id}-".replace(f"-{backend}-", "-", 1).strip("-") if call else ""
    parts += [item.originalname, rest] if rest else [item.originalname]
    return Label("/".join(part.removeprefix("test_") for part in parts), backend)


def _home(item: pytest.Item) -> str:
    """Return the module that defines a test's function."""
    return getattr(getattr(item, "function", None), "__module__", None) or ""
