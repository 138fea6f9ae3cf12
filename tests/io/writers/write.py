"""Writes Arrow files as Parquet, with one library and each of its settings.

    python write.py LIBRARY SOURCE_FOLDER TARGET_FOLDER

It runs in that library's own environment, so it imports nothing of this project. It prints the
columns that the library refuses.
"""

import sys
import tempfile
from pathlib import Path

import pyarrow as pa

GROUP_ROWS = 4096  # Two of DuckDB's vectors.
PAGE_ROWS = 256
LEAD_ROWS = 3  # These are sliced off, so that arrays have an offset that is no whole byte.
PAGE_BYTES = 256


def by_pyarrow(table, path, setting):
    import pyarrow.parquet as pq

    options = {"data_page_size": PAGE_BYTES, "version": "2.6", "data_page_version": "1.0"}
    major = int(pa.__version__.partition(".")[0])
    if major >= 8:  # Before that, a page has at least 1,024 values.
        options["write_batch_size"] = PAGE_ROWS
    if setting == "plain":
        options.update(use_dictionary=False, data_page_version="2.0")
        options.update({"store_decimal_as_integer": True} if major >= 17 else {})
    if setting == "overflowing":
        options.update(version="1.0")
        options.update({"dictionary_pagesize_limit": 64} if major >= 8 else {})
    pq.write_table(table, path, GROUP_ROWS, **options)


def by_polars(table, path, setting):
    import polars as pl

    frame = pl.from_arrow(table, rechunk=setting != "streamed")
    options = {"row_group_size": GROUP_ROWS, "data_page_size": PAGE_BYTES}
    if setting == "streamed":
        frame.lazy().sink_parquet(path, **options)
    else:
        frame.write_parquet(path, **options)


def by_duckdb(table, path, setting):
    import duckdb

    options = {
        "coded": "",
        "plain": ", PARQUET_VERSION v2, DICTIONARY_SIZE_LIMIT 1",
        "overflowing": ", DICTIONARY_SIZE_LIMIT 16",
    }[setting]
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    # Parquet has no types for these, so DuckDB converts values and bounds, each on its own.
    own_types = {"timestamp_s": "::TIMESTAMP_S", "timestamp_ms": "::TIMESTAMP_MS"}
    values = "v" + own_types.get(path.name.partition(".")[0], "")
    with duckdb.connect(config=offline) as database:
        rows = f"SELECT {values} AS v FROM read_parquet('{as_source(table, path, setting)}')"
        database.sql(f"COPY ({rows}) TO '{path}' (ROW_GROUP_SIZE {GROUP_ROWS}{options})")


def by_arro3(table, path, setting):
    from arro3.io import write_parquet

    options = {
        "coded": {},
        "plain": {"dictionary_enabled": False, "writer_version": "parquet_2_0"},
        "overflowing": {"dictionary_page_size_limit": 64},
    }[setting]
    sizes = {"data_page_row_count_limit": PAGE_ROWS, "write_batch_size": PAGE_ROWS}
    with path.open("wb") as file:
        write_parquet(table, file, max_row_group_size=GROUP_ROWS, **sizes, **options)


def by_deltalake(table, path, setting):
    from deltalake import ColumnProperties, WriterProperties, write_deltalake

    properties = WriterProperties(
        max_row_group_size=GROUP_ROWS,
        data_page_row_count_limit=PAGE_ROWS,
        write_batch_size=PAGE_ROWS,
        dictionary_page_size_limit=64 if setting == "overflowing" else None,
        default_column_properties=ColumnProperties(dictionary_enabled=setting != "plain"),
    )
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        write_deltalake(folder, table, writer_properties=properties)
        (written,) = Path(folder).glob("*.parquet")
        written.rename(path)


def as_source(table, path, setting):
    """Write what DuckDB and Copy.java read. It has no statistics to pass on."""
    import pyarrow.parquet as pq

    options = {"write_statistics": False, "compression": "none", "data_page_version": "1.0"}
    options["store_decimal_as_integer"] = setting == "plain"
    pq.write_table(table, source := path.with_suffix(".source"), **options)
    return source


SETTINGS = ("coded", "plain", "overflowing")
LIBRARIES = {
    "pyarrow": (by_pyarrow, SETTINGS),
    "polars": (by_polars, ("eager", "streamed")),
    "duckdb": (by_duckdb, SETTINGS),
    "arro3-io": (by_arro3, SETTINGS),
    "deltalake": (by_deltalake, SETTINGS),
    "pyspark": (as_source, SETTINGS),
}


def write_all(library, sources, target, most_settings=None):
    write, settings = LIBRARIES[library]
    for source in sources:
        for setting in settings[:most_settings]:
            path = target / f"{source.stem}.{setting}.parquet"
            try:
                write(pa.ipc.open_stream(source).read_all().slice(LEAD_ROWS), path, setting)
            except KeyboardInterrupt:
                raise
            except BaseException as error:  # A panic in Rust is no Exception.
                print("refused", path.name, repr(error)[:200])
                path.unlink(missing_ok=True)


if __name__ == "__main__":
    write_all(sys.argv[1], sorted(Path(sys.argv[2]).glob("*.arrow")), Path(sys.argv[3]))
