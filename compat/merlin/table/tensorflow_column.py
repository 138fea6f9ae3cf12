"""Columns of TensorFlow tensors."""

from importlib import import_module
from typing import Any

import numpy as np

from merlin.table.tensor_column import Device, TensorColumn


class TensorflowColumn(TensorColumn):
    """A column of TensorFlow tensors."""

    _library, _array_class, _constructor = "tensorflow", "Tensor", "constant"

    @property
    def device(self) -> Device:
        """Where the tensors are."""
        return Device.GPU if "GPU" in self.values.device else Device.CPU

    @classmethod
    def _to_dlpack(cls, array: Any) -> Any:
        return array if "GPU" in array.device else array.numpy()

    @classmethod
    def _from_dlpack(cls, array: Any) -> Any:
        tensorflow = import_module("tensorflow")
        if array.__dlpack_device__()[0] != 1:  # 1 is the host. Not yet run on a GPU.
            return tensorflow.experimental.dlpack.from_dlpack(array.__dlpack__())
        # A copy, since TensorFlow aborts the process on memory that is not aligned its way.
        with tensorflow.device("CPU"):
            return tensorflow.constant(np.asarray(array))

    @classmethod
    def _move(cls, array: Any, device: Device) -> Any:
        tensorflow = import_module("tensorflow")
        with tensorflow.device(device.name):
            return tensorflow.identity(array)
