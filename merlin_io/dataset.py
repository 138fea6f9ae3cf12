"""A table that keeps its schema."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, cast

import pyarrow as pa

from merlin_io.discovery.location import PathLike
from merlin_io.execute.devices import require_cudf
from merlin_io.execute.progress import Progress, reporting
from merlin_io.jobs.check import Runner, Tables, check
from merlin_io.sources import FileSource, TableSource, options_for, source_of
from merlin_io.tables.casting import conformed
from merlin_io.tables.dask_frames import to_dask
from merlin_io.tables.filters import Filters, RowFilter
from merlin_io.tables.frame_kind import FrameKind, Frames, numpy_frame
from merlin_io.tables.lazy_table import LazyTable
from merlin_schema import Finding, Report, Schema
from merlin_schema.arrays.logical import restored
from merlin_schema.checking.table_plan import Checker
from merlin_schema.model.arguments import require_schema
from merlin_schema.model.schema import Names
from merlin_schema.model.shapes import as_count
from merlin_schema.model.values import as_names, instant_of
from merlin_schema.runs import DataName, data_name, on_data
from merlin_schema.text import counted

if TYPE_CHECKING:
    from merlin_schema import Profile
    from merlin_schema.drifting.segments import ComparedTable


class Dataset:
    """A table and its schema. It is lazy: rows are read when they are asked for.

    Args:
        path_or_source: A file, folder, glob or fsspec URL, or a list of them; a Delta Lake or
            Iceberg table, by its path, as its library's object or as
            `iceberg://CATALOG/NAMESPACE.TABLE`; an Arrow table; a
            pandas, Polars, cuDF, Dask or dask-cudf frame; a dict of arrays; a Polars `LazyFrame`,
            Arrow dataset or scanner, DuckDB relation, ADBC cursor or Arrow stream; or another
            dataset.
        engine: The files' format, if their content and suffix should not decide: `parquet`,
            `arrow`, `orc`, `avro`, `tfrecord`, `csv`, `jsonl`, or a plug-in's.
        schema: By default the one stored in the folder, else the data's own types.
        columns: Keep only these columns.
        filters: Keep only the rows that meet all conditions of a list such as
            `[("day", ">=", 5)]`, or all of any one among several such lists.
        where: Keep only the rows for which an expression is true, such as `"day >= 5"`.
        now: What `now()` is in `where`, and in this dataset's checks. By default, `where` takes
            the time when the dataset is made.
        npartitions: How many partitions a table in memory or a stream is cut into.
        part_size: About how large a partition of Parquet, Avro, text or a stream is; 128 MB by
            default.
        storage_options: Passed to fsspec.
        snapshot: Which state of a table to read: a Delta version, an Iceberg snapshot's ID, branch
            or tag, or a time. By default the current one.
        cpu: False reads onto a GPU and gives cuDF frames; True gives frames on the host. By default
            data in memory stays where it is, and files are read on the host.
        **text_options: For text files: `sep`, `quote`, `encoding`, `decimal`, `thousands`,
            `header`, `names`, `skip_lines`, `null_values`, `date_format` and `dtypes`, such as
            `{"zip": "string", "ad_id": "hex"}`. By default they are detected.

    Raises:
        FileNotFoundError: A path is missing or holds no data files.
        RuntimeError: `cpu` is False, but there is no GPU or no cuDF.
    """

    def __init__(
        self,
        path_or_source: Any,
        engine: str | None = None,
        *,
        schema: Schema | None = None,
        columns: Names | None = None,
        filters: Filters | None = None,
        where: str | None = None,
        now: datetime | str | None = None,
        npartitions: int | None = None,
        part_size: int | str | None = None,
        storage_options: Mapping[str, Any] | None = None,
        snapshot: int | str | datetime | None = None,
        cpu: bool | None = None,
        **text_options: Any,
    ) -> None:
        if cpu not in (None, True, False):
            raise ValueError(f"cpu is True, False or None, not {cpu!r}")
        self._columns = None if columns is None else as_names(columns, "columns")
        self._schema: Schema | None = None
        self._storage_options = storage_options
        self._opened: tuple[Schema, LazyTable, FrameKind] | None = None
        self._name: DataName = data_name(path_or_source, where, snapshot)
        if isinstance(other := path_or_source, Dataset):
            both = [text for text in (other._name.where, self._name.where) if text]
            chosen = "({}) AND ({})".format(*both) if both[1:] else "".join(both)
            self._name = other._name._replace(where=chosen)
            path_or_source = TableSource(other._table(), other._kind(), other.schema.copy())
        is_filtered = filters or where is not None
        inherited = isinstance(other, Dataset) and other._schema_predates_filter
        self._schema_predates_filter: bool = bool(is_filtered) or inherited
        row_filter = RowFilter(filters, where, instant_of(now)) if is_filtered else None
        self._now = instant_of(now) if now is not None else row_filter.now if row_filter else None
        self._source = source_of(
            path_or_source,
            engine=engine,
            columns=self._columns,
            row_filter=row_filter,
            npartitions=npartitions,
            part_size=part_size,
            storage_options=storage_options,
            snapshot=snapshot,
            text_options=text_options,
        )
        self._cpu = not self._source.on_device if cpu is None else bool(cpu)
        if not (self._cpu or self._source.on_device):
            require_cudf()
        if schema is not None:
            require_schema(schema)
            self.schema = self._selected(schema)

    @property
    def cpu(self) -> bool:
        """Whether frames, workflows and batches get the rows on the host, and not on a GPU."""
        return self._cpu

    @property
    def schema(self) -> Schema:
        """The dataset's own copy of its schema. It decides the columns, their order and types."""
        if self._schema is None:
            if (stored := self._source.stored_schema()) is not None:
                self._schema = self._selected(stored)
            else:
                table, kind = self._source.open(None)
                self._schema = self._selected(Schema.from_arrow(table.arrow_schema))
                self._opened = self._schema.copy(), table, kind
        return self._schema

    @schema.setter
    def schema(self, schema: Schema) -> None:
        require_schema(schema)
        self._schema, self._schema_predates_filter = schema.copy(), False

    @property
    def npartitions(self) -> int:
        """The number of partitions."""
        return len(self._table().partitions)

    @property
    def partition_lens(self) -> list[int]:
        """Each partition's rows. Parquet footers tell them; other data is counted once."""
        return self._table().lengths()

    @property
    def num_rows(self) -> int:
        """The number of rows."""
        return sum(self.partition_lens)

    def check(
        self,
        schema: Schema | None = None,
        *,
        scan: bool = False,
        strict_dtypes: bool = False,
        environment: str | None = None,
        tables: Mapping[str, Any] | None = None,
        now: datetime | str | None = None,
        state: PathLike | None = None,
        progress: Progress = None,
    ) -> Report:
        """Return every way in which the data, as it is stored, fails a schema.

        It runs on the active Dask cluster if there is one, and else on all cores.

        Args:
            schema: By default the dataset's own, which must have been given or stored with it.
            scan: Trust no Parquet footer, and decode every declared column.
            strict_dtypes: Whether types must equal the declared ones, not only fit them.
            environment: The environment, such as serving, whose columns must be there.
            tables: The tables that foreign keys refer to, by name: datasets, or anything that
                `Dataset` takes. URLs use this dataset's `storage_options`, unless its files are in
                another kind of store.
            now: What `now()` is in rules; by default, when the check starts. UTC if it has no zone.
            state: A folder or URL that keeps each file's result, so that the next check reads only
                new and changed files. A URL uses `storage_options` as those in `tables` do.
            progress: False for silence, or a function to call with the work done and its total:
                bytes of files, or else partitions or tasks. Each pass over the data starts anew.
                By default a bar appears after two seconds, on a terminal or in a notebook.
        """
        checker = Checker(self._contract(schema), strict_dtypes, environment, self._instant(now))
        others = self._bound(tables, schema)

        def work(run: Runner | None) -> Report:
            source = self._source.for_one_pass()
            fragments = source.fragments(checker.schema, trust_statistics=not scan)
            return self._finished_report(
                check(fragments, checker, not scan, tables=others, run=run)
            )

        with reporting("checking", progress):
            return self._with_state(state, checker.schema, others, work)

    def quarantine(
        self,
        output_path: PathLike,
        schema: Schema | None = None,
        *,
        scan: bool = False,
        strict_dtypes: bool = False,
        environment: str | None = None,
        tables: Mapping[str, Any] | None = None,
        now: datetime | str | None = None,
        state: PathLike | None = None,
        ignore: Names = (),
        storage_options: Mapping[str, Any] | None = None,
        progress: Progress = None,
    ) -> Report:
        """Write each row to the dataset `valid/` or `invalid/` of a folder, and return the report.

        `ignore` waives rules as `Report.ignoring` does. The other arguments are those of `check`.

        Raises:
            FileExistsError: One of the two holds data already.
            ValidationError: Something is unchecked, so nothing was written.
        """
        from merlin_io.quarantine.run import quarantine

        checker = Checker(self._contract(schema), strict_dtypes, environment, self._instant(now))
        others = self._bound(tables, schema)
        work = partial(
            quarantine,
            self._source,
            self._columns,
            checker,
            others,
            not scan,
            lambda report: self._finished_report(report).ignoring(ignore),
            output_path,
            storage_options,
        )
        with reporting("quarantining", progress):
            return self._with_state(state, checker.schema, others, work)

    def profile(
        self,
        columns: Names | None = None,
        *,
        state: PathLike | None = None,
        progress: Progress = None,
    ) -> "Profile":
        """Return summaries of each column, from one pass in bounded memory.

        `state` and `progress` are as for `check`.
        """
        from merlin_io.jobs.profile import ProfileJob

        with reporting("profiling", progress):
            names = self._names(columns)
            if state is None:
                return cast("Profile", ProfileJob(names).run(self._for_one_pass().fragments()))
            from merlin_io.state.folder import StateFolder
            from merlin_io.state.profiles import incremental_profile

            folder = StateFolder(state, "profile", self._options_for(state))
            rows = self._source, self._open()[0], self.schema
            return folder.rebuilding(partial(incremental_profile, folder, *rows, names))

    def infer(self, *, update: Schema | None = None, progress: Progress = None) -> Schema:
        """Return a schema that the data meets, as `merlin_schema.infer` does.

        Args:
            update: A schema to relax just enough, in place of starting anew.
            progress: As for `check`.
        """
        from merlin_io.jobs.infer import infer_source

        with reporting("inferring", progress):
            return infer_source(self._source.for_one_pass(), self._columns, update)

    def to_arrow(self, columns: Names | None = None) -> pa.Table:
        """Return all rows as one Arrow table."""
        table = self._table()
        return restored(table.whole(self._names(columns)), table.arrow_schema)

    def compute(self, columns: Names | None = None, *, numpy: bool = False) -> Any:
        """Return all rows as the kind of frame that came in; for files, pandas backed by Arrow.

        With `numpy`, it is a pandas frame backed by NumPy, as LightGBM needs. Decimals, and
        integers and bools with nulls, then become floats with NaN.
        """
        if numpy:
            return numpy_frame(self.to_arrow(columns))
        kind, table = self._kind(), self._table()
        return kind.frame(kind.rows_of(table).whole(self._names(columns)), table.arrow_schema)

    def head(self, n: int = 5) -> Any:
        """Return the first `n` rows as `compute` would, and read no further."""
        kind, table = self._kind(), self._for_one_pass()
        rows = kind.rows_of(table).head(self.schema.column_names, as_count(n, "n"))
        return kind.frame(rows, table.arrow_schema)

    def to_iter(self, columns: Names | None = None) -> Iterable[Any]:
        """Return the partitions, one frame at a time. The result can be iterated again."""
        return Frames(self._table(), self._names(columns), self._kind())

    def to_ddf(self, columns: Names | None = None) -> Any:
        """Return a Dask frame with the same partitions."""
        return to_dask(self._table(), self._names(columns), self._kind().for_dask)

    def repartition(
        self, npartitions: int | None = None, partition_size: int | str | None = None
    ) -> "Dataset":
        """Return the same rows, in order, in partitions of equal length.

        Args:
            npartitions: How many.
            partition_size: Or about how much memory each takes, such as `"128MB"`.
        """
        from merlin_io.reshape.repartitioning import repartitioned

        return self._derived(repartitioned(self._table(), npartitions, partition_size))

    def take(self, n: int) -> "Dataset":
        """Return the first `n` rows, or all if there are fewer."""
        from merlin_io.reshape.repartitioning import first_rows

        return self._derived(first_rows(self._table(), as_count(n, "n")))

    def split(
        self,
        fractions: float | Iterable[float] | None = None,
        seed: int = 0,
        *,
        key: Names | None = None,
        by: str | None = None,
        values: Iterable[Any] | None = None,
        at: Any = None,
    ) -> tuple["Dataset", ...]:
        """Return parts that hold each row exactly once, however the data is partitioned.

        With `by`, the last part also takes the rows that no other does, such as nulls. The parts'
        schema lacks what only the whole table is known to meet, such as a table rule.

        Args:
            fractions: The share of rows for the first of two parts, or a list that sums to 1.
                Each row is drawn by a hash, so the shares are met only on average.
            seed: Picks the draw.
            key: Columns to draw by, in place of the row's number. Equal keys share a part.
            by: A column to split on, with `values` or `at`, in place of `fractions`.
            values: For each part but the last, its value or a list of its values.
            at: A time or a number, or several in rising order. Each starts a new part.
        """
        from merlin_io.reshape.splitting import split

        parts = split(self._table(), fractions, seed, key, by, values, at)
        schema = _without_table_rules(self.schema)
        return tuple(self._derived(part, schema) for part in parts)

    def shuffle(
        self, seed: int = 0, *, npartitions: int | None = None, progress: Progress = None
    ) -> "Dataset":
        """Return the rows in a random order that depends only on the seed. It moves all the data.

        To feed training, `batches(shuffle=True)` is far cheaper. `progress` is as for `check`, and
        shows when the rows are computed, as it does for the other shuffles and `merge`.
        """
        from merlin_io.reshape.shuffling import shuffled

        return self._derived(shuffled(self._table(), seed, npartitions, progress))

    def shuffle_by_keys(
        self, keys: Names, *, npartitions: int | None = None, progress: Progress = None
    ) -> "Dataset":
        """Return the rows with equal keys in one partition, in order. It moves all the data."""
        from merlin_io.reshape.shuffling import shuffled_by_keys

        table = shuffled_by_keys(
            self._table(), keys, npartitions, adjacent=False, progress=progress
        )
        return self._derived(table)

    def group_by_keys(
        self, keys: Names, *, npartitions: int | None = None, progress: Progress = None
    ) -> "Dataset":
        """Return what `shuffle_by_keys` does, with equal keys adjacent. It moves all the data."""
        from merlin_io.reshape.shuffling import shuffled_by_keys

        table = shuffled_by_keys(self._table(), keys, npartitions, adjacent=True, progress=progress)
        return self._derived(table)

    def sort_by_keys(
        self,
        keys: Names,
        ascending: bool | Sequence[bool] = True,
        *,
        npartitions: int | None = None,
        progress: Progress = None,
    ) -> "Dataset":
        """Return the rows sorted across partitions. It moves all the data.

        Equal keys keep their order and share a partition. NaN and then null come last.
        """
        from merlin_io.reshape.shuffling import sorted_by_keys

        return self._derived(sorted_by_keys(self._table(), keys, ascending, npartitions, progress))

    def merge(
        self,
        right: Any,
        how: Literal["inner", "left", "right", "outer", "cross"] = "inner",
        on: Names | None = None,
        left_on: Names | None = None,
        right_on: Names | None = None,
        *,
        suffixes: Sequence[str | None] = ("_x", "_y"),
        npartitions: int | None = None,
        progress: Progress = None,
    ) -> "Dataset":
        """Return a join with another dataset, table or frame. It may move all the data of both.

        The arguments are those of `pandas.merge`, and as there, null keys match each other.
        The schema has the columns of both, without the constraints that the join may break.
        """
        from merlin_io.reshape.join import Join
        from merlin_io.reshape.merged_schema import merged_schema
        from merlin_io.reshape.merging import merged, merged_kind

        other = right if isinstance(right, Dataset) else Dataset(right)
        ours, theirs = self._table(), other._table()
        join = Join.of(ours.arrow_schema, theirs.arrow_schema, how, on, left_on, right_on, suffixes)
        return self._derived(
            merged(join, ours, theirs, npartitions, progress),
            merged_schema(join, inherited_schema(self), inherited_schema(other)),
            merged_kind(join, self._kind(), other._kind()),
        )

    def to_parquet(
        self,
        output_path: PathLike,
        *,
        mode: Literal["error", "overwrite", "overwrite_partitions", "append"] = "error",
        output_files: int | None = None,
        row_group_size: int | None = None,
        dtypes: Mapping[str, Any] | None = None,
        partition_on: Names | None = None,
        compression: str = "snappy",
        check: bool = False,
        tables: Mapping[str, Any] | None = None,
        now: datetime | str | None = None,
        write_pbtxt: bool = False,
        storage_options: Mapping[str, Any] | None = None,
        progress: Progress = None,
    ) -> None:
        """Write a folder of Parquet files with the schema. It changes as a whole or not at all.

        Args:
            output_path: A folder or an fsspec URL.
            mode: What to do if the folder holds data: refuse, replace all of it, replace the
                `partition_on` folders that get rows, or add to it.
            output_files: How many files of equal length; by default one for each partition.
            row_group_size: The most rows in a row group.
            dtypes: Casts by column name, for the data and the stored schema.
            partition_on: Columns to write as `name=value` folders.
            compression: A codec that PyArrow knows.
            check: Check the rows on the way, and raise `ValidationError` before any is in place.
            tables: As for `Dataset.check`. Giving them has the rows checked on the way.
            now: As for `Dataset.check`.
            write_pbtxt: Also write `schema.pbtxt`, which stops pandas from reading the folder.
            storage_options: Passed to fsspec.
            progress: As for `Dataset.check`.
        """
        from merlin_io.write.write import WriteOptions, write_parquet

        options = WriteOptions(
            mode=mode,
            output_files=output_files,
            row_group_size=row_group_size,
            dtypes=dtypes or {},
            partition_on=as_names(partition_on, "partition_on"),
            compression=compression,
            check=check or bool(tables),
            tables=self._sources(dict(tables or {})),
            now=instant_of(self._instant(now)),
            write_pbtxt=write_pbtxt,
        )
        with reporting("writing", progress):
            write_parquet(
                self._table(), inherited_schema(self), output_path, options, storage_options
            )

    def batches(
        self,
        batch_size: int,
        columns: Names | None = None,
        framework: Literal["numpy", "torch", "cupy", "tensorflow"] = "numpy",
        shuffle: bool = False,
        seed: int | None = None,
        seed_fn: Callable[[], int] | None = None,
        global_size: int = 1,
        global_rank: int = 0,
        drop_last: bool = False,
        *,
        labels: bool = False,
        pad: bool | int | Mapping[str, int] = False,
        pad_value: float = 0,
        pad_side: Literal["right", "left"] = "right",
        fill: Any = None,
        window: int = 1_000_000,
    ) -> Any:
        """Return one rank's batches, as dicts of arrays. Every rank gets the same number.

        The result has a length, `set_epoch`, and `state_dict` to resume from. For torch it is an
        `IterableDataset`, and for TensorFlow a `tf.data.Dataset`.

        Args:
            batch_size: The most rows in a batch.
            columns: By default all.
            framework: Whose arrays to give.
            shuffle: Mix row groups across files, and rows within a window.
            seed: Fixes the order on every platform. Several ranks must share one to shuffle.
            seed_fn: Gives the seed at the start of each epoch, in place of `seed`.
            global_size: The number of ranks.
            global_rank: This rank, from 0.
            drop_last: Give only full batches. Otherwise each row appears once across the ranks.
            labels: Give `(features, labels)`, where the labels are the columns tagged as target.
            pad: Give ragged lists as dense arrays, not as `name__values` and `name__offsets`:
                to their declared maximum length, or to this length, for all or by name.
            pad_value: What lists are padded with.
            pad_side: With `"left"`, padding comes first and a long list keeps its last items.
            fill: What stands in for null, for all columns or by name.
            window: How many rows are mixed at a time.
        """
        from merlin_io.loader.batches import BatchOptions, batches_of

        options = BatchOptions(
            batch_size=batch_size,
            framework=framework,
            shuffle=shuffle,
            seed=seed,
            seed_fn=seed_fn,
            global_size=global_size,
            global_rank=global_rank,
            drop_last=drop_last,
            labels=labels,
            pad=pad,
            pad_value=pad_value,
            pad_side=pad_side,
            fill=fill,
            window=window,
        )
        return batches_of(self._table(), self.schema[self._names(columns)], options, self._cpu)

    def example_batch(
        self,
        framework: Literal["numpy", "torch", "cupy", "tensorflow"] = "torch",
        *,
        batch_size: int = 2,
        columns: Names | None = None,
        pad: bool | int | Mapping[str, int] = False,
        pad_value: float = 0,
        fill: Any = None,
    ) -> Any:
        """Return the features of the first rows, as input to `torch.jit.trace` or `torch.export`.

        The arguments are those of `batches`. Columns tagged as target are left out.
        """
        from merlin_io.loader.batches import BatchOptions, example_of

        options = BatchOptions(
            batch_size, framework=framework, pad=pad, pad_value=pad_value, fill=fill
        )
        return example_of(self._table(), self.schema[self._names(columns)], options, self._cpu)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Return the rows as an Arrow C stream, which reads them only as they are taken."""
        return self._table().to_reader().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        known = "" if self._schema is None else f" of {counted(len(self._schema), 'column')}"
        return f"<Dataset{known}>"

    def _bound(self, tables: Mapping[str, Any] | None, schema: Schema | None) -> Tables:
        """Return the sources of the tables that a contract's foreign keys refer to."""
        if tables is not None:
            from merlin_schema.checking.other_tables import require_tables

            require_tables(tables, self._whole_contract(schema))
        return self._sources(tables or {})

    def _sources(self, tables: Mapping[str, Any]) -> Tables:
        def opened(data: Any) -> Dataset:
            return Dataset(data, storage_options=self._options_for(data))

        return {n: (t if isinstance(t, Dataset) else opened(t))._source for n, t in tables.items()}

    def _options_for(self, path: Any) -> Mapping[str, Any] | None:
        return options_for(path, self._source, self._storage_options)

    def _with_state(
        self,
        state: PathLike | None,
        schema: Schema,
        tables: Tables,
        work: Callable[[Runner | None], Report],
    ) -> Report:
        if state is None:
            return work(None)
        from merlin_io.state.checks import IncrementalCheck
        from merlin_io.state.folder import StateFolder

        folder = StateFolder(state, "check", self._options_for(state))
        run = IncrementalCheck(folder, self._source, schema, tables)
        return folder.rebuilding(lambda: work(run))

    def _instant(self, now: datetime | str | None) -> datetime | str | None:
        """Return what `now()` is in rules, which must be what it is in `where`."""
        if self._now and now is not None and instant_of(now) != self._now:
            raise ValueError("now() is one instant for a dataset, so give `now` only to Dataset()")
        return self._now or now

    def _contract(self, schema: Schema | None) -> Schema:
        schema = self._whole_contract(schema)
        return schema if self._columns is None else schema.select_by_name(self._columns)

    def _whole_contract(self, schema: Schema | None) -> Schema:
        """Return the schema to check against, which is never just the data's own types."""
        if schema is None:
            schema = (
                self._source.stored_schema(vetted=False) if self._schema is None else self._schema
            )
        if schema is None:
            raise ValueError("no schema was given, and none is stored with the data")
        require_schema(schema)
        return schema

    def _for_drift(self, by: str | None, progress: Progress = None) -> "ComparedTable":
        """Return one side of a drift. With `by` it is read twice, so a stream's rows are kept."""
        from merlin_io.jobs.profile import ProfileJob
        from merlin_schema.drifting.segments import ComparedTable

        def profile(segments: Any = None) -> Any:
            with reporting("profiling segments" if segments else "profiling", progress):
                return ProfileJob(self._names(None), segments).run(self._table().fragments())

        whole = self.profile(progress=progress) if by is None else profile()
        return ComparedTable(whole, profile, self._name)

    def _finished_report(self, report: Report) -> Report:
        """Return a report that names the data, and calls no column that was left out undeclared."""
        report = replace(report, run=report.run and on_data(report.run, self._name))
        if self._name.where and not report.rows:
            report = replace(report, warnings=tuple(map(_blaming_filter, report.warnings)))
        if (columns := self._columns) is None:
            return report

        def kept(findings: Iterable[Finding]) -> tuple[Finding, ...]:
            return tuple(
                f for f in findings if f.rule != "column.undeclared" or f.column in columns
            )

        return replace(report, errors=kept(report.errors), warnings=kept(report.warnings))

    def _open(self) -> tuple[LazyTable, FrameKind]:
        """Return the source's rows. The schema can be edited in place, so it is compared anew."""
        schema = self.schema
        if self._opened is None or not _same_types(self._opened[0], schema):
            self._opened = schema.copy(), *self._source.open(schema)
        return self._opened[1:]

    def _table(self) -> LazyTable:
        return conformed(self._open()[0], self.schema)

    def _for_one_pass(self) -> LazyTable:
        if (source := self._source.for_one_pass()) is self._source:
            return self._table()
        return conformed(source.open(self.schema)[0], self.schema)

    def _kind(self) -> FrameKind:
        kind = self._open()[1]
        if kind.on_device == self._cpu:
            on_host = FrameKind("arrow" if kind.library == "cupy" else "pandas")
            return on_host if self._cpu else FrameKind("cudf")
        return replace(kind, shapes=self.schema.copy()) if kind.library == "cupy" else kind

    def _derived(
        self, table: LazyTable, schema: Schema | None = None, kind: FrameKind | None = None
    ) -> "Dataset":
        return dataset_of(
            table, kind or self._kind(), inherited_schema(self) if schema is None else schema
        )

    def _names(self, columns: Names | None) -> list[str]:
        chosen = self.schema if columns is None else self.schema[as_names(columns, "columns")]
        return chosen.column_names

    def _selected(self, schema: Schema) -> Schema:
        return schema.copy() if self._columns is None else schema[self._columns]


def contents_of(dataset: Dataset) -> tuple[LazyTable, FrameKind]:
    """Return a dataset's rows in its schema's types, and its kind of frame. It is not public."""
    return dataset._table(), dataset._kind()


def file_source(dataset: Dataset) -> FileSource:
    """Return the source of a dataset that was made from paths. It is not public."""
    assert isinstance(dataset._source, FileSource)
    return dataset._source


def is_of_files(data: Any) -> bool:
    """Return whether this is a dataset that was made from paths. It is not public."""
    return isinstance(data, Dataset) and isinstance(data._source, FileSource)


def dataset_of(table: LazyTable, kind: FrameKind, schema: Schema) -> Dataset:
    """Return the dataset with these contents. It is not public."""
    return Dataset(TableSource(table, kind), schema=schema)


def _blaming_filter(finding: Finding) -> Finding:
    if (finding.rule, finding.message) != ("table.empty", "the table has no rows"):
        return finding
    return replace(finding, message="no row passes the filter", help="have those rows arrived?")


def _same_types(one: Schema, other: Schema) -> bool:
    return [(c.name, c.dtype, c.shape) for c in one] == [(c.name, c.dtype, c.shape) for c in other]


def inherited_schema(dataset: Dataset) -> Schema:
    """Return the schema for what is made of the rows, less what a filter may have broken."""
    schema = dataset.schema
    return _without_table_rules(schema) if dataset._schema_predates_filter else schema.copy()


def _without_table_rules(schema: Schema) -> Schema:
    from merlin_schema.constraints.descriptions import RowEffect
    from merlin_schema.constraints.surviving import rules_after

    return rules_after(schema, RowEffect(dropped=True))
