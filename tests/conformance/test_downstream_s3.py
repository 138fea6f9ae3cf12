"""A store with a cache of listings passes the suite for filesystems."""

import uuid

import fsspec
import pytest

from merlin_conformance import FilesystemSuite


@pytest.mark.slow
class TestS3(FilesystemSuite):
    @pytest.fixture
    def folder(self, s3_endpoint):
        """A folder in a new bucket. Unlike `s3` it reuses one client, which is slow to make."""
        options = {"endpoint_url": s3_endpoint, "key": "dummy-key", "secret": "dummy-secret"}
        fsspec.filesystem("s3", **options).mkdir(bucket := f"bucket-{uuid.uuid4().hex}")
        return f"s3://{bucket}/out", options
