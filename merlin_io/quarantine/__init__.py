"""Writing a table's valid and invalid rows as two datasets."""
