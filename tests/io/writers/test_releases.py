"""Each trusted writer's footers describe its data, at the first release we trust and the newest.

MERLIN_SCHEMA_WRITERS names other releases to try, such as "polars==2.3.0 duckdb==1.5.0".
"""

import functools
import os
import re
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from merlin_io.formats.parquet import statistics
from tests.io.writers import awkward, write
from tests.io.writers.evidence import chunks, wrong_answers

HERE = Path(__file__).parent
# By the name in their footers: the packages that hold the first trusted release and the newest.
RELEASES = {
    "parquet-mr": ("pyspark==2.4.0", "pyspark==4.3.0"),
    "parquet-cpp-arrow": ("pyarrow==11.0.0", "pyarrow==27.0.0"),
    "parquet-rs": ("arro3-io==0.2.0", "arro3-io==0.9.1"),
    "delta-rs": ("deltalake==1.7.0", "deltalake==1.7.0"),
    "DuckDB": ("duckdb==1.4.0", "duckdb==2.0.1"),
    "Polars (python)": ("polars==2.1.0", "polars==2.2.0"),
}
FIRST = {first: name for name, (first, _) in RELEASES.items()}
NEWEST_JAVA = RELEASES["parquet-mr"][1]
TRIED = os.environ.get("MERLIN_SCHEMA_WRITERS", "").split() or [
    *dict.fromkeys(sum(RELEASES.values(), ()))
]
# The last release before each of those, and a column that it gets wrong.
FAULTY = {
    "polars==2.0.0": "float64",
    "pyarrow==10.0.1": "string_dictionary",
    "duckdb==1.3.2": "timestamp_s",
}
# Every writer must give bounds for these, or the test would pass on footers that say nothing.
BOUNDED = {"bool", "int8", "float64", "decimal9", "decimal18", "decimal21", "decimal9_list"}
BOUNDED |= {"date32", "time_us", "timestamp_us"}
FILTERED = ("decimal21", "float64", "timestamp_us", "uint64")
# The columns whose types a library's table format does not have.
LACKING = {"deltalake": r"uint|time_|duration|float16|decimal60"}
# Files that PyArrow cannot read. The first has encodings that it lacks for dictionaries; the
# second is cut short by its writer.
UNREADABLE = {"arro3-io": r"string_dictionar\w+\.plain", "pyspark": r"bool_list\.plain"}


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    return awkward.save(tmp_path_factory.mktemp("columns"))


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    """Gives an environment with a release."""

    @functools.cache
    def environment(release):
        library, version = release.split("==")
        is_old_arrow = library == "pyarrow" and int(version.partition(".")[0]) < 16
        packages = [release, "numpy==1.26.4" if is_old_arrow else "numpy==2.4.6"]
        packages += [] if library == "pyarrow" else ["pyarrow==27.0.0"]
        folder = tmp_path_factory.mktemp(library)
        run("uv", "venv", "--no-project", "--python", sys.executable, folder)
        (limits := folder / "build.txt").write_text("pypandoc<1.8")  # For pyspark 2's setup.py.
        run("uv", "pip", "install", "--no-config", "-p", folder, "-b", limits, *packages)
        return folder

    return environment


def java(environment, program, *arguments):
    (jars,) = environment.glob("lib/*/site-packages/pyspark/jars")
    run("java", "-cp", jars / "*", HERE / program, *arguments)


def written_by(release, install, sources, folder):
    """Return the Parquet files that a release makes of the columns."""
    library, environment = release.partition("==")[0], install(release)
    print(run(environment / "bin/python", write.__file__, library, sources, folder))
    if library == "pyspark":
        java(environment, "Copy.java", write.GROUP_ROWS, *sorted(folder.glob("*.source")))
    paths = sorted(folder.glob("*.parquet"))
    return [path for path in paths if not re.fullmatch(UNREADABLE.get(library, ""), path.stem)]


def column_of(path):
    return path.name.partition(".")[0]


def held_by(library, names):
    return {name for name in names if not re.match(LACKING.get(library, "$"), name)}


def assert_sound(library, paths):
    found = {path: chunks(path) for path in paths}
    assert {p.stem: c for p in paths for c in found[p] if not c.is_right} == {}
    bounded = {column_of(p) for p in paths if sum(c.said[1] is not None for c in found[p]) > 3}
    assert held_by(library, BOUNDED) - bounded == set()
    assert any(chunk.said[0] for path in paths for chunk in found[path])
    filtered = {column_of(path): path for path in paths if column_of(path) in FILTERED}
    names = held_by(library, FILTERED)
    assert {name: wrong_answers(filtered[name]) for name in names} == {name: [] for name in names}


def test_every_trusted_writer_has_releases_to_test():
    assert RELEASES.keys() == statistics._WRITERS.keys()


@pytest.mark.slow
@pytest.mark.parametrize("library", ["pyarrow", "polars", "duckdb"])
def test_the_installed_writers_footers_describe_their_data(library, sources, tmp_path):
    some = [sources / f"{name}.arrow" for name in {*BOUNDED, *FILTERED, "string_dictionary"}]
    write.write_all(library, some, tmp_path, most_settings=1)
    assert_sound(library, sorted(tmp_path.glob("*.parquet")))


@pytest.mark.writers
@pytest.mark.parametrize(
    "release", [pytest.param(r, marks=pytest.mark.xdist_group(r)) for r in TRIED]
)
def test_a_trusted_releases_footers_describe_its_data(release, install, sources, tmp_path):
    paths = written_by(release, install, sources, tmp_path)
    library = release.partition("==")[0]
    held = held_by(library, map(column_of, sources.iterdir()))
    assert len(set(map(column_of, paths))) > 0.8 * len(held)
    assert_sound(library, paths)
    if name := FIRST.get(release):
        since = ".".join(map(str, statistics._WRITERS[name].since))
        assert re.match(
            rf"{re.escape(name)} version (v|py-)?{since}\b", pq.read_metadata(paths[0]).created_by
        )


def trust_anyone(monkeypatch):
    monkeypatch.setattr(statistics, "_trust", lambda _: statistics._Trust((0, 0, 0), False))


@pytest.mark.writers
@pytest.mark.parametrize(("release", "column"), FAULTY.items())
def test_an_earlier_release_is_caught_and_so_not_trusted(
    release, column, install, sources, tmp_path, monkeypatch
):
    (alone := tmp_path / "columns").mkdir()
    (alone / f"{column}.arrow").symlink_to(sources / f"{column}.arrow")
    paths = written_by(release, install, alone, tmp_path)
    assert {chunk.said for path in paths for chunk in chunks(path)} == {(None, None, None)}
    assert column not in FILTERED or wrong_answers(paths[0]) == []
    trust_anyone(monkeypatch)
    assert not all(chunk.is_right for path in paths for chunk in chunks(path))
    assert column not in FILTERED or {"v", "from"} == {
        w.split()[0] for w in wrong_answers(paths[0])
    }


@pytest.mark.writers
@pytest.mark.xdist_group(NEWEST_JAVA)  # It is large, so one process installs it.
def test_wrong_statistics_gain_no_trust_when_parquet_mr_copies_them(
    install, sources, tmp_path, monkeypatch
):
    (alone := tmp_path / "polars").mkdir()
    (alone / "float64.arrow").symlink_to(sources / "float64.arrow")
    faulty = written_by("polars==2.0.0", install, alone, alone)[0]
    copies = [tmp_path / "rewritten.parquet", tmp_path / "merged.parquet"]
    java(install(NEWEST_JAVA), "Join.java", faulty, *copies)
    for path in copies:
        assert pq.read_metadata(path).created_by.startswith("parquet-mr version")
        assert all(chunk.is_right for chunk in chunks(path))
    trust_anyone(monkeypatch)
    assert [all(chunk.is_right for chunk in chunks(path)) for path in copies] == [False, False]
