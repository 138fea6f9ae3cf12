"""The public surface: listing it, guarding its snapshot, and writing its reference page."""
