"""Feeding training: a plan of who gets which rows, threads that read them, and arrays."""
