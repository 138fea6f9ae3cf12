"""Writing a sample of any length: to a dataset's folder, or to one file."""
