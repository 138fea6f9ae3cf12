"""Real tables of both kinds behind one interface, with the commits that only Spark would make."""

import base64
import json
import struct
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

_BASE85 = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
_Z85 = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"


def roaring(positions):
    """Return positions as the 64-bit bitmap that both formats' deletion vectors hold."""
    from pyroaring import BitMap

    return struct.pack("<qi", 1, 0) + BitMap(positions).serialize()


class Delta:
    """A Delta Lake table. With `evolving`, it has column mapping and deletion vectors."""

    def __init__(self, folder, schema, partition_by=(), evolving=False):
        from deltalake import DeltaTable

        self.path, self._deleted = Path(folder), {}
        features = {"delta.columnMapping.mode": "name", "delta.enableDeletionVectors": "true"}
        DeltaTable.create(
            folder,
            schema,
            partition_by=list(partition_by),
            configuration=features if evolving else None,
        )

    @property
    def table(self):
        from deltalake import DeltaTable

        return DeltaTable(self.path)

    @property
    def snapshot(self):
        return self.table.version()

    def scan(self):
        rows = pa.table(self.table.scan())
        return rows.cast(pa.schema(self.table.schema().to_arrow())).replace_schema_metadata()

    def append(self, rows, mode="append"):
        from deltalake import WriterProperties, write_deltalake

        small = WriterProperties(max_row_group_size=4) if len(rows) < 100 else None
        write_deltalake(self.path, rows, mode=mode, writer_properties=small)

    def overwrite(self, rows):
        self.append(rows, "overwrite")

    def delete(self, predicate):
        self.table.delete(predicate)

    def compact(self):
        if "delta.columnMapping.mode" in self.table.metadata().configuration:
            self.overwrite(self.scan())  # deltalake cannot optimize such a table.
        else:
            self.table.optimize.compact()
        self.table.create_checkpoint()

    def rename(self, old, new):
        self.edit_fields(
            lambda fields: next(f for f in fields if f["name"] == old).update(name=new)
        )

    def edit_fields(self, edit):
        metadata = self.actions("metaData")[-1]
        schema = json.loads(metadata["schemaString"])
        edit(schema["fields"])
        self.commit({"metaData": metadata | {"schemaString": json.dumps(schema)}})

    def files(self):
        """Return the path and the rows of each live file."""
        adds = pa.table(self.table.get_add_actions()).select(["path", "num_records"])
        return sorted((add["path"], add["num_records"]) for add in adds.to_pylist())

    def delete_positions(self, path, positions):
        add = [add for add in self.actions("add") if add["path"] == path][-1]
        deleted = self._deleted.setdefault(path, set())
        deleted.update(positions)
        data = struct.pack("<i", 1681511377) + roaring(deleted)
        text = base64.b85encode(data, pad=True).translate(bytes.maketrans(_BASE85, _Z85)).decode()
        vector = {"storageType": "i", "pathOrInlineDv": text}
        vector |= {"sizeInBytes": len(data), "cardinality": len(deleted)}
        removed = {"path": path, "dataChange": True, "deletionVector": add.get("deletionVector")}
        self.commit({"remove": removed}, {"add": add | {"deletionVector": vector}})

    def actions(self, kind):
        lines = (
            line
            for p in sorted(self.path.glob("_delta_log/*.json"))
            for line in p.read_text().splitlines()
        )
        return [action[kind] for action in map(json.loads, lines) if kind in action]

    def commit(self, *actions):
        version = len(list(self.path.glob("_delta_log/*.json")))
        (self.path / f"_delta_log/{version:020}.json").write_text(
            "\n".join(map(json.dumps, actions))
        )


class Iceberg:
    """An Iceberg table in a catalog on SQLite."""

    def __init__(self, folder, schema, partition_by=(), evolving=True):
        from pyiceberg.catalog.sql import SqlCatalog

        self.path = Path(folder)
        self.catalog_uri = f"sqlite:///{folder}.db"
        catalog = SqlCatalog("local", uri=self.catalog_uri)
        catalog.create_namespace("n")
        self.table = catalog.create_table("n.t", schema, location=self.path.as_uri())
        for name in partition_by:
            self.table.update_spec().add_identity(name).commit()

    @property
    def snapshot(self):
        return self.table.metadata.current_snapshot_id

    def scan(self):
        return self.table.scan().to_arrow()

    def append(self, rows):
        self.table.append(rows)

    def overwrite(self, rows):
        self.table.overwrite(rows)

    def delete(self, predicate):
        self.table.delete(predicate)

    def compact(self):
        self.overwrite(self.scan())

    def rename(self, old, new):
        self.table.update_schema().rename_column(old, new).commit()

    def files(self):
        """Return the path and the rows of each live file."""
        tasks = sorted(self.table.scan().plan_files(), key=lambda task: task.file.file_path)
        return [(task.file.file_path, task.file.record_count) for task in tasks]

    def delete_positions(self, path, positions):
        (file,) = (t.file for t in self.table.scan().plan_files() if t.file.file_path == path)
        deletes = self.path / f"data/{uuid.uuid4()}-deletes.parquet"
        rows = {"file_path": [path] * len(positions), "pos": sorted(positions)}
        pq.write_table(pa.table(rows), deletes)
        self.add_file(deletes, content=1, partition=file.partition)

    def add_file(self, path, content, format="PARQUET", partition=()):
        """Commit a data or delete file that pyiceberg would not write."""
        from pyiceberg import manifest
        from pyiceberg.table.snapshots import Operation, Snapshot, Summary
        from pyiceberg.table.update import AddSnapshotUpdate, SetSnapshotRefUpdate
        from pyiceberg.typedef import Record

        class Writer(manifest.ManifestWriterV2):
            def content(self):
                return manifest.ManifestContent(min(content, 1))

        table, id = self.table, uuid.uuid4().int >> 65
        parent, number = table.current_snapshot(), table.metadata.next_sequence_number()
        file = manifest.DataFile.from_args(
            content=manifest.DataFileContent(content),
            file_path=path.as_uri(),
            file_format=manifest.FileFormat(format),
            partition=partition or Record(),
            record_count=1,
            file_size_in_bytes=path.stat().st_size,
        )
        own, listed = (f"{table.location()}/metadata/{id}-{n}.avro" for n in ("m0", "list"))
        with Writer(table.spec(), table.schema(), table.io.new_output(own), id, "null") as writer:
            writer.add(manifest.ManifestEntry.from_args(snapshot_id=id, data_file=file))
        output = table.io.new_output(listed)
        with manifest.write_manifest_list(
            2, output, id, parent.snapshot_id, number, "null"
        ) as each:
            each.add_manifests([writer.to_manifest_file(), *parent.manifests(table.io)])
        snapshot = Snapshot(
            snapshot_id=id,
            parent_snapshot_id=parent.snapshot_id,
            sequence_number=number,
            manifest_list=listed,
            summary=Summary(Operation.DELETE, **parent.summary.additional_properties),
            schema_id=table.schema().schema_id,
        )
        main = SetSnapshotRefUpdate(ref_name="main", type="branch", snapshot_id=id)
        table.catalog.commit_table(table, (), (AddSnapshotUpdate(snapshot=snapshot), main))
        table.refresh()


def table_of(kind, folder, rows, **options):
    """Return a new table with these rows."""
    table = kind(folder / "t", rows.schema, **options)
    if len(rows):
        table.append(rows)
    return table


def in_any_order(rows):
    """Return a table's rows in a form that compares equal, NaN included."""
    return sorted(map(repr, rows.to_pylist()))
