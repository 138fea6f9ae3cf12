"""What one scan of a source can compute: a check, a profile or a schema."""
