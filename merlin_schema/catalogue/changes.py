"""The rules that name a change between two schemas."""

from merlin_schema.catalogue.entry import CatalogueEntry

RULES: tuple[CatalogueEntry, ...] = (
    CatalogueEntry(
        "change.column_added",
        "error",
        "A column or a struct's field was added.",
        "It breaks data, which lacks it, unless it is optional or deprecated. The first fields "
        "of a struct always break data. Add it as optional, and require it once it is filled in.",
    ),
    CatalogueEntry(
        "change.column_removed",
        "error",
        "A column or a struct's field was removed.",
        "It breaks code and models, unless it was deprecated. It breaks data if the new schema "
        "forbids undeclared columns, or still names it in a key or group. A renamed column is "
        "one removed and one added.",
    ),
    CatalogueEntry(
        "change.presence",
        "error",
        "A column became or stopped being optional or deprecated.",
        "A column that is newly required, or is checked again, breaks data. One that may now be "
        "absent, or is no longer checked, breaks code and models.",
    ),
    CatalogueEntry(
        "change.environment",
        "error",
        "A column's environments changed, or the schema's.",
        "It breaks data if an environment needs a column that it did not, or no longer exists. "
        "It breaks code and models if an environment may now lack a column.",
    ),
    CatalogueEntry(
        "change.type",
        "error",
        "A column's dtype changed, or its width was opened or closed.",
        "It breaks data unless every value that the old schema allowed meets the new dtype. It "
        "breaks code and models unless the old schema left the choice open, by an open width or "
        "by having no dtype.",
    ),
    CatalogueEntry(
        "change.shape",
        "error",
        "A column's levels of lists changed, or whether it may come flat, or its batch size.",
        "It breaks data if the old schema allowed a layout that the new one does not, and code "
        "and models the other way round. Changing a stated batch size breaks models.",
    ),
    CatalogueEntry(
        "change.length",
        "error",
        "The lengths that a column's lists may have changed.",
        "Ruling out a length breaks data, and allowing a new one breaks code. A model's input "
        "shape changes with a stated maximum, and when a length becomes or stops being fixed.",
    ),
    CatalogueEntry(
        "change.order",
        "error",
        "The order of the values in a column's lists changed.",
        "A new order breaks data, and the loss of the old one breaks code and models. Lists of at "
        "most one value are in every order.",
    ),
    CatalogueEntry(
        "change.range",
        "error",
        "A column's minimum or maximum changed.",
        "Ruling out a value breaks data. A wider range of ids breaks models, if it outruns the "
        "embedding table or newly goes below 0: resize the table and train again.",
    ),
    CatalogueEntry(
        "change.allowed",
        "error",
        "A column's allowed values changed, or the share that must be among them.",
        "Ruling out a value breaks data. Allowing a new one breaks code, and in a column of ids "
        "or categories it breaks models too.",
    ),
    CatalogueEntry(
        "change.null",
        "error",
        "The nulls that a column may hold changed.",
        "Asking for more values, or forbidding nulls in lists, breaks data. Allowing null rows "
        "or null elements where there were none breaks code and models.",
    ),
    CatalogueEntry(
        "change.nan",
        "error",
        "NaN was allowed or forbidden.",
        "In a column that can hold floats, forbidding it breaks data, and allowing it breaks "
        "code and models.",
    ),
    CatalogueEntry(
        "change.infinity",
        "error",
        "Infinity was allowed or forbidden.",
        "In a column that can hold floats and lacks a finite bound, forbidding it breaks data, "
        "and allowing it breaks code and models.",
    ),
    CatalogueEntry(
        "change.pattern",
        "error",
        "A column's pattern changed.",
        "Patterns are compared as text. A new one breaks data, and the loss of the old one "
        "breaks code.",
    ),
    CatalogueEntry(
        "change.parse",
        "error",
        "The type that a column's strings must parse as changed.",
        "A new or narrower `parses_as` breaks data, and a lost or wider one breaks code. Its loss "
        "beside a range breaks data too, since a range alone takes only plain decimal numbers.",
    ),
    CatalogueEntry(
        "change.string_length",
        "error",
        "The lengths that a column's strings may have changed.",
        "Ruling out a length breaks data.",
    ),
    CatalogueEntry(
        "change.unique",
        "error",
        "A column's uniqueness changed, or the table's unique keys.",
        "A new claim breaks data, unless it follows from the old ones. A lost claim breaks code, "
        "unless it follows from the new ones.",
    ),
    CatalogueEntry(
        "change.foreign_key",
        "error",
        "The table's foreign keys changed.",
        "A new or changed key breaks data. A lost one breaks code that relies on it.",
    ),
    CatalogueEntry(
        "change.distinct",
        "error",
        "The bounds on a column's distinct count changed.",
        "Ruling out a count breaks data.",
    ),
    CatalogueEntry(
        "change.tags",
        "error",
        "A column's tags changed.",
        "Losing a tag breaks code that selects by it. Losing a standard tag breaks models too. "
        "So does gaining `target`, which makes a feature a label.",
    ),
    CatalogueEntry(
        "change.embedding",
        "error",
        "A column's `embedding_sizes` or the name of its vocabulary changed.",
        "Trained weights have the old size and are shared by the old name, so changing or "
        "removing either breaks models. Stating one for the first time breaks nobody.",
    ),
    CatalogueEntry(
        "change.rows",
        "error",
        "The bounds on the table's row count changed.",
        "Ruling out a count breaks data.",
    ),
    CatalogueEntry(
        "change.undeclared",
        "error",
        "Undeclared columns were allowed or forbidden.",
        "Forbidding them breaks data.",
    ),
    CatalogueEntry(
        "change.equal_lengths",
        "error",
        "The groups of lists with equal lengths changed.",
        "A new group breaks data, unless it is part of an old one. A lost group breaks code, "
        "unless it is part of a new one.",
    ),
    CatalogueEntry(
        "change.rule",
        "error",
        "A row rule or a table rule was added, removed or changed.",
        "A new rule breaks data, unless each of its conditions is one of an old rule or follows "
        "from the old columns' ranges. So does an unchanged rule whose column is now computed in "
        "another type. A rule that is no longer guaranteed breaks code.",
    ),
    CatalogueEntry(
        "change.policy",
        "error",
        "A policy was added, removed, loosened or tightened.",
        "Tolerating less breaks data. A rule that may now fail is no longer a guarantee, which "
        "breaks whom its removal would. Loosening a rule that could fail already breaks nobody.",
    ),
    CatalogueEntry(
        "change.drift",
        "warning",
        "A limit on drift or skew changed.",
        "It bears only on comparisons of two tables, and breaks nobody.",
    ),
    CatalogueEntry(
        "change.metadata",
        "warning",
        "A name, a version, an owner, a description or a free property changed.",
        "Checks leave these alone, so it breaks nobody.",
    ),
    CatalogueEntry(
        "change.other",
        "error",
        "Something changed that is kept without being interpreted.",
        "These are TensorFlow Metadata fields such as `image_domain`. If the new ones hold a "
        "constraint, nothing shows that old data meets it, so the change breaks data.",
    ),
)
