"""The GPUs that this process may use, found without creating a CUDA context."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class MigInstance:
    """A slice of a GPU. `alias` is its older name, `MIG-GPU-<uuid>/<gi>/<ci>`."""

    uuid: str
    alias: str


@dataclass(frozen=True)
class Gpu:
    """A physical GPU, and the instances that it is divided into, if any."""

    uuid: str
    instances: tuple[MigInstance, ...] = ()


def has_gpu() -> bool:
    """Return whether this process may use an NVIDIA GPU."""
    return device_count() > 0


def device_count() -> int:
    """Return the number of GPUs that `CUDA_VISIBLE_DEVICES` leaves to this process."""
    return len(visible_devices())


def visible_devices() -> tuple[str, ...]:
    """Return the UUIDs of those GPUs. Unlike indices, they mean the same to NVML and CUDA."""
    return select_devices(os.environ.get("CUDA_VISIBLE_DEVICES"), _installed())


def require_cudf() -> None:
    """Raise a `RuntimeError` that says why, unless data can be read onto a GPU."""
    try:
        if has_gpu():
            import_module("cudf")
            return
        problem = "no GPU is visible; check the driver and CUDA_VISIBLE_DEVICES"
    except Exception as error:  # cuDF raises errors of its own where it does not suit the driver.
        problem = f"an import failed ({error}); install the extra cuda12 or cuda13"
    raise RuntimeError(f"cpu=False needs cuDF and a GPU, but {problem}")


def select_devices(setting: str | None, gpus: Sequence[Gpu]) -> tuple[str, ...]:
    """Return the UUIDs that a value of `CUDA_VISIBLE_DEVICES` picks from `gpus`.

    As in CUDA, the list ends before its first bad entry, and a repeated device voids all of it.
    """
    if setting is None:
        return tuple(gpu.uuid for gpu in gpus)
    entries = [entry.strip() for entry in setting.split(",")]
    by_index = not entries[0].startswith(("GPU-", "MIG-"))
    chosen: list[str] = []
    for entry in entries:
        uuid = _at_index(entry, gpus) if by_index else _with_prefix(entry, gpus)
        if uuid is None:
            break
        if uuid in chosen:
            return ()
        chosen.append(uuid)
    return tuple(chosen)


def _at_index(entry: str, gpus: Sequence[Gpu]) -> str | None:
    number = re.match(r"[+-]?[0-9]+", entry)  # CUDA ignores what follows the digits
    return gpus[int(number[0])].uuid if number and 0 <= int(number[0]) < len(gpus) else None


def _with_prefix(entry: str, gpus: Sequence[Gpu]) -> str | None:
    if not entry.startswith(("GPU-", "MIG-")) or entry in ("GPU-", "MIG-"):
        return None
    instances = [instance for gpu in gpus for instance in gpu.instances]
    matches = [gpu.uuid for gpu in gpus if gpu.uuid.startswith(entry)]
    matches += [i.uuid for i in instances if i.uuid.startswith(entry) or i.alias == entry]
    return matches[0] if len(matches) == 1 else None


@cache
def _installed() -> tuple[Gpu, ...]:
    import pynvml

    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:  # no driver
        return ()
    try:
        return tuple(_gpus(pynvml))
    finally:
        pynvml.nvmlShutdown()


def _gpus(nvml: Any) -> Iterator[Gpu]:
    for index in range(nvml.nvmlDeviceGetCount()):
        try:
            handle = nvml.nvmlDeviceGetHandleByIndex(index)
            uuid = nvml.nvmlDeviceGetUUID(handle)
        except nvml.NVMLError:  # lost, or not ours to use: CUDA does not number it either
            continue
        yield Gpu(uuid, tuple(_instances(nvml, handle, uuid)))


def _instances(nvml: Any, handle: Any, uuid: str) -> Iterator[MigInstance]:
    try:
        slots = nvml.nvmlDeviceGetMaxMigDeviceCount(handle)
    except nvml.NVMLError:  # a GPU that cannot be divided
        return
    for slot in range(slots):
        try:
            instance = nvml.nvmlDeviceGetMigDeviceHandleByIndex(handle, slot)
            gi = nvml.nvmlDeviceGetGpuInstanceId(instance)
            ci = nvml.nvmlDeviceGetComputeInstanceId(instance)
            yield MigInstance(nvml.nvmlDeviceGetUUID(instance), f"MIG-{uuid}/{gi}/{ci}")
        except nvml.NVMLError:  # an empty slot
            continue
