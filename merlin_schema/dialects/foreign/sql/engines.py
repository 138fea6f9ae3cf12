"""How SQL dialects differ in their types and constraints, where sqlglot does not say."""

import re

from sqlglot import Dialects, exp

from merlin_schema import dtypes
from merlin_schema.dialects.foreign.documents import did_you_mean
from merlin_schema.model.dtype import DType, ElementType, dtype

DEFAULT = "duckdb"  # Rules are written in its spelling.
HEADER = "-- SQL dialect: "
NAMES = sorted(dialect.value for dialect in Dialects if dialect.value)
WITH_CHECKS = ("duckdb", "postgres", "mysql", "sqlite")
WITH_KEYS = (*WITH_CHECKS, "snowflake", "redshift", "tsql", "oracle")
WITH_NAN = ("duckdb", "postgres")  # They put NaN above every number.
WITH_STRUCTS = ("duckdb", "bigquery", "spark", "databricks", "hive", "trino", "presto", "athena")
WITH_LISTS = (*WITH_STRUCTS, "postgres")
_ONE_WIDTH = ("bigquery", "snowflake", "sqlite")

# The types, by sqlglot's names, of each dtype. The first is the one that is written.
_TYPES = {
    "bool": "BOOLEAN",
    "int8": "TINYINT",
    "int16": "SMALLINT SMALLSERIAL YEAR",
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
    "date": "DATE DATE32",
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
_BARE_DECIMALS = {
    "mysql": [10],
    "spark": [10],
    "databricks": [10],
    "tsql": [18],
    "bigquery": [38, 9],
}
_SIGNED = {"uint8": "SMALLINT", "uint16": "INT", "uint32": "BIGINT", "uint64": "DECIMAL(20, 0)"}


def checked(name: str) -> str:
    """Return sqlglot's name for a dialect, or raise `ValueError`."""
    known = {"postgresql": "postgres", "mariadb": "mysql"}.get(name.lower(), name.lower())
    if known not in NAMES:
        advice = did_you_mean(known, NAMES) or f"they are {', '.join(NAMES)}"
        raise ValueError(f"{name!r} is not a SQL dialect; {advice}")
    return known


def sizes_of(kind: exp.DataType) -> list[int]:
    """Return the numbers in a type's brackets."""
    return [int(size.name) for size in kind.expressions if re.fullmatch(r"\d{1,10}", size.name)]


def dtype_of(kind: exp.DataType, dialect: str) -> DType | None:
    """Return the dtype of a type of single values, if one holds it."""
    name, sizes = getattr(kind.this, "name", ""), sizes_of(kind)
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
    is_wide = dialect in (*_ONE_WIDTH, "tsql", "oracle") or (sizes and sizes[0] > 24)
    if found.is_float and is_wide:
        return dtypes.float64
    if found.element_unit and (sizes[0] > 6 if sizes else dialect == "snowflake"):
        return dtype(found.name.replace("[us", "[ns"))
    return found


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
    if dialect == "mysql" and text in ("TIME", "TIMESTAMP", "TIMESTAMPTZ", "VARBINARY"):
        text = "LONGBLOB" if text == "VARBINARY" else f"{text}(6)"
    if text == "JSON":
        text = {"postgres": "JSONB", "snowflake": "VARIANT", "sqlite": "JSON"}.get(dialect, text)
        text = "TEXT" if dialect in (*WITH_STRUCTS[2:], "tsql", "redshift") else text
    if dialect == "sqlite" and text in ("BOOLEAN", "TIMESTAMP"):  # sqlglot would rename them.
        return exp.DataType(this=exp.DataType.Type.USERDEFINED, kind=text)
    return exp.DataType.build(text, dialect="mysql" if text == "LONGBLOB" else DEFAULT)
