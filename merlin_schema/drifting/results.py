"""Distances compared with their limits, and gathered into a report."""

from collections.abc import Sequence
from dataclasses import dataclass

from merlin_schema.report import Bin, Coverage, Distance, Finding, Location, Report, RunInfo
from merlin_schema.shares import largest_changes


@dataclass(frozen=True)
class Measure:
    """One distance, before it is compared with a limit.

    Attributes:
        rule: The rule that it fails if it is too far.
        what: Its name in a message.
        value: The distance.
        default: The limit if the schema states none and the tables are large; None for no limit.
        noise: The greatest distance that chance explains.
        bins: The histograms, for people.
        error: The most that `value` can be off, where that is known.
        on_shared_bins: The distance in `bins`, if `value` was measured in others.
        evidence: What a finding names in place of the bins that moved most.
    """

    rule: str
    what: str
    value: float
    default: float | None
    noise: float
    bins: Sequence[Bin]
    error: float = 0.0
    on_shared_bins: float | None = None
    evidence: str = ""


class Results:
    """The findings and distances of one comparison, in the order that they are made.

    Args:
        segment: The rows that are compared, if not all. In a segment no limit is below the noise.
    """

    def __init__(self, segment: str | None = None) -> None:
        self.segment = segment
        self.errors: list[Finding] = []
        self.warnings: list[Finding] = []
        self.unchecked: list[Finding] = []
        self.distances: list[Distance] = []

    def check(
        self, column: str, measure: Measure, stated: float | None, location: Location | None
    ) -> None:
        """Record a distance; with an error if it passes a stated limit, else perhaps a warning."""
        value = rounded(measure.value)
        limit = measure.default if stated is None else stated
        if limit is not None and (stated is None or self.segment):
            limit = max(limit, measure.noise)
        bins = tuple(measure.bins)
        self.distances.append(Distance(measure.rule, column, value, limit, bins, self.segment))
        if limit is None or value + measure.error <= limit:
            return
        shown, bound = _distinct_texts(value, limit)
        claim = f"the {measure.what} of `{column}` is {shown}"
        if value - measure.error > limit:
            fault = f"{claim}, above {'the default' if stated is None else 'its'} limit of {bound}"
            if evidence := measure.evidence or ", ".join(largest_changes(measure.bins)):
                fault += f": {evidence}"
            group, location = (self.warnings, None) if stated is None else (self.errors, location)
            advice = _advice(measure, stated)
            group.append(Finding(measure.rule, column, fault, advice, location=location))
        elif stated is not None:
            fault = f"{claim} give or take {measure.error:.2g}, so may pass its limit of {bound}"
            advice = "counts are estimates above 1,024 distinct values; move the limit"
            self.unchecked.append(Finding(measure.rule, column, fault, advice, location=location))

    def report(self, rows: int, run: RunInfo) -> Report:
        """Return all that was recorded, for a current table of so many rows."""
        return Report(
            rows,
            errors=tuple(self.errors),
            warnings=tuple(self.warnings),
            unchecked=tuple(self.unchecked),
            coverage=Coverage(),
            distances=tuple(self.distances),
            run=run,
        )


def rounded(distance: float) -> float:
    """Return a distance without the noise of floats, so that 0.8 - 0.7 meets a limit of 0.1."""
    return round(distance, 14) + 0.0


def _advice(measure: Measure, stated: float | None) -> str:
    if stated is None and measure.rule == "drift.unseen":
        return "look for a change of spelling or of source; if new values are usual, state `unseen`"
    if stated is None:
        shared = ', with `histogram: "shared"`' if measure.rule == "drift.jensen_shannon" else ""
        return f"if such a change is usual, state a higher limit in the schema{shared}"
    if measure.on_shared_bins is not None and measure.on_shared_bins <= stated:
        return (
            f"on shared bins it is only {measure.on_shared_bins:.2g}; "
            'to discount outliers and infinities, state `histogram: "shared"`'
        )
    return "look for a fault upstream; if the change is real, retrain and take a new base"


def _distinct_texts(value: float, limit: float) -> tuple[str, str]:
    """Return two numbers with enough digits to tell them apart."""
    spellings = [(f"{value:.{digits}g}", f"{limit:.{digits}g}") for digits in range(3, 16)]
    return next((pair for pair in spellings if pair[0] != pair[1]), spellings[0])
