"""The rules that hold for all of compat/."""

import ast
import functools
import importlib
import inspect
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
COMPAT = ROOT / "compat"
SOURCES = sorted(file for top in ("merlin", "nvtabular") for file in (COMPAT / top).rglob("*.py"))
PUBLIC = ("merlin_schema", "merlin_schema.dtypes", "merlin_io", "merlin_dag", "merlin_dag.ops")
OURS = ("merlin_schema", "merlin_io", "merlin_dag", "merlin_cli", "merlin_conformance")
# Private names of other libraries, which they document.
NOT_OURS = {"_meta"}


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def defined_in(trees):
    """The private attributes and methods that some classes of these modules have."""
    names = set()
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            names.add(node.attr)
        for member in node.body if isinstance(node, ast.ClassDef) else ():
            targets = [member, getattr(member, "target", None), *getattr(member, "targets", ())]
            for target in (one for t in targets for one in getattr(t, "elts", [t])):
                names.add(getattr(target, "name", None) or getattr(target, "id", ""))
    return set(filter(is_private, names))


def trespasses(tree, own, own_on_self=()):
    """What a module takes from ours that is not public, given compat's own private names."""
    modules, imported = {}, set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in (a for a in node.names if a.name.partition(".")[0] in OURS):
                modules[alias.asname or alias.name] = alias.name
                yield from {alias.name} - set(PUBLIC)
        elif isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] in OURS:
            for alias in node.names:
                imported.add(alias.asname or alias.name)
                yield from not_exported(node.module, alias.name)
                if f"{node.module}.{alias.name}" in PUBLIC:
                    modules[alias.asname or alias.name] = f"{node.module}.{alias.name}"
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and re.fullmatch(r"merlin_\w+\.[\w.]+", str(node.value)):
            yield from {node.value} - set(PUBLIC)
        if not isinstance(node, ast.Attribute):
            continue
        owner = ast.unparse(node.value)
        if owner in modules:
            yield from not_exported(modules[owner], node.attr)
        elif is_private(node.attr) and node.attr not in (own_on_self if owner == "self" else own):
            yield f"{owner}.{node.attr}"
        if not isinstance(node.ctx, ast.Load) and owner.partition(".")[0] in {*modules, *imported}:
            yield f"patches {owner}.{node.attr}"


def not_exported(module, name):
    if module not in PUBLIC or name not in importlib.import_module(module).__all__:
        yield f"{module}.{name}"


@functools.cache
def defined_by(module):
    return defined_in([ast.parse(inspect.getsource(sys.modules[module]))])


def inherited_from_ours(values):
    """The private names that the classes among these values have from classes of ours."""
    modules = {b.__module__ for one in values if isinstance(one, type) for b in one.__mro__}
    return {name for m in modules if m.partition(".")[0] in OURS for name in defined_by(m)}


def classes_of(file, tree):
    names = [node.name for node in tree.body if isinstance(node, ast.ClassDef)]
    module = ".".join(file.relative_to(COMPAT).with_suffix("").parts).removesuffix(".__init__")
    return [getattr(importlib.import_module(module), name) for name in names]


def test_compat_uses_only_the_public_interface():
    trees = {file: ast.parse(file.read_text()) for file in SOURCES}
    compats = defined_in(trees.values()) | NOT_OURS
    exported = [one for module in PUBLIC for one in vars(importlib.import_module(module)).values()]
    own, found = compats - inherited_from_ours(exported), {}
    for file, tree in trees.items():
        inherited = inherited_from_ours(classes_of(file, tree))
        overridden = defined_in([tree]) & inherited
        found[file.relative_to(COMPAT)] = {*trespasses(tree, own, compats - inherited), *overridden}
    assert {str(file): names for file, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "source",
    [
        "import merlin_io.sources",
        "from merlin_schema.text import counted",
        "from merlin_io import devices",
        "import merlin_schema as ms; ms.model",
        "import_module('merlin_io.sources')",
        "dataset._table()",
        "from merlin_schema import Schema; Schema.without = None",
    ],
)
def test_that_rule_can_fail(source):
    assert list(trespasses(ast.parse(source), own={"_mine"}))


def test_merlin_is_a_namespace_of_typed_packages():
    assert not (COMPAT / "merlin" / "__init__.py").exists()
    packages = [file.parent for file in (COMPAT / "merlin").glob("*/__init__.py")]
    assert [package.name for package in packages if not (package / "py.typed").exists()] == []


@pytest.mark.parametrize(
    ("statement", "advice"),
    [
        ("from merlin.core.dispatch import coo_matrix", "scipy"),
        ("from merlin.core.compat import pynvml_mem_size", "device_mem_size"),
        ("import merlin.transforms.ops", "nvtabular"),
        ("import merlin.io.parquet", "engine's name"),
        ("from merlin.io import writer", "to_parquet"),
        ("from merlin.schema.io.schema_bp import Feature", "TensorflowMetadata"),
    ],
)
def test_an_absent_name_says_what_to_use(statement, advice):
    with pytest.raises(ImportError, match=f"compat does not support merlin.*; .*{advice}"):
        exec(statement)


def test_a_name_that_merlin_never_had_is_simply_missing():
    assert not hasattr(importlib.import_module("merlin.core.dispatch"), "other")
    assert importlib.util.find_spec("merlin.io.other") is None


def test_importing_loads_no_framework_and_a_second_merlin_is_noticed(tmp_path):
    shutil.copytree(COMPAT / "merlin" / "core", tmp_path / "merlin" / "core")
    script = """
import importlib, pathlib, sys
import merlin.schema, merlin.dtypes, merlin.core.compat
print(sorted({"pandas", "dask", "torch", "tensorflow", "pynvml"} & set(sys.modules)))

def install(name, text):
    pathlib.Path(name).parent.mkdir(exist_ok=True)
    pathlib.Path(name).write_text(text)

def attempt(module):
    for name in [name for name in sys.modules if name.startswith("merlin.")]:
        del sys.modules[name]
    importlib.invalidate_caches()
    try:
        importlib.import_module(module)
    except ImportError as error:
        print(error)

install("merlin_core-23.8.0.dist-info/METADATA", "Name: merlin-core\\nVersion: 23.8.0")
attempt("merlin.schema")
# Installed second, it replaces our files with its own.
install("merlin/core/__init__.py", "from merlin.core import _version")
install("merlin/core/_version.py", "")
attempt("merlin.core")
"""
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    loaded, *errors = run.stdout.splitlines()
    assert (loaded, run.stderr, len(errors)) == ("[]", "", 2)
    assert all("pip uninstall merlin-core merlin-schema-compat" in error for error in errors)
