"""The `merlin-schema` command."""
