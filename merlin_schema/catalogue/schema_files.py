"""The rules about reading a schema file."""

from merlin_schema.catalogue.entry import CatalogueEntry

RULES: tuple[CatalogueEntry, ...] = (
    CatalogueEntry(
        "schema.syntax",
        "error",
        "A schema file does not parse.",
        "The file is not valid protobuf text, JSON or binary, is cut short, gives a field a value "
        "of the wrong type, or gives a single field twice. Correct the place that is shown.",
    ),
    CatalogueEntry(
        "schema.empty",
        "error",
        "A schema file holds nothing.",
        "It has no fields at all, which usually means that writing it failed. A schema that is "
        "meant to have no columns can say `format_version: 1`.",
    ),
    CatalogueEntry(
        "schema.not_a_schema",
        "error",
        "The file is of another kind than a schema.",
        "It is data, such as Parquet or CSV, or a document with none of a schema's fields, or in "
        "the old JSON format of tf.Transform. Check the path and the order of the arguments.",
    ),
    CatalogueEntry(
        "schema.version",
        "error",
        "A schema file is in a version of the format that this release does not know.",
        "It may state constraints that we would miss, so it is not read. Upgrade merlin-schema.",
    ),
    CatalogueEntry(
        "schema.limit",
        "error",
        "A schema file passes a limit.",
        "A file may have 64 MiB, 100,000 columns, and 32 levels of nesting in lists, structs or "
        "properties. Reading also stops after 1,000 errors.",
    ),
    CatalogueEntry(
        "schema.unknown_field",
        "warning",
        "A schema file has a field that its dialect does not.",
        "In a native file this is an error, since a misspelt constraint would go unchecked. In a "
        "`tfmd` file it is a warning, since other tools have written retired and private fields; "
        "the field is ignored, and saving drops it. Correct the name or remove the field.",
    ),
    CatalogueEntry(
        "schema.dtype",
        "error",
        "A column's dtype does not exist.",
        "Use a name such as `int32`, `string`, `decimal(8, 2)` or `timestamp[us, UTC]`. In a "
        "`tfmd` file, `dtype_item_size` must be a width that the type has.",
    ),
    CatalogueEntry(
        "schema.invalid_value",
        "error",
        "A field has a value that no schema can hold.",
        "Examples are a share above 1, a negative count, a time that is not ISO 8601, a bound "
        "that is NaN and a column without a name. The message says what the field takes.",
    ),
    CatalogueEntry(
        "schema.conflicting_tags",
        "error",
        "A column has tags that exclude each other.",
        "`categorical`, `continuous` and `embedding` exclude each other, and `id` excludes the "
        "last two. In a `tfmd` file, `is_categorical` counts as a tag. Keep one of them.",
    ),
    CatalogueEntry(
        "schema.duplicate_column",
        "error",
        "One name has two different definitions.",
        "Two columns, or two fields of one struct, share a name and differ in some fact. Remove "
        "or rename one of them.",
    ),
    CatalogueEntry(
        "schema.duplicate_domain",
        "error",
        "A shared domain has two different definitions.",
        "A `tfmd` file declares two domains of one name at its top, so a feature that refers to "
        "it could mean either. Remove or rename one of them.",
    ),
    CatalogueEntry(
        "schema.repeated_column",
        "warning",
        "A column is defined twice in the same way.",
        "The first definition is used, and saving drops the other. If the second was meant to be "
        "another column, rename it.",
    ),
    CatalogueEntry(
        "schema.repeated_tag",
        "warning",
        "A column has the same tag twice.",
        "The repeat has no effect. Remove it, or correct it if another tag was meant.",
    ),
    CatalogueEntry(
        "schema.ragged_fixed",
        "warning",
        "A list is marked as ragged but has one length.",
        "Merlin's `is_ragged` is true while the shape allows a single length. The length counts. "
        "Widen it if the lists do vary; saving the schema corrects the mark.",
    ),
    CatalogueEntry(
        "schema.table_name",
        "error",
        "A file has several tables and none was chosen, or it lacks the chosen one.",
        "A schema describes one table. Choose one of those that the message lists, with "
        "`--table-name`, or with `table_name=` in Python.",
    ),
    CatalogueEntry(
        "schema.sql_dialect",
        "warning",
        "A SQL file is read in a dialect that was not asked for.",
        "No dialect was named, so DuckDB's is assumed; or the file's first line names another "
        "than `--sql-dialect` does, and the file counts. Types such as `FLOAT` differ between "
        "dialects.",
    ),
    CatalogueEntry(
        "convert.lost",
        "warning",
        "A fact did not carry over to or from ODCS, JSON Schema or SQL.",
        "On writing, the file lacks the fact or states it differently, so keep the native file "
        "as the source. On reading, a remark is dropped, or a fact is only approximated.",
    ),
    CatalogueEntry(
        "schema.unevaluated",
        "warning",
        "A constraint from ODCS, JSON Schema or SQL cannot be evaluated.",
        "It is kept as text, in the fact `unevaluated`, and every check reports it as unchecked. "
        "Restate it as a rule, or remove it.",
    ),
)
