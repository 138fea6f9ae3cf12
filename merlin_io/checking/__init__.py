"""Checking files: the cheapest proof first, on all cores or on a cluster."""
