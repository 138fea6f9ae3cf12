"""Columns of CuPy arrays. Not yet run on a GPU."""

from typing import Any

from merlin.table.tensor_column import Device, TensorColumn


class CupyColumn(TensorColumn):
    """A column of CuPy arrays."""

    _library, _array_class, _constructor = "cupy", "ndarray", "array"
    _devices = (Device.GPU,)

    @classmethod
    def _to_numpy(cls, array: Any) -> Any:
        return array.get()

    @classmethod
    def _move(cls, array: Any, device: Device) -> Any:
        return array.get()
