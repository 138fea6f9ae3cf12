"""Computations on `Column`s that the operators share. Nothing here knows of graphs."""
