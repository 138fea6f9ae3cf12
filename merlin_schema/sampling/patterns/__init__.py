"""From an RE2 pattern to the numbered strings that match it."""
