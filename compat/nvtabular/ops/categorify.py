"""Values to codes for an embedding table."""

import copy
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Self

import pandas as pd

from merlin._bridge.absent import explain_absent
from merlin.dag import ColumnSelector
from merlin.dag.operator import Computed
from merlin.dag.ops._built_in import BuiltInStat
from merlin.schema import Schema, Tags
from merlin_dag import Workflow, ops
from nvtabular.ops import _category_files as files

explain_absent(__name__, {"_emb_sz_rule _get_embeddings_dask": "use get_embedding_sizes"})

PAD_OFFSET, NULL_OFFSET, OOV_OFFSET = 0, 1, 2


class Categorify(BuiltInStat):
    """Replaces each value with a code, as `merlin_dag.ops.Categorify` does.

    Vocabularies are held in memory. So the options for caches and for splitting the work are kept
    as attributes, and have no effect.

    Attributes:
        out_path: Where a fit writes `categories/unique.NAME.parquet` and `meta.NAME.parquet`; by
            default the working folder. They are for other programs, and are never read here.
        categories: The paths of the `unique` files, by the vocabularies' names.
    """

    wraps = ops.Categorify
    output_dtype = Computed(lambda op: op.dtype.to_numpy)
    output_tags = Computed(lambda _: [Tags.CATEGORICAL])
    # For an operator that was loaded or imported.
    out_path: Any = None
    categories: Mapping[str, str] = {}
    cat_cache: Any = "host"
    on_host = True
    search_sorted = False
    cardinality_memory_limit: Any = None
    split_out: Any = 1
    split_every: Any = 8

    def __init__(
        self,
        freq_threshold: Any = 0,
        out_path: Any = None,
        cat_cache: Any = "host",
        dtype: Any = None,
        on_host: bool = True,
        encode_type: str = "joint",
        name_sep: str = "_",
        search_sorted: bool = False,
        num_buckets: Any = None,
        vocabs: Mapping[str, Any] | None = None,
        max_size: Any = 0,
        single_table: bool = False,
        cardinality_memory_limit: Any = None,
        tree_width: Any = None,
        split_out: Any = 1,
        split_every: Any = 8,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            freq_threshold,
            max_size=max_size,
            num_buckets=num_buckets,
            vocabs=_without_nulls(vocabs),
            dtype=dtype,
            encode_type=encode_type,
            name_sep=name_sep,
            single_table=single_table,
            **kwargs,
        )
        self.out_path = None if out_path is None else os.fspath(out_path)
        self.cat_cache, self.on_host, self.search_sorted = cat_cache, on_host, search_sorted
        self.cardinality_memory_limit = cardinality_memory_limit
        self.split_out, self.split_every = split_out, split_every

    @classmethod
    def from_nvtabular(cls, folder: Any, *args: Any, **kwargs: Any) -> Self:
        """Return an operator with the codes in NVTabular's `categories` folder. No fit changes it.

        The arguments are those of `merlin_dag.ops.Categorify.from_nvtabular`.
        """
        op = cls.__new__(cls)
        op.native = ops.Categorify.from_nvtabular(folder, *args, **kwargs)
        return op

    def compute_output_schema(
        self,
        input_schema: Schema,
        col_selector: ColumnSelector,
        prev_output_schema: Schema | None = None,
    ) -> Schema:
        """Return the columns of codes, with a `cat_path` where the vocabulary has a file."""
        output = super().compute_output_schema(input_schema, col_selector)
        for column in list(output):
            if path := self.categories.get(column.domain_name or ""):
                output[column.name] = column.with_properties({"cat_path": path})
        return output

    def fit_finalize(self, dask_stats: Any) -> None:
        """Keep the vocabularies, and write them. Without `out_path`, a failure only warns."""
        super().fit_finalize(dask_stats)
        if self.out_path is not None:
            self.set_storage_path(self.out_path, copy=True)
            return
        try:
            # NVTabular's own files may be all that is left of a trained model's codes.
            for name in self._vocabulary_names():
                if files.is_foreign(path := files.path_of(".", name)):
                    raise FileExistsError(f"it would replace {path}, which another program wrote")
            self.set_storage_path(".", copy=True)
        except OSError as error:
            warnings.warn(f"Categorify wrote no vocabulary: {error}; give out_path", stacklevel=1)

    def clear(self) -> None:
        """Forget the vocabularies that were learned. Imported ones stay, and need no fit."""
        super().clear()
        self.categories, self.fitted = {}, bool(self.native.state_dict())

    def set_storage_path(
        self,
        new_path: str | os.PathLike[str],
        copy: bool = False,
        storage_options: Mapping[str, Any] | None = None,
    ) -> None:
        """Point `categories` into another folder, and with `copy` write the files there."""
        names, workflow = self._vocabulary_names(), Workflow(self.native)
        for name in names if copy else ():
            by_name = isinstance(self.num_buckets, Mapping)
            buckets = self.num_buckets.get(name) if by_name else self.num_buckets
            files.write(new_path, name, workflow.vocabulary(name), buckets or 1, storage_options)
        self.categories = {name: files.path_of(new_path, name) for name in names}

    def inference_initialize(self, columns: ColumnSelector, inference_config: Any) -> Self:
        """Return an operator whose `transform` turns a dict of arrays into int64 codes."""
        if not self.fitted:
            raise RuntimeError("Categorify has no vocabularies; fit it before inference_initialize")
        served = copy.copy(self)
        served.dtype = "int64"
        return served

    def get_embedding_sizes(self, columns: Iterable[str]) -> Any:
        """Return `{name: (cardinality, dimension)}` for columns, or for groups by their names."""
        names = list(columns)
        with warnings.catch_warnings(action="ignore"):  # Of the options for other columns.
            codes = self.compute_output_schema(Schema(names), ColumnSelector(names))
        return ops.get_embedding_sizes(codes)

    def _vocabulary_names(self) -> list[str]:
        return [*self.native.vocabs, *self.native.state_dict()]


def _without_nulls(vocabs: Any) -> Any:
    """NVTabular gives a null in a series no code, whereas merlin-schema would hold one unused."""
    if not isinstance(vocabs, Mapping):
        return vocabs
    return {name: v.dropna() if isinstance(v, pd.Series) else v for name, v in vocabs.items()}


def get_embedding_sizes(source: Any, output_dtypes: Any = None) -> Any:
    """Return `{column: (cardinality, dimension)}` for a fitted workflow or node.

    If any of those columns is a ragged list, return two such dicts: the others, then the ragged.
    """
    return ops.get_embedding_sizes(source)
