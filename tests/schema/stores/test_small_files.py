"""Where schema files live: local folders, memory and S3."""

import json
import os
import subprocess
import sys
import traceback
import uuid
import zipfile

import pytest

from merlin_schema import ColumnSchema, Schema
from merlin_schema.dialects import dumps, load, save
from merlin_schema.stores.small_files import find_schema_file

OLD = Schema([ColumnSchema("item", ["item", "id"], dtype="int64")])
NEW = Schema(["other"])


@pytest.fixture(params=["path", "file", "memory", "s3"])
def folder(request, tmp_path):
    if request.param == "s3":
        bucket = request.getfixturevalue("s3")
        return f"{bucket.url}/out", bucket.options
    urls = {"file": f"file://{tmp_path.as_posix()}", "memory": f"memory://{uuid.uuid4().hex}"}
    return f"{urls.get(request.param, tmp_path)}/out", None


def test_a_schema_goes_there_and_back(folder):
    url, options = folder
    for suffix in (".pbtxt", ".json", ".pb"):
        for schema in (NEW, OLD):
            save(schema, f"{url}/new/folders/s{suffix}", storage_options=options)
            assert load(f"{url}/new/folders/s{suffix}", options) == schema
    with pytest.raises(FileNotFoundError, match=r"absent\.json"):
        load(f"{url}/absent.json", options)


def test_a_folder_gives_its_own_schema_and_never_its_parents(folder):
    url, options = folder
    save(NEW, f"{url}/schema.pbtxt", storage_options=options)
    assert load(url, options) == NEW
    save(OLD, f"{url}/.merlin/schema.json", "tfmd", options)
    assert load(f"{url}/", options) == OLD
    assert find_schema_file(url, options).endswith("schema.json")
    save(NEW, f"{url}/inner/other.json", storage_options=options)
    assert find_schema_file(f"{url}/inner", options) is None
    with pytest.raises(FileNotFoundError, match=r"schema\.pbtxt"):
        load(f"{url}/inner", options)


def test_a_schema_that_cannot_be_written_leaves_the_old_file(folder):
    url, options = folder
    save(OLD, f"{url}/s.json", storage_options=options)
    with pytest.raises(ValueError, match="surrogate"):
        save(Schema(["\ud800"]), f"{url}/s.json", storage_options=options)
    assert load(f"{url}/s.json", options) == OLD


def test_a_refused_upload_leaves_the_old_object(s3):
    url = f"{s3.url}/s.json"
    save(OLD, url, storage_options=s3.options)
    bucket = s3.url.removeprefix("s3://")
    rule = {"Effect": "Deny", "Principal": "*", "Action": "s3:PutObject"}
    statement = {**rule, "Resource": f"arn:aws:s3:::{bucket}/*"}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    s3.filesystem.call_s3("put_bucket_policy", Bucket=bucket, Policy=policy)
    with pytest.raises(OSError, match=r"s\.json"):
        save(NEW, url, storage_options=s3.options)
    s3.filesystem.call_s3("delete_bucket_policy", Bucket=bucket)
    assert load(url, s3.options) == OLD


def test_another_writers_change_is_seen(s3):
    save(OLD, f"{s3.url}/d/schema.pbtxt", storage_options=s3.options)
    assert load(f"{s3.url}/d", s3.options) == OLD
    s3.filesystem.pipe_file(f"{s3.url}/d/.merlin/schema.json", dumps(NEW, "json"))
    assert load(f"{s3.url}/d", s3.options) == NEW


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    save(OLD, tmp_path / "s.pbtxt")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*s\.pbtxt"):
        save(NEW, tmp_path / "s.pbtxt")
    assert load(tmp_path / "s.pbtxt") == OLD
    assert os.listdir(tmp_path) == ["s.pbtxt"]


@pytest.mark.skipif(os.name == "nt", reason="links and modes are POSIX's")
def test_saving_keeps_links_and_permissions(tmp_path):
    real, link = tmp_path / "real.json", tmp_path / "link.json"
    save(OLD, real)
    real.chmod(0o640)
    link.symlink_to(real)
    save(NEW, link)
    assert (link.is_symlink(), real.stat().st_mode & 0o777, load(real)) == (True, 0o640, NEW)


def test_a_chained_url_reaches_a_folder_in_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("d/schema.pbtxt", dumps(OLD, "text"))
    assert load(f"zip://d::file://{tmp_path.as_posix()}/a.zip") == OLD


def test_errors_show_no_credentials(s3):
    secret = uuid.uuid4().hex
    attempts = [
        lambda: load(f"memory://user:{secret}@host/absent.json"),
        lambda: load(f"nosuchprotocol://user:{secret}@host/s.json"),
        lambda: save(OLD, f"memory://user:{secret}@host/s.txt"),
        lambda: save(OLD, f"{s3.url}-absent/s.json", None, {**s3.options, "secret": secret}),
    ]
    for attempt in attempts:
        with pytest.raises((OSError, ValueError)) as raised:
            attempt()
        assert secret not in "".join(traceback.format_exception(raised.value))


def test_wrong_arguments_are_named(tmp_path):
    with pytest.raises(ValueError, match=r"\.pbtxt, \.json or \.pb"):
        save(OLD, tmp_path / "s.toml")
    with pytest.raises(ValueError, match="'native', 'tfmd', 'odcs', 'json-schema' or 'sql'"):
        save(OLD, tmp_path / "s.json", "merlin")
    with pytest.raises(TypeError, match="first argument"):
        save(tmp_path / "s.json", OLD)
    assert os.listdir(tmp_path) == []


def test_a_local_file_loads_without_the_slow_imports(tmp_path):
    save(OLD, tmp_path / "s.pbtxt", "tfmd")
    script = "import sys, merlin_schema.dialects as f; f.load(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "s.pbtxt"], text=True
    )
    slow = {"fsspec", "jsonschema", "google.protobuf.json_format", "pandas"}
    assert slow.intersection(loaded.split()) == set()
