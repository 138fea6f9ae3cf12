"""Saved workflows: a movable folder of JSON, Parquet and schema files, with no pickle."""
