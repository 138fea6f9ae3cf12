"""New lazy tables from old ones: cutting, splitting, shuffling and merging."""
