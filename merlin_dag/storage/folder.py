"""The files of a saved workflow, on any fsspec file system."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from google.protobuf import json_format

from merlin_io.discovery.listing import list_names
from merlin_io.discovery.location import PathLike, locate
from merlin_schema import Schema
from merlin_schema.dialects import dumps, loads
from merlin_schema.stores import small_files
from merlin_schema.v1 import workflow_pb2

FORMAT_VERSION = 1
GRAPH_FILE = "workflow.json"
_OWN_FILE = re.compile(r"table-([0-9a-f]{32})\.parquet|schema-([0-9a-f]{32})\.pbtxt")
_EXACT_TYPES = b"merlin_schema.types"
_FROM_NVTABULAR = (
    "; NVTabular's pickles are never loaded. Build the graph again, with "
    "Categorify.from_nvtabular(folder) to keep its codes, and fit the other operators"
)


class Folder:
    """Reads a workflow's files, or stages them in memory and then writes them all."""

    def __init__(self, path: PathLike, storage_options: Mapping[str, Any] | None) -> None:
        self._path, self._options = os.fsdecode(path), storage_options or {}
        self._location = locate(path, self._options)
        self.name = self._location.name
        self._staged: dict[str, bytes] = {}

    def put_table(self, table: pa.Table) -> str:
        """Stage a table, and return its file's name."""
        # Parquet changes some types, such as times in seconds, so they are also stored exactly.
        types = table.schema.remove_metadata().serialize().to_pybytes().hex()
        sink = pa.BufferOutputStream()
        pq.write_table(table.replace_schema_metadata({_EXACT_TYPES: types}), sink)
        return self._put("table", "parquet", sink.getvalue().to_pybytes())

    def put_schema(self, schema: Schema) -> str:
        """Stage a schema, and return its file's name."""
        return self._put("schema", "pbtxt", dumps(schema, "text", "native"))

    def commit(self, graph: workflow_pb2.Workflow) -> None:
        """Write the staged files, then the graph, then remove an earlier save's files."""
        names = self._names()
        if GRAPH_FILE in names and b'"format_version"' not in self._read(GRAPH_FILE):
            raise FileExistsError(f"{self.name} has a {GRAPH_FILE} that is not a saved workflow")
        fields = json_format.MessageToDict(graph, preserving_proto_field_name=True)
        text = json.dumps(fields, indent=1, sort_keys=True, ensure_ascii=False) + "\n"
        for name, data in {**self._staged, GRAPH_FILE: text.encode()}.items():
            small_files.write(small_files.joined(self._path, name), data, self._options)
        for name in names.difference(self._staged):
            if _OWN_FILE.fullmatch(name):
                self._remove(name)

    def graph(self) -> workflow_pb2.Workflow:
        """Return the saved graph."""
        try:
            fields = json.loads(self._read(GRAPH_FILE))
            version = int(fields["format_version"])  # Protobuf's JSON may quote a number.
            if version > FORMAT_VERSION:
                raise NotImplementedError
            if version < 1:
                raise ValueError(f"there is no format version {version}")
            return json_format.ParseDict(fields, workflow_pb2.Workflow())
        except FileNotFoundError:
            advice = _FROM_NVTABULAR * bool({"workflow.pkl", "categories"} & self._names())
            raise FileNotFoundError(f"{self.name} has no {GRAPH_FILE}{advice}") from None
        except NotImplementedError:
            raise ValueError(
                f"the workflow in {self.name} has format version {version}, and this release reads "
                f"up to {FORMAT_VERSION}; upgrade merlin-schema"
            ) from None
        except (ValueError, TypeError, KeyError, RecursionError, json_format.ParseError) as error:
            cause = "it has no format_version" if isinstance(error, KeyError | TypeError) else error
            raise self.damaged(f"{GRAPH_FILE} does not parse: {cause}") from None

    def table(self, name: str) -> pa.Table:
        """Return a stored table."""
        table = pq.ParquetFile(pa.BufferReader(self._verified(name))).read()
        types = bytes.fromhex(table.schema.metadata[_EXACT_TYPES].decode())
        return table.cast(pa.ipc.read_schema(pa.py_buffer(types)))

    def schema(self, name: str) -> Schema:
        """Return a stored schema."""
        return loads(self._verified(name), self._location.child(name).name)

    def damaged(self, cause: str) -> ValueError:
        """Return the error for a folder that no save can have written."""
        return ValueError(f"the workflow in {self.name} is damaged: {cause}")

    def _put(self, kind: str, suffix: str, data: bytes) -> str:
        self._staged[name := f"{kind}-{_digest(data)}.{suffix}"] = data
        return name

    def _verified(self, name: str) -> bytes:
        if not (match := _OWN_FILE.fullmatch(name)):
            raise self.damaged(f"{name!r} is not the name of one of its files")
        try:
            data = self._read(name)
        except FileNotFoundError:
            raise self.damaged(f"{name} is missing; copy the folder as a whole") from None
        # Git on Windows may have changed a text file's line ends.
        for content in (data, data.replace(b"\r\n", b"\n")):
            if _digest(content) in match.groups():
                return content
        raise self.damaged(f"{name} has been changed or cut short")

    def _read(self, name: str) -> bytes:
        return self._location.child(name).read()

    def _names(self) -> set[str]:
        with suppress(FileNotFoundError):
            return set(list_names(self._location))
        return set()

    def _remove(self, name: str) -> None:
        file = self._location.child(name)
        with suppress(FileNotFoundError), file.scrubbing():
            (file.remote.remove if file.filesystem else os.remove)(file.path)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
