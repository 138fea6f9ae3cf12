"""One file's tally as JSON. A value of a kind that JSON lacks is an object named for that kind."""

import json
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from merlin_schema.checking.tally import Aggregates, Key, Occurrence, Subject, Tally, Violations

_CLASSES = {
    kind.__name__: kind for kind in (Aggregates, Key, Occurrence, Subject, Violations, Tally)
}
_BUILT_INS = {
    "bytes": bytes.fromhex,
    "tuple": tuple,
    "set": set,
    "dict": dict,
    "int64": lambda items: np.array(items, np.int64),
    "object": lambda items: np.array(items, object),
    "Counter": lambda pairs: Counter(dict(pairs)),
}


def tally_text(tally: Tally) -> str:
    """Return a tally as text. Its keys must be the names of blobs."""
    return json.dumps(_plain(tally), separators=(",", ":"))


def parse_tally(text: str, file: int) -> Tally:
    """Return the tally of one file, under the number that the file has now."""
    tally: Tally = json.loads(text, object_hook=_built)
    for found in tally.violations.values():
        found.examples = [at._replace(file=file) for at in found.examples]
    return replace(
        tally,
        file_rows=Counter({file: tally.rows}),
        split_rows=Counter({(file, split): n for (_, split), n in tally.split_rows.items()}),
        late_columns={file: set().union(*tally.late_columns.values())},
    )


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    kind = type(value).__name__
    if isinstance(value, bytes):
        return {kind: value.hex()}
    if isinstance(value, np.ndarray):
        return {value.dtype.name: _plain(value.tolist())}
    if isinstance(value, dict):
        return {kind: [[_plain(key), _plain(item)] for key, item in value.items()]}
    items = list(
        map(_plain, value if isinstance(value, list | tuple | set) else vars(value).values())
    )
    return items if isinstance(value, list) else {kind: items}


def _built(tagged: dict[str, Any]) -> Any:
    ((kind, items),) = tagged.items()
    return _CLASSES[kind](*items) if kind in _CLASSES else _BUILT_INS[kind](items)  # type: ignore[operator]
