"""A shop's own additions to merlin-schema."""

from shop_features.popularity import Popularity
from shop_features.sqlite import read_sqlite, write_sqlite

__all__ = ["Popularity", "read_sqlite", "write_sqlite"]
