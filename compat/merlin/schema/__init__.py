"""Merlin's schema names."""
