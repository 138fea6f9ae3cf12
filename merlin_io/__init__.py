"""Tables that keep their schema: finding, checking, reading, writing and feeding them."""

from merlin_io.dataset import Dataset
from merlin_io.execute import devices
from merlin_io.execute.clusters import Distributed, Serial, compute_dask_object, global_dask_client
from merlin_io.execute.devices import device_count
from merlin_io.formats.registry import Format

HAS_GPU: bool
"""Whether a GPU is visible. It is worked out on first use."""

__all__ = [
    "HAS_GPU",
    "Dataset",
    "Distributed",
    "Format",
    "Serial",
    "compute_dask_object",
    "device_count",
    "global_dask_client",
]


def __getattr__(name: str) -> bool:
    if name == "HAS_GPU":
        return devices.has_gpu()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
