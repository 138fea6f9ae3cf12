"""Fails unless today's code found all that the release found: comparing.py THEN NOW."""

import json
import sys
from pathlib import Path


def differences(then, now, path=()):
    """Yield each place where `now` differs. A dict may have gained keys, such as a new fact."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            yield from differences(value, now.get(key, "nothing"), (*path, key))
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for at, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, (*path, str(at)))
    elif then != now:
        yield f"{' > '.join(path)}\n    then: {then!s:.300}\n    now:  {now!s:.300}"


if __name__ == "__main__":
    then, now = (json.loads(Path(path).read_bytes()) for path in sys.argv[1:])
    found = []
    for name in then:
        raised = then[name].get("raised") or now[name].get("raised")
        found += [f"{name}\n{raised}"] if raised else differences(then[name], now[name], (name,))
    if found:
        sys.exit("\n".join([*found[:40], f"Differences from the release: {len(found)}"]))
    print(f"Today's code finds the same in all {len(then)}")
