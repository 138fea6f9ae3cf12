"""The rules about data."""

from merlin_schema.catalogue.entry import CatalogueEntry

RULES = (
    CatalogueEntry(
        "file.unreadable",
        "unchecked",
        "A file could not be read, or not to its end.",
        "It is missing, cut short, damaged, of the wrong kind, or text that can be read in two "
        "ways; the message says which. The other files are still checked. Rules on totals that "
        "the lost rows might have met, such as a least number of rows, are unchecked too.",
    ),
    CatalogueEntry(
        "constraint.unsupported",
        "unchecked",
        "The schema states a constraint that could not be evaluated.",
        "It is a TensorFlow Metadata constraint that is kept without being interpreted, such as "
        "`image_domain`; one from ODCS, JSON Schema or SQL that is kept as `unevaluated`; or one "
        "that does not suit the column's type, such as a pattern on integers or an `int_domain` "
        "on floats. Correct or remove it, or waive it with `--ignore`.",
    ),
    CatalogueEntry(
        "table.rows",
        "error",
        "The table has too few or too many rows.",
        "The rows of all files count together, and both bounds are inclusive.",
    ),
    CatalogueEntry(
        "table.empty",
        "warning",
        "The table has no rows.",
        "Every rule on values holds for no rows, so a pass says little. To make this an error, "
        "state a least number of rows. An empty table that a foreign key refers to gets it too.",
    ),
    CatalogueEntry(
        "table.unique",
        "error",
        "A composite key repeats.",
        "A row fails if an earlier row, by file and then by row, has the same values in all of "
        "the key's columns. So the count is the number of rows to drop. A row with a null in the "
        "key is skipped, and so is a file that lacks one of its columns.",
    ),
    CatalogueEntry(
        "table.reference",
        "error",
        "A key is not in the table that a foreign key refers to.",
        "A key with a null is skipped, and each element of a list is a key. Give the other table "
        "with `--table NAME=PATH` or `tables=`. The key is unchecked without it, if it cannot be "
        "read in full, or if the two columns hold different kinds of value.",
    ),
    CatalogueEntry(
        "custom.NAME",
        "error",
        "The data fails the schema's own rule called NAME.",
        "A row fails an `each_row` rule if the expression is false for it, and passes if it is "
        "null. A `table` rule fails unless it is true, for each group if it has `group_by`. Both "
        "skip the rows for which `where` is false or null, and a row that cannot be computed fails "
        "either. A cell that does not parse fails a row rule, and a table rule leaves its row out. "
        "A rule that could not run, as when a column is missing or of the wrong type, is "
        "unchecked. So is a table rule when a file is unreadable.",
    ),
    CatalogueEntry(
        "row.malformed",
        "error",
        "A record of a text file is not a row of the table.",
        "It has too many or too few cells, or is broken JSON. It is named by its line and left "
        "out, and the check goes on.",
    ),
    CatalogueEntry(
        "row.skipped",
        "warning",
        "A line of a text file was skipped, though it could be a header or a row.",
        "It stands above the header or looks like a comment, and `--skip-lines` says where the "
        "table starts. Or it has nothing but separators, like a spreadsheet's empty rows.",
    ),
    CatalogueEntry(
        "row.joined",
        "warning",
        "A quoted cell spans lines that each look like a row.",
        "Two stray quotes may have paired up, so that several rows were read as one. "
        "`--quote ''` turns quoting off, and naming the quote confirms it.",
    ),
    CatalogueEntry(
        "file.header",
        "warning",
        "A text file's header may be a row, or a row repeats it.",
        "Its cells look like those below it, or `--names` replaced it unasked. `--header` or "
        "`--no-header` settles that. A repeated header is left by joining files, and is a row.",
    ),
    CatalogueEntry(
        "file.empty",
        "warning",
        "One of several text files has no header and no rows.",
        "Spark and Hive leave such parts, and so does a job that failed. The others are checked. "
        "An empty file that is alone, or is named as Parquet, is unreadable.",
    ),
    CatalogueEntry(
        "file.unconfirmed",
        "warning",
        "A file that was named belongs to a table whose log could not be consulted.",
        "The table is Hudi's, or the `delta` or `iceberg` extra is not installed. The file is read "
        "as it lies, so it may have been replaced, or hold deleted rows.",
    ),
    CatalogueEntry(
        "column.spelling",
        "warning",
        "A text file's header spells a declared column in another way.",
        "`User_ID`, `User ID` and `userId` are read and checked as `user_id`, if no other name in "
        "the header or the schema differs from it only by case, spaces, `_`, `-` and `.`.",
    ),
    CatalogueEntry(
        "column.missing",
        "error",
        "A declared column is absent.",
        "Every file must have every declared column, unless the column is optional, deprecated, "
        "or outside the environment that is being checked. Names are matched exactly, except "
        "in a text file's header.",
    ),
    CatalogueEntry(
        "column.undeclared",
        "warning",
        "The data has a column that the schema does not declare.",
        "Its values are not looked at. This is an error if the schema forbids undeclared columns. "
        "The unnamed index that pandas or Dask stores beside a frame's columns does not count.",
    ),
    CatalogueEntry(
        "column.duplicate",
        "error",
        "Several columns of the data have the name of a declared column.",
        "There is no telling which of them is meant, so none of them is checked.",
    ),
    CatalogueEntry(
        "column.type",
        "error",
        "A column is of the wrong kind of type, or has values that do not fit the declared one.",
        "Types match by kind: signed and unsigned integers are one kind, and also meet a float "
        "column; timestamps with and without a zone are two. Within a kind, each value must fit: "
        "an integer within the declared width, a float without overflowing, a decimal or a time "
        "without losing digits. With strict dtypes the types must be equal, unless the width is "
        "open or the file is text; Parquet has no unit of seconds, so there milliseconds that make "
        "whole seconds will do. Dictionary encoding and large, view and fixed-size layouts make no "
        "difference, and Arrow's null type meets every type.",
    ),
    CatalogueEntry(
        "column.shape",
        "error",
        "A column has more or fewer levels of lists than declared.",
        "For instance, it holds lists where single values are declared. With `allow_flat`, a "
        "single value meets a list that allows a length of 1, and one list meets a fixed shape "
        "of several dimensions.",
    ),
    CatalogueEntry(
        "list.length",
        "error",
        "A list is too short or too long.",
        "Each level of lists is held against its dimension of the shape, bounds included. A null "
        "list is skipped; an empty one has the length 0.",
    ),
    CatalogueEntry(
        "list.null_element",
        "error",
        "A list holds a null, and the schema forbids that.",
        "This covers null values and null inner lists. A row that is itself null falls under "
        "`value.null`, and an empty list under neither.",
    ),
    CatalogueEntry(
        "list.order",
        "error",
        "A list is not in the stated order.",
        "Each innermost list must be ascending, or descending. Equal neighbours pass. Null and NaN "
        "are skipped, so the values on both sides of them are compared. Strings and binary values "
        "compare by their bytes, and false comes before true.",
    ),
    CatalogueEntry(
        "list.equal_length",
        "error",
        "Lists that belong together differ in length within a row.",
        "The outermost lists of the group's columns are compared. A null list has the length 0.",
    ),
    CatalogueEntry(
        "value.parse",
        "error",
        "Text does not spell a value of the declared type.",
        "It is a cell of a text file, the name of a partition's folder, or a string in a column "
        "with `parses_as` or a numeric range. Or it is a TFRecord feature of another kind than "
        "declared, or without exactly one value for a scalar. It counts neither as null nor as out "
        "of range.",
    ),
    CatalogueEntry(
        "value.null",
        "error",
        "Too many rows are null.",
        "The share of rows with a value, over all files, is below the schema's least share; in a "
        "column that is not nullable, one null is enough. NaN is not null, except in a pandas "
        "float column that is backed by NumPy. An empty list is not null.",
    ),
    CatalogueEntry(
        "value.count",
        "error",
        "Too few rows have a value.",
        "The rows that are not null, over all files, are fewer than the schema's least count.",
    ),
    CatalogueEntry(
        "value.min",
        "error",
        "A value is below the minimum.",
        "The bound is inclusive and exact; with `float32_bounds`, values are first rounded to "
        "float32. Null and NaN are skipped, infinity is not. Every element of a list is tested. "
        "A bound without a zone is read in the column's zone, and a date means its midnight.",
    ),
    CatalogueEntry(
        "value.max",
        "error",
        "A value is above the maximum.",
        "The bound is applied as for `value.min`. For an id column this usually means that the "
        "vocabulary grew: raise the maximum, and resize the embedding table to match.",
    ),
    CatalogueEntry(
        "value.allowed",
        "error",
        "A value is not among those allowed.",
        "Null and NaN are skipped, and strings are matched exactly. Allowed floats are rounded to "
        "the data's width. If the schema states a least share, the rule fails only when the "
        "share of allowed values, counted by element over all files, is below it.",
    ),
    CatalogueEntry(
        "value.pattern",
        "error",
        "A string does not match the pattern.",
        "The pattern is an RE2 regular expression, and must match the whole string.",
    ),
    CatalogueEntry(
        "value.length",
        "error",
        "A string is too short or too long.",
        "Strings are measured in Unicode code points, and binary values in bytes.",
    ),
    CatalogueEntry(
        "value.nan",
        "error",
        "A float is NaN, and the schema forbids that.",
        "NaN is not null, and is a fault only where it is forbidden. Parquet footers do not "
        "settle this rule, so the column is always read. Strings that parse as `float32` count.",
    ),
    CatalogueEntry(
        "value.infinity",
        "error",
        "A float is infinite, and the schema forbids that.",
        "Both signs count. An infinity that is past a bound also fails that bound. Strings "
        "that parse as `float32` count, also if they overflow it.",
    ),
    CatalogueEntry(
        "value.unique",
        "error",
        "A value repeats in a unique column.",
        "A row fails if it holds a value that stands earlier in the table, by file and then by "
        "row; elements of lists count. So the count is the number of rows to drop. Nulls are "
        "skipped, and NaN equals NaN. The result is exact at any size.",
    ),
    CatalogueEntry(
        "value.distinct",
        "error",
        "A column has too few or too many distinct values.",
        "Values are counted exactly, over all files and all elements of lists. Null is not a "
        "value.",
    ),
)
