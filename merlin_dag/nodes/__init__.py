"""What a pipeline says: selectors, operators and nodes."""
