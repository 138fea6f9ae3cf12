"""Optional libraries. Each name is the module, or None if it cannot be used here.

They are imported when they are asked for. `tensorflow` and `torch` are submodules.
"""

from importlib import import_module
from typing import Any

import merlin_io
from merlin._bridge.absent import absent_name, explain_absent

HAS_GPU: bool
cuda: Any
cudf: Any
cupy: Any
dask_cudf: Any
numpy: Any
pandas: Any

_ON_GPU = {"cuda": "numba.cuda", "cudf": "cudf", "cupy": "cupy", "dask_cudf": "dask_cudf"}


def __getattr__(name: str) -> Any:
    if name == "HAS_GPU":
        return merlin_io.HAS_GPU
    if name in ("numpy", "pandas"):
        return import_module(name)
    if name in _ON_GPU:
        return optional_module(_ON_GPU[name]) if merlin_io.HAS_GPU else None
    raise absent_name(__name__, name)


explain_absent(__name__, {"pynvml_mem_size": "use device_mem_size"})


def optional_module(name: str) -> Any:
    """Return a module, or None if it cannot be imported."""
    try:
        return import_module(name)
    except ImportError:
        return None


def device_mem_size(kind: str = "total", cpu: bool = False) -> int:
    """Return the `total` or `free` bytes of the current GPU, or of the host if CuPy has none."""
    if kind not in ("total", "free"):
        raise ValueError(f"kind is 'total' or 'free', not {kind!r}")
    if not cpu and (arrays := __getattr__("cupy")):  # Not yet run on a GPU.
        free, total = arrays.cuda.runtime.memGetInfo()
    else:
        memory = import_module("psutil").virtual_memory()  # It comes with `distributed`.
        free, total = memory.available, memory.total
    return int(total if kind == "total" else free)
