import json
import uuid

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset


class Folder:
    """A folder on any filesystem, to fill by hand as another engine would."""

    def __init__(self, url, options=None):
        self.url, self.options = url, options or {}
        self.filesystem, self.root = fsspec.core.url_to_fs(url, **self.options)

    def put(self, name, content=b""):
        if not self.options:
            self.filesystem.makedirs(f"{self.root}/{name}".rpartition("/")[0], exist_ok=True)
        self.filesystem.pipe_file(f"{self.root}/{name}", content)

    def put_json(self, name, *objects, start=""):
        self.put(name, (start + "\n".join(map(json.dumps, objects))).encode())

    def put_rows(self, name, *values):
        table, sink = pa.table({"x": values}), pa.BufferOutputStream()
        if name.endswith(".arrow"):
            with pa.ipc.new_stream(sink, table.schema) as writer:
                writer.write_table(table)
        else:
            pq.write_table(table, sink)
        self.put(name, sink.getvalue().to_pybytes())

    def open(self, *paths, **options):
        urls = [f"{self.url}/{path}" for path in paths or [""]]
        return Dataset(urls, storage_options=self.options, **options)

    def values(self, *paths):
        return sorted(self.open(*paths).to_arrow()["x"].to_pylist())

    def write(self, path, rows, **options):
        Dataset(rows).to_parquet(f"{self.url}/{path}", storage_options=self.options, **options)

    def names(self):
        self.filesystem.invalidate_cache()
        return sorted(path[len(self.root) + 1 :] for path in self.filesystem.find(self.root))


@pytest.fixture
def disk(tmp_path):
    return Folder(tmp_path.as_posix())


@pytest.fixture
def bucket(s3_endpoint):
    options = {"endpoint_url": s3_endpoint, "key": "dummy-key", "secret": "dummy-secret"}
    folder = Folder(f"s3://bucket-{uuid.uuid4().hex}", options)
    folder.filesystem.mkdir(folder.root)
    return folder


@pytest.fixture(params=["disk", pytest.param("bucket", marks=pytest.mark.slow)])
def folder(request):
    return request.getfixturevalue(request.param)
