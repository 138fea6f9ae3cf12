import uuid

import fsspec
import pyarrow as pa
import pytest

from merlin_io import Dataset, Serial


class Folder:
    """A place to write to, on any filesystem."""

    def __init__(self, url, options=None):
        self.url, self.options = url, options or {}
        self.filesystem, self.root = fsspec.core.url_to_fs(url, **self.options)

    def __truediv__(self, name):
        return Folder(f"{self.url}/{name}", self.options)

    def write(self, data, schema=None, npartitions=None, **options):
        if not isinstance(data, Dataset):
            data = Dataset(pa.table(data), schema=schema, npartitions=npartitions)
        data.to_parquet(self.url, storage_options=self.options, **options)

    def open(self, **options):
        return Dataset(self.url, storage_options=self.options, **options)

    def read(self):
        return self.open().to_arrow().to_pydict()

    def put(self, name, content=b"x"):
        if not self.options:
            self.filesystem.makedirs(f"{self.root}/{name}".rpartition("/")[0], exist_ok=True)
        self.filesystem.pipe_file(f"{self.root}/{name}", content)

    def names(self):
        self.filesystem.invalidate_cache()
        return sorted(path[len(self.root) + 1 :] for path in self.filesystem.find(self.root))

    def parts(self):
        return [name for name in self.names() if name.endswith(".parquet")]

    def contents(self):
        return {name: self.filesystem.cat_file(f"{self.root}/{name}") for name in self.names()}


@pytest.fixture
def disk(tmp_path):
    return Folder((tmp_path / "out").as_posix())


@pytest.fixture
def memory():
    return Folder(f"memory://{uuid.uuid4().hex}/out")


@pytest.fixture
def bucket(s3_endpoint):
    """A folder in a new bucket. Unlike `s3` it reuses one client, which is slow to make."""
    options = {"endpoint_url": s3_endpoint, "key": "dummy-key", "secret": "dummy-secret"}
    folder = Folder(f"s3://bucket-{uuid.uuid4().hex}/out", options)
    folder.filesystem.mkdir(folder.root.partition("/")[0])
    return folder


@pytest.fixture(params=["disk", "memory", "bucket"])
def folder(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["disk", "bucket"])
def durable(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["serial", "cluster"])
def scheduler(request):
    if request.param == "cluster":
        yield request.getfixturevalue("client")
    else:
        with Serial():
            yield None
