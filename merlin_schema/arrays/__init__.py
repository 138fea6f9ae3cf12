"""The inner form of data (Arrow's layout on NumPy or CuPy), its kernels and conversions."""
