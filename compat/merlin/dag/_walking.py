"""The orders of a graph's nodes. None of them recurses, so a chain may be of any length."""

from collections import deque
from collections.abc import Iterator
from typing import Any


def iter_nodes(nodes: Any, flatten_subgraphs: bool = False) -> Iterator[Any]:
    """Yield each node once, breadth first from the outputs, and on request those in subgraphs."""
    waiting = deque(dict.fromkeys(_listed(nodes)))
    seen = set(waiting)
    while waiting:
        node = waiting.popleft()
        yield node
        for earlier in _upstream(node, flatten_subgraphs):
            if earlier not in seen:
                seen.add(earlier)
                waiting.append(earlier)


def preorder_iter_nodes(nodes: Any, flatten_subgraphs: bool = False) -> Iterator[Any]:
    """Yield each node once, before all that it reads."""
    everything = list(iter_nodes(nodes, flatten_subgraphs))
    readers = dict.fromkeys(everything, 0)
    for node in everything:
        for earlier in _upstream(node, flatten_subgraphs):
            readers[earlier] += 1
    waiting = deque(node for node in everything if not readers[node])
    while waiting:
        yield (node := waiting.popleft())
        for earlier in _upstream(node, flatten_subgraphs):
            readers[earlier] -= 1
            if not readers[earlier]:
                waiting.append(earlier)


def postorder_iter_nodes(nodes: Any, flatten_subgraphs: bool = False) -> Iterator[Any]:
    """Yield each node once, after all that it reads."""
    seen = set()
    stack = [(node, False) for node in reversed(_listed(nodes))]
    while stack:
        node, ready = stack.pop()
        if ready:
            yield node
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack += [(earlier, False) for earlier in _upstream(node, flatten_subgraphs)[::-1]]


def is_subgraph(node: Any) -> bool:
    """Return whether a node's operator is a graph of its own."""
    return bool(getattr(node.op, "is_subgraph", False))


def _upstream(node: Any, flatten_subgraphs: bool) -> list[Any]:
    inner = [node.op.graph.output_node] if flatten_subgraphs and is_subgraph(node) else []
    return [*node.parents_with_dependencies, *inner]


def _listed(nodes: Any) -> list[Any]:
    return [nodes] if hasattr(nodes, "parents_with_dependencies") else list(nodes)
