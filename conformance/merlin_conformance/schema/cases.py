"""The case files, and the further cases that follow from them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from merlin_conformance.schema import Json

FOLDER = Path(__file__).parents[1] / "cases"
AREAS = (
    *("reading", "writing", "lint", "tags"),
    *("rules", "files", "hashes"),
    *("promises", "diffs", "drift"),
)


@dataclass(frozen=True)
class Case:
    """One entry of a case file.

    Attributes:
        area: The file's folder.
        topic: The file's name, without `.json`.
        name: Its name within the file.
        call: What it tries, such as `check`.
        given: Its inputs, and what they should lead to.
    """

    area: str
    topic: str
    name: str
    call: str
    given: Json

    def __str__(self) -> str:
        return f"{self.area}/{self.topic}/{self.name}"

    @property
    def has_backend(self) -> bool:
        """Whether it gives the implementation tables in memory."""
        return self.call in ("check", "hash", "drift")


@cache
def written_cases() -> tuple[Case, ...]:
    """Return the cases that the files hold."""
    cases = []
    for path in (path for area in AREAS for path in sorted((FOLDER / area).glob("*.json"))):
        file = json.loads(path.read_text(encoding="utf-8"))
        for entry in file["cases"]:
            given = {"call": file["call"], **entry}
            name, call = given.pop("name"), given.pop("call")
            cases.append(Case(path.parent.name, path.stem, name, call, given))
    return tuple(cases)


def all_cases() -> Iterator[Case]:
    """Yield each written case, and those that it implies."""
    for case in written_cases():
        yield case
        if case.call == "read":
            yield replace(case, area="writing", call="round_trip")
        if case.call == "check":
            yield replace(case, area="files", call="check_parquet")
            yield replace(case, area="writing", call="check_converted")
