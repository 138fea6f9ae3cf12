"""Noticing an original distribution, which writes the same files as this one."""

from importlib import metadata


def refuse_beside(original: str) -> None:
    """Raise an ImportError if the distribution `original` is installed too."""
    try:
        version = metadata.version(original)
    except metadata.PackageNotFoundError:
        return
    raise ImportError(
        f"{original} {version} and merlin-schema-compat are both installed, and they overwrite "
        f"each other's files. Run `pip uninstall {original} merlin-schema-compat`, then install "
        f"only one of them. Install packages that require {original} with --no-deps."
    )
