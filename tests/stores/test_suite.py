"""The kit's suite for filesystems, on each store and through each wrapper."""

import pytest

from merlin_conformance import FilesystemSuite
from tests.stores.kinds import stores


@stores(
    *("hdfs", "webhdfs", "s3", "abfs", "gs"),
    *("simplecache::s3", "filecache::s3", "blockcache::s3", "simplecache::webhdfs"),
)
class TestStore(FilesystemSuite):
    @pytest.fixture
    def folder(self, folder):
        return folder
