"""Timings beside peers, in one interleaved run. `docs/design/benchmarks.md` has the results."""
