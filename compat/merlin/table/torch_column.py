"""Columns of PyTorch tensors."""

from typing import Any

from merlin.table.tensor_column import Device, TensorColumn


class TorchColumn(TensorColumn):
    """A column of PyTorch tensors."""

    _library, _array_class, _constructor = "torch", "Tensor", "tensor"

    @property
    def device(self) -> Device:
        """Where the tensors are."""
        return Device.GPU if self.values.is_cuda else Device.CPU

    @classmethod
    def _to_numpy(cls, array: Any) -> Any:
        return array.detach().cpu().numpy()

    @classmethod
    def _to_dlpack(cls, array: Any) -> Any:
        return array.detach().contiguous()

    @classmethod
    def _move(cls, array: Any, device: Device) -> Any:
        return array.cuda() if device is Device.GPU else array.cpu()
