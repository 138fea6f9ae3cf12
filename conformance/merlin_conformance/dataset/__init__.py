"""The cases for datasets, and the suites for anyone's reader or filesystem."""

from merlin_conformance.dataset.filesystem_suite import FilesystemSuite
from merlin_conformance.dataset.reader_suite import ReaderSuite

__all__ = ["FilesystemSuite", "ReaderSuite"]
