"""The numbers of many runs over time, and the runs that stand out from those before them."""
