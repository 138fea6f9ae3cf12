"""How a pipeline runs: its plan, its batches, and the fitting of its statistics."""
