"""NVTabular's names."""
