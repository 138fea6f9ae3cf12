import os
import subprocess
import sys

import pytest

from merlin_io.execute import devices
from merlin_io.execute.devices import Gpu, MigInstance, select_devices

A, B, C = "GPU-aa11", "GPU-aa22", "GPU-cc33"
GPUS = [Gpu(A), Gpu(B), Gpu(C, (MigInstance("MIG-dd44", f"MIG-{C}/1/0"),))]


def python(code, visible=None):
    env = {k: v for k, v in os.environ.items() if k != "CUDA_VISIBLE_DEVICES"}
    env |= {} if visible is None else {"CUDA_VISIBLE_DEVICES": visible}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        (None, (A, B, C)),
        ("", ()),
        ("-1", ()),
        ("NoDevFiles", ()),
        ("2,1", (C, B)),
        (" 2, 1,", (C, B)),
        ("0,2,-1,1", (A, C)),
        ("1,3,0", (B,)),
        ("0,0", ()),
        (f"{A},{A}", ()),
        ("GPU-c,GPU-aa1", (C, A)),
        ("GPU-aa", ()),
        ("GPU-c,GPU-ff,GPU-aa1", (C,)),
        (f"0,{B},2", (A,)),
        (f"{B},0,{C}", (B,)),
        ("MIG-dd44", ("MIG-dd44",)),
        (f"MIG-{C}/1/0", ("MIG-dd44",)),
        (f"MIG-{C}/2/0", ()),
    ],
)
def test_visible_devices(setting, expected):
    assert select_devices(setting, GPUS) == expected


def test_the_variable_is_read_at_each_call(monkeypatch):
    monkeypatch.setattr(devices, "_installed", lambda: GPUS)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,0")
    assert (devices.visible_devices(), devices.device_count()) == ((C, A), 2)
    assert devices.has_gpu()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert not devices.has_gpu()


def test_importing_probes_nothing_and_asking_loads_no_cuda_library():
    code = """
import sys
from merlin_io.execute import clusters, devices
print("pynvml" in sys.modules, devices.device_count(), "pynvml" in sys.modules)
print(*{"cupy", "cudf", "numba", "torch"} & set(sys.modules))
"""
    assert python(code, visible="") == ["False", "0", "True"]


@pytest.mark.gpu
@pytest.mark.parametrize(
    "setting",
    [
        *(None, "", "-1", "0", " 0", "0,", "0x", "0,0", "0,-1", "-1,0", "0,99", "99", "none"),
        *("{uuid}", "{uuid:.12}", "GPU-", "{uuid},{uuid}", "0,{uuid}", "{uuid},0", "GPU-zz"),
    ],
)
def test_count_agrees_with_cupy(setting):
    pytest.importorskip("cupy")
    code = """
from merlin_io.execute.devices import device_count
print(device_count())
from cupy.cuda import runtime
try:
    print(runtime.getDeviceCount())
except runtime.CUDARuntimeError as error:
    assert error.status in (100, 101), error  # no device, invalid device
    print(0)
"""
    ours, cupys = python(code, setting and setting.format(uuid=devices.visible_devices()[0]))
    assert ours == cupys


@pytest.mark.gpu
def test_asking_creates_no_cuda_context():
    code = """
import ctypes
from merlin_io.execute import clusters, devices
print(devices.has_gpu(), clusters.global_dask_client())
cuda, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
print(cuda.cuDeviceGetCount(ctypes.byref(count)))
cuda.cuInit(0)
print(cuda.cuDeviceGetCount(ctypes.byref(count)))
"""
    not_initialized, success = "3", "0"  # no context can exist before cuInit
    assert python(code) == ["True", "None", not_initialized, success]
