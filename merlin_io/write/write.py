"""One write from start to end."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from merlin_io.discovery.data_file import DataFile
from merlin_io.discovery.location import PathLike, locate
from merlin_io.discovery.manifest import SCHEMA_JSON, SCHEMA_PBTXT
from merlin_io.discovery.stored_schema import parsed
from merlin_io.execute.clusters import Serial, global_dask_client
from merlin_io.formats.reader import UnreadableFileError
from merlin_io.tables.casting import conformed
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.write import appending
from merlin_io.write.audit import Audit, whole_table_columns
from merlin_io.write.contents import Contents, contents_of, refuse_if_inside_table
from merlin_io.write.hive_folders import HiveFolders, notice_empty_values, refuse_case_twins
from merlin_io.write.options import WriteOptions
from merlin_io.write.part_files import FileWriter, StagedFile, stored_types
from merlin_io.write.stage import parquet_table, stage
from merlin_io.write.stores import Store, store_for
from merlin_io.write.transaction import Transaction, along, finish, folders_above
from merlin_schema import ColumnSchema, Schema, dtypes
from merlin_schema.dialects import dumps, loads
from merlin_schema.linting.no_effect import without_ineffective_facts
from merlin_schema.stores.remote import split_chain

__all__ = ["WriteOptions", "refuse_if_filled", "write_parquet"]


@dataclass(frozen=True)
class _Plan:
    """What a write has decided before it changes anything.

    Attributes:
        table: The rows to write.
        schema: The folder's schema afterwards.
        is_stored: Whether that is the one that the folder has now.
        extends: Whether the new rows join old ones.
    """

    table: LazyTable
    schema: Schema
    is_stored: bool = False
    extends: bool = False


def write_parquet(
    table: LazyTable,
    schema: Schema,
    output_path: PathLike,
    options: WriteOptions,
    storage_options: Mapping[str, Any] | None = None,
) -> None:
    """Write a table and its schema to a folder, as `Dataset.to_parquet` describes."""
    table, schema = _cast(table, schema, options)
    store = store_for(locate(output_path, storage_options or {}))
    refuse_if_inside_table(store.folder)
    before = contents_of(store.folder)
    _refuse_what_is_there(store, before, schema, options)
    with _looking_at(before):
        plan = _plan(table, schema, before, options)
        found, keys = plan.table.arrow_schema, options.partition_on
        types = stored_types(found, options.compression)
        if plan.extends:
            types = appending.shared_types(before.data, plan.schema, types)
    beside = next(iter(before.data)) if plan.extends else ""
    folders = HiveFolders(keys, found, plan.schema, beside) if keys else None
    schema_files = _schema_files(plan, before, options)
    with ExitStack() as stack:
        if "memory" in store.folder.protocols and global_dask_client():
            stack.enter_context(Serial())  # A worker would write to its own memory.
        binding, audits = _audits(plan, schema, options, stack)
        transaction = stack.enter_context(Transaction(store, before.commit))
        staging = transaction.staging
        writer = FileWriter(staging, types, folders, options.row_group_size, options.compression)
        staged = stage(plan.table, writer, audits, options.output_files)
        if not staged and not plan.extends:
            staged = [writer.write_empty()]
        if binding:
            _count_old_rows(binding, plan, _kept(before, plan, options, folders, staged))
        for audit in audits:
            audit.enforce()
        notice_empty_values(file.folder for file in staged)
        transaction.settle_base()
        now = contents_of(store.folder)  # Staging may have taken hours.
        _refuse_what_is_there(store, now, schema, options)
        if options.keeps_data and not plan.extends and now.data.keys() - before.data.keys():
            # The plan is for a folder without rows, so it would delete them.
            raise OSError(f"files were added to {store.folder.name} during the write; try again")
        if plan.extends and not staged and not schema_files:
            return
        for name, content in schema_files.values():
            store.put(f"{staging.path}/{name}", content)
        kept = _kept(now, plan, options, folders, staged)
        _commit(transaction, now, kept, staged, schema_files, options.mode == "overwrite")


def refuse_if_filled(output_path: PathLike, storage_options: Mapping[str, Any] | None) -> None:
    """Raise if a folder holds data, before the work that would write to it."""
    folder = store_for(locate(output_path, storage_options or {})).folder
    refuse_if_inside_table(folder)
    contents = contents_of(folder)
    if contents.data or contents.unclear:
        raise FileExistsError(f"{folder.name} holds data; remove it, or name another folder")


@contextmanager
def _looking_at(contents: Contents) -> Iterator[None]:
    """Tell a file that another write has just moved from one that is damaged."""
    try:
        yield
    except UnreadableFileError:
        if contents_of(folder := contents.commit.folder).commit == contents.commit:
            raise
        raise OSError(f"another write to {folder.name} is under way; try again") from None


def _cast(table: LazyTable, schema: Schema, options: WriteOptions) -> tuple[LazyTable, Schema]:
    schema = schema.copy()
    for argument, names in (("dtypes", options.dtypes), ("partition_on", options.partition_on)):
        if unknown := [name for name in names if name not in schema]:
            raise ValueError(f"{argument} names {unknown}, which the dataset does not have")
    for name, dtype in options.dtypes.items():
        schema[name] = _retyped(schema[name], dtype)
    table = conformed(table, schema, across_kinds=True)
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


def _refuse_what_is_there(
    store: Store, contents: Contents, schema: Schema, options: WriteOptions
) -> None:
    name, commit = store.folder.name, contents.commit
    if contents.unclear:
        raise FileExistsError(
            f"it is not clear what belongs to the dataset in {name}: {contents.unclear}; "
            "move that away, or write to another folder"
        )
    if options.keeps_data and contents.leftovers:  # The write would make them part of the data.
        path, listing = min(contents.leftovers.items())
        raise FileExistsError(
            f"{path} in {name} is not in {listing}; delete such files, or that list to keep "
            "their rows"
        )
    if options.mode != "error":
        return
    if contents.data:
        if commit.manifest and commit.waiting:  # A retry after a kill is refused, but tidies up.
            finish(store, commit.manifest)
        raise FileExistsError(f"{name} holds data; pass mode='overwrite' or mode='append'")
    if SCHEMA_PBTXT in contents.paths and loads(store.folder.child(SCHEMA_PBTXT).read()) != schema:
        raise FileExistsError(f"{name} holds another {SCHEMA_PBTXT}; pass mode='overwrite'")


def _plan(table: LazyTable, schema: Schema, before: Contents, options: WriteOptions) -> _Plan:
    if not options.keeps_data:
        return _Plan(table, schema)
    name, stored = before.commit.folder.name, before.commit.schema_file
    extends = bool(before.data) and not appending.is_placeholder(before.data)
    if extends:
        appending.refuse_other_layout(before.data, options.partition_on)
    if stored:
        return _Plan(appending.fitted(table, old := parsed(stored), name), old, True, extends)
    if before.data:
        appending.refuse_other_columns(before.data, schema, name)
    return _Plan(table, schema, False, extends)


def _schema_files(
    plan: _Plan, before: Contents, options: WriteOptions
) -> dict[str, tuple[str, bytes]]:
    """Return the schema files to write, each with its staged name and its content."""
    files = {}
    stored = before.commit.schema_file
    if not (plan.is_stored and stored and split_chain(stored.name)[0].endswith(".json")):
        files[SCHEMA_JSON] = "schema-json", dumps(plan.schema, "json", "tfmd")
    if options.write_pbtxt:
        files[SCHEMA_PBTXT] = "schema-pbtxt", dumps(plan.schema, "text", "tfmd")
    return files


def _audits(
    plan: _Plan, own: Schema, options: WriteOptions, stack: ExitStack
) -> tuple[Audit | None, list[Audit]]:
    """Return the audit that keeps the folder's schema true, if one must, and all the audits."""
    found, binds = plan.table.arrow_schema, plan.is_stored or plan.extends
    schemas = [plan.schema] if binds or options.check else []
    schemas += [own] if options.check and own != plan.schema else []
    audits = [Audit(schema, found, options.check) for schema in schemas]
    for audit in audits:
        stack.push(audit)
    return audits[0] if binds else None, audits


def _count_old_rows(audit: Audit, plan: _Plan, kept: Mapping[str, DataFile]) -> None:
    """Read as much of the rows that stay as it takes to know that the schema holds for all."""
    schema = plan.schema
    names = whole_table_columns(schema) if plan.is_stored else schema.column_names
    if kept and (names or schema.min_rows or schema.max_rows is not None):
        table = parquet_table(kept.values(), schema)
        audit.add_stored(table, [name for name in names if name in table.arrow_schema.names])


def _kept(
    contents: Contents,
    plan: _Plan,
    options: WriteOptions,
    folders: HiveFolders | None,
    staged: Sequence[StagedFile],
) -> dict[str, DataFile]:
    """Return the data files that stay."""
    if not plan.extends:
        return {}
    if folders is None or options.mode == "append":
        return contents.data
    filled = {file.folder for file in staged}
    return {p: file for p, file in contents.data.items() if folders.respelled(file) not in filled}


def _commit(
    transaction: Transaction,
    now: Contents,
    kept: Mapping[str, DataFile],
    staged: Sequence[StagedFile],
    schema_files: Mapping[str, tuple[str, bytes]],
    replaces_schema: bool,
) -> None:
    store = transaction.staging.store
    numbered = enumerate(staged, now.next_part_number() if kept else 0)
    new = {f"{file.folder}/part_{n}.parquet".lstrip("/"): file for n, file in numbered}
    moves = {path: name for path, (name, _) in schema_files.items()}
    moves |= {path: file.name for path, file in new.items()}
    replaced = dict.fromkeys(path for path in now.data if path not in kept)
    stale = [SCHEMA_PBTXT] if SCHEMA_PBTXT in now.paths and replaces_schema else []
    removals = [path for path in (*stale, *now.sidecars(replaced), *replaced) if path not in moves]
    found = along(store, [*removals, *moves])
    folders = {folder for path in moves for folder in folders_above(path)}
    for path in sorted(found.keys() & {*moves, *folders}):
        if (found[path].kind == "folder") != (path in folders):
            raise FileExistsError(f"{store.folder.child(path).name} is in the way of the write")
    if store.ignores_case():
        refuse_case_twins(sorted(folders), found)
    files = {path: file.size for path, file in kept.items()}
    files |= {path: file.size for path, file in new.items()}
    transaction.commit(files, moves, removals, now.others)
