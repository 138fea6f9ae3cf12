"""The command as a real process, with real pipes and terminals."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_schema import ColumnSchema, Schema
from merlin_schema.dialects import save
from tests.terminal import PATIENCE, on_a_terminal, posix_only, read_screen

COMMAND = [sys.executable, "-m", "merlin_cli"]

# The real command, with a storage whose reads hang in a worker thread, as a stalled network's do.
STALLED = """
import sys, tempfile, threading
from concurrent.futures import ThreadPoolExecutor
import fsspec
from fsspec.implementations.memory import MemoryFileSystem
from merlin_cli import main

class Stalled(MemoryFileSystem):
    def _open(self, *args, **kwargs):
        tempfile.mkstemp()
        with ThreadPoolExecutor() as pool:
            pool.submit(threading.Event().wait).result()
    cat_file = _open

MemoryFileSystem().pipe("/orders.csv", b"order_id\\n1\\n")
fsspec.register_implementation("memory", Stalled, clobber=True)
sys.exit(main(["validate", "schema.pbtxt", "--data", "memory://orders.csv"]))
"""


def test_a_parquet_check_loads_nothing_heavy():
    columns = [
        ColumnSchema("n", dtype="int32", max=1, nullable=False),
        ColumnSchema("s", dtype="string", allowed_values=["a"], pattern="[a-z]"),
        ColumnSchema("l", dtype="float32", dims=(None, 1), min=0, allow_nan=False),
    ]
    save(Schema(columns), "s.pbtxt")
    pq.write_table(pa.table({"n": [2, None], "s": ["a", "B"], "l": [[-1.0], []]}), "d.parquet")
    code = (
        "import sys; from merlin_cli import main\n"
        "assert main(['validate', 's.pbtxt', '--data', 'd.parquet']) == 1\n"
        "main('validate s.pbtxt --data d.parquet --history h --output out'.split())\n"
        "heavy = {'pandas', 'dask', 'distributed', 'fsspec', 'jsonschema', 'pyarrow.dataset'}\n"
        "assert not heavy & set(sys.modules), heavy & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "6 errors" in done.stdout


def test_a_narrow_encoding_spells_out_what_it_lacks():
    Path("s.pbtxt").write_text('column { name: "é価" }', encoding="utf-8")
    settings = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([*COMMAND, "validate", "s.pbtxt"], capture_output=True, env=settings)
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"`\xe9\\u4fa1`" in done.stdout


def test_a_reader_that_leaves_changes_nothing():
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, "validate", "orders.csv"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


@posix_only
@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_on_a_terminal(no_color):
    with on_a_terminal([*COMMAND, "validate", "schema.pbtxt"], NO_COLOR=no_color) as (_, screen):
        seen = read_screen(screen)
    assert b"Passed" in seen
    assert (b"\x1b[" in seen) == (not no_color)


@posix_only
def test_a_long_check_shows_progress_and_stops_at_ctrl_c(folder):
    (scratch := folder / "scratch").mkdir()
    with on_a_terminal([sys.executable, "-c", STALLED], TMPDIR=str(scratch)) as (process, screen):
        seen = read_screen(screen, until=b"checking:")
        while not list(scratch.glob("*/*")):
            seen = read_screen(screen, until=b"checking:")
            assert b"checking:" in seen
        process.send_signal(signal.SIGINT)
        seen += read_screen(screen)
        assert process.wait(PATIENCE) == 130
    assert b"\n" not in seen
    assert seen.endswith(b" \r")
    assert not list(scratch.iterdir())
