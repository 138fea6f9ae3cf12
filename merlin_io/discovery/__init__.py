"""From paths, folders, globs and URLs to the data files that they name."""
