"""Every rule that a finding can name. `explain` and the reference page are made from it."""

from merlin_schema.catalogue import changes, data, drift, lint, promises, schema_files, workflows
from merlin_schema.catalogue.entry import CatalogueEntry

RULES: dict[str, CatalogueEntry] = {
    rule.id: rule
    for area in (schema_files, lint, data, promises, changes, drift, workflows)
    for rule in area.RULES
}

__all__ = ["RULES", "CatalogueEntry", "entry_id"]


def entry_id(rule: str) -> str:
    """Return the ID under which a finding's rule is listed. A schema's own share one entry."""
    return "custom.NAME" if rule.startswith("custom.") and rule != "custom." else rule
