"""One class for each kind of rule on data."""
