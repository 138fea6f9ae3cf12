"""Runs the checks against the Merlin in another interpreter, and prints a table.

python compare.py THEIR_PYTHON [TOPIC...]
"""

import os
import sys
import time
import traceback
from contextlib import chdir
from importlib import import_module
from tempfile import mkdtemp

import bridge
from either import enter

TOPICS = {
    "schemas": "They read our schemas, and we read theirs",
    "folders": "They read our folders, and we read theirs",
    "categories": "Imported categories give the same codes",
    "operators": "The operators agree",
    "differences": "The listed differences hold",
    "movielens": "Their MovieLens recipes run on compat",
}


def failures_in(topic):
    """Run a topic's checks. Return their number, and the number that failed."""
    count = failed = 0
    for name, check in import_module(topic).checks():
        count += 1
        with chdir(folder := mkdtemp(dir=os.getcwd())):
            try:
                bridge.in_merlin(enter, folder)
                check()
            except Exception:
                failed += 1
                print(f"FAILED {topic}: {name}\n{traceback.format_exc(limit=-2)}", file=sys.stderr)
    return count, failed


def main(python, *topics):
    """Return 0 if every check passes."""
    if unknown := [topic for topic in topics if topic not in TOPICS]:
        print(f"there is no topic {unknown[0]!r}; choose from {', '.join(TOPICS)}", file=sys.stderr)
        return 2
    rows = []
    with bridge.start(python):
        for topic in topics or TOPICS:
            began = time.monotonic()
            rows.append((TOPICS[topic], *failures_in(topic), time.monotonic() - began))
    print(f"{'With merlin-core and NVTabular 23.8':44} checks  failed  seconds")
    for title, count, failed, seconds in rows:
        print(f"{title:44} {count:6}  {failed:6}  {seconds:7.0f}")
    return int(any(failed for _, _, failed, _ in rows))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
