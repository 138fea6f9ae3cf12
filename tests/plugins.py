"""Installs a plug-in for one test, as a distribution on `sys.path`."""


def install(folder, monkeypatch, package, group, entries, code):
    """Make the module `package` from `code`, with entry points from names to its attributes."""
    metadata = folder / package / f"{package}-1.0.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    points = "".join(f"{name} = {package}:{attribute}\n" for name, attribute in entries.items())
    (metadata / "entry_points.txt").write_text(f"[{group}]\n{points}")
    (folder / package / f"{package}.py").write_text(code)
    monkeypatch.syspath_prepend(folder / package)
    monkeypatch.setenv("PYTHONPATH", str(folder / package), prepend=":")


def forget(registry):
    """Make a registry look for plug-ins again."""
    vars(registry).pop("_plugins", None)
    registry._loaded.clear()
