"""JSON Schema for one record."""
