"""The `merlin-schema` command."""

from merlin_cli.entry import main

__all__ = ["main"]
