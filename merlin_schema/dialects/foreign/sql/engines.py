"""How SQL dialects differ in their types and constraints, where sqlglot does not say."""

import re

from sqlglot import exp

from merlin_schema import dtypes
from merlin_schema.dialects.foreign.documents import did_you_mean
from merlin_schema.model.dtype import DType, ElementType, dtype

DEFAULT = "duckdb"  # Rules are written in its spelling.
HEADER = "-- SQL dialect: "
_DUMPS = {"postgres": "PostgreSQL database dump", "mysql": "(?:MySQL|MariaDB) dump"}
WRITTEN = ("duckdb", "postgres", "mysql", "sqlite", "bigquery", "snowflake")
NAMES = (*WRITTEN, "redshift", "databricks", "spark", "trino", "tsql")
WITH_CHECKS = ("duckdb", "postgres", "mysql", "sqlite")
WITH_KEYS = (*WITH_CHECKS, "snowflake")
WITH_NAN = ("duckdb", "postgres")  # They put NaN above every number.
WITH_STRUCTS = ("duckdb", "bigquery")
WITH_LISTS = (*WITH_STRUCTS, "postgres")
WITH_FULL_COUNTERS = ("postgres", "mysql", "redshift", "tsql")  # An identity is never null.
_ONE_WIDTH = ("bigquery", "snowflake", "sqlite")

# The types, by sqlglot's names, of each dtype. The first is the one that is written.
_TYPES = {
    "bool": "BOOLEAN",
    "int8": "TINYINT",
    "int16": "SMALLINT SMALLSERIAL",
    "int32": "INT MEDIUMINT SERIAL",
    "int64": "BIGINT BIGSERIAL",
    "uint8": "UTINYINT",
    "uint16": "USMALLINT",
    "uint32": "UINT UMEDIUMINT",
    "uint64": "UBIGINT",
    "float32": "FLOAT",
    "float64": "DOUBLE",
    "string": "TEXT VARCHAR CHAR NCHAR NVARCHAR BPCHAR TINYTEXT MEDIUMTEXT LONGTEXT ENUM UUID",
    "binary": "VARBINARY BINARY BLOB TINYBLOB MEDIUMBLOB LONGBLOB",
    "date": "DATE",
    "time[us]": "TIME",
    "timestamp[us]": "TIMESTAMP TIMESTAMPNTZ DATETIME DATETIME2 SMALLDATETIME",
    "timestamp[us, UTC]": "TIMESTAMPTZ TIMESTAMPLTZ",
    "timestamp[s]": "TIMESTAMP_S",
    "timestamp[ms]": "TIMESTAMP_MS",
    "timestamp[ns]": "TIMESTAMP_NS",
    "duration[us]": "INTERVAL",
    "struct": "STRUCT",
}
_DTYPES = {kind: name for name, kinds in _TYPES.items() for kind in kinds.split()}
# sqlglot gives these spellings the meaning that they have in other dialects.
_SPELT = {
    "mysql": {"REAL": "DOUBLE", "INT8": "BIGINT", "SERIAL": "UBIGINT"},
    "tsql": {"REAL": "FLOAT(24)", "BIT": "BOOLEAN"},
}
_BARE_DECIMALS = {"tsql": [18], "redshift": [18], "trino": [38], "bigquery": [38, 9]}
_BARE_DECIMALS |= {name: [10] for name in ("mysql", "spark", "databricks")}
_MYSQL_BYTES = {"TINY": 2**8 - 1, "": 2**16 - 1, "MEDIUM": 2**24 - 1}
# The greatest length of a type that is written without one.
_BARE_LENGTHS = {
    "mysql": {size + kind: n for size, n in _MYSQL_BYTES.items() for kind in ("TEXT", "BLOB")}
    | {"BINARY": 1},
    "tsql": dict.fromkeys(("VARCHAR", "NVARCHAR", "BINARY", "VARBINARY"), 1),
    "redshift": dict.fromkeys(("VARCHAR", "NVARCHAR", "BPCHAR", "TEXT"), 256),
}
_MYSQL_RANGES = {"MEDIUMINT": (-(2**23), 2**23 - 1), "UMEDIUMINT": (0, 2**24 - 1)}
# How the databases print BOOLEAN and INT.
_SYNONYMS = [("mysql", "TINYINT", [1]), ("snowflake", "DECIMAL", [38, 0])]
_SIGNED = {"uint8": "SMALLINT", "uint16": "INT", "uint32": "BIGINT", "uint64": "DECIMAL(20, 0)"}


def named_in(script: str) -> str | None:
    """Return the dialect that a script's first lines name."""
    header = re.match(rf"\s*{HEADER}(\w+)", script)
    dumps = (name for name, sign in _DUMPS.items() if re.match(rf"[-\s]+{sign}", script))
    return header[1] if header else next(dumps, None)


def checked(name: str, names: tuple[str, ...] = NAMES) -> str:
    """Return sqlglot's name for a dialect, or raise `ValueError` if it is not among `names`."""
    known = {"postgresql": "postgres", "mariadb": "mysql"}.get(name.lower(), name.lower())
    if known not in names:
        advice = did_you_mean(known, names) or f"choose one of {', '.join(names)}"
        verb = "written" if names is WRITTEN else "read"
        raise ValueError(f"{name!r} is not a SQL dialect that can be {verb}; {advice}")
    return known


def as_meant(kind: exp.DataType | None, spelling: str, dialect: str) -> exp.DataType | None:
    """Return a column's type, given sqlglot's reading of it and its first word."""
    meant = _SPELT.get(dialect, {}).get(spelling.upper())
    return exp.DataType.build(meant, dialect=DEFAULT) if meant else kind


def sizes_of(kind: exp.DataType) -> list[int]:
    """Return the numbers in a type's brackets."""
    return [int(size.name) for size in kind.expressions if re.fullmatch(r"\d{1,10}", size.name)]


def dtype_of(kind: exp.DataType, dialect: str) -> DType | None:
    """Return the dtype of a type of single values, if one holds it."""
    name, sizes = getattr(kind.this, "name", ""), sizes_of(kind)
    if (dialect, name, sizes) in _SYNONYMS:
        return dtypes.boolean if name == "TINYINT" else dtypes.int64
    if name in ("DECIMAL", "BIGDECIMAL"):
        sizes = sizes or (_BARE_DECIMALS.get(dialect, []) if name == "DECIMAL" else [76, 38])
        if dialect == "sqlite" or not (sizes and 0 < sizes[0] <= 76):
            return None
        return dtypes.decimal(sizes[0], sizes[1] if sizes[1:] else 0)
    if name not in _DTYPES:
        return None
    found = dtype(_DTYPES[name])
    if found.is_integer and dialect in _ONE_WIDTH:
        return dtypes.int64
    if found.is_float and len(sizes) == 1 and dialect not in _ONE_WIDTH:
        return dtypes.float64 if sizes[0] > 24 else dtypes.float32
    if found.is_float and dialect in (*_ONE_WIDTH, "tsql"):
        return dtypes.float64
    if found.element_unit and (sizes[0] > 6 if sizes else dialect == "snowflake"):
        return dtype(found.name.replace("[us", "[ns"))
    return found


def implied(kind: exp.DataType, found: DType, dialect: str) -> tuple[dict[str, int], str]:
    """Return the facts that a type states beside its dtype, and what else it asks of values."""
    name, sizes = kind.this.name, sizes_of(kind)
    if name == "UUID":  # Parquet files hold these as bytes.
        return {"open_width": True}, "the form of a value"
    if name in _MYSQL_RANGES and dialect == "mysql":
        return dict(zip(("min", "max"), _MYSQL_RANGES[name], strict=True)), ""
    if found.is_float and sizes[1:]:
        return {}, "the number of digits"
    if found not in (dtypes.string, dtypes.binary) or name == "ENUM":
        return {}, ""
    bare = _BARE_LENGTHS.get(dialect, {}).get(name)
    if name in ("CHAR", "NCHAR") and dialect not in ("duckdb", "sqlite"):
        bare = 1
    if not (longest := sizes[0] if sizes else None if kind.expressions else bare):
        return {}, ""
    in_bytes = dialect == "redshift" or (dialect == "mysql" and "TEXT" in name)
    return {"max_string_length": longest}, "the limit in bytes" * in_bytes


def type_for(found: DType, dialect: str) -> exp.DataType:
    """Return the nearest type that holds every value of a dtype."""
    name = "float32" if found == dtypes.float16 else found.name
    if found.element_unit and not (dialect == "duckdb" and name in _TYPES):
        name = f"{found.element_type.value}[us{', UTC' if found.zone else ''}]"
    text = _TYPES.get(name, "JSON").split()[0]
    if found.precision:
        is_held = found.precision <= {"postgres": 76, "mysql": 65}.get(dialect, 38)
        is_held = is_held and 0 <= (found.scale or 0) <= found.precision and dialect != "sqlite"
        text = name if is_held else "DOUBLE"
    elif found.element_type is ElementType.UInt and dialect not in ("duckdb", "mysql"):
        text = "BIGINT" if dialect == "sqlite" else _SIGNED[name]
    elif text == "INTERVAL" and dialect not in ("duckdb", "postgres", "bigquery"):
        text = "BIGINT"
    elif text == "STRUCT":
        text = "JSON"
    if dialect == "mysql" and text in ("TIME", "TIMESTAMP", "TIMESTAMPTZ"):
        text = f"{text}(6)"
    if dialect == "mysql" and text in ("TEXT", "VARBINARY"):  # The shorter ones hold 64 KiB.
        return exp.DataType.build("LONGTEXT" if text == "TEXT" else "LONGBLOB", dialect="mysql")
    if text == "JSON":
        text = {"postgres": "JSONB", "snowflake": "VARIANT"}.get(dialect, text)
    if dialect == "sqlite" and text in ("BOOLEAN", "TIMESTAMP"):  # sqlglot would rename them.
        return exp.DataType(this=exp.DataType.Type.USERDEFINED, kind=text)
    return exp.DataType.build(text, dialect=DEFAULT)
