"""Calls a function of these scripts in Merlin's interpreter, which runs this file."""

import copyreg
import os
import pickle
import subprocess
import sys
import traceback
from importlib import import_module

import pyarrow as pa

IN_MERLIN = os.environ.get("REAL_MERLIN_SIDE") == "theirs"

_started = []


class MerlinError(Exception):
    """The call raised over there."""


def start(python):
    """Start Merlin's interpreter."""
    environment = {**os.environ, "REAL_MERLIN_SIDE": "theirs", "CUDA_VISIBLE_DEVICES": ""}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    _started.append(subprocess.Popen([python, __file__], env=environment, **pipes))
    return _started[0]


def in_merlin(function, *args, **options):
    """Return what a function gives there. Only plain values and Arrow tables may cross."""
    (process,) = _started
    pickle.dump((function.__module__, function.__name__, args, options), process.stdin)
    process.stdin.flush()
    result, failure = pickle.load(process.stdout)
    if failure:
        raise MerlinError(failure)
    return result


def _table_from(data):
    return pa.ipc.open_stream(data).read_all()


def _reduced(table):
    """Arrow's own pickles do not cross its releases."""
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table)
    return _table_from, (sink.getvalue().to_pybytes(),)


def serve():
    """Answer calls until the input ends."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not land among the answers.
    while sys.stdin.buffer.peek(1):
        module, name, args, options = pickle.load(sys.stdin.buffer)
        try:
            answer = pickle.dumps((getattr(import_module(module), name)(*args, **options), None))
        except Exception:
            answer = pickle.dumps((None, traceback.format_exc(limit=-3)))
        answers.write(answer)
        answers.flush()


copyreg.pickle(pa.Table, _reduced)

if __name__ == "__main__":
    import_module("bridge").serve()  # Under this name, both sides can unpickle tables.
