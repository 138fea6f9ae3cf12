"""Build the manual as a site with search, in site/. A broken link or anchor is a failure.

Each file outside docs/ that the manual links to gets a page too, so that one relative link works
both in the repository and on the site.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[1]
_DOCS = _ROOT / "docs"
_PAGES = _ROOT / "build" / "pages"  # The `docs_dir` of mkdocs.yml.
_LINK = re.compile(r"(?<=\]\()(?!https?:)[^)#\s]+(?=[)#])")
_LANGUAGES = {".py": "python", ".proto": "protobuf", ".json": "json", ".mjs": "javascript"}


def _staged(source: Path) -> Path:
    """Return where a file or folder is among the site's pages, and put it there if it is new."""
    if source.is_relative_to(_DOCS):
        page = _PAGES / source.relative_to(_DOCS)
    else:
        page = _PAGES / "repository" / f"{str(source.relative_to(_ROOT)).removesuffix('.md')}.md"
    if page.exists() or not source.exists():
        return page
    page.parent.mkdir(parents=True, exist_ok=True)
    if page.suffix != ".md":
        shutil.copy(source, page)
    elif source.suffix != ".md":
        page.write_text(_listing(source), "utf-8")
    else:

        def relink(link: re.Match[str]) -> str:
            target = _staged((source.parent / link[0]).resolve())
            return Path(os.path.relpath(target, page.parent)).as_posix()

        page.touch()  # Pages link to each other in circles.
        page.write_text(_LINK.sub(relink, source.read_text("utf-8")), "utf-8")
    return page


def _listing(source: Path) -> str:
    if source.is_dir():
        text = "\n".join(sorted(p.name for p in source.iterdir() if p.name[0] not in "._"))
    else:
        text = source.read_text("utf-8")
    title, language = source.relative_to(_ROOT).as_posix(), _LANGUAGES.get(source.suffix, "text")
    return f"---\nsearch: {{exclude: true}}\n---\n# `{title}`\n\n````{language}\n{text}\n````\n"


if __name__ == "__main__":
    shutil.rmtree(_PAGES, ignore_errors=True)
    for source in _DOCS.glob("**/*.md"):
        _staged(source)
    build = [sys.executable, "-m", "zensical", "build", "--strict", "--clean"]
    sys.exit(subprocess.run(build, cwd=_ROOT).returncode)
