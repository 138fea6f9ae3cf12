"""Which format a file has, and the reader for it."""

import re
from pathlib import PurePosixPath
from typing import cast

from merlin_io.discovery.data_file import DataFile
from merlin_io.formats.compression import COMPRESSION_SUFFIXES, compression_of, open_decompressed
from merlin_io.formats.reader import EmptyFileError, Reader, ReadOptions, UnreadableFileError
from merlin_io.formats.registry import FORMATS, Builtin, reader_of
from merlin_schema import tfdv_statistics
from merlin_schema.charsets import wide_encoding

_BUILTIN = {name: cast(Builtin, FORMATS[name]) for name in FORMATS.builtin}
_ENGINES = {alias: name for name, format in _BUILTIN.items() for alias in (name, *format.aliases)}
_SUFFIXES = _ENGINES | {suffix: name for name, f in _BUILTIN.items() for suffix in f.suffixes}
_SIGNATURES = {name: format.signature for name, format in _BUILTIN.items() if format.signature}

_CONVERT = "convert it to Parquet or CSV"
_SCHEMA = ("a schema file, not data", "give it as the schema")
# What a file is instead, the way out, and then its signature and its suffixes.
_OTHER_BINARIES = [
    ("a spreadsheet", "export the sheet as CSV", rb"\xd0\xcf\x11\xe0", "xls xlsx xlsm xlsb ods"),
    ("a Python pickle", _CONVERT, rb"\x80[\x02-\x05][\x95(\]}c)]", "pkl pickle joblib"),
    ("a NumPy file", _CONVERT, rb"\x93NUMPY", "npy npz"),
    ("an HDF5 file", _CONVERT, rb"\x89HDF", "h5 hdf5"),
    ("a database", _CONVERT, rb"SQLite format 3\0|.{8}DUCK", "sqlite duckdb"),
    ("a PDF document", _CONVERT, rb"%PDF-", "pdf"),
    ("a tar archive", "unpack it, and give the folder", rb".{257}ustar(\0|  \0)", "tar tgz"),
    ("a 7z or RAR archive", "unpack it", rb"7z\xbc\xaf|Rar!\x1a", "7z rar"),
    ("a Snappy stream", "decompress it", rb"\xff\x06\0\0sNaPpY", "snappy sz"),
    (*_SCHEMA, rb"(?!)", "pb"),
]
_OTHER_TEXTS = [
    ("a Git LFS pointer", "run `git lfs pull`", r"version https://git-lfs", ""),
    ("an HTML or XML document", _CONVERT, r"(?i)<(!doctype|html[\s>]|\?xml)", "html xml"),
    (
        *_SCHEMA,
        r"((#|\w+:).*\n\s*)*(feature|column|string_domain)\s*:?\s*\{\s*(#|\w+\s*[:{])",
        "pbtxt textproto txtpb avsc",
    ),
]
_JSON_SCHEMA = re.compile(r'"(feature|column)s?"\s*:\s*\[\s*\{')
_TFMD_TYPE = re.compile(r'"type"\s*:\s*"(INT|FLOAT|BYTES|STRUCT)"')
_JSON = re.compile(r'\{\s*["}]|\[\s*[{\]]')
_NOT_IN_TEXT = re.compile(r"[\x00\x04-\x08\x0e-\x19]")  # Hive separates with \x01 to \x03
# As in `data_tfrecord-00000-of-00012.gz`. Only an empty or damaged file needs its name.
_TFX_SHARD = re.compile(r"(tfrecords?|transformed_examples)-\d+(-of-\d+)?$")
_HEAD_BYTES = 4096


def format_of(file: DataFile, engine: str | None = None) -> str:
    """Return the name of a file's format, such as `parquet` or `csv`.

    An `engine` settles it, and so does the suffix `.parquet` or `.pq`. Otherwise the content
    decides, and then the suffix.

    Raises:
        UnreadableFileError: The file is of some other kind, which the message names.
        ValueError: There is no such engine.
    """
    if engine is not None:
        if (name := _ENGINES.get(engine.lower(), engine)) not in FORMATS:
            known = ", ".join(dict.fromkeys([*_ENGINES, *FORMATS]))
            raise ValueError(f"unknown engine {engine!r}; choose from {known}")
        suspect = name == "parquet" and file.name.lower().endswith(tuple(COMPRESSION_SUFFIXES))
        if suspect and (compression := compression_of(file.head(_HEAD_BYTES))):
            raise _wrapped_parquet(compression)
        return name
    if file.name.lower().endswith((".parquet", ".pq")):
        return "parquet"
    head = file.head(_HEAD_BYTES)
    if compression := compression_of(head, file.name):
        with open_decompressed(file) as content:
            head = content.read(_HEAD_BYTES)
        if compression_of(head):
            raise UnreadableFileError("the file is compressed twice", "decompress it once")
    format = _format_of_content(head, PurePosixPath(file.name.lower()))
    if compression and format == "parquet":
        raise _wrapped_parquet(compression)
    return format


def open_reader(file: DataFile, options: ReadOptions) -> Reader:
    """Return the reader for a file, in whichever format it has."""
    if file.entry:
        from merlin_io.formats.parquet.table_files import TableFileReader, UnopenedFiles

        is_placeholder = not file.size and file.entry.rows == 0  # Of a table without files.
        return UnopenedFiles([file.entry]) if is_placeholder else TableFileReader(file)
    return reader_of(format_of(file, options.engine), file, options)


def _wrapped_parquet(compression: str) -> UnreadableFileError:
    return UnreadableFileError(
        f"this is Parquet wrapped in {compression}, which hides its footer",
        "decompress it; Parquet compresses its own pages",
    )


def _format_of_content(head: bytes, path: PurePosixPath) -> str:
    if path.suffix in COMPRESSION_SUFFIXES:
        path = path.with_suffix("")
    suffix = path.suffix[1:]
    claimed = _SUFFIXES.get(suffix) or ("tfrecord" if _TFX_SHARD.search(path.name) else None)
    if tfdv_statistics.is_tfdv_statistics(head):
        raise UnreadableFileError(f"this is {tfdv_statistics.KIND}, not data", tfdv_statistics.HELP)
    text = head.decode(wide_encoding(head) or "utf-8", "replace").removeprefix("\ufeff")
    binary = _NOT_IN_TEXT.search(text) is not None
    for format, signature in _SIGNATURES.items():
        # A header may start with the same letters, as `ORCID,name` does.
        found = re.match(signature, head)
        if found and (binary or claimed == format or found.end() == len(head)):
            return format
    for name, plugin in () if claimed else FORMATS.items():
        its_suffixes = [own.lower().removeprefix(".") for own in plugin.suffixes]
        has_signature = plugin.signature and re.match(plugin.signature, head, re.DOTALL)
        if name not in _BUILTIN and (has_signature or suffix in its_suffixes):
            return name
    if binary:
        for kind, help, signature, _ in _OTHER_BINARIES:
            if re.match(signature, head, re.DOTALL):
                raise UnreadableFileError(f"this is {kind}", help)
    elif format_of_text := _format_of_text(text.lstrip(), path, claimed):
        return format_of_text
    if claimed:
        return claimed
    for kind, help, _, suffixes in _OTHER_BINARIES:
        if suffix in suffixes.split():
            raise UnreadableFileError(f"this is {kind}", help)
    if not head:
        raise EmptyFileError("the file is empty", "write it again, or remove it")
    if binary:
        raise UnreadableFileError(
            "this is not Parquet, Arrow, ORC, Avro, TFRecord, CSV or JSON Lines, "
            "or its start is damaged",
            "if it is not data, name the data files with a glob",
        )
    return "csv"


def _format_of_text(text: str, path: PurePosixPath, claimed: str | None) -> str | None:
    for kind, help, signature, suffixes in _OTHER_TEXTS:
        if re.match(signature, text) or path.suffix[1:] in suffixes.split():
            raise UnreadableFileError(f"this is {kind}", help)
    first_line, line_break, _ = text.partition("\n")
    if _JSON.match(text):
        unlike_rows = "schema" in path.name or first_line.strip() == "{" or _TFMD_TYPE.search(text)
        if unlike_rows and _JSON_SCHEMA.search(text):
            raise UnreadableFileError(f"this is {_SCHEMA[0]}", _SCHEMA[1])
        # The first cell of a headerless table may hold JSON.
        if claimed != "csv" or first_line.rstrip().endswith(tuple("{}[]")):
            return "jsonl"
    return "csv" if line_break and claimed in _SIGNATURES else None
