"""Bindings on Google's protobuf runtime, generated from `proto/` by `scripts/generate.sh`."""
