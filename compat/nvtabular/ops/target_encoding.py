"""Categories to the mean of a target."""

from typing import Any

from merlin._bridge.absent import unsupported
from merlin.dag import ColumnSelector
from merlin.dag.operator import Computed
from merlin.dag.ops._built_in import BuiltInStat
from merlin.schema import Tags
from merlin_dag import ops
from nvtabular.ops._depending import Depending


class TargetEncoding(Depending, BuiltInStat):
    """Gives `TE_KEY_TARGET`, as `merlin_dag.ops.TargetEncoding` does.

    As in NVTabular, every transform leaves out the fold that a row's position gives it. So the rows
    of the fit, in their order, never see their own target. The statistics are held in memory, and
    the options for files, caches and splitting the work have no effect.
    """

    wraps = ops.TargetEncoding
    _argument = "target"
    output_dtype = Computed(lambda op: op.native.output_dtype.to_numpy)
    output_tags = Computed(lambda _: [Tags.CONTINUOUS])
    means = Computed(lambda op: op.native.means)
    target_columns = Computed(lambda op: op.named_inputs)

    def __init__(
        self,
        target: Any,
        target_mean: Any = None,
        kfold: int | None = None,
        fold_seed: int | None = 42,
        p_smooth: float = 20,
        out_col: Any = None,
        out_dtype: Any = None,
        split_out: Any = None,
        split_every: Any = None,
        cat_cache: Any = "host",
        out_path: Any = None,
        on_host: bool = True,
        name_sep: str = "_",
        drop_folds: bool = True,
        tree_width: Any = None,
    ) -> None:
        arguments = target_mean, kfold or None, fold_seed, p_smooth, out_col, out_dtype
        super().__init__(
            self._depend_on(target), *arguments, name_sep=name_sep, drop_folds=drop_folds
        )

    def fit(self, col_selector: ColumnSelector, ddf: Any) -> Any:
        """Return the totals of a Dask frame. A graph calls this only for a subclass."""
        if self.kfold > 1 and ddf.npartitions > 1:
            # `transform` would get one partition at a time, and leave out the wrong folds.
            what = "a subclass of TargetEncoding, or a call of its fit, on several partitions"
            raise NotImplementedError(unsupported(what, "use the class itself in a Workflow"))
        return super().fit(col_selector, ddf)

    def fit_finalize(self, dask_stats: Any) -> None:
        """Keep the totals. Forget the fitted rows, since compat leaves a fold out of any data."""
        super().fit_finalize(dask_stats | {"fitted_rows": []})
