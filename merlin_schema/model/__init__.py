"""The schema model: dtypes, shapes, tags, columns and schemas."""
