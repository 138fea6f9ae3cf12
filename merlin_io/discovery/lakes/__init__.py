"""Delta Lake and Iceberg tables, whose logs say which files and rows are live."""
