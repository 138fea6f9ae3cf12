"""Timings beside peers, in one interleaved run. `docs/benchmarks.md` has the results."""
