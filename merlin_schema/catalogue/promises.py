"""The rules that compare what upstream promises with what a step needs."""

from merlin_schema.catalogue.entry import CatalogueEntry

RULES: tuple[CatalogueEntry, ...] = (
    CatalogueEntry(
        "promise.length",
        "error",
        "Upstream's list lengths are not within those that a step needs.",
        "It is an error when the two have no length in common, and a warning when upstream "
        "also allows others. Slice or pad the lists before the step.",
    ),
    CatalogueEntry(
        "promise.range",
        "error",
        "Upstream's range is not within the one that a step needs.",
        "It is an error when the ranges do not overlap, and a warning when upstream's is wider "
        "or unstated. Clip or filter before the step, or state the range upstream.",
    ),
    CatalogueEntry(
        "promise.allowed",
        "error",
        "Upstream allows values that a step does not.",
        "It is an error when no value suits both, and a warning when upstream also allows "
        "others or lists none. Filter or map the values before the step, or list them upstream.",
    ),
    CatalogueEntry(
        "promise.tags",
        "error",
        "A column lacks a tag that a step needs.",
        "Every tag on the step's input column must be on upstream's. Add the tag upstream, or "
        "give the step another column.",
    ),
    CatalogueEntry(
        "promise.null",
        "warning",
        "Upstream allows more nulls than a step does.",
        "This covers null rows and nulls inside lists. Fill or drop them before the step, or "
        "state upstream that there are none.",
    ),
    CatalogueEntry(
        "promise.constraint",
        "warning",
        "Upstream does not guarantee some other constraint that a step needs.",
        "This covers NaN, infinity, uniqueness, patterns, string lengths, `parses_as`, distinct "
        "counts, row counts, keys, groups of equal lengths and rules. State the constraint "
        "upstream, or check the data before the step.",
    ),
)
