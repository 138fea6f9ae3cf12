"""The engine that holds data against a schema, one batch at a time."""
