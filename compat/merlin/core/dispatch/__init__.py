"""Merlin's helpers that chose between pandas and cuDF. Here they always work on the host."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from merlin._bridge.absent import absent_name, explain_absent
from merlin.core import compat
from merlin.core.dispatch.arrays import (
    arange,
    array,
    generate_local_seed,
    hash_series,
    random_state,
    random_uniform,
    zeros,
)
from merlin.core.dispatch.frames import (
    add_to_series,
    concat,
    concat_columns,
    convert_data,
    df_from_dict,
    dict_from_df,
    get_lib,
    hex_to_int,
    is_cpu_object,
    is_dataframe_object,
    is_series_object,
    is_string_dtype,
    make_df,
    make_series,
    nullable_series,
    read_dispatch,
    read_parquet_dispatch,
    read_parquet_metadata,
    series_has_nulls,
    to_arrow,
)
from merlin.core.dispatch.lists import (
    columnwise_explode,
    create_multihot_col,
    dataframe_columnwise_explode,
    encode_list_column,
    flatten_list_column,
    flatten_list_column_values,
    is_list_dtype,
    list_val_dtype,
    pull_apart_list,
)
from merlin.core.protocols import DataFrameLike, DictLike, SeriesLike

__all__ = [
    "HAS_GPU",
    "DataFrameLike",
    "DataFrameType",
    "DictLike",
    "SeriesLike",
    "SeriesType",
    "add_to_series",
    "annotate",
    "arange",
    "array",
    "columnwise_explode",
    "concat",
    "concat_columns",
    "convert_data",
    "create_multihot_col",
    "dataframe_columnwise_explode",
    "df_from_dict",
    "dict_from_df",
    "encode_list_column",
    "flatten_list_column",
    "flatten_list_column_values",
    "generate_local_seed",
    "get_lib",
    "hash_series",
    "hex_to_int",
    "is_cpu_object",
    "is_dataframe_object",
    "is_list_dtype",
    "is_series_object",
    "is_string_dtype",
    "list_val_dtype",
    "make_df",
    "make_series",
    "nullable_series",
    "pull_apart_list",
    "random_state",
    "random_uniform",
    "read_dispatch",
    "read_parquet_dispatch",
    "read_parquet_metadata",
    "series_has_nulls",
    "to_arrow",
    "zeros",
]

DataFrameType = pd.DataFrame
SeriesType = pd.Series
HAS_GPU: bool
"""Whether there is a GPU, and cuDF to use it."""


def __getattr__(name: str) -> Any:
    if name == "HAS_GPU":
        return compat.cudf is not None
    if name in ("cudf", "cp", "dask_cudf"):
        return getattr(compat, "cupy" if name == "cp" else name)
    raise absent_name(__name__, name)


explain_absent(
    __name__,
    {
        "ExtData create_merlin_dataset detect_format": "give the data to merlin.io.Dataset",
        "build_cudf_list_column build_pandas_list_column": "use create_multihot_col",
        "coo_matrix": "use scipy.sparse.coo_matrix",
        "from_host to_host": "use cudf.from_pandas and the method to_pandas",
        "get_random_state": "use random_state",
        "is_series_or_dataframe_object": "use is_cpu_object",
        "parquet_writer_dispatch": "use Dataset.to_parquet or pyarrow.parquet.ParquetWriter",
        "reinitialize rmm": "import rmm itself",
    },
)


def annotate(*args: Any, **kwargs: Any) -> Callable[[Any], Any]:
    """Return a decorator that changes nothing. In Merlin it marks a range for NVIDIA's profiler."""
    return lambda function: function
