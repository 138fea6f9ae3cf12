"""The inner form of data, and the seam where other libraries' tables become it."""
