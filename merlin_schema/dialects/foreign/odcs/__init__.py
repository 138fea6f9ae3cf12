"""The Open Data Contract Standard, version 3."""
