"""Readers of CSV, TSV and JSON Lines."""
