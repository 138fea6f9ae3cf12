"""What changed between two schemas, and whom each change breaks."""

from merlin_schema.diffing.comparing import diff

__all__ = ["diff"]
