"""The description of a pipeline: selectors, operators and nodes."""
