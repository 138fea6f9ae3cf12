"""The training loader: a table as batches for NumPy, CuPy, PyTorch or TensorFlow."""

import secrets
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any

import pyarrow as pa

from merlin_io.loader import for_cupy
from merlin_io.loader.array_specs import ArraySpec, array_specs
from merlin_io.loader.batch_plan import BatchPlan
from merlin_io.loader.epochs import Batches
from merlin_io.loader.options import BatchOptions
from merlin_io.loader.reading import Reading
from merlin_io.loader.to_arrays import Arrays, batch_arrays, writable
from merlin_io.tables.casting import conformed
from merlin_io.tables.lazy_table import LazyTable
from merlin_schema import Schema, Tags

__all__ = ["BatchOptions", "batches_of", "example_of"]


def batches_of(table: LazyTable, schema: Schema, options: BatchOptions, cpu: bool = True) -> Any:
    """Return one rank's batches of the columns in `schema`."""
    table = _without_decimals(table, schema)
    specs = array_specs(schema, table.arrow_schema, options)
    converter = _Converter(specs, options.framework, cpu)
    targets = schema.select_by_tag(Tags.TARGET)
    if options.labels and not targets:
        warnings.warn(
            "labels=True, but no column is tagged as a target, so the labels are None "
            "(tag one with Tags.TARGET, as ops.AddTags does, and keep it among the columns)",
            stacklevel=3,
        )
    labels = [key for spec in specs if spec.name in targets for key in spec.keys]
    arrange: Callable[[Arrays], Any] = partial(_labelled, labels) if options.labels else dict
    cuts = [partition.cuts for partition in table.partitions]
    plan = BatchPlan(table.lengths(), cuts, replace(options, seed=0, seed_fn=None))
    partitions = (table.on_device() if converter.on_device else table).partitions
    reading = Reading(plan, partitions, schema.column_names, converter.convert)
    deliver, seed = partial(converter.deliver, arrange), _seed(options)
    if options.framework == "torch":
        from merlin_io.loader.for_torch import TorchBatches

        return TorchBatches(reading, deliver, seed)
    if options.framework == "tensorflow":
        from merlin_io.loader.for_tensorflow import TensorFlowBatches, as_dataset

        rows = options.batch_size if options.drop_last else None
        return as_dataset(TensorFlowBatches(reading, dict, seed), specs, rows, arrange)
    return Batches(reading, deliver, seed)


def example_of(table: LazyTable, schema: Schema, options: BatchOptions, cpu: bool = True) -> Any:
    """Return the first rows' features, as a batch has them. No further row is read."""
    targets = schema.select_by_tag(Tags.TARGET).column_names
    if targets and len(targets) == len(schema):
        raise ValueError("every column is tagged as target, so there are no features")
    table = _without_decimals(table, schema)
    specs = array_specs(schema, table.arrow_schema, options, without=targets)
    converter = _Converter(specs, options.framework, cpu)
    table = table.on_device() if converter.on_device else table
    rows = table.head([spec.name for spec in specs], options.batch_size)
    if not len(rows):
        raise ValueError("the dataset has no rows to take an example from")
    return converter.deliver(dict, converter.convert(writable(rows), [len(rows)])[0])


class _Converter:
    """Makes arrays in the background, and a framework's tensors on the consumer's thread.

    Rows that are `on_device` become CuPy's arrays instead of NumPy's, and never leave it.
    """

    def __init__(self, specs: Sequence[ArraySpec], framework: str, cpu: bool) -> None:
        if find_spec(framework) is None:
            raise ImportError(f"framework={framework!r} needs the package {framework}; install it")
        self._specs, self._packs = specs, framework == "cupy" and cpu
        self.on_device = framework in ("cupy", "torch") and not cpu
        to_tensors: Callable[[Any], Arrays] = for_cupy.to_device if self._packs else dict
        if framework == "torch":
            from merlin_io.loader.for_torch import to_tensors
        elif framework == "tensorflow":
            from merlin_io.loader.for_tensorflow import to_tensors
        self._to_tensors = to_tensors

    def convert(self, rows: pa.Table, sizes: Sequence[int]) -> list[Any]:
        batches = batch_arrays(self._specs, rows, sizes)
        return list(map(for_cupy.packed, batches)) if self._packs else batches

    def deliver(self, arrange: Callable[[Arrays], Any], batch: Any) -> Any:
        return arrange(self._to_tensors(batch))


def _without_decimals(table: LazyTable, schema: Schema) -> LazyTable:
    """No framework has decimals. Whole ones are often ids, which a float would round."""
    held = Schema.from_arrow(table.arrow_schema)[schema.column_names]
    decimals = [column for column in held if column.dtype.precision]
    for column in decimals:
        is_whole = (column.dtype.scale or 0) <= 0
        held[column.name] = column.with_dtype("int64" if is_whole else "float64")
    return conformed(table, held) if decimals else table


def _seed(options: BatchOptions) -> int | Callable[[], int]:
    if not options.shuffle:
        return 0
    draw = options.seed_fn or partial(secrets.randbits, 63)
    return draw if options.seed is None else options.seed


def _labelled(keys: Sequence[str], batch: Arrays) -> tuple[Arrays, Any]:
    """Return the features, and as labels None, the only array or a dict of several."""
    features = {key: array for key, array in batch.items() if key not in keys}
    labels = {key: batch[key] for key in keys}
    return features, labels[keys[0]] if len(keys) == 1 else labels or None
