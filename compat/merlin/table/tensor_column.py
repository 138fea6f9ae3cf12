"""A column as an array of values and, if it holds ragged lists, an array of offsets."""

import sys
from enum import Enum
from importlib import import_module
from typing import Any, ClassVar

import numpy as np

import merlin.dtypes as md

_BY_LIBRARY: dict[str, type["TensorColumn"]] = {}


class Device(Enum):
    """Where a column's arrays are."""

    CPU = 0
    GPU = 1


class TensorColumn:
    """A column. This class gives the subclass for the array's framework.

    Args:
        values: An array whose first axis is the rows, or with `offsets` the lists' elements.
            A subclass also takes a Python list, of values, of lists or of arrays.
        offsets: Where each row starts in `values`, and where the last one ends.
        dtype: By default that of `values`, which are not cast.
        _unsafe: Skip the checks.
    """

    _library: ClassVar[str]
    _array_class: ClassVar[str]
    _constructor: ClassVar[str]
    _devices: ClassVar[tuple[Device, ...]] = (Device.CPU, Device.GPU)

    def __init_subclass__(cls) -> None:
        _BY_LIBRARY.setdefault(cls._library, cls)

    def __new__(cls, values: Any = None, *args: Any, **kwargs: Any) -> Any:
        """Return an instance of the subclass for `values`."""
        chosen = column_class(type(values)) if cls is TensorColumn else cls
        if chosen is None:
            raise NotImplementedError(
                f"a TensorColumn holds an array of NumPy, CuPy, PyTorch or TensorFlow, not a "
                f"{type(values).__name__}; for Python lists use NumpyColumn"
            )
        return object.__new__(chosen)

    def __init__(
        self, values: Any, offsets: Any = None, dtype: Any = None, _unsafe: bool = False
    ) -> None:
        make = self.array_constructor()
        if isinstance(values, list):
            if offsets is None and values and all(map(_is_row, values)):
                offsets = make(np.cumsum([0, *map(len, values)]).tolist())
                values = self._joined(values)
            values = make(values)
        # The dataloader's Padding assigns these two, so nothing is derived from them in advance.
        self._values = values
        self._offsets = make(offsets) if isinstance(offsets, list) else offsets
        self._dtype = dtype
        if not _unsafe:
            self._check()

    @classmethod
    def array_type(cls) -> Any:
        """Return the framework's class of arrays."""
        return getattr(import_module(cls._library), cls._array_class)

    @classmethod
    def array_constructor(cls) -> Any:
        """Return the function that makes such an array from a list."""
        return getattr(import_module(cls._library), cls._constructor)

    @classmethod
    def supported_devices(cls) -> list[Device]:
        """Return the devices that the framework's arrays can be on."""
        return list(cls._devices)

    @property
    def values(self) -> Any:
        """The rows, or the elements of ragged lists."""
        return self._values

    @property
    def offsets(self) -> Any:
        """Where each row starts in `values`, and where the last one ends. None if dense."""
        return self._offsets

    @property
    def dtype(self) -> md.DType:
        """The type of the values, which carries the shape."""
        stated = self._values.dtype if self._dtype is None else self._dtype
        return md.dtype(stated).with_shape(self.shape)

    @property
    def shape(self) -> md.Shape:
        """The shape, rows first. Lists that are equally long count as fixed."""
        if self._offsets is None:
            return md.Shape(tuple(self._values.shape))
        lengths = np.unique(np.diff(self._to_numpy(self._offsets)))
        length = int(lengths[0]) if len(lengths) == 1 else None
        return md.Shape((len(self), length, *self._values.shape[1:]))

    @property
    def is_list(self) -> bool:
        """Whether each row holds a list."""
        return self._offsets is not None or len(self._values.shape) > 1

    @property
    def is_ragged(self) -> bool:
        """Whether the lists differ in length."""
        return self.shape.is_ragged

    @property
    def is_fixed(self) -> bool:
        """Whether all rows have one shape."""
        return not self.is_ragged

    @property
    def device(self) -> Device:
        """Where the arrays are."""
        return self._devices[0]

    def cpu(self) -> "TensorColumn":
        """Return the column on the host."""
        return self if self.device is Device.CPU else self._moved(Device.CPU)

    def gpu(self) -> "TensorColumn":
        """Return the column on the GPU. Not yet run on one."""
        return self if self.device is Device.GPU else self._moved(Device.GPU)

    def __len__(self) -> int:
        return len(self._values) if self._offsets is None else len(self._offsets) - 1

    def __getitem__(self, index: Any) -> Any:
        if self._offsets is None:
            return self._values[index]
        rows = range(len(self))[index]
        if isinstance(rows, range):
            return [self[row] for row in rows]
        return self._values[int(self._offsets[rows]) : int(self._offsets[rows + 1])]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TensorColumn):
            return NotImplemented
        if type(self) is not type(other) or self.dtype != other.dtype:
            return False
        pairs = zip(self._host_arrays(), other._host_arrays(), strict=True)
        return all(np.array_equal(a, b, equal_nan=_both_float(a, b)) for a, b in pairs)

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        offsets = "" if self._offsets is None else f", offsets={self._offsets!r}"
        return f"{type(self).__name__}({self._values!r}{offsets})"

    @classmethod
    def _to_numpy(cls, array: Any) -> Any:
        return np.asarray(array)

    @classmethod
    def _joined(cls, rows: list[Any]) -> Any:
        """Return the elements of lists, or of arrays along their first axis."""
        if all(isinstance(row, list) for row in rows):
            return [element for row in rows for element in row]
        filled = [row for row in rows if len(row)] or rows  # `np.array([])` is float64.
        on_host = [cls._to_numpy(r) if isinstance(r, cls.array_type()) else r for r in filled]
        return np.concatenate(on_host)

    @classmethod
    def _to_dlpack(cls, array: Any) -> Any:
        """Return an array in a form that other frameworks can take."""
        return array

    @classmethod
    def _from_dlpack(cls, array: Any) -> Any:
        """Return such a form as an array of this framework."""
        return import_module(cls._library).from_dlpack(array)

    @classmethod
    def _move(cls, array: Any, device: Device) -> Any:
        raise NotImplementedError

    def _moved(self, device: Device) -> "TensorColumn":
        offsets = None if self._offsets is None else self._move(self._offsets, device)
        return TensorColumn(self._move(self._values, device), offsets, self._dtype, _unsafe=True)

    def _host_arrays(self) -> tuple[Any, Any]:
        offsets = None if self._offsets is None else self._to_numpy(self._offsets)
        return self._to_numpy(self._values), offsets

    def _check(self) -> None:
        for array in (self._values, self._offsets):
            if array is not None and not isinstance(array, self.array_type()):
                raise TypeError(
                    f"a {type(self).__name__} holds arrays of {self._library}, "
                    f"not a {type(array).__name__}"
                )
        if self._offsets is None:
            return
        offsets = self._to_numpy(self._offsets)
        if offsets.ndim != 1 or offsets.dtype.kind not in "iu" or offsets[:1].tolist() != [0]:
            raise ValueError("offsets must be integers that start with 0, one more than the rows")
        if (offsets[1:] < offsets[:-1]).any():
            raise ValueError("offsets must never decrease")
        if offsets[-1] != len(self._values):
            raise ValueError(
                f"offsets end at {offsets[-1]}, but there are {len(self._values)} values"
            )


def column_class(cls: Any) -> type[TensorColumn] | None:
    """Return the class of columns for a class of arrays or columns. It imports no framework."""
    if not isinstance(cls, type) or cls is TensorColumn:
        return None
    if issubclass(cls, TensorColumn):
        return cls
    loaded = (column for library, column in _BY_LIBRARY.items() if library in sys.modules)
    return next((column for column in loaded if issubclass(cls, column.array_type())), None)


def _is_row(value: Any) -> bool:
    return isinstance(value, list) or len(getattr(value, "shape", ())) > 0


def _both_float(*arrays: Any) -> bool:
    return all(array is not None and array.dtype.kind == "f" for array in arrays)
