"""Writing a table's valid and invalid rows as two datasets."""

from merlin_io.quarantining.splitting import quarantine_source

__all__ = ["quarantine_source"]
