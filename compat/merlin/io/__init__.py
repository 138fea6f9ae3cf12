"""Merlin's Dataset. It is a dataset of merlin-schema too, so its functions take it."""

from merlin._bridge.absent import explain_absent
from merlin.io.dataframe_iter import DataFrameIter
from merlin.io.dataset import MERLIN_METADATA_DIR_NAME, Dataset
from merlin.io.shuffle import Shuffle, shuffle_df

explain_absent(
    __name__,
    {
        "avro csv dataframe_engine dataset_engine parquet": "give Dataset the engine's name",
        "dask hugectr writer writer_factory": "use Dataset.to_parquet",
        "fsspec_utils": "give Dataset a URL and storage_options",
    },
)

__all__ = ["MERLIN_METADATA_DIR_NAME", "DataFrameIter", "Dataset", "Shuffle", "shuffle_df"]
