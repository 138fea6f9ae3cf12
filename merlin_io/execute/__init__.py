"""Where work runs: GPUs and Dask clusters."""
