"""The API reference, made from the docstrings."""

from collections.abc import Iterator

from scripts.api.surface import MODULES, ROOT, Entry, entries_of

PATH = ROOT / "docs/reference/api.md"
_HEAD = """\
# API reference

Look up a public function or class here.
These names keep working in later releases. So do the generated bindings,
`merlin_schema.v1` and `merlin_schema.betterproto`, and
[the names of compat](../how-to/moving.md). Every other module, and every name that starts with `_`,
may change. `help()` describes each argument.

<!-- Made from the docstrings by `python -m scripts.api`. -->
"""


def page() -> str:
    """Return the page."""
    return _HEAD + "".join(line + "\n" for module in MODULES for line in _section(module))


def _section(module: str) -> Iterator[str]:
    entries = [e._replace(name=e.name.removeprefix(f"{module}.")) for e in entries_of(module)]
    members: dict[str, list[Entry]] = {}
    for entry in entries:
        owner, _, name = entry.name.partition(".")
        if name and not name.startswith("_"):
            members.setdefault(owner, []).append(entry._replace(name=name))
    tops = [entry for entry in entries if "." not in entry.name]
    yield from ("", f"## `{module}`")
    yield from _listed([entry for entry in tops if entry.name not in members], "Values")
    for entry in (entry for entry in tops if entry.name in members):
        yield from ("", f"### {entry.name}", "")
        yield f"`{entry.name}{entry.signature}`: {_summary(entry)}"
        yield from _listed(members[entry.name], "Attributes")


def _listed(entries: list[Entry], label: str) -> Iterator[str]:
    if bare := [f"`{entry.name}{entry.signature}`" for entry in entries if not entry.doc]:
        yield from ("", f"{label}: {', '.join(bare)}.")
    if described := [entry for entry in entries if entry.doc]:
        yield from ("", "| Name | Meaning |", "| --- | --- |")
        for entry in described:
            cells = f"`{entry.name}{entry.signature}`", _summary(entry)
            yield "| {} | {} |".format(*(cell.replace("|", "\\|") for cell in cells))


def _summary(entry: Entry) -> str:
    return " ".join(entry.doc.partition("\n\n")[0].split())
