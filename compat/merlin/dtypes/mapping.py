"""How other frameworks spell dtypes. A framework is imported only when its type is asked for."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

import numpy as np

import merlin_schema
from merlin._bridge.absent import explain_absent

explain_absent(__name__, {"DTypeMapping NumpyPreprocessor": "give merlin.dtypes.register a dict"})

_registered: dict[str, dict[str, list[Any]]] = {}


def register(name: str, mapping: Mapping[merlin_schema.DType, Any]) -> None:
    """Add a framework. Each dtype maps to its type, or to a list whose first item is preferred."""
    _registered[name] = {
        dtype.name: list(types) if isinstance(types, list) else [types]
        for dtype, types in mapping.items()
    }


def to_external(dtype: merlin_schema.DType, framework: str) -> Any:
    """Return a framework's type for a dtype, or raise a ValueError."""
    if framework in _registered:
        found = _registered[framework].get(dtype.name, [None])[0]
    elif framework in _BUILT_IN:
        try:
            found = _BUILT_IN[framework](dtype)
        except ImportError as error:
            raise ValueError(f"the dtype mapping for {framework!r} needs {error.name}") from error
    else:
        raise ValueError(
            f"there is no dtype mapping for {framework!r}; add one with merlin.dtypes.register()"
        )
    if found is None:
        raise ValueError(f"the dtype mapping for {framework} doesn't contain type {dtype.name}")
    return found


def name_of_external(value: Any) -> str | None:
    """Return the name of the dtype for a type of torch, TensorFlow or a registered framework."""
    library = type(value).__module__.partition(".")[0]
    if library == "torch":
        return str(value).removeprefix("torch.")
    if library == "tensorflow":
        return str(value.name)
    if library == "cudf" and type(value).__name__ == "StructDtype":  # Not yet run on a GPU.
        return "struct"
    for mapping in _registered.values():
        for name, types in mapping.items():
            if any(type(one) is type(value) and one == value for one in types):
                return name
    return None


def _is_number(dtype: merlin_schema.DType) -> bool:
    return dtype.is_integer or dtype.is_float or dtype.name == "bool"


def _python(dtype: merlin_schema.DType) -> Any:
    return None if dtype.name == "unknown" else dtype.to_python


def _numpy(dtype: merlin_schema.DType) -> Any:
    if dtype.name in ("str", "object") or dtype.name.startswith("datetime64"):
        return np.dtype(dtype.name)
    return None if dtype.to_numpy.kind == "O" else dtype.to_numpy


def _pandas(dtype: merlin_schema.DType) -> Any:
    pandas = import_module("pandas")
    if dtype.name == "str":
        return pandas.StringDtype()
    nullable = _is_number(dtype) and dtype.name != "float16"
    return pandas.array(np.empty(0, dtype.to_numpy)).dtype if nullable else None


def _torch(dtype: merlin_schema.DType) -> Any:
    return getattr(import_module("torch"), dtype.name, None) if _is_number(dtype) else None


def _tensorflow(dtype: merlin_schema.DType) -> Any:
    tensorflow = import_module("tensorflow")
    if dtype.name == "str":
        return tensorflow.string
    return tensorflow.as_dtype(dtype.to_numpy) if _is_number(dtype) else None


def _triton(dtype: merlin_schema.DType) -> Any:
    config = import_module("tritonclient.grpc.model_config_pb2")
    name = "string" if dtype.name in ("str", "object") else dtype.name.replace("float", "fp")
    return getattr(config, f"TYPE_{name.upper()}", None)


_BUILT_IN: dict[str, Callable[[merlin_schema.DType], Any]] = {
    "python": _python,
    "numpy": _numpy,
    "pandas": _pandas,
    "cudf": _numpy,
    "tf": _tensorflow,
    "tensorflow": _tensorflow,
    "torch": _torch,
    "pytorch": _torch,
    "triton": _triton,
}
