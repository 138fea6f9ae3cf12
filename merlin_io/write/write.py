"""Writing a table as a folder of Parquet files: plan, stage, check and commit."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, get_args

from merlin_io.discovery.data_file import DataFile
from merlin_io.discovery.location import PathLike, locate
from merlin_io.discovery.manifest import SCHEMA_JSON, SCHEMA_PBTXT
from merlin_io.discovery.stored_schema import parse_schema_file
from merlin_io.execute.clusters import Serial, global_dask_client
from merlin_io.formats.reader import UnreadableFileError
from merlin_io.jobs.check import Tables
from merlin_io.jobs.worker_keys import retried_if_keys_are_lost
from merlin_io.tables.casting import conformed
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.sizes import as_positive
from merlin_io.write import appending
from merlin_io.write.audit import Audit, whole_table_columns
from merlin_io.write.contents import Contents, contents_of, refuse_if_inside_table
from merlin_io.write.hive_folders import HiveFolders, refuse_case_collisions, warn_of_empty_values
from merlin_io.write.part_files import FileWriter, StagedFile, stored_types
from merlin_io.write.stage import parquet_table, stage
from merlin_io.write.stores import FolderStore, store_for
from merlin_io.write.transaction import Transaction, entries_along, finish, folders_above
from merlin_schema import ColumnSchema, Schema, dtypes
from merlin_schema.constraints.custom import is_read_alike
from merlin_schema.dialects import dumps, loads
from merlin_schema.linting.no_effect import without_ineffective_facts
from merlin_schema.model.embeddings import with_grown_vocabularies
from merlin_schema.model.renaming import with_new_names
from merlin_schema.model.values import instant_of
from merlin_schema.stores.remote import split_chain

_STAGED_NAMES = {SCHEMA_JSON: "schema-json", SCHEMA_PBTXT: "schema-pbtxt"}
Mode = Literal["error", "overwrite", "overwrite_partitions", "append"]


@dataclass
class WriteOptions:
    """The arguments of `Dataset.to_parquet`, which describes them."""

    mode: Mode = "error"
    output_files: int | None = None
    row_group_size: int | None = None
    dtypes: Mapping[str, Any] = field(default_factory=dict)
    partition_on: Sequence[str] = ()
    compression: str = "snappy"
    check: bool = False
    tables: Tables = field(default_factory=dict)
    now: datetime = field(default_factory=lambda: instant_of(None))
    write_pbtxt: bool = False

    def __post_init__(self) -> None:
        if self.mode not in get_args(Mode):
            modes = ", ".join(map(repr, get_args(Mode)))
            raise ValueError(f"mode must be one of {modes}, not {self.mode!r}")
        for name in ("output_files", "row_group_size"):
            if getattr(self, name) is not None:
                setattr(self, name, as_positive(getattr(self, name), name))
        if not isinstance(self.dtypes, Mapping):
            raise TypeError(f"dtypes maps column names to types; it cannot be {self.dtypes!r}")
        if self.partition_on and self.output_files:
            raise ValueError("with partition_on the values decide the files; drop output_files")
        if self.mode == "overwrite_partitions" and not self.partition_on:
            raise ValueError("mode='overwrite_partitions' needs partition_on")

    @property
    def keeps_data(self) -> bool:
        """Whether rows that the folder holds may stay."""
        return self.mode in ("append", "overwrite_partitions")


def write_parquet(
    table: LazyTable,
    schema: Schema,
    output_path: PathLike,
    options: WriteOptions,
    storage_options: Mapping[str, Any] | None = None,
) -> None:
    """Write a table and its schema to a folder, as `Dataset.to_parquet` describes."""
    table, schema = _cast(table, schema, options)
    write = _DatasetWrite(_store_at(output_path, storage_options), table, schema, options)
    retried_if_keys_are_lost(write.run)


def refuse_if_filled(output_path: PathLike, storage_options: Mapping[str, Any] | None) -> None:
    """Raise if a folder holds data, before the work that would write to it."""
    contents = contents_of(folder := _store_at(output_path, storage_options).folder)
    if contents.data or contents.ambiguity:
        raise FileExistsError(f"{folder.name} holds data; remove it, or name another folder")


class _DatasetWrite:
    """One write. Making it plans the write and changes no data, and `run` carries it out."""

    def __init__(
        self, store: FolderStore, table: LazyTable, schema: Schema, options: WriteOptions
    ) -> None:
        self._store, self._options, self._given_schema = store, options, schema
        self._before = before = self._writable_contents()
        old, name = before.data if options.keeps_data else {}, store.folder.name
        # The stored schema, if it stays in force.
        self._stored = before.commit.schema_file if options.keeps_data else None
        self._widens = False
        try:
            self._appends = bool(old) and not appending.is_placeholder(old)
            if self._appends:
                appending.refuse_other_partitioning(old, options.partition_on)
            if self._stored:
                stored = parse_schema_file(self._stored)
                schema = with_grown_vocabularies(stored, schema)
                self._widens = schema != stored
                table = appending.cast_to_stored(table, schema, name)
            elif old:
                appending.refuse_other_columns(old, schema, name)
            self._types = stored_types(table.arrow_schema, options.compression)
            if self._appends:
                self._types = appending.shared_types(old, schema, self._types)
        except UnreadableFileError:  # The file is damaged, or another write has just moved it.
            if contents_of(store.folder).commit == before.commit:
                raise
            raise OSError(f"another write to {name} is under way; try again") from None
        self._table, self._schema = table, schema
        keys, beside = options.partition_on, next(iter(old)) if self._appends else ""
        self._folders = HiveFolders(keys, table.arrow_schema, schema, beside) if keys else None

    def run(self) -> None:
        with ExitStack() as stack:
            self._run(stack)

    def _run(self, stack: ExitStack) -> None:
        store, options, before = self._store, self._options, self._before
        schema_files = self._schema_files()
        if "memory" in store.folder.protocols and global_dask_client():
            stack.enter_context(Serial())  # A worker would write to its own memory.
        # The folder's schema must stay true, so it is checked even without `check`.
        binds = bool(self._stored) or self._appends
        schemas = [self._schema] if binds or options.check else []
        if options.check and self._given_schema != self._schema:
            schemas.append(self._given_schema)
        if options.tables:
            from merlin_schema.checking.other_tables import require_tables

            require_tables(options.tables, *schemas)
        audits = [stack.enter_context(Audit(s, options.check, options.now)) for s in schemas]
        for audit in audits:
            stack.enter_context(audit.started(self._table.arrow_schema, options.tables))
        transaction = stack.enter_context(Transaction(store, before.commit))
        staging = transaction.staging
        writer = FileWriter(
            staging, self._types, self._folders, options.row_group_size, options.compression
        )
        staged = stage(self._table, writer, audits, options.output_files)
        if not staged and not self._appends:
            staged = [writer.write_empty()]
        if binds:
            self._audit_old_rows(audits[0], self._kept(before, staged))
        for audit in audits:
            audit.enforce()
        warn_of_empty_values(file.folder for file in staged)
        if before.commit.manifest:  # Not earlier: the new rows may have come from its staged files.
            finish(store, before.commit.manifest)
        now = self._writable_contents()  # Staging may have taken hours.
        if options.keeps_data and not self._appends and now.data.keys() - before.data.keys():
            # The plan is for a folder without rows, so it would delete them.
            raise OSError(f"files were added to {store.folder.name} during the write; try again")
        if staged or schema_files:
            for path, content in schema_files.items():
                store.put(f"{staging.path}/{_STAGED_NAMES[path]}", content)
            self._commit(transaction, now, staged, list(schema_files))

    def _writable_contents(self) -> Contents:
        """Return what the folder holds now, or raise if the mode does not allow for it."""
        contents = contents_of(folder := self._store.folder)
        name, commit = folder.name, contents.commit
        if contents.ambiguity:
            raise FileExistsError(
                f"it is not clear what belongs to the dataset in {name}: {contents.ambiguity}; "
                "move that away, or write to another folder"
            )
        if self._options.keeps_data and contents.leftovers:  # They would become part of the data.
            path, listing = min(contents.leftovers.items())
            raise FileExistsError(
                f"{path} in {name} is not in {listing}; delete such files, or that list to keep "
                "their rows"
            )
        if self._options.mode != "error":
            return contents
        if contents.data:
            if commit.manifest and commit.staged:  # A retry after a kill is refused, but tidies up.
                finish(self._store, commit.manifest)
            raise FileExistsError(f"{name} holds data; pass mode='overwrite' or mode='append'")
        has_pbtxt = SCHEMA_PBTXT in contents.paths
        if has_pbtxt and loads(folder.child(SCHEMA_PBTXT).read()) != self._given_schema:
            raise FileExistsError(f"{name} holds another {SCHEMA_PBTXT}; pass mode='overwrite'")
        return contents

    def _schema_files(self) -> dict[str, bytes]:
        files = {}
        if self._widens or not (
            self._stored and split_chain(self._stored.name)[0].endswith(".json")
        ):
            files[SCHEMA_JSON] = dumps(self._schema, "json", "tfmd")
        if self._options.write_pbtxt or (self._widens and SCHEMA_PBTXT in self._before.paths):
            files[SCHEMA_PBTXT] = dumps(self._schema, "text", "tfmd")
        return files

    def _audit_old_rows(self, audit: Audit, kept: Mapping[str, DataFile]) -> None:
        """Read as much of the rows that stay as it takes to know that the schema holds for all."""
        schema = self._schema
        names = whole_table_columns(schema) if self._stored else schema.column_names
        has_table_rules = any(rule.table is not None for rule in schema.rules)
        if kept and (names or schema.min_rows or schema.max_rows is not None or has_table_rules):
            table = parquet_table(kept.values(), schema)
            names = [name for name in names if name in table.arrow_schema.names]
            audit.add_stored(table, list(kept.values()), names, were_checked=bool(self._stored))

    def _kept(self, contents: Contents, staged: Sequence[StagedFile]) -> dict[str, DataFile]:
        """Return the data files that stay."""
        old = contents.data if self._appends else {}
        if self._folders is None or self._options.mode == "append":
            return old
        filled = {file.folder for file in staged}
        return {p: f for p, f in old.items() if self._folders.canonical_folder(f) not in filled}

    def _commit(
        self, transaction: Transaction, now: Contents, staged: list[StagedFile], schemas: list[str]
    ) -> None:
        store, kept = self._store, self._kept(now, staged)
        numbered = enumerate(staged, now.next_part_number() if kept else 0)
        new = {f"{file.folder}/part_{n}.parquet".lstrip("/"): file for n, file in numbered}
        moves = {path: _STAGED_NAMES[path] for path in schemas}
        moves |= {path: file.name for path, file in new.items()}
        replaced = dict.fromkeys(path for path in now.data if path not in kept)
        stale = [*now.stale_side_files(replaced), *replaced]
        if SCHEMA_PBTXT in now.paths and self._options.mode == "overwrite":
            stale.insert(0, SCHEMA_PBTXT)
        removals = [path for path in stale if path not in moves]
        found = entries_along(store, [*removals, *moves])
        folders = {folder for path in moves for folder in folders_above(path)}
        for path in sorted(found.keys() & {*moves, *folders}):
            if (found[path].kind == "folder") != (path in folders):
                raise FileExistsError(f"{store.folder.child(path).name} is in the way of the write")
        if store.ignores_case():
            refuse_case_collisions(sorted(folders), found)
        files = {path: file.size for path, file in kept.items()}
        files |= {path: file.size for path, file in new.items()}
        transaction.commit(files, moves, removals, now.others)


def _store_at(path: PathLike, storage_options: Mapping[str, Any] | None) -> FolderStore:
    store = store_for(locate(path, storage_options or {}))
    refuse_if_inside_table(store.folder)
    return store


def _cast(table: LazyTable, schema: Schema, options: WriteOptions) -> tuple[LazyTable, Schema]:
    schema = schema.copy()
    for argument, names in (("dtypes", options.dtypes), ("partition_on", options.partition_on)):
        if unknown := [name for name in names if name not in schema]:
            raise ValueError(f"{argument} names {unknown}, which the dataset does not have")
    before = schema.copy()
    for name, dtype in options.dtypes.items():
        schema[name] = _retyped(schema[name], dtype)
    if options.dtypes and not options.check:  # Nothing shows that rules outlast the cast.
        changed = {n: None for n in options.dtypes if not is_read_alike(before[n], schema[n])}
        left = with_new_names(schema.stated_facts(), changed)
        gone = {f"custom.{r.name}" for r in schema.rules if r not in left["rules"]}
        policies = [policy for policy in schema.policies if policy.rule not in gone]
        schema = schema.with_facts(
            rules=left["rules"], foreign_keys=left["foreign_keys"], policies=policies
        )
    table = conformed(table, schema, across_kinds=True).without_logical_types(options.dtypes)
    for column in schema[list(options.partition_on)]:  # A folder's name cannot tell its type.
        found = dtypes.dtype(table.arrow_schema.field(column.name).type).without_shape
        if found not in (column.dtype, dtypes.unknown):
            schema[column.name] = column.with_dtype(found)
    return table, schema


def _retyped(column: ColumnSchema, dtype: Any) -> ColumnSchema:
    cast = without_ineffective_facts(column.with_dtype(dtype))
    narrows = cast.dtype == dtypes.float32 != column.dtype
    if narrows and (cast.min, cast.max) != (None, None):  # Or a value could round past its bound.
        return cast.with_facts(float32_bounds=True)
    return cast
