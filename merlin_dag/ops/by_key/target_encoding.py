"""Encoding categories by the smoothed mean of a target, out of fold."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from merlin_dag.export import OnnxBuilder, OnnxColumn
from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.nodes.operator import ROW_ID
from merlin_dag.ops.bases import Columns, OnnxColumns, per_column
from merlin_dag.ops.by_key.base import ByKey, Group, Output
from merlin_dag.ops.by_key.totals import KeyTotals, as_floats
from merlin_dag.ops.kernels.numbers import as_scalars, numbers_of
from merlin_schema import ColumnSchema, Schema, Tags, dtype, dtypes
from merlin_schema.arrays.column import Array, Numbers
from merlin_schema.arrays.hashing import hash_rows
from merlin_schema.arrays.tensors import for_rows
from merlin_schema.model.arguments import as_seed

_FOLD = "__fold__"


class TargetEncoding(ByKey):
    """Gives `TE_<key>_<target>`, the smoothed mean of a target for each column or group of them.

    That is (the key's sum + `p_smooth` * the overall mean) / (the key's count + `p_smooth`), so a
    new key gets the overall mean. `Workflow.fit_transform` leaves each row's own fold out of all
    three. `transform` uses the whole fit, and does not read the target. Null is a key like any
    other. A target that is null, NaN or infinite is left out.

    Args:
        target: The targets, which hold numbers or bools: names, a selector or a node.
        target_mean: Stands in for the overall mean: a number, or a dict by target.
        kfold: The number of folds; 3 by default. With 1, a row's own target is in its encoding.
        fold_seed: Seeds the folds. With None, the rows take turns.
        p_smooth: How many rows the overall mean counts for.
        out_col: Other names for the outputs: for each column or group, one for each target.
        out_dtype: A float type; float32 by default.
        name_sep: What joins the names of a group's columns.
        drop_folds: If false, `__fold__` has the fold that was left out, or else null.
    """

    _takes_targets = True

    def __init__(
        self,
        target: Any,
        target_mean: float | Mapping[str, float] | None = None,
        kfold: int | None = None,
        fold_seed: int | None = 42,
        p_smooth: float = 20,
        out_col: str | Sequence[str | Sequence[str]] | None = None,
        out_dtype: Any = None,
        *,
        name_sep: str = "_",
        drop_folds: bool = True,
    ) -> None:
        kfold = 3 if kfold is None else kfold
        if isinstance(kfold, bool) or not hasattr(kfold, "__index__") or not 1 <= kfold <= 256:
            raise ValueError(f"kfold must be a whole number from 1 to 256, not {kfold!r}")
        self.target = self.dependencies = target
        self.target_mean = None if target_mean is None else per_column(target_mean, _mean)
        self.kfold = self._fold_count = int(kfold)
        self.fold_seed = None if fold_seed is None else as_seed(fold_seed)
        if not _is_number(p_smooth) or not 0 <= p_smooth < math.inf:
            raise ValueError(f"p_smooth must be a number from 0 up, not {p_smooth!r}")
        self.p_smooth, self.name_sep, self.drop_folds = p_smooth, name_sep, drop_folds
        self.out_col = [out_col] if isinstance(out_col, str) else out_col
        self.out_dtype = None if out_dtype is None else dtype(out_dtype)
        self.output_dtype, self.output_tags = self.out_dtype or dtypes.float32, [Tags.CONTINUOUS]
        if not self.output_dtype.is_float:
            raise ValueError(f"out_dtype must be a float type, not {self.out_dtype}")
        self._draws_folds = self.kfold > 1
        self.clear()

    @property
    def means(self) -> dict[str, float]:
        """Each target's overall mean, which a new key gets; 0 if it had no values."""
        totals = list(self._totals.values())[:1]
        return {n: float(self._priors(t, n, False)[0]) for t in totals for n in self._measured}

    def transform(self, col_selector: ColumnSelector, transformable: Columns) -> Columns:
        """Return the encodings: out of fold if the rows come with their ids."""
        folds = self._folds(transformable)
        encoded = self._looked_up(col_selector, transformable, folds)
        if _FOLD in self._outputs and folds is not None:
            encoded[_FOLD] = Numbers(dtypes.uint8, folds.astype(np.uint8))
        elif _FOLD in self._outputs:
            none = np.zeros(len(next(iter(transformable.values()))), np.uint8)
            encoded[_FOLD] = Numbers(dtypes.uint8, none, none != 0)
        return encoded

    def to_onnx(
        self, col_selector: ColumnSelector, columns: OnnxColumns, onnx: OnnxBuilder
    ) -> OnnxColumns:
        """Return the encodings of the whole fit."""
        encoded = super().to_onnx(col_selector, columns, onnx)
        if _FOLD in self._outputs:
            zeros = for_rows(onnx.constant(0, "u1"))
            encoded[_FOLD] = OnnxColumn(dtypes.uint8, zeros, zeros.astype(bool))
        return encoded

    def column_mapping(self, col_selector: ColumnSelector) -> dict[str, list[str]]:
        """Return each output with its key columns."""
        mapping = super().column_mapping(col_selector)
        # The folds need some column, to tell the number of rows.
        return {name: keys or col_selector.names[:1] for name, keys in mapping.items()}

    def clear(self) -> None:
        """Forget the totals, and which rows they came from."""
        super().clear()
        self._fitted_rows: list[dict[str, Any]] = []  # The workflow adds each fit's and update's.

    def state_dict(self) -> dict[str, Any]:
        """Return the totals, and what identifies the rows of each fit and update."""
        return super().state_dict() | {"fitted_rows": self._fitted_rows}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take back what `state_dict` gave."""
        super().load_state_dict(state)
        self._fitted_rows = state.get("fitted_rows", [])

    def _folds(self, columns: Columns) -> Array | None:
        if self.kfold == 1 or (ids := columns.get(ROW_ID)) is None:
            return None
        seed = self.fold_seed
        drawn = numbers_of(ids) if seed is None else hash_rows([as_scalars(ids)], seed)
        return (drawn % np.uint64(self.kfold)).view(np.int64)

    def _named(self, groups: list[Group], columns: Sequence[str]) -> Iterable[tuple[str, Output]]:
        if not columns:
            raise ValueError(f"target must select a column, but is {self.target!r}")
        if both := [name for name in columns if any(name in keys for keys in groups)]:
            raise ValueError(f"the target {both[0]!r} is also a key; leave it out of the selection")
        if isinstance(self.target_mean, dict) and (odd := self.target_mean.keys() - set(columns)):
            raise ValueError(f"target_mean has {sorted(odd)}, but the targets are {list(columns)}")
        names = [[f"TE_{self.name_sep.join(keys)}_{n}" for n in columns] for keys in groups]
        if self.out_col is not None:
            given = [[own] if isinstance(own, str) else list(own) for own in self.out_col]
            if list(map(len, given)) != list(map(len, names)):
                raise ValueError(f"out_col needs a name for each of {names}, but is {given}")
            names = given
        for keys, own in zip(groups, names, strict=True):
            yield from zip(own, (Output(keys, name, "mean") for name in columns), strict=True)
        if self.kfold > 1 and not self.drop_folds:
            yield _FOLD, Output((), "", "fold")

    def _column_schema(self, name: str, output: Output, inputs: Schema) -> ColumnSchema:
        if not output.keys:
            return ColumnSchema(name, dtype="uint8", dims=(None,), min=0, max=self.kfold - 1)
        column = ColumnSchema(name, self.output_tags, dtype=self.output_dtype, dims=(None,))
        return column.with_facts(nullable=False, allow_nan=False)

    def _values(self, totals: KeyTotals, output: Output, by_fold: bool) -> Numbers:
        def pooled(each: Array) -> Array:
            whole = np.einsum("ij->i", each)[:, None]  # Much quicker than `sum` on a short axis.
            return whole - each if by_fold else whole

        digits = totals.digits(output.column)
        sums = as_floats({place: pooled(each) for place, each in digits.items()})
        counts = pooled(totals.counts(output.column))
        priors, weight = self._priors(totals, output.column, by_fold), float(self.p_smooth)
        with np.errstate(all="ignore"):
            means = np.where(counts > 0, (sums + weight * priors) / (counts + weight), priors)
            return Numbers(self.output_dtype, means.astype(self.output_dtype.to_numpy).ravel())

    def _priors(self, totals: KeyTotals, target: str, by_fold: bool) -> Array:
        """Return the overall mean, or for each fold that of the other folds."""
        given = self.target_mean
        if (given := given.get(target) if isinstance(given, dict) else given) is not None:
            return np.array([given])
        folds = totals.overall(target)
        total, count = map(sum, zip(*folds, strict=True))
        left_out = folds if by_fold else [(0, 0)]
        return np.array([float((total - own) / max(count - n, 1)) for own, n in left_out])


def _is_number(value: object) -> bool:
    return isinstance(value, Real)


def _mean(value: Any) -> float:
    if not _is_number(value) or not math.isfinite(value):
        raise ValueError(f"target_mean is a finite number, or a dict of those, not {value!r}")
    return float(value)
