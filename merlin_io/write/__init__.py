"""Writing a table as a folder of Parquet files that changes as a whole or not at all."""
