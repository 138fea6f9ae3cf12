"""What a file held at a git revision."""

import os
import subprocess

from merlin_cli.outcome import UsageError


def content_at(revision: str, path: str) -> bytes | None:
    """Return a file's bytes at a revision, None if it was not there, or raise `UsageError`."""
    if "://" in path:
        raise UsageError(f"--against takes files in a git repository, not the URL {path}")
    folder, name = os.path.split(os.path.realpath(os.path.expanduser(path)))
    if (commit := _commit(revision, folder, path)) is None:
        return None
    entry = _output(folder, "ls-tree", "-z", commit, "--", name)
    if not entry:
        return _content_before_renaming(commit, folder, name)
    mode, _, blob = entry.partition(b"\t")[0].decode().split()
    if not mode.startswith("100"):
        raise UsageError(f"{path} was a link or a folder at {revision}, not a file")
    return _output(folder, "cat-file", "blob", blob)


def _content_before_renaming(commit: str, folder: str, name: str) -> bytes | None:
    """Return a renamed file's old content, so that a move hides no change."""
    wanted = _output(folder, "rev-parse", "--show-prefix").removesuffix(b"\n") + os.fsencode(name)
    listed = _output(folder, "diff-index", "-z", "-M", "--diff-filter=R", commit, "--")
    fields = listed.split(b"\0")  # For each file: modes and hashes, the old path, the new path.
    for facts, path in zip(fields[::3], fields[2::3], strict=False):
        if path == wanted:
            return _output(folder, "cat-file", "blob", facts.split()[2].decode())
    return None


def _commit(revision: str, folder: str, path: str) -> str | None:
    """Return the commit's hash, or None for `HEAD` before the first commit."""
    if (inside := _git(folder, "rev-parse", "--git-dir")).returncode:
        raise UsageError(f"--against needs {path} to be in a git repository: {_reason(inside)}")
    if revision and not revision.startswith(("-", "^")):  # An option, and a negation.
        # In two steps, since a suffix would become part of a search such as `:/words`.
        named = _git(folder, "rev-parse", "--verify", "--quiet", revision).stdout.decode().strip()
        found = _git(folder, "rev-parse", "--verify", "--quiet", f"{named}^{{commit}}")
        if named and not found.returncode:
            return found.stdout.decode().strip()
    if revision == "HEAD" and not _git(folder, "symbolic-ref", "--quiet", "HEAD").returncode:
        return None
    raise UsageError(
        f"git has no revision `{revision}`; check the name, and in a shallow clone fetch it first"
    )


def _output(folder: str, *arguments: str) -> bytes:
    if (result := _git(folder, *arguments)).returncode:
        raise UsageError(f"git {arguments[0]} failed: {_reason(result)}")
    return result.stdout


def _git(folder: str, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    environment = dict(os.environ)
    # A hook sets these for the top folder. In another one, git would take that for the top.
    for name in ("GIT_DIR", "GIT_WORK_TREE"):
        environment.pop(name, None)
    command = ["git", "-C", folder, "--literal-pathspecs", *arguments]
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, env=environment, check=False
        )
    except OSError as error:
        raise UsageError(f"--against needs git, which could not be run: {error.strerror}") from None


def _reason(result: subprocess.CompletedProcess[bytes]) -> str:
    return result.stderr.decode(errors="replace").partition("\n")[0].removeprefix("fatal: ")
