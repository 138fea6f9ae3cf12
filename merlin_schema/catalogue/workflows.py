"""The rules that are found when a workflow is planned."""

from merlin_schema.catalogue.entry import CatalogueEntry

RULES: tuple[CatalogueEntry, ...] = (
    CatalogueEntry(
        "workflow.leak",
        "warning",
        "An output that is not a target depends on its own row's target.",
        "A model would learn the label from that feature, and do far worse once it is served. "
        "Targets are the columns tagged `target`, the only input of such a column, and what a "
        "`TargetEncoding` takes as its target. Filters on a target, and its out-of-fold encodings "
        "and lags, do not count; a lag of an encoding does. If the output is a label, tag it as a "
        "target. It is a Python warning whose text starts with the rule's ID.",
    ),
)
