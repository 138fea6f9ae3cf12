"""Parquet: row groups, footers, and byte ranges on object stores."""
