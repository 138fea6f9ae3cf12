"""The functions and operators. Importing a module adds its own to `FUNCTIONS`."""

from merlin_schema.expressions.functions import (
    casts,
    comparisons,
    logic,
    nested,
    numbers,
    strings,
    times,
)

__all__ = ["casts", "comparisons", "logic", "nested", "numbers", "strings", "times"]

# DuckDB's other names for them.
ALIASES = {
    "ceiling": "ceil",
    "ifnull": "coalesce",
    "len": "length",
    "mean": "avg",
    "power": "pow",
    "stddev_samp": "stddev",
    "substring": "substr",
}
# What to write for functions that people expect.
INSTEAD = {
    **{part: f"write date_part('{part}', x)" for part in times.PARTS},
    "if": "write CASE WHEN a THEN b ELSE c END",
    "isnull": "write x IS NULL",
    "log": "write ln(x) or log10(x)",
    "mod": "write x % y",
    "split": "write string_split(x, ',')",
    "today": "write CAST(now() AS DATE)",
}
