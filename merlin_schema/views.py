"""How `str`, `to_html` and notebooks reach a renderer.

Renderers import schemas, reports and profiles, so those cannot import them. They ask for a view by
name, and `merlin_schema.render` fills this table when the package is imported.
"""

import pkgutil

RENDERERS: dict[str, str] = {}
"""The function that draws each view, as `module:attribute`. It is imported on first use."""


def view(name: str, subject: object) -> str:
    """Return `subject` as text or HTML, as in `view("schema_text", schema)`."""
    return str(pkgutil.resolve_name(RENDERERS[name])(subject))
