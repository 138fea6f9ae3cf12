"""What the catalogue says of one rule."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class CatalogueEntry:
    """One thing that can be wrong.

    Attributes:
        id: The stable name that findings carry.
        severity: The list of a report that its findings usually go to.
        summary: One sentence that says what is wrong.
        explanation: Exactly when the rule fires, and what to do then.
    """

    id: str
    severity: Literal["error", "warning", "unchecked"]
    summary: str
    explanation: str
