"""The rules that compare two tables."""

from merlin_schema.catalogue.entry import CatalogueEntry

RULES: tuple[CatalogueEntry, ...] = (
    CatalogueEntry(
        "drift.l_infinity",
        "error",
        "The share of a single value changed too much between two tables.",
        "It is an error above the column's `l_infinity` limit, and unchecked if that cannot be "
        "evaluated. A column of categories without a limit gets a warning above 0.05, or above "
        "what chance explains in small tables. Look upstream, or retrain and take a new base.",
    ),
    CatalogueEntry(
        "drift.jensen_shannon",
        "error",
        "The histogram of a column's values changed too much between two tables.",
        "The distance is the base-2 Jensen-Shannon divergence. It is an error above the column's "
        "`jensen_shannon` limit, and unchecked if that cannot be evaluated. The limit is on TFDV's "
        "standard histograms, unless `histogram` names others. A column of numbers without a limit "
        "gets a warning above 0.02 on shared bins, or above what chance explains in small tables.",
    ),
    CatalogueEntry(
        "drift.list_length",
        "error",
        "The histogram of a column's list lengths changed too much between two tables.",
        "The distance, the limit and the default are those of `drift.jensen_shannon`, always on "
        "shared bins. In nested lists, the level that changed most counts.",
    ),
    CatalogueEntry(
        "drift.null_fraction",
        "error",
        "The share of null rows changed too much between two tables.",
        "It is an error above the column's `null_fraction` limit, and unchecked if that cannot be "
        "evaluated. Without a limit it is a warning above 0.05, or above what chance explains in "
        "small tables. A join that stopped matching is a common cause.",
    ),
    CatalogueEntry(
        "drift.rows",
        "error",
        "The number of rows changed too much between two tables.",
        "It is an error when the current rows, divided by those of the base, are outside the "
        "schema's `min_row_ratio` and `max_row_ratio`. Without those it is a warning below a half "
        "and above double, unless chance explains that. A table without rows is a warning too.",
    ),
    CatalogueEntry(
        "drift.column_added",
        "warning",
        "A column is in the current table, but not in the base.",
        "Take a new base that has it, or declare it optional. In a check for skew, a column that "
        "names its environments may be absent from either table.",
    ),
    CatalogueEntry(
        "drift.column_removed",
        "warning",
        "A column is in the base table, but not in the current one.",
        "Restore it, or declare it optional or deprecated. In a check for skew, a column that "
        "names its environments may be absent from either table.",
    ),
    CatalogueEntry(
        "drift.type",
        "warning",
        "A column's values are of another kind than in the base, or nested to another depth.",
        "Only its share of nulls is compared. Numbers of any type are one kind, as are strings "
        "and binary, and times that differ only in their unit.",
    ),
)
