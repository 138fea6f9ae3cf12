"""Each file's partial result, kept between runs so that only new and changed files are read."""
