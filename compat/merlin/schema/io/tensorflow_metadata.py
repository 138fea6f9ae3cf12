"""Reading and writing `schema.pbtxt` and `schema.json`."""

import os
from importlib import import_module
from typing import Any, Self

import fsspec

import merlin_schema
from merlin.schema.io import proto_utils
from merlin.schema.schema import Schema

SCHEMA_PBTXT_FILE_NAME = "schema.pbtxt"
SCHEMA_JSON_FILE_NAME = "schema.json"

_Path = str | os.PathLike[str]


class TensorflowMetadata:
    """A schema on its way to or from a file.

    Args:
        schema: A TensorFlow Metadata `Schema` message of protobuf or betterproto, or a `Schema`.
    """

    def __init__(self, schema: Any = None) -> None:
        is_ours = isinstance(schema, merlin_schema.Schema)
        self._message = None if is_ours else schema
        self._schema = Schema(schema if is_ours else None).to_native()

    @classmethod
    def from_merlin_schema(cls, schema: merlin_schema.Schema) -> Self:
        """Return the metadata for a schema."""
        return cls(Schema(schema))

    @classmethod
    def from_json(cls, json: str | bytes) -> Self:
        """Return the metadata in JSON text."""
        return cls.from_merlin_schema(merlin_schema.loads(json))

    @classmethod
    def from_proto_text(cls, proto_text: str) -> Self:
        """Return the metadata in protobuf text."""
        return cls.from_merlin_schema(merlin_schema.loads(proto_text))

    @classmethod
    def from_json_file(cls, path: _Path, file_name: str = SCHEMA_JSON_FILE_NAME) -> Self:
        """Return the metadata in a file, or in the file `file_name` of a folder."""
        return cls.from_merlin_schema(_read(path, file_name))

    @classmethod
    def from_proto_text_file(cls, path: _Path, file_name: str = SCHEMA_PBTXT_FILE_NAME) -> Self:
        """Return the metadata in a file, or in the file `file_name` of a folder."""
        return cls.from_merlin_schema(_read(path, file_name))

    @property
    def proto_schema(self) -> Any:
        """The message, as the package tensorflow-metadata declares it. Edits to it count."""
        if self._message is None:
            try:
                messages = import_module("tensorflow_metadata.proto.v0.schema_pb2")
            except ModuleNotFoundError as error:
                raise ImportError(
                    "proto_schema needs `pip install tensorflow-metadata`; "
                    "to_merlin_schema() gives the same facts without it"
                ) from error
            self._message = messages.Schema.FromString(self._encoded("binary"))
        return self._message

    @proto_schema.setter
    def proto_schema(self, message: Any) -> None:
        self._message = message

    def to_merlin_schema(self) -> Schema:
        """Return the schema."""
        return Schema(self._current())

    def to_json(self) -> str:
        """Return what `schema.json` holds."""
        return self._encoded("json").decode()

    def to_proto_text(self) -> str:
        """Return what `schema.pbtxt` holds."""
        return self._encoded("text").decode()

    def to_json_file(self, path: _Path, file_name: str = SCHEMA_JSON_FILE_NAME) -> None:
        """Write JSON to the file `file_name` of a folder."""
        self._write(_joined(path, file_name), ".json")

    def to_proto_text_file(self, path: _Path, file_name: str = SCHEMA_PBTXT_FILE_NAME) -> None:
        """Write protobuf text to the file `file_name` of a folder."""
        self._write(_joined(path, file_name), ".pbtxt")

    def copy(self, **kwargs: Any) -> Self:
        """Return a copy, in which these fields of the message are replaced."""
        if not kwargs:
            return self.from_merlin_schema(self._current())
        return type(self)(proto_utils.copy_better_proto_message(self.proto_schema, **kwargs))

    def _current(self) -> merlin_schema.Schema:
        if self._message is None:
            return self._schema
        data = self._message.SerializeToString()
        return merlin_schema.loads(data) if data else merlin_schema.Schema()

    def _encoded(self, encoding: str) -> bytes:
        return merlin_schema.dumps(self._current(), encoding, "tfmd")

    def _write(self, file: str, suffix: str) -> None:
        if file.endswith(suffix):
            merlin_schema.save(self._current(), file, "tfmd")
        else:  # `save` would take the encoding from the name.
            content = self._encoded(suffix)
            with fsspec.open(file, "wb") as opened:
                opened.write(content)


def _joined(folder: _Path, name: str) -> str:
    return f"{os.fspath(folder).removesuffix('/')}/{name}" if os.fspath(folder) else name


def _read(path: _Path, file_name: str) -> merlin_schema.Schema:
    filesystem, inner = fsspec.core.url_to_fs(os.fspath(path))
    try:
        return merlin_schema.load(path if filesystem.isfile(inner) else _joined(path, file_name))
    except FileNotFoundError as error:
        raise ValueError(f"Path is not file: {error.filename}") from None
