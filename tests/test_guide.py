"""The guides are followed from top to bottom: the first in a git repository, the nightly on S3.

In the output that the page shows, `...` stands for any text.
"""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from merlin_cli import main

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SCHEMA = Path("schema.pbtxt")


def git(*arguments):
    subprocess.run(["git", *arguments], check=True)


def run(line, capfd, expected, shown="..."):
    """Commands of ours run in this process, since each start would take a second."""
    program, *arguments = words = shlex.split(line, comments=True)
    status = main(arguments) if program == "merlin-schema" else subprocess.run(words).returncode
    printed = "".join(capfd.readouterr()).replace(os.sep, "/")
    assert status == expected, f"{line}\n{printed}"
    pattern = ".*".join(map(re.escape, shown.split("...")))
    assert re.fullmatch(pattern, printed, re.DOTALL), f"{line}\n{printed}"
    return program


def edit(patch):
    before, after = (
        "".join(line[1:] for line in patch.splitlines(keepends=True) if line[0] != sign)
        for sign in "+-"
    )
    text = SCHEMA.read_text()
    assert text.count(before) == 1, patch
    SCHEMA.write_text(text.replace(before, after))


def commands_of(settings):
    """Yield our commands among a workflow's steps, and those that pre-commit runs for hooks."""
    yield from re.findall(r"- run: (merlin-schema .*)", settings)
    manifest = (ROOT / ".pre-commit-hooks.yaml").read_text(encoding="utf-8")
    hooks = re.findall(r"- id: (\S+).*?entry: ([^\n]+).*?files: (\S+)", manifest, re.DOTALL)
    entries = {name: entry for name, entry, files in hooks if re.search(files, SCHEMA.name)}
    for name in re.findall(r"- id: (\S+)", settings):
        yield f"{entries[name]} {SCHEMA}"


def test_the_guide_can_be_followed(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    git("init", "-q", "-b", "main")
    git("config", "user.name", "test")
    git("config", "user.email", "test@example.invalid")
    git("remote", "add", "origin", ".")
    ran = follow("guide.md", capfd)
    assert (ran.count("merlin-schema"), ran.count("git")) == (12, 4)


@pytest.mark.slow
def test_the_nightly_guide_can_be_followed(s3, tmp_path, monkeypatch, capfd, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.options["endpoint_url"])
    monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
    # A cached client keeps its endpoint, so this test shares none with the others.
    type(s3.filesystem).clear_instance_cache()
    request.addfinalizer(type(s3.filesystem).clear_instance_cache)
    s3.filesystem.mkdir("shop")
    assert len(follow("nightly.md", capfd)) == 8
    for page in ("latest", "history"):
        assert b"price" in s3.filesystem.cat(f"shop/checks/{page}.html")


def follow(page, capfd):
    """Do each step of a page, and return the programs that ran."""
    ran, names = [], {}
    for language, block in BLOCK.findall((ROOT / "docs/tutorials" / page).read_text("utf-8")):
        if language == "python":
            exec(block, names)
            capfd.readouterr()
        elif language == "diff":
            edit(block)
        elif language == "yaml":
            git("clean", "-q", "-d", "--force")  # CI has only what was committed.
            git("fetch", "-q", "origin")
            if block.startswith("repos:"):
                git("reset", "-q", "HEAD~")  # Hooks run before the commit.
            # The branch has a sound schema with a breaking change.
            ran += [run(line, capfd, int(" diff " in line)) for line in commands_of(block)]
        else:
            assert language == "console"
            for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                line, _, shown = step.partition("\n")
                ran.append(run(line, capfd, int(line.partition("# status ")[2] or 0), shown))
    return ran
