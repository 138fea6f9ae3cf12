"""A dataset of merlin-schema that takes Merlin's arguments, and gives frames that NumPy backs."""

import copy
import os
import random
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NoReturn

import pandas as pd
import pyarrow as pa

import merlin.dtypes as md
import merlin_io
import merlin_schema
from merlin._bridge.absent import unsupported
from merlin._bridge.numpy_frames import without_arrow
from merlin.core.utils import set_client_deprecated
from merlin.io import _npy, _reading, _writing
from merlin.io.dataframe_iter import DataFrameIter
from merlin.schema import Schema

MERLIN_METADATA_DIR_NAME = ".merlin"


class Dataset(merlin_io.Dataset):
    """A lazy table and its schema. `Dataset(other)` converts a dataset of merlin-schema.

    Args:
        path_or_source: Paths, URLs, a frame, or anything else that `merlin_io.Dataset` takes.
        engine: The files' format. By default their content and suffix decide.
        npartitions: How many partitions a frame in memory is cut into.
        part_size: About how much memory a partition of Parquet takes; by default 128 MB.
        part_mem_fraction: The same, as a share of the host's memory.
        storage_options: Passed to fsspec.
        dtypes: Types to read columns in. `"hex"` parses hexadecimal text.
        client: Deprecated. Makes this Dask client the active one.
        cpu: Frames are always on the host. False is an error unless there is a GPU.
        base_dataset: The dataset that this one derives from.
        schema: By default the one stored with the files, else the data's own types.
        **kwargs: `row_groups_per_part`, `aggregate_files`, the keywords of `merlin_io.Dataset`, and
            `delimiter`, `dtype`, `header`, `skiprows` and `usecols` as pandas has them.
    """

    cpu = True
    _found: merlin_io.Dataset
    _last_read: merlin_io.Dataset

    def __init__(
        self,
        path_or_source: Any,
        engine: str | None = None,
        npartitions: int | None = None,
        part_size: int | str | None = None,
        part_mem_fraction: float | None = None,
        storage_options: Mapping[str, Any] | None = None,
        dtypes: Mapping[str, Any] | None = None,
        client: Any = "auto",
        cpu: bool | None = None,
        base_dataset: "Dataset | None" = None,
        schema: merlin_schema.Schema | None = None,
        **kwargs: Any,
    ) -> None:
        if cpu is False:
            self.to_gpu()
        if client != "auto":
            set_client_deprecated(client, "Dataset")
        source = path_or_source
        if isinstance(source, Dataset):
            schema = source._declared() if schema is None else schema
            source = source._whole()
        sizes = npartitions, part_size, part_mem_fraction
        if (as_in_pandas := kwargs.pop("dtype", None)) is not None:
            if not isinstance(as_in_pandas, Mapping):
                _refuse("one dtype for all columns", "give a dict of dtypes by column")
            dtypes = {**as_in_pandas, **(dtypes or {})}
        found = _reading.opened(source, engine, *sizes, storage_options=storage_options, **kwargs)
        found = _reading.cast(found, dtypes) if dtypes else found
        # Three views of one source, which is opened once: as found, as last read, and this one.
        vars(self).update(vars(found), _found=found, _last_read=copy.copy(found))
        self.engine, self.dtypes, self.base_dataset = engine, dtypes, base_dataset or self
        # Finding the types of a Dask frame can cost a pass, and its names cost nothing.
        self._named = list(source.columns) if hasattr(source, "map_partitions") else None
        self._is_frame = isinstance(source, pd.DataFrame)
        is_files = isinstance(source, str | os.PathLike | Sequence)
        self._files = (source, engine, sizes, storage_options or {}, kwargs) if is_files else None
        if schema is not None:
            self.schema = schema
            for name in (dtypes or {}).keys() & self.schema.keys():
                self.schema[name] = self.schema[name].with_dtype(found.schema[name].dtype)

    @property
    def schema(self) -> Schema:
        """The dataset's own copy of its schema, which can be assigned and edited."""
        if not isinstance(current := super().schema, Schema):
            self.schema = current
        return super().schema  # type: ignore[return-value]

    @schema.setter
    def schema(self, schema: merlin_schema.Schema) -> None:
        converted = Schema(schema) if isinstance(schema, merlin_schema.Schema) else schema
        vars(merlin_io.Dataset)["schema"].fset(self, converted)

    def to_native(self) -> merlin_io.Dataset:
        """Return the plain dataset of merlin-schema, which has only the schema's columns."""
        return copy.copy(self._read_as(self._declared()))

    def infer_schema(self, n: int = 1) -> Schema:
        """Replace the schema by the data's own types, without tags, and return it."""
        held = self._found.take(0).to_arrow().schema
        self.schema = Schema.from_arrow(pa.schema(zip(held.names, held.types, strict=True)))
        return self.schema

    def sample_dtypes(self, n: int = 1, annotate_lists: bool = False) -> Any:
        """Return the frames' dtypes, or with `annotate_lists` each `dtype` and `is_list`."""
        dtypes = self.head(n).dtypes
        if not annotate_lists:
            return dtypes
        held = merlin_schema.Schema.from_arrow(self._whole().take(0).to_arrow().schema)
        return {
            c.name: {
                "dtype": c.dtype.to_numpy if c.is_list else dtypes[c.name],
                "is_list": c.is_list,
            }
            for c in held
        }

    def to_ddf(self, columns: Any = None, shuffle: bool = False, seed: int | None = None) -> Any:
        """Return a Dask frame, or a series for a bare name. `shuffle` reorders its partitions."""
        whole = self._whole(columns)
        frame = whole.to_ddf(columns or None)
        if shuffle:
            frame = frame.partitions[_permuted(frame.npartitions, seed)]
        # `_meta` is Dask's documented example of a partition.
        meta, convert = without_arrow(frame._meta), partial(without_arrow, schema=whole.schema)
        frame = frame.map_partitions(convert, meta=meta, enforce_metadata=False)
        return frame[columns] if isinstance(columns, str) else frame

    def to_iter(
        self,
        columns: Any = None,
        indices: Sequence[int] | None = None,
        shuffle: bool = False,
        seed: int | None = None,
        use_file_metadata: bool | None = None,
        epochs: int = 1,
    ) -> DataFrameIter:
        """Return the partitions, or those at `indices`, as frames. Its `len` counts their rows."""
        lengths = self._whole(columns).partition_lens
        frames = DataFrameIter(self.to_ddf(_listed(columns)), None, indices, lengths, epochs)
        if shuffle:
            order = _permuted(len(lengths), seed)
            frames.indices = [order[index] for index in frames.indices]
        return frames

    def compute(self, columns: Any = None, **kwargs: Any) -> Any:
        """Return all rows as one frame. Keywords go to Dask's `compute`."""
        if kwargs:
            return self.to_ddf(_listed(columns)).compute(**kwargs)
        whole = self._whole(columns)
        return without_arrow(whole.compute(columns), whole.schema)

    def head(self, n: int = 5, **kwargs: Any) -> Any:
        """Return the first rows. Keywords go to Dask's `head`."""
        if kwargs:
            return self.to_ddf().head(n, **kwargs)
        whole = self._whole()
        return without_arrow(whole.head(n), whole.schema)

    def tail(self, n: int = 5, **kwargs: Any) -> Any:
        """Return the last rows of the last partition."""
        return self.to_ddf().tail(n, **kwargs)

    def persist(self, **kwargs: Any) -> Any:
        """Return a Dask frame whose partitions are kept in memory."""
        return self.to_ddf().persist(**kwargs)

    def repartition(
        self, npartitions: int | None = None, partition_size: int | str | None = None
    ) -> "Dataset":
        """Return the same rows, in order, in partitions of equal length."""
        rows = self._whole().repartition(npartitions, partition_size)
        return Dataset(rows, schema=self._declared())

    def shuffle_by_keys(
        self,
        keys: Any,
        hive_data: bool | None = None,
        npartitions: int | None = None,
        *,
        progress: Any = None,
    ) -> "Dataset":
        """Return the rows with equal keys in one partition. `hive_data` has no effect."""
        rows = self._whole().shuffle_by_keys(keys, npartitions=npartitions, progress=progress)
        return Dataset(rows, schema=self._declared())

    def merge(left: Any, right: Any, *args: Any, **kwargs: Any) -> "Dataset":
        """Return a join that keeps the tags. In `Dataset.merge(a, b)` either may be a frame."""
        absent = {"left_index", "right_index", "indicator", "sort", "validate"}
        if unknown := {name for name in absent if kwargs.pop(name, None)}:
            advice = "merge the frames of to_ddf(), and give Dataset the result"
            raise NotImplementedError(unsupported(f"merge({min(unknown)}=)", advice))
        left, right = (Dataset(side)._whole() for side in (left, right))
        return Dataset(left.merge(right, *args, **kwargs))

    def to_parquet(
        self,
        output_path: str | os.PathLike[str],
        shuffle: Any = None,
        preserve_files: bool = False,
        output_files: Any = None,
        out_files_per_proc: int | None = None,
        row_group_size: int | None = None,
        num_threads: int = 0,
        dtypes: Mapping[str, Any] | None = None,
        cats: Sequence[str] | None = None,
        conts: Sequence[str] | None = None,
        labels: Sequence[str] | None = None,
        suffix: str | None = ".parquet",
        partition_on: Any = None,
        method: str = "subgraph",
        write_hugectr_keyset: bool = False,
        **options: Any,
    ) -> None:
        """Write a folder of Parquet files with the schema, in place of the data that it has.

        Args:
            output_path: A folder or an fsspec URL.
            shuffle: `Shuffle.PER_PARTITION`, or to mix all rows `Shuffle.PER_WORKER` or True.
            preserve_files: Write one file for each that was read, named after it.
            output_files: A count, a list of names, or partitions' numbers by name.
            out_files_per_proc: A count for each worker of the active cluster.
            row_group_size: The most rows in a row group.
            num_threads: Has no effect.
            dtypes: Casts by column name, for the data and the schema.
            cats: Columns to list as categorical in `_metadata.json`.
            conts: Those to list as continuous.
            labels: Those to list as labels.
            suffix: Ends the names that `output_files` does not give.
            partition_on: Columns to write as `name=value` folders.
            method: Has no effect.
            write_hugectr_keyset: Not supported.
            **options: Further keywords of `merlin_io.Dataset.to_parquet`, such as `mode`.
        """
        if partition_on and (preserve_files or output_files or out_files_per_proc):
            raise ValueError(
                "partition_on does not go with preserve_files, output_files or out_files_per_proc"
            )
        if preserve_files:
            output_files = _writing.named_after(self.file_partition_map, suffix or "")
        if write_hugectr_keyset:
            _refuse("write_hugectr_keyset", "each column's int_domain in the schema has its range")
        _writing.write(
            self._whole(),
            output_path,
            _writing.Layout(
                shuffle,
                None if output_files == 0 else output_files,
                out_files_per_proc,
                suffix or "",
            ),
            {"cats": cats, "conts": conts, "labels": labels},
            row_group_size=row_group_size,
            dtypes={name: md.dtype(to).to_native() for name, to in (dtypes or {}).items()},
            partition_on=partition_on,
            **options,
        )

    def to_npy(self, output_file: str | os.PathLike[str], append: bool = False) -> None:
        """Write all rows as one matrix, in which lists spread over the last columns."""
        _npy.write_npy(self.to_iter(), output_file, append)

    def to_cpu(self) -> None:
        """Do nothing, as the frames are on the host."""

    def to_gpu(self) -> None:
        """Raise a RuntimeError if there is no GPU, and else warn that frames stay on the host."""
        if not merlin_io.HAS_GPU:
            raise RuntimeError("no GPU is visible; leave out cpu=False and to_gpu()")
        advice = "they stay on the host; merlin_io.Dataset keeps cuDF frames and feeds CuPy"
        warnings.warn(unsupported("frames on a GPU", advice), stacklevel=2)

    @property
    def file_partition_map(self) -> dict[str, Any]:
        """The numbers of the partitions that come from each file, by the file's name."""
        by_file = {}
        if self.base_dataset._files:
            _, engine, sizes, access, kwargs = self.base_dataset._files
            if kwargs.get("row_groups_per_part", 1) in (None, 1):  # Else partitions span files.
                by_file = _reading.partitions_by_file(
                    self._base_files(),
                    lambda one: _reading.opened(
                        one, engine, *sizes, storage_options=access, **kwargs
                    ),
                )
        if sum(map(len, by_file.values())) != self.npartitions:
            what = "preserve_files or file_partition_map for this dataset"
            _refuse(what, "open a list of files whose names differ, or give output_files")
        return by_file

    def _base_files(self) -> list[str]:
        if not self.base_dataset._files:
            return []
        source, _, _, access, _ = self.base_dataset._files
        return _reading.files_in(source, access)

    def validate_dataset(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Not supported."""
        _refuse("Dataset.validate_dataset", "use Dataset.check()")

    def regenerate_dataset(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Not supported."""
        _refuse("Dataset.regenerate_dataset", "use repartition() and to_parquet(row_group_size=)")

    def to_hugectr(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Not supported."""
        _refuse("Dataset.to_hugectr", "use to_parquet(cats=, conts=, labels=)")

    def _whole(self, columns: Any = None) -> merlin_io.Dataset:
        """Return the plain dataset. As in Merlin, it has the columns that the schema omits too."""
        declared = self._declared()
        wanted = _listed(columns) or self._named
        if wanted is None or not all(isinstance(n, str) and n in declared for n in wanted):
            found = self._found.schema
            if not found.keys() <= declared.keys():
                declared = merlin_schema.Schema([*found, *declared], **declared.stated_facts())
        return self._read_as(declared)

    def _declared(self) -> merlin_schema.Schema:
        """Return the plain schema. Merlin never held a frame to it, so old ones are often wrong."""
        declared = self.schema.to_native()
        return _reading.fitted(declared, self._found.schema) if self._is_frame else declared

    def _read_as(self, schema: merlin_schema.Schema) -> merlin_io.Dataset:
        view = copy.copy(self._last_read)  # It is opened again only if the types differ.
        view.schema = schema
        self._last_read = view
        return view


def _listed(columns: Any) -> Any:
    return [columns] if isinstance(columns, str) else columns


def _permuted(count: int, seed: int | None) -> list[int]:
    return random.Random(seed).sample(range(count), count)


def _refuse(what: str, advice: str) -> NoReturn:
    raise NotImplementedError(unsupported(what, advice))
