"""The rules that need no data: lint, and the comparison of promises with needs."""
