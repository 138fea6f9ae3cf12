"""Compiling a graph to a plan, running that on batches, and fitting its statistics."""
