"""The rules about a schema's coherence."""

from merlin_schema.catalogue.entry import CatalogueEntry

RULES: tuple[CatalogueEntry, ...] = (
    CatalogueEntry(
        "schema.range",
        "error",
        "A minimum is above its maximum.",
        "No table can meet both. This covers the range of values, string lengths, distinct "
        "counts and row counts, and a column that asks for more values than `max_rows` or its "
        "allowed values leave room for. Swap the two numbers, or remove the wrong one.",
    ),
    CatalogueEntry(
        "schema.undefined_domain",
        "error",
        "A column refers to a shared domain that the schema does not define.",
        "In the `tfmd` dialect, `domain` names a domain at the top level of the file. Without "
        "that definition nobody knows which values are allowed. Add it, or correct the name.",
    ),
    CatalogueEntry(
        "schema.pattern",
        "error",
        "A pattern is not an RE2 regular expression.",
        "Patterns run on RE2, which takes time linear in the text and so has no look-ahead, "
        "look-behind or back-references. Correct the pattern; it always has to match the "
        "whole string.",
    ),
    CatalogueEntry(
        "schema.constraint_type",
        "error",
        "A constraint does not suit the column's dtype.",
        "Bounds and allowed values must be comparable with the column's values, allowed values "
        "must fit its width, and its range must hold some value of that width. Patterns, string "
        "lengths and `parses_as` need strings or binary. Numeric bounds on a string column are "
        "normal: the strings must then spell numbers. On a timestamp, a date means its midnight, "
        "and a time without a zone is read in the column's zone; a time with a zone needs a column "
        "with one. Change the constraint or the dtype.",
    ),
    CatalogueEntry(
        "schema.key",
        "error",
        "A unique or foreign key names a column that cannot be part of it.",
        "Each column of a key must be declared and hold one value in each row, so it is neither "
        "a list nor a struct. Only one column of a foreign key may be a list. Correct the name, or "
        "take the column out of the key.",
    ),
    CatalogueEntry(
        "schema.length_group",
        "error",
        "A group of lists with equal lengths cannot have equal lengths.",
        "Each column of the group must be declared and be a list, and some length must be "
        "allowed for all of them. Correct the name or the shape, or take the column out.",
    ),
    CatalogueEntry(
        "schema.expression",
        "error",
        "An expression of a rule has a mistake.",
        "It does not parse, names an unknown column or function, gives a function the wrong "
        "types, or is not a condition. Aggregates belong in `table`, and there each column must "
        "be inside one. A column of `group_by` must be declared, and hold a single value in each "
        "row. Types are checked against the declared dtypes, without reading data.",
    ),
    CatalogueEntry(
        "schema.policy",
        "error",
        "A policy cannot be applied.",
        "It names no rule on data, an undeclared column, or a column for a rule on the whole "
        "table. Or an earlier policy has the same rule and column. Or it limits the failing rows "
        "of a rule that counts none, such as `table.rows`. Nor can a policy pass what was not "
        "checked, so `file.unreadable` and `constraint.unsupported` take none.",
    ),
    CatalogueEntry(
        "schema.environment",
        "error",
        "A column is both in an environment and not in it.",
        "The same environment is among the column's `in_environments` and its "
        "`not_in_environments`. Keep the one that you mean.",
    ),
    CatalogueEntry(
        "schema.time_zone",
        "error",
        "A timestamp has a time zone that is not known.",
        "A zone is `UTC`, an offset such as `+01:00`, or a name from the IANA database such as "
        "`Europe/Paris`. Correct it; if the name is new, update this machine's `tzdata`.",
    ),
    CatalogueEntry(
        "schema.tag_spelling",
        "warning",
        "A free tag is a near miss of a standard one.",
        "Any string is a tag, so `catagorical` and `categorical,item` are accepted, but nothing "
        "that selects `categorical` finds the column. Correct the spelling, and give each tag as "
        "a string of its own.",
    ),
    CatalogueEntry(
        "schema.placeholder_range",
        "warning",
        "A range of 0..0 looks like a placeholder.",
        "A written 0 is a bound, so a check fails every other value. Write the real range, or "
        "remove it.",
    ),
    CatalogueEntry(
        "schema.cardinality",
        "warning",
        "A maximum is beyond the embedding's cardinality.",
        "The property `embedding_sizes.cardinality` gives the rows of an embedding table, and "
        "the range allows ids that have no row in it. Raise the cardinality or lower the "
        "maximum. A maximum equal to the cardinality is what Merlin wrote, and is normal.",
    ),
    CatalogueEntry(
        "schema.item_ids",
        "warning",
        "Several columns are tagged as the item id.",
        "Models that look for the column with the tags `item` and `id` take the first one or "
        "refuse the schema. Remove `id` from the others.",
    ),
    CatalogueEntry(
        "schema.categorical_float",
        "warning",
        "A float column is tagged as categorical.",
        "Floats cannot index an embedding table, and large ids lose digits in them. This is "
        "often an integer column that pandas widened to hold nulls. Declare an integer dtype, "
        "or tag the column as continuous.",
    ),
    CatalogueEntry(
        "schema.no_effect",
        "warning",
        "A stated fact has no effect.",
        "It lacks the fact that it refines, as `min_allowed_fraction` does without "
        "`allowed_values`, or a `histogram` without `jensen_shannon`. Or it cannot apply to the "
        "dtype or the shape, as `allow_nan: false` on integers, `allow_null_elements: false` on "
        "a scalar, or `unique` on a struct. State what is missing, or remove the fact. A rule "
        "that is merely always met, such as a minimum of 0 on `uint8`, is not reported.",
    ),
    CatalogueEntry(
        "schema.no_type",
        "warning",
        "A column has no dtype.",
        "Data of any type passes. State the dtype to have it checked.",
    ),
)
