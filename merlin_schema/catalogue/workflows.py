"""The rules that are found when a workflow is planned."""

from merlin_schema.catalogue.entry import CatalogueEntry

RULES: tuple[CatalogueEntry, ...] = (
    CatalogueEntry(
        "workflow.leak",
        "warning",
        "An output that is not a target depends on its own row's target.",
        "A model would learn the label from that feature, and do far worse once it is served. "
        "Targets are the columns tagged `target`, in the data or by a step. Filters on a target, "
        "out-of-fold encodings and lags do not count. If the output is a label, tag it as a "
        "target. It is a Python warning whose text starts with the rule's ID.",
    ),
)
