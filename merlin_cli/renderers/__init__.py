"""One module for each value of `--format`, with `render(outcome, colour) -> str`.

The outcome is free of credentials. Escaping users' text is the renderer's job.
"""
