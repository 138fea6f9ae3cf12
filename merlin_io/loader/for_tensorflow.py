"""Batches as a `tf.data.Dataset`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from merlin_io.loader.array_specs import ArraySpec
from merlin_io.loader.epochs import Batches
from merlin_io.loader.to_arrays import Arrays


class TensorFlowBatches(Batches):
    """Batches whose epoch moves on with each pass, since `model.fit` never sets one."""

    def _epoch_after_pass(self) -> int:
        return self._position.epoch + 1


def to_tensors(arrays: Arrays) -> Arrays:
    """Return arrays as tensors."""
    return {key: tf.constant(array, _dtype(array.dtype)) for key, array in arrays.items()}


def as_dataset(
    batches: Batches,
    specs: Sequence[ArraySpec],
    rows: int | None,
    arrange: Callable[[Arrays], Any],
) -> Any:
    """Return batches of NumPy arrays as a dataset of known length, with the batches' methods.

    Args:
        batches: The batches, as plain dicts.
        specs: Their columns.
        rows: The rows in every batch, if all are full.
        arrange: Gives a dict of tensors its final form.
    """
    signature = {}
    for spec in specs:
        shape = None if spec.ragged else rows, *spec.shape
        signature[spec.keys[0]] = tf.TensorSpec(shape, _dtype(spec.dtype))
        if spec.ragged:
            signature[spec.keys[1]] = tf.TensorSpec([rows and rows + 1], tf.int64)
    passes = tf.data.Dataset.from_generator(batches.__iter__, output_signature=signature)
    passes = passes.map(tf.autograph.experimental.do_not_convert(lambda batch: arrange(batch)))
    # We read ahead ourselves. TensorFlow's own thread for that can hang a process as it exits.
    options = tf.data.Options()
    options.experimental_optimization.inject_prefetch = False
    passes = passes.with_options(options)

    def load_state_dict(state: Mapping[str, Any]) -> Any:
        """Return the rest of the state's epoch, since a dataset's own length cannot change."""
        batches.load_state_dict(state)
        if left := len(batches) - state["batch"]:
            return passes.apply(tf.data.experimental.assert_cardinality(left))
        batches.set_epoch(state["epoch"] + 1)
        return dataset.take(0)

    dataset = passes.apply(tf.data.experimental.assert_cardinality(len(batches)))
    dataset.set_epoch, dataset.state_dict = batches.set_epoch, batches.state_dict
    dataset.load_state_dict = load_state_dict
    return dataset


def _dtype(dtype: np.dtype[Any]) -> Any:
    return tf.string if dtype.kind == "O" else tf.as_dtype(dtype)
