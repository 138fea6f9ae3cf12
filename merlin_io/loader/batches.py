"""From a table to a framework's batches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from typing import Any

import pyarrow as pa

from merlin_io.loader.array_specs import ArraySpec, array_specs
from merlin_io.loader.batch_plan import BatchPlan
from merlin_io.loader.epochs import Batches, random_seed
from merlin_io.loader.options import BatchOptions
from merlin_io.loader.reading import Reading
from merlin_io.loader.to_arrays import Arrays, batch_arrays, owned
from merlin_io.tables.casting import conformed
from merlin_io.tables.lazy_table import LazyTable
from merlin_schema import Schema, Tags

__all__ = ["BatchOptions", "batches_of", "example_of"]


def batches_of(table: LazyTable, schema: Schema, options: BatchOptions, cpu: bool = True) -> Any:
    """Return one rank's batches of the columns in `schema`."""
    table = _without_decimals(table, schema)
    specs = array_specs(schema, table.arrow_schema, options)
    steps = _steps(options.framework, cpu)
    targets = schema.select_by_tag(Tags.TARGET)
    labels = [key for spec in specs if spec.name in targets for key in spec.keys]
    arrange: Callable[[Arrays], Any] = partial(_labelled, labels) if options.labels else dict
    cuts = [partition.cuts for partition in table.partitions]
    plan = BatchPlan(table.lengths(), cuts, replace(options, seed=0, seed_fn=None))
    convert = partial(_converted, specs, steps.prepare)
    partitions = (table.on_device() if steps.on_device else table).partitions
    reading = Reading(plan, partitions, schema.column_names, convert)
    deliver, seed = partial(_delivered, steps.finish, arrange), _seed(options)
    if options.framework == "torch":
        from merlin_io.loader.for_torch import TorchBatches

        return TorchBatches(reading, deliver, seed)
    if options.framework == "tensorflow":
        from merlin_io.loader.for_tensorflow import TensorFlowBatches, as_dataset

        rows = options.batch_size if options.drop_last else None
        return as_dataset(TensorFlowBatches(reading, dict, seed), specs, rows, arrange)
    return Batches(reading, deliver, seed)


def example_of(table: LazyTable, schema: Schema, options: BatchOptions, cpu: bool = True) -> Arrays:
    """Return the first rows' features, as a batch has them. No further row is read."""
    targets = schema.select_by_tag(Tags.TARGET).column_names
    if targets and len(targets) == len(schema):
        raise ValueError("every column is tagged as target, so there are no features")
    table = _without_decimals(table, schema)
    specs = array_specs(schema, table.arrow_schema, options, without=targets)
    steps = _steps(options.framework, cpu)
    table = table.on_device() if steps.on_device else table
    rows = table.head([spec.name for spec in specs], options.batch_size)
    if not len(rows):
        raise ValueError("the dataset has no rows to take an example from")
    return steps.finish(_converted(specs, steps.prepare, owned(rows), [len(rows)])[0])


@dataclass(frozen=True)
class _Steps:
    """From NumPy's arrays to a framework's: first in the background, then in the consumer.

    Rows that are `on_device` become CuPy's arrays instead, and never leave it.
    """

    prepare: Callable[[Arrays], Any] = dict
    finish: Callable[[Any], Arrays] = dict
    on_device: bool = False


def _steps(framework: str, cpu: bool) -> _Steps:
    if find_spec(framework) is None:
        raise ImportError(f"framework={framework!r} needs the package {framework}; install it")
    if framework == "torch":
        from merlin_io.loader import for_torch

        return _Steps(finish=for_torch.to_tensors, on_device=not cpu)
    if framework == "tensorflow":
        from merlin_io.loader import for_tensorflow

        return _Steps(finish=for_tensorflow.to_tensors)
    if framework == "cupy":
        from merlin_io.loader import for_cupy

        return _Steps(for_cupy.packed, for_cupy.to_device) if cpu else _Steps(on_device=True)
    return _Steps()


def _without_decimals(table: LazyTable, schema: Schema) -> LazyTable:
    """No framework has decimals. Whole ones are often ids, which a float would round."""
    held = Schema.from_arrow(table.arrow_schema)[schema.column_names]
    decimals = [column for column in held if column.dtype.precision]
    for column in decimals:
        held[column.name] = column.with_dtype(
            "float64" if (column.dtype.scale or 0) > 0 else "int64"
        )
    return conformed(table, held) if decimals else table


def _seed(options: BatchOptions) -> int | Callable[[], int]:
    if not options.shuffle:
        return 0
    return (options.seed_fn or random_seed) if options.seed is None else options.seed


def _converted(
    specs: Sequence[ArraySpec],
    prepare: Callable[[Arrays], Any],
    rows: pa.Table,
    sizes: Sequence[int],
) -> list[Any]:
    return [prepare(arrays) for arrays in batch_arrays(specs, rows, sizes)]


def _delivered(
    finish: Callable[[Any], Arrays], arrange: Callable[[Arrays], Any], batch: Any
) -> Any:
    return arrange(finish(batch))


def _labelled(keys: Sequence[str], batch: Arrays) -> tuple[Arrays, Any]:
    """Return the features, and as labels None, the only array or a dict of several."""
    features = {key: array for key, array in batch.items() if key not in keys}
    labels = {key: batch[key] for key in keys}
    return features, labels[keys[0]] if len(keys) == 1 else labels or None
