"""An MkDocs hook that gives a page to each file outside docs/ that the manual links to.

So one relative link works both in the repository and on the site.
"""

import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

_ROOT = Path(__file__).resolve().parents[1]
_DOCS = _ROOT / "docs"
_LINK = re.compile(r"(?<=\]\()(?!https?:)[^)#\s]+(?=[)#])")
_LANGUAGES = {".py": "python", ".proto": "protobuf", ".json": "json", ".mjs": "javascript"}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the linked files, and point the links at their pages."""
    waiting = [(_DOCS / page.src_uri, page) for page in files.documentation_pages()]
    while waiting:
        source, page = waiting.pop()

        def relink(link: re.Match[str], source: Path = source, page: File = page) -> str:
            target = (source.parent / link[0]).resolve()
            if not target.exists():
                return link[0]  # MkDocs reports it.
            address = _address(target)
            if not files.get_file_from_path(address):
                files.append(added := File.generated(config, address, content=_page(target)))
                if target.suffix == ".md":
                    waiting.append((target, added))
            return Path(os.path.relpath(address, Path(page.src_uri).parent)).as_posix()

        page.content_string = _LINK.sub(relink, page.content_string)
    return files


def _address(target: Path) -> str:
    if target.is_relative_to(_DOCS):
        return target.relative_to(_DOCS).as_posix()
    return f"repository/{target.relative_to(_ROOT).as_posix().removesuffix('.md')}.md"


def _page(target: Path) -> str:
    if target.suffix == ".md":
        return target.read_text("utf-8")
    if target.is_dir():
        text = "\n".join(sorted(p.name for p in target.iterdir() if p.name[0] not in "._"))
    else:
        text = target.read_text("utf-8")
    title, language = target.relative_to(_ROOT).as_posix(), _LANGUAGES.get(target.suffix, "text")
    return f"---\nsearch: {{exclude: true}}\n---\n# `{title}`\n\n````{language}\n{text}\n````\n"
