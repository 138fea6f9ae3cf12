import functools
import http.server
import os
import shutil
import threading
import urllib.error

import dask
import pandas as pd
import pytest

import merlin_io
import nvtabular as nvt
from merlin.core import compat, dispatch, utils
from merlin.io import Dataset, worker


def test_libraries_are_modules_or_none():
    assert (compat.pandas, compat.numpy.__name__) == (pd, "numpy")
    assert compat.HAS_GPU == merlin_io.HAS_GPU
    assert compat.optional_module("merlin.io") is not None
    assert compat.optional_module("merlin.io.avro") is None
    if not merlin_io.HAS_GPU:
        assert [compat.cudf, compat.cupy, compat.cuda, compat.dask_cudf, dispatch.cp] == [None] * 5
        assert dispatch.HAS_GPU is False


def test_memory_sizes():
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert 0 < utils.device_mem_size("free", cpu=True) < utils.device_mem_size(cpu=True) <= total
    assert utils.get_rmm_size(1000) == 768
    with pytest.raises(ValueError, match="'total' or 'free'"):
        utils.device_mem_size("used")


def test_choosing_a_client():
    def thread():
        return threading.get_ident()

    try:
        small = {"n_workers": 1, "processes": False, "protocol": "tcp"}
        client = utils.set_dask_client(new_cluster="cpu", **small)
        assert utils.global_dask_client() is client is utils.set_dask_client(client)
        assert utils.set_dask_client(new_cluster="cpu") is client
        assert utils.run_on_worker(thread) != thread()
        with utils.Serial():
            assert utils.run_on_worker(thread) == thread()
        with pytest.warns(FutureWarning, match="`client` argument of Dataset"):
            Dataset({"a": [1]}, client=None)
        assert (utils.global_dask_client(), client.status) == (None, "closed")
    finally:
        utils.set_dask_client("auto")
    assert utils.Distributed is merlin_io.Distributed


@pytest.mark.parametrize("is_own", [False, True])
def test_work_runs_here_once_the_cluster_is_closed(is_own):
    from distributed import Client, LocalCluster

    small = {"n_workers": 1, "processes": False, "protocol": "tcp://", "host": "127.0.0.1"}
    small["dashboard_address"] = "127.0.0.1:0"
    data = Dataset(pd.DataFrame({"a": [1, 3]}), npartitions=2)
    try:
        if is_own:
            client = utils.set_dask_client(client=Client(LocalCluster(**small)))
        else:
            client = utils.Distributed(cluster_type="cpu", **small).client
        cluster = client.cluster
        client.close()
        cluster.close()
        assert dask.delayed(abs)(-1).compute() == 1
        assert utils.global_dask_client() is None
        assert data.to_ddf()["a"].sum().compute() == 4
        scale = nvt.ops.Normalize()
        nvt.Workflow(["a"] >> scale).fit(data)
        assert scale.means == {"a": 2}
    finally:
        utils.set_dask_client("auto")


@pytest.fixture
def served(tmp_path):
    """A folder with two archives, and its URL on loopback."""
    (folder := tmp_path / "served").mkdir()
    (tmp_path / "rows").mkdir()
    (tmp_path / "rows" / "rows.csv").write_text("a\n1\n")
    for kind in ("zip", "gztar"):
        shutil.make_archive(folder / "data", kind, tmp_path / "rows")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_downloading(served, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("data.zip", "data.tar.gz"):
        utils.download_file(f"{served}/{name}", tmp_path / name / name)
        assert (tmp_path / name / "rows.csv").read_text() == "a\n1\n"
    file = tmp_path / "plain" / "data.zip"
    utils.download_file(f"{served}/data.zip", file, unzip_files=False)
    utils.download_file(f"{served}/gone", file, unzip_files=False, redownload=False)
    with pytest.raises(urllib.error.HTTPError):
        utils.download_file(f"{served}/gone", file)
    assert list(file.parent.iterdir()) == [file]
    assert file.read_bytes() == (tmp_path / "served" / "data.zip").read_bytes()
    with pytest.raises(ValueError, match="only http"):
        utils.download_file(file.as_uri(), tmp_path / "copy")


def test_worker_caches(tmp_path):
    pd.DataFrame({"a": ["x"], "b": [1]}, index=[3]).to_parquet(path := tmp_path / "t.parquet")
    with worker.get_worker_cache("tables") as cache:
        frame = worker.fetch_table_data(cache, path, cats_only=True, columns=["a"])
        assert (frame.to_dict("list"), cache) == ({"labels": [3], "a": ["x"]}, {})
        kept = worker.fetch_table_data(cache, path, cache="host")
    path.unlink()
    with worker.get_worker_cache("tables") as cache:
        assert worker.fetch_table_data(cache, path) is kept
    worker.clean_worker_cache("tables")
    with worker.get_worker_cache("tables") as cache:
        assert cache == {}
