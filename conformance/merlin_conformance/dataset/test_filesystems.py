"""The local disk and fsspec's memory pass the suite that anyone's filesystem gets."""

import uuid
from pathlib import Path

import pytest

from merlin_conformance.dataset import FilesystemSuite
from merlin_conformance.dataset.filesystem_suite import Folder


class TestDisk(FilesystemSuite):
    """A plain path."""

    @pytest.fixture
    def folder(self, tmp_path: Path) -> Folder:
        """A folder that does not exist yet."""
        return (tmp_path / "out").as_posix(), {}


class TestMemory(FilesystemSuite):
    """`memory://`."""

    @pytest.fixture
    def folder(self) -> Folder:
        """A folder that no other test uses."""
        return f"memory://{uuid.uuid4().hex}/out", {}
