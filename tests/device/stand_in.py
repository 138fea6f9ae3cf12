"""A strict stand-in for CuPy, over NumPy. It is no GPU, and shows nothing about one.

It finds hidden trips to the host. Its arrays refuse to become NumPy's or to mix with them, it
has only the part of CuPy that the project uses, and it counts the bytes that are asked back.
It also refuses what CuPy 13 and 14 would compute differently, or at great cost.
`test_stand_in.py` holds each name, argument and dtype here against the real CuPy.
"""

import operator
import sys
import types
from importlib.machinery import ModuleSpec

import numpy as np

# The arguments that each function takes, from its first. CuPy has them in the same places.
FUNCTIONS = {
    "arange": "start stop step dtype",
    "argsort": "a axis kind",
    "ascontiguousarray": "a",
    "bincount": "x weights minlength",
    "broadcast_to": "array shape",
    "concatenate": "tup",
    "cumsum": "a axis dtype out",
    "diff": "a",
    "flatnonzero": "a",
    "full": "shape fill_value dtype",
    "isin": "element test_elements",
    "ones": "shape dtype",
    "searchsorted": "a v side",
    "sort": "a",
    "union1d": "arr1 arr2",
    "unique": "ar return_index return_inverse return_counts",
    "where": "condition x y",
    "zeros": "shape dtype",
}
METHODS = {
    "all": "",
    "any": "",
    "astype": "dtype order casting subok copy",
    "clip": "min max",
    "compress": "condition",
    "copy": "",
    "cumsum": "",
    "fill": "value",
    "max": "",
    "min": "",
    "ravel": "",
    "sort": "",
    "sum": "",
    "view": "dtype",
}
# For each ufunc, the kinds of dtype for which CuPy has a loop that gives what NumPy's does.
UFUNCS = {
    **dict.fromkeys(["abs", "maximum", "minimum"], "biuf"),
    **dict.fromkeys(["divmod", "sign", "subtract"], "iuf"),
    **dict.fromkeys(["floor", "frexp", "isfinite", "isinf", "isnan", "log", "log1p"], "f"),
    **dict.fromkeys(
        ["ceil", "exp", "fmod", "ldexp", "log10", "power", "rint", "sqrt", "trunc"], "f"
    ),
}
# What a bare GPU machine lacks of the project's dependencies.
ABSENT = ("dask", "distributed", "pandas", "jsonschema", "fastavro", "pynvml", "tqdm")
_TAKE_SCALARS = {"arange", "full", "ones", "zeros"}
_TAKE_ONLY_ARRAYS = {"isin": 2, "searchsorted": 2, "union1d": 2}
_RANKS = {"b": 0, "i": 1, "u": 1, "f": 2}
_BINARY = "add sub mul truediv floordiv mod pow and or xor lshift rshift".split()  # noqa: SIM905


class Traffic:
    """The bytes that have been copied each way."""

    to_host = to_device = 0


traffic = Traffic()


class MemoryPointer:
    def __init__(self, block, start=0):
        self.block, self.ptr = block, start

    def __add__(self, offset):
        return MemoryPointer(self.block, self.ptr + offset)


class ndarray:
    __slots__ = ("_values",)
    __array_ufunc__ = __hash__ = None
    device = types.SimpleNamespace(id=0)

    def __init__(self, shape, dtype, memptr):
        self._values = _held(np.ndarray(shape, dtype, memptr.block, memptr.ptr))

    dtype = property(lambda self: self._values.dtype)
    itemsize = property(lambda self: self._values.itemsize)
    nbytes = property(lambda self: self._values.nbytes)
    ndim = property(lambda self: self._values.ndim)
    shape = property(lambda self: self._values.shape)
    size = property(lambda self: self._values.size)
    data = property(lambda self: MemoryPointer(self._values))

    @property
    def __cuda_array_interface__(self):
        return {}  # Enough to be told from a host's array, and of no use to a real consumer.

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Use `.get()`.")

    def __array_function__(self, function, *_):
        raise TypeError(f"numpy.{function.__name__} was given a device's array")

    def __reduce__(self):
        return array, (self.get(),)

    def __repr__(self):
        return f"stand-in {self._values!r}"

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index):
        return _wrapped(self._values[_index(index)])

    def __setitem__(self, index, value):
        self._values[_index(index)] = _operand(value)

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __str__(self):
        return str(self.get())

    def __format__(self, spec):
        return format(self.get(), spec)

    def get(self):
        traffic.to_host += self.nbytes
        return self._values.copy()

    def item(self):
        return self.get().item()

    def tolist(self):
        return self.get().tolist()

    def reshape(self, *shape):
        return _wrapped(self._values.reshape(*shape))


def array(obj, dtype=None):
    if isinstance(obj, ndarray):
        return obj.astype(dtype or obj.dtype)
    copy = _wrapped(np.array(obj, dtype))
    traffic.to_device += copy.nbytes
    return copy


def asarray(a, dtype=None):
    return a.astype(dtype or a.dtype, copy=False) if isinstance(a, ndarray) else array(a, dtype)


def _held(values):
    if values.dtype.kind not in "biuf" or not values.dtype.isnative:
        raise ValueError(f"Unsupported dtype {values.dtype}")
    return values


def _wrapped(result):
    """As in CuPy, a reduction gives an array without axes, and never a number."""
    if result is None or isinstance(result, tuple):
        return result and tuple(map(_wrapped, result))
    wrapper = object.__new__(ndarray)
    wrapper._values = _held(np.asarray(result))
    return wrapper


def _operand(value):
    if isinstance(value, ndarray):
        return value._values
    if not isinstance(value, int | float | np.number | np.bool_):
        raise TypeError(f"Unsupported type {type(value)}")
    return value


def _argument(value):
    if isinstance(value, list | tuple):
        return type(value)(map(_argument, value))
    is_option = value is None or isinstance(value, str | type | np.dtype)
    return value if is_option else _operand(value)


def _index(index):
    if isinstance(index, tuple):
        return tuple(map(_index, index))
    if isinstance(index, slice):  # A bound on the device would be a hidden copy.
        ends = (index.start, index.stop, index.step)
        return slice(*(end if end is None else operator.index(end) for end in ends))
    return index if index is None or index is ... else _operand(index)


def _bound(name, parameters, args, kwargs):
    if len(args) > len(parameters) or not set(kwargs) <= set(parameters[len(args) :]):
        raise TypeError(f"{name} takes only {parameters}")
    if kwargs.get("kind") not in (None, "stable"):
        raise ValueError("kind can only be None or 'stable'")
    return _argument(args), {key: _argument(value) for key, value in kwargs.items()}


def _refuse_unsettled(*operands):
    """CuPy 13 promotes a scalar by its value, and CuPy 14 by its type."""
    arrays = [operand.dtype for operand in operands if isinstance(operand, np.ndarray)]
    scalars = [operand for operand in operands if not isinstance(operand, np.ndarray)]
    if len(arrays) != 1 or len(scalars) != 1:
        return
    (held,), (scalar,) = arrays, scalars
    own = np.asarray(scalar).dtype
    if _RANKS.get(own.kind, 1) <= _RANKS[held.kind]:
        own = np.min_scalar_type(-int(scalar) - 1 if held.kind == "i" and scalar >= 0 else scalar)
    by_value, by_type = np.promote_types(held, own), np.result_type(held, scalar)
    if by_value != by_type:
        raise TypeError(f"{held} with {scalar!r} is {by_value} in CuPy 13, and {by_type} in 14")


def _function(name):
    def call(*args, **kwargs):
        given = args[0] if name == "concatenate" else args[: _TAKE_ONLY_ARRAYS.get(name, 1)]
        if name not in _TAKE_SCALARS and not all(isinstance(a, ndarray) for a in given):
            raise TypeError(f"{name} takes arrays on the device")
        args, options = _bound(name, FUNCTIONS[name].split(), args, kwargs)
        if name == "bincount" and (not len(args[0]) or len(args) < 2):
            raise ValueError("CuPy 13 refuses no values, and 14 without weights takes gigabytes")
        if name in _TAKE_ONLY_ARRAYS and args[0].dtype.kind != args[1].dtype.kind:
            raise TypeError(f"CuPy's {name} compares two kinds of dtype by the rules of C")
        if name == "where":
            _refuse_unsettled(*args[1:])
        return _wrapped(getattr(np, name)(*args, **options))

    return call


def _method(name):
    def call(self, *args, **kwargs):
        args, kwargs = _bound(name, METHODS[name].split(), args, kwargs)
        return _wrapped(getattr(self._values, name)(*args, **kwargs))

    return call


def _ufunc(name):
    def call(*args, out=None, dtype=None):
        operands = list(map(_operand, args))
        if np.asarray(operands[0]).dtype.kind not in UFUNCS[name]:
            raise TypeError(f"CuPy's {name} may differ from NumPy's for {operands[0].dtype}")
        if dtype is None:
            _refuse_unsettled(*operands)
        options = {"dtype": dtype} | ({} if out is None else {"out": _operand(out)})
        with np.errstate(all="ignore"):
            return _wrapped(getattr(np, name)(*operands, **options))

    return call


def _operator(name):
    def call(self, *others):
        _refuse_unsettled(self._values, *map(_operand, others))
        with np.errstate(all="ignore"):
            return _wrapped(getattr(self._values, name)(*map(_operand, others)))

    return call


for _name in METHODS:
    setattr(ndarray, _name, _method(_name))
for _name in (
    *(form + name for name in _BINARY for form in ("", "r", "i")),
    *("eq", "ne", "lt", "le", "gt", "ge", "neg", "abs", "invert"),
):
    setattr(ndarray, f"__{_name}__", _operator(f"__{_name}__"))


def module():
    """Return what is to be `sys.modules["cupy"]`."""
    cupy = types.ModuleType("cupy", __doc__)
    cupy.__spec__, cupy.__version__ = ModuleSpec("cupy", None), "stand-in, not a GPU"
    vars(cupy).update(ndarray=ndarray, array=array, asarray=asarray)
    vars(cupy).update({name: _function(name) for name in FUNCTIONS})
    vars(cupy).update({name: _ufunc(name) for name in UFUNCS})
    return cupy


def forbid(*packages):
    """Make these packages fail to import, as on a machine that lacks them."""
    assert sys.modules.keys().isdisjoint(packages), "one of them is imported already"

    class Absent:
        @staticmethod
        def find_spec(name, *_):
            if name in packages:
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)

    sys.meta_path.insert(0, Absent)
