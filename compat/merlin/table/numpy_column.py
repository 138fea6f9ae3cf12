"""Columns of NumPy arrays."""

from importlib import import_module
from typing import Any

import numpy as np

import merlin_io
from merlin.table.tensor_column import Device, TensorColumn


class NumpyColumn(TensorColumn):
    """A column of NumPy arrays."""

    _library, _array_class, _constructor = "numpy", "ndarray", "array"
    _devices = (Device.CPU,)

    @classmethod
    def _to_dlpack(cls, array: Any) -> Any:
        # pandas gives read-only arrays, and tensors can be neither that nor reversed.
        return np.require(array, requirements=["C_CONTIGUOUS", "WRITEABLE"])

    @classmethod
    def _from_dlpack(cls, array: Any) -> Any:
        return array if isinstance(array, np.ndarray) else np.from_dlpack(array)

    @classmethod
    def _move(cls, array: Any, device: Device) -> Any:
        if not merlin_io.HAS_GPU:
            raise RuntimeError("no GPU is visible, so the column cannot move to one")
        return import_module("cupy").asarray(array)
