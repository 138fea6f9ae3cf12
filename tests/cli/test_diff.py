import os
import subprocess
from pathlib import Path

import pytest

OLD = 'column { name: "id" dtype: "int32" tag: "categorical" int_range { min: 0 max: 9 } }\n'
NEW = "\n" + OLD.replace("9", "19")


@pytest.fixture(autouse=True)
def files(folder, monkeypatch):
    Path("old.pbtxt").write_text(OLD)
    Path("new.pbtxt").write_text(NEW)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(folder.parent))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


@pytest.fixture
def tracked():
    """A committed file that has changed since."""
    path = Path("a folder/[x] é.pbtxt")
    path.parent.mkdir()
    path.write_text(OLD)
    git("init")
    git("add", "a folder", "schema.pbtxt")
    git("commit", "-m", "First")
    path.write_text(NEW)
    return path


def test_a_breaking_change_fails_and_says_whom_it_breaks(run):
    result = run("diff old.pbtxt new.pbtxt")
    assert result.status == 1
    assert "error[change.range]: `id`: max went from 9 to 19" in result.out
    assert "new.pbtxt:2" in result.out
    assert "1 change, 1 breaking model" in result.out
    assert run("diff old.pbtxt new.pbtxt --format json").json["errors"][0]["breaks"] == ["model"]


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("--breaking data,code", 0),
        ("--breaking data --breaking model", 1),
        ("--breaking data --fail-on-warning", 1),
        ("--ignore change.range:id", 0),
        ("--breaking models", 2),
        ("schema.pbtxt", 2),
        *((f"--format {name}", 1) for name in ("junit", "github", "html")),
    ],
)
def test_flags(run, flags, status):
    assert run(f"diff old.pbtxt new.pbtxt {flags}").status == status


def test_another_dialect_is_no_change(run):
    run("convert schema.pbtxt schema.json --dialect tfmd")
    result = run("diff schema.pbtxt schema.json --fail-on-warning")
    assert (result.status, "no changes" in result.out) == (0, True)


def test_what_cannot_be_read_is_never_a_pass(run):
    Path("broken.pbtxt").write_text("column {")
    assert run("diff broken.pbtxt new.pbtxt --ignore schema.syntax").status == 2
    assert run("diff old.pbtxt absent.pbtxt --ignore file.unreadable").status == 2


def test_several_files_against_a_revision(run, tracked, monkeypatch):
    monkeypatch.setenv("GIT_DIR", os.path.abspath(".git"))  # As in a hook.
    result = run("diff --against HEAD schema.pbtxt new.pbtxt", tracked)
    assert result.status == 1
    assert f"{tracked}:2" in result.out
    assert "schema.pbtxt: no changes" in result.out
    assert "new.pbtxt is new since HEAD" in result.out
    assert run("diff --against :/First new.pbtxt schema.pbtxt").status == 0


@pytest.mark.parametrize("revision", ["nowhere", "--all", "", "^HEAD", "HEAD:schema.pbtxt"])
def test_what_is_no_revision(run, tracked, revision):
    result = run(f"diff --against={revision}", tracked)
    assert (result.status, "git has no revision" in result.err) == (2, True)


def test_before_the_first_commit_every_file_is_new(run):
    git("init")
    assert run("diff --against HEAD new.pbtxt").status == 0


def test_without_a_repository_or_without_git(run, monkeypatch):
    assert "to be in a git repository" in run("diff --against HEAD new.pbtxt").err
    monkeypatch.setenv("PATH", "")
    result = run("diff --against HEAD new.pbtxt")
    assert (result.status, "needs git" in result.err) == (2, True)


def test_a_move_hides_no_change(run, tracked):
    Path("moved").mkdir()
    git("mv", "schema.pbtxt", "moved/orders.pbtxt")
    moved = Path("moved/orders.pbtxt")
    moved.write_text(moved.read_text().replace("49999", "59999"))
    result = run("diff --against HEAD moved/orders.pbtxt new.pbtxt --format json")
    assert result.named("errors") == [("change.range", "item_id")]
