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
    "dayofweek": "dow",
    "dayofyear": "doy",
    "ifnull": "coalesce",
    "len": "length",
    "mean": "avg",
    "power": "pow",
    "stddev_samp": "stddev",
    "substring": "substr",
}
# What to write for functions that people expect.
INSTEAD = {
    "extract": "write EXTRACT(year FROM x)",
    "if": "write CASE WHEN a THEN b ELSE c END",
    "isnull": "write x IS NULL",
    "log": "write ln(x) or log10(x)",
    **dict.fromkeys(["ltrim", "rtrim"], "trim(x) cuts both ends; test one with regexp_matches"),
    "left": "write substr(x, 1, n)",
    "regexp_like": "write regexp_matches(x, '...')",
    "split_part": "write string_split(x, ',')[n]",
    "mod": "write x % y",
    "split": "write string_split(x, ',')",
    "today": "write current_date",
}
