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
        "drift.unseen",
        "error",
        "Too many of a column's values never occur in the base.",
        "It is an error when their share is above the column's `unseen` limit, and unchecked if "
        "that cannot be evaluated. Strings, categories and ids without a limit get a warning when "
        "the share is well above what the base's own rare values predict. A new spelling or a new "
        "source of ids is a common cause. Where all values are new by nature, state `unseen: 1`.",
    ),
    CatalogueEntry(
        "drift.rate",
        "warning",
        "A small share of a column's values halved or doubled, as when clicks stop coming.",
        "It watches all but the commonest value, if that has 90% of the base; and in a column of "
        "up to 100 values, each with 1% or more, for a fall. The change must be more than chance "
        "explains. A column is left out if its values have another finding, or a limit on "
        "`l_infinity` or `jensen_shannon`.",
    ),
    CatalogueEntry(
        "drift.not_compared",
        "unchecked",
        "A comparison could not be made with these inputs.",
        "Segments need the rows of both tables, and a column of categories that both have. It is "
        "only a warning where a profile from an earlier version cannot tell a column's new values, "
        "and the schema states no limit on them. Give the data, or profile it again.",
    ),
    CatalogueEntry(
        "drift.rows",
        "error",
        "The number of rows changed too much between two tables.",
        "It is an error when the current rows, divided by those of the base, are outside the "
        "schema's `min_row_ratio` and `max_row_ratio`. Without those it is a warning below a half "
        "and above double, unless chance explains that. A table without rows is a warning too, "
        "as is a segment whose share of the rows halved or doubled.",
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
