"""Adding a run's numbers to the history that `--history` names."""

import argparse
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from merlin_cli import flags
from merlin_cli.console import Console
from merlin_cli.inputs import reason_for
from merlin_cli.outcome import UsageError
from merlin_cli.output_file import is_read_with
from merlin_io.discovery.location import locate
from merlin_io.write.contents import refuse_if_inside_table
from merlin_schema import Profile, Report, RunInfo, Schema
from merlin_schema.history import measurements, storage


class HistoryWriter:
    """The history of one command line. A bad place is refused now, not after a long check."""

    def __init__(self, arguments: argparse.Namespace, console: Console, data: Iterable[str]):
        self._folder, self._options = arguments.history, flags.storage_options(arguments)
        self._redact = console.redact
        with self._writing():
            if not self._folder:
                raise ValueError("the path is empty")
            if inside := next((path for path in data if is_read_with(self._folder, path)), None):
                raise ValueError(f"it would be read as part of {inside}; keep it outside the data")
            refuse_if_inside_table(locate(self._folder, self._options or {}))
            storage.require_history(self._folder, self._options)

    def add_check(self, report: Report, schema: Schema | None) -> None:
        """Add a run of `validate`."""
        self._add("validate", report.run, measurements.of_check(report, schema))

    def add_drift(self, report: Report, skew: bool) -> None:
        """Add a run of `drift`."""
        numbers = measurements.of_drift(self._redact(report))
        self._add("skew" if skew else "drift", report.run, numbers)

    def add_profile(self, profile: Profile, run: RunInfo) -> None:
        """Add a run of `profile`."""
        self._add("profile", run, measurements.of_profile(profile))

    def _add(self, command: str, run: RunInfo | None, numbers: measurements.Measurements) -> None:
        if run is None:
            raise UsageError("--history records a check of data; add --data PATH")
        with self._writing():
            storage.add_run(self._folder, command, self._redact(run), numbers, self._options)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, ImportError) as error:
            reason = reason_for(error)
            raise UsageError(f"cannot add to the history {self._folder}: {reason}") from None
