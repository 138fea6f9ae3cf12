import pickle
import zlib
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

from merlin_schema import Profile, profile
from merlin_schema.v1 import profile_pb2
from tests.schema.profiling.tables import EVERY_TYPE, NESTED, many_values

STORED = Path(__file__).parent / "format_1"


@pytest.fixture
def path(tmp_path):
    profile(many_values()).save(tmp_path / "day.pb")
    return tmp_path / "day.pb"


def rewrite(path, change):
    message = profile_pb2.Profile.FromString(path.read_bytes())
    change(message)
    message.ClearField("checksum")
    message.checksum = zlib.crc32(message.SerializeToString())
    path.write_bytes(message.SerializeToString())


@pytest.mark.parametrize("table", [EVERY_TYPE, NESTED, NESTED[:0], many_values(), pa.table({})])
def test_a_profile_comes_back_as_it_was(table, path):
    found = profile(table)
    found.save(path)
    for twin in Profile.load(path), pickle.loads(pickle.dumps(found)):
        assert (twin, twin.to_json()) == (found, found.to_json())
        assert twin + found == found + found


def test_profiles_go_to_s3(s3):
    profile(NESTED).save(f"{s3.url}/day.pb", s3.options)
    assert Profile.load(f"{s3.url}/day.pb", s3.options) == profile(NESTED)


def test_files_of_format_1_keep_their_meaning():
    for name, table in {"every_type": EVERY_TYPE, "nested": NESTED}.items():
        stored = Profile.load(STORED / f"{name}.pb")
        assert stored.to_json() == profile(table).to_json()
    stored = Profile.load(STORED / "many_values.pb")
    assert (stored["price"].max, stored["name"].frequent(1)) == (Decimal("10.99"), [("top", 50)])
    assert stored["id"].quantile(0.5) == 549
    # Today's hashes must be the stored ones, or the same values would count twice.
    twice = stored + profile(many_values())
    assert [c.distinct for c in twice] == pytest.approx([1100, 1100, 1051], rel=0.03)


def test_a_newer_format_is_refused(path):
    rewrite(path, lambda message: setattr(message, "format_version", 2))
    with pytest.raises(ValueError, match=r"format version 2, .* upgrade merlin-schema"):
        Profile.load(path)


def test_any_cut_or_changed_file_is_refused(tmp_path):
    profile({"a": [1, 2], "b": ["x", None]}).save(path := tmp_path / "day.pb")
    whole = path.read_bytes()
    for at in range(len(whole)):
        for content in whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]:
            path.write_bytes(content)
            with pytest.raises(ValueError, match=r"day\.pb is (damaged|not a profile)"):
                Profile.load(path)


@pytest.mark.parametrize(
    "change",
    [
        lambda m: m.column[0].ClearField("summary"),
        lambda m: m.column[0].summary.ClearField("level"),
        lambda m: m.column[0].summary.ClearField("registers"),
        lambda m: m.column[2].summary.ClearField("text"),
        lambda m: setattr(m.column[0], "dtype", "float64"),
        lambda m: setattr(m.column[0], "dtype", "quaternion"),
        lambda m: setattr(m.column[0], "name", "price"),
    ],
)
def test_another_writers_contradictions_are_refused(path, change):
    rewrite(path, change)
    with pytest.raises(ValueError, match=r"is damaged: (?!it was cut)"):
        Profile.load(path)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(OSError, match="No space"):
        profile(NESTED).save(path)
    assert Profile.load(path) == profile(many_values())
    assert list(path.parent.iterdir()) == [path]
