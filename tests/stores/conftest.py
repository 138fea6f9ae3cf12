"""A new folder in each kind of store, through fsspec's real class for it. All are on loopback."""

import base64
import os
import socket
import subprocess
import time
import uuid
from contextlib import suppress

import fsspec
import pyarrow.fs
import pytest

from tests.stores.servers import WebHdfs, serving


@pytest.fixture
def folder(request, tmp_path):
    """A URL and its options. The parameter names a fixture below, after any `wrapper::`."""
    wrapper, _, store = request.param.rpartition("::")
    url, options = request.getfixturevalue(f"on_{store}")
    if not wrapper:
        return url, options
    options = {url.partition(":")[0]: options}
    if wrapper == "dir":
        return f"dir://out::{url}", options
    return f"{wrapper}::{url}", options | {wrapper: {"cache_storage": str(tmp_path / "cache")}}


@pytest.fixture
def on_file(tmp_path):
    return f"file://{tmp_path.as_posix()}/out", {}


@pytest.fixture
def on_memory():
    return f"memory://{uuid.uuid4().hex}/out", {}


@pytest.fixture
def on_hdfs(tmp_path, monkeypatch):
    """fsspec's class for HDFS, with Arrow's local filesystem where libhdfs would be."""
    monkeypatch.setattr(pyarrow.fs, "HadoopFileSystem", lambda **_: pyarrow.fs.LocalFileSystem())
    return f"hdfs://127.0.0.1:8020{tmp_path.as_posix()}/out", {}


@pytest.fixture
def namenode():
    return WebHdfs()


@pytest.fixture
def on_webhdfs(namenode):
    with serving(namenode) as port:
        yield f"webhdfs://127.0.0.1:{port}/data/out", {"skip_instance_cache": True}


@pytest.fixture
def on_s3(s3_endpoint, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_endpoint)  # In case the options get lost on the way.
    options = {"endpoint_url": s3_endpoint, "key": "dummy-key", "secret": "dummy-secret"}
    return _in_new_bucket("s3", options)


@pytest.fixture
def on_abfs(azurite):
    return _in_new_bucket("abfs", {"connection_string": azurite})


@pytest.fixture
def on_gs(gcs_emulator):
    return _in_new_bucket("gs", {"endpoint_url": gcs_emulator, "token": "anon", "project": "test"})


@pytest.fixture(scope="session")
def azurite(tmp_path_factory):
    """The connection string of Azurite, which has to be on the PATH."""
    port, key = _free_port(), base64.b64encode(b"dummy-key").decode()
    command = [
        *("azurite-blob", "--blobHost", "127.0.0.1", "--blobPort", str(port), "--silent"),
        *("--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck"),
    ]
    environment = os.environ | {"AZURITE_ACCOUNTS": f"dummy:{key}"}
    with subprocess.Popen(command, cwd=tmp_path_factory.mktemp("az"), env=environment) as server:
        try:
            while not _is_listening(port):
                assert server.poll() is None, "Azurite did not start"
                time.sleep(0.1)
            yield (
                f"DefaultEndpointsProtocol=http;AccountName=dummy;AccountKey={key};"
                f"BlobEndpoint=http://127.0.0.1:{port}/dummy;"
            )
        finally:
            server.kill()


@pytest.fixture(scope="session")
def gcs_emulator():
    from gcp_storage_emulator.server import create_server

    # Left alone, gcsfs asks Google's metadata server where it runs, and its gRPC API about buckets.
    os.environ.update(
        GCSFS_NO_TELEMETRY="true", NO_GCE_CHECK="true", GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT="false"
    )
    with create_server("127.0.0.1", port := _free_port(), in_memory=True):
        yield f"http://127.0.0.1:{port}"


def _in_new_bucket(protocol, options):
    fsspec.filesystem(protocol, **options).mkdir(bucket := f"bucket-{uuid.uuid4().hex}")
    return f"{protocol}://{bucket}/out", options


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def _is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
