"""The state of `Categorify`, as `state_dict` gives it and as workflows store it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pyarrow as pa

from merlin_dag.ops.categorify.learning import Counts

# Stored files hold these names, for the fields of `Counts` in their order.
_STORED_COUNTS = ("counts", "nulls", "unknown", "pending", "pending_counts", "dimension")


class State(NamedTuple):
    """What a fit has learned, or an import has read.

    Attributes:
        tables: Each vocabulary's values, in the order of their codes.
        order: The vocabularies in their order, if that matters.
        counts: The counts of those vocabularies that have any.
        imported: Whether they are NVTabular's.
    """

    tables: Mapping[str, pa.Table]
    order: list[str]
    counts: Mapping[str, Counts]
    imported: bool


def as_dict(state: State) -> dict[str, Any]:
    """Return an entry for each vocabulary: its table, or a dict if there is more to say."""
    entries = {}
    for name, table in state.tables.items():
        entry: dict[str, Any] = {}
        if state.order:
            entry |= {"place": state.order.index(name), "from_nvtabular": state.imported}
        if name in state.counts:
            entry |= zip(_STORED_COUNTS, state.counts[name], strict=True)
        entries[name] = {"values": table, **entry} if entry else table
    return entries


def from_dict(entries: Mapping[str, Any]) -> State:
    """Take back what `as_dict` gave."""
    full = {n: e if isinstance(e, Mapping) else {"values": e} for n, e in entries.items()}
    return State(
        {name: entry["values"] for name, entry in full.items()},
        sorted((name for name in full if "place" in full[name]), key=lambda n: full[n]["place"]),
        {n: Counts(*(e[key] for key in _STORED_COUNTS)) for n, e in full.items() if "counts" in e},
        any(entry.get("from_nvtabular") for entry in full.values()),
    )
