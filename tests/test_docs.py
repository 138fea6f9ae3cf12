"""The Python examples of the manual run as they are written.

A page's `python` blocks run in order, as one script in a process of its own.
The working folder has `examples/`, and the orders example's `schema.pbtxt` and `orders.csv`.
A block that cannot run, such as one that needs a GPU, has the line `<!-- not run -->` above it.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from merlin_cli import main

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [
    page.relative_to(ROOT).as_posix()
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if BLOCK.search(page.read_text(encoding="utf-8"))
    if page.name != "nightly.md"  # It needs an S3 server, which test_guide.py gives it.
]


def script_of(page):
    """The page's examples, each at the line that it has in the page, for the sake of tracebacks."""
    script = ""
    for block in BLOCK.finditer(page):
        script += "\n" * (page.count("\n", 0, block.start(1)) - script.count("\n")) + block[1]
    return script


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copytree(ROOT / "examples" / "orders", tmp_path, dirs_exist_ok=True)
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_the_examples_of_a_page_run(page, folder):
    script = script_of((ROOT / page).read_text(encoding="utf-8"))
    assert script, "the page has no example to run"
    (folder / "page.py").write_text(script, encoding="utf-8")
    result = subprocess.run(
        [sys.executable, "page.py"],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(ROOT), "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == 0, result.stderr


def test_only_python_blocks_run_and_they_keep_their_lines():
    page = (
        "```python\na\n```\n```sh\nb\n```\n<!-- not run -->\n```python\nc\n```\n```python\nd\n```"
    )
    assert script_of(page) == "\na\n" + "\n" * 9 + "d\n"


def test_the_readme_shows_what_its_first_command_prints(folder, monkeypatch, capsys):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    command, shown = re.search(
        r"run merlin-schema (.*?)\n.*?```text\n(.*?)```", readme, re.S
    ).groups()
    monkeypatch.chdir(folder)
    assert main(command.split()) == 1
    assert shown in capsys.readouterr().out


def anchors_of(page):
    text = re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)
    titles = re.findall(r"^#+ (.*)", text, re.M)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere_and_the_index_leads_to_every_page():
    docs = sorted(ROOT.glob("docs/**/*.md"))
    broken = []
    for page in [*ROOT.glob("*.md"), *docs, *ROOT.glob("compat/*.md")]:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8")):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []
    pages = [page.relative_to(ROOT / "docs").as_posix() for page in ROOT.glob("docs/*/*.md")]
    for listing in ("docs/index.md", "mkdocs.yml"):
        text = (ROOT / listing).read_text(encoding="utf-8")
        assert [page for page in pages if page not in text] == [], listing


def test_every_path_in_the_architecture_exists():
    page = (ROOT / "docs/design/architecture.md").read_text(encoding="utf-8")
    paths = re.findall(r"`(merlin_\w+/[\w/.]*)`", page)
    assert len(paths) > 40
    assert [path for path in paths if not (ROOT / path).exists()] == []
