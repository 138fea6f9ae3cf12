import os
import subprocess
import sys
import threading
from types import SimpleNamespace

import dask
import dask.array as da
import dask.dataframe as dd
import distributed
import pandas as pd
import psutil
import pytest
from dask.delayed import Delayed

from merlin_io.execute import clusters
from merlin_io.execute.clusters import (
    Distributed,
    Serial,
    compute_dask_object,
    global_dask_client,
    without_string_conversion,
)


def task():
    return dask.delayed(lambda: (os.getpid(), threading.get_ident()), pure=False)()


def place(result):
    if result[0] != os.getpid():
        return "worker"
    return "here" if result[1] == threading.get_ident() else "thread"


def where():
    return place(compute_dask_object(task()))


def test_asking_for_the_client_imports_no_dask():
    code = """
import sys
from merlin_io.execute.clusters import global_dask_client
assert global_dask_client() is None
assert not {"dask", "distributed", "pandas"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_host_data_uses_threads_though_an_idle_cluster_exists(cluster):
    assert global_dask_client() is None
    assert where() == "thread"


def test_device_data_uses_the_calling_thread():
    class DeviceDelayed(Delayed):
        _meta = type("DataFrame", (), {"__module__": "cudf.core.dataframe"})()

    plain = task()
    results = compute_dask_object([DeviceDelayed(plain.key, plain.dask), task()])
    assert [place(result) for result in results] == ["here", "here"]


def test_a_list_gives_a_list():
    assert compute_dask_object([da.ones(3).sum(), dask.delayed(abs)(-2)]) == [3, 2]
    assert compute_dask_object([]) == []


def test_serial_outranks_a_client_until_it_ends(client):
    assert (global_dask_client(), where(), place(task().compute())) == (client, "worker", "worker")
    with Serial():
        assert (global_dask_client(), where(), place(task().compute())) == (None, "here", "here")
    assert (global_dask_client(), where()) == (client, "worker")


def test_a_users_own_client_is_used_and_left_open(cluster):
    with distributed.Client(cluster) as own:
        assert (global_dask_client(), where()) == (own, "worker")
        with Distributed() as active:
            assert (active.client, active.cluster) == (own, cluster)
        with pytest.warns(UserWarning, match="force_new"), Distributed(n_workers=5):
            assert where() == "worker"
        assert own.status == "running"
    assert global_dask_client() is None
    with pytest.raises(ValueError, match="closed"):
        Distributed(own)


def test_a_client_that_is_not_the_default_is_so_only_for_a_while(cluster):
    with distributed.Client(cluster, set_as_default=False) as own:
        with Serial(), Distributed(own):
            assert global_dask_client() is own
            assert (where(), place(task().compute())) == ("worker", "worker")
        assert (own.status, global_dask_client(), where()) == ("running", None, "thread")


def test_scopes_are_active_from_construction_and_end_in_any_order(cluster):
    before = dask.config.get("scheduler", None)
    outer = Distributed(cluster.scheduler_address)
    assert where() == "worker"
    inner = Serial()
    outer.deactivate()
    assert (where(), outer.client.status) == ("here", "closed")
    inner.deactivate()
    inner.deactivate()
    assert (where(), dask.config.get("scheduler", None)) == ("thread", before)
    with pytest.raises(RuntimeError, match="deactivated"), outer:
        pass


def test_a_new_cluster_listens_on_loopback_only_and_is_closed(client):
    def listening():
        me = psutil.Process()
        sockets = [s for p in (me, *me.children(recursive=True)) for s in p.net_connections()]
        return {s.laddr for s in sockets if s.status == psutil.CONN_LISTEN}

    before = listening()
    with Distributed(cluster_type="cpu", force_new=True, n_workers=1) as new:
        assert global_dask_client() is new.client is not client
        assert where() == "worker"
        assert {address.ip for address in listening() - before} == {"127.0.0.1"}
    assert (new.client.status, new.cluster.status.name) == ("closed", "closed")
    assert global_dask_client() is client


@pytest.mark.parametrize("scheduler", ["threads", "cluster", "serial"])
def test_lists_stay_lists_through_a_shuffle(scheduler, request):
    if scheduler != "threads":
        request.getfixturevalue("client")
    if scheduler == "serial":
        request.addfinalizer(Serial().deactivate)
    before = dask.config.get("dataframe.convert-string", None)
    with without_string_conversion():
        frame = pd.DataFrame({"k": [2, 1], "items": [[2, 3], [4]]})
        lazy = dd.from_pandas(frame, npartitions=2).shuffle("k")
    result = compute_dask_object(lazy).sort_values("k")
    assert [list(items) for items in result["items"]] == [[4], [2, 3]]
    assert dask.config.get("dataframe.convert-string", None) == before


def test_bad_requests_say_what_to_do(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(ValueError, match="'cpu' or 'cuda'"):
        Distributed(cluster_type="tpu")
    with pytest.raises(RuntimeError, match="none is visible"):
        Distributed(cluster_type="cuda")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ImportError, match=r"merlin-schema\[cluster\]"):
        Distributed()
    assert global_dask_client() is None


def test_a_cuda_cluster_is_given_uuids_and_the_options(monkeypatch):
    """With a stand-in for dask-cuda, so this shows only what it is asked for."""
    asked = {}

    def stand_in(CUDA_VISIBLE_DEVICES, rmm_pool_size, **options):
        asked.update(devices=CUDA_VISIBLE_DEVICES, pool=rmm_pool_size, host=options["host"])
        return distributed.LocalCluster(n_workers=0, **options)

    monkeypatch.setitem(sys.modules, "dask_cuda", SimpleNamespace(LocalCUDACluster=stand_in))
    monkeypatch.setattr(clusters, "has_gpu", lambda: True)
    monkeypatch.setattr(clusters, "visible_devices", lambda: ("GPU-b", "GPU-a"))
    with Distributed(cluster_type="cuda", rmm_pool_size="1GB"):
        assert asked == {"devices": ["GPU-b", "GPU-a"], "pool": "1GB", "host": "127.0.0.1"}


def test_a_cluster_of_threads_starts_on_loopback():
    with Distributed(cluster_type="cpu", n_workers=1, processes=False) as active:
        assert active.cluster.scheduler_address.startswith("tcp://127.0.0.1:")
