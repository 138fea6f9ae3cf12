"""The way from selectors and operators to nodes, which are made of them."""

from importlib import import_module
from typing import Any


def node_class() -> Any:
    """Return `Node`. Merlin's API puts it in a module that imports those that need it here."""
    return import_module("merlin.dag.node").Node
