"""Real parts that tests share: the corpus, and an S3 server and a Dask cluster on loopback."""

import os
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from merlin_io.execute.clusters import Distributed
from merlin_io.execute.devices import has_gpu

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# No test may look for real credentials or reach a real endpoint.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="dummy-key",
    AWS_SECRET_ACCESS_KEY="dummy-secret",
    AWS_DEFAULT_REGION="us-east-1",
)


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs an NVIDIA GPU, and is skipped without one")
    # Where Python keeps no bytecode, each of the many processes here would compile pandas anew.
    if sys.dont_write_bytecode and hasattr(config, "cache"):
        sys.pycache_prefix, sys.dont_write_bytecode = str(config.cache.mkdir("bytecode")), False
        os.environ["PYTHONPYCACHEPREFIX"] = sys.pycache_prefix
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Clusters, and the kit on Dask and on every built-in operator, are among the slow tests."""
    if config.getoption("merlin_backend", None):  # Whoever names a backend gets all of its cases.
        return
    for item in items:
        on_dask = hasattr(item, "callspec") and item.callspec.params.get("merlin_backend") == "dask"
        on_cluster = "cluster" in item.fixturenames or "cluster" in item.nodeid
        if on_dask or on_cluster or "test_built_in_operators" in item.nodeid:
            item.add_marker("slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("no GPU here")


@pytest.fixture(scope="session")
def corpus():
    """A folder of public files from other tools, which is not part of this repository."""
    default = Path(__file__).parents[2] / "shared" / "corpus"
    folder = Path(os.environ.get("MERLIN_SCHEMA_CORPUS", default))
    if not folder.is_dir():
        pytest.skip("no corpus of real files here; set MERLIN_SCHEMA_CORPUS to its folder")
    return folder


@dataclass
class Bucket:
    url: str
    options: dict
    filesystem: object


@pytest.fixture(scope="session")
def s3_endpoint():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def s3(s3_endpoint):
    """A new, empty bucket."""
    import s3fs

    options = {"endpoint_url": s3_endpoint, "key": "dummy-key", "secret": "dummy-secret"}
    filesystem = s3fs.S3FileSystem(**options, use_listings_cache=False, skip_instance_cache=True)
    name = f"bucket-{uuid.uuid4().hex}"
    filesystem.mkdir(name)
    return Bucket(f"s3://{name}", options, filesystem)


@pytest.fixture(scope="session")
def cluster():
    """Two worker processes. No client is active on them; the `client` fixture gives one."""
    import dask
    from distributed import LocalCluster

    # Left alone, an idle cluster spends a seventh of a core on watching itself.
    quiet = {
        "distributed.admin.system-monitor.gil.enabled": False,
        "distributed.admin.system-monitor.interval": "60s",
        "distributed.admin.tick.interval": "1s",
        "distributed.worker.memory.monitor-interval": "5s",
        "distributed.worker.profile.enabled": False,
    }
    with (
        dask.config.set(quiet),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
    ):
        yield cluster


@pytest.fixture
def client(cluster):
    """A client of the cluster, active for one test."""
    with Distributed(cluster) as active:
        active.client.wait_for_workers(2, timeout=60)  # an earlier test may have killed one
        yield active.client
