import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from merlin_cli import main

ROOT = Path(__file__).parents[2]


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def named(self, group):
        return [(finding["rule"], finding["column"]) for finding in self.json[group]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working directory, with the example's schema.pbtxt and orders.csv."""
    shutil.copytree(ROOT / "examples" / "orders", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run(capsys):
    """Runs the command in this process. The first argument is split at spaces."""

    def run(line, *more):
        status = main([*line.split(), *map(str, more)])
        result = Result(status, *capsys.readouterr())
        assert "Traceback" not in result.out + result.err, result.err
        return result

    return run
