"""Which distances each column gets, and which limits hold for them."""

from collections.abc import Iterable, Mapping

from merlin_schema.drifting.distances import EARLY_PROFILE, ColumnPair, Reason, Sizes
from merlin_schema.drifting.results import Measure, Results
from merlin_schema.inferring.heuristics import holds_dates
from merlin_schema.inferring.names import Hint, hint_of
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import STRUCT, ElementType
from merlin_schema.model.tags import Tags
from merlin_schema.model.tfmd_fields import unevaluated_limits
from merlin_schema.model.values import LIMIT_NAMES
from merlin_schema.profiling.columns import ColumnProfile, as_integers
from merlin_schema.report import Finding
from merlin_schema.shares import share_text

_CATEGORIES = (ElementType.Bool, ElementType.String, ElementType.Binary)


class ColumnComparer:
    """Compares columns under their limits on drift, or on skew, and records what it finds."""

    def __init__(self, results: Results, skew: bool) -> None:
        self._results, self._skew = results, skew
        self._fact = "skew" if skew else "drift"

    def compare(
        self,
        base: Mapping[str, ColumnProfile],
        current: Mapping[str, ColumnProfile],
        declared: Iterable[ColumnSchema],
        sizes: Sizes,
        prefix: str = "",
    ) -> None:
        """Compare the columns of two tables, or the fields of two structs."""
        by_name = {column.name: column for column in declared}
        for name in {**base, **current, **by_name}:
            column, path = by_name.get(name) or ColumnSchema(name), prefix + name
            if column.deprecated:
                continue
            if name in base and name in current:
                self._in_both(path, column, ColumnPair(base[name], current[name], sizes))
            else:
                self._not_in_both(path, column, name in base, name in current)

    def _in_both(self, path: str, column: ColumnSchema, pair: ColumnPair) -> None:
        limits = getattr(column, self._fact)
        if pair.dtype is None:
            fault, advice = f"`{path}` {pair.change_of_type}", "its values cannot be compared"
            self._results.warnings.append(Finding("drift.type", path, fault, advice))
        categorical = _is_categorical(column, pair)
        # A limit that the schema states on the values takes the place of the default measure.
        by_default = limits.l_infinity is None and limits.jensen_shannon is None
        if Tags.TIME in column.tags and not pair.current.dtype.is_temporal:
            by_default = False  # Dates move on by nature, also as strings or numbers.
        findings = len(self._results.errors) + len(self._results.warnings)
        if limits.l_infinity is not None or (by_default and categorical):
            self._check(path, column, "l_infinity", pair.l_infinity())
        lengths = pair.list_lengths()
        only_lengths = pair.dtype == STRUCT and isinstance(lengths, Measure)
        if (
            limits.jensen_shannon is not None or (by_default and not categorical)
        ) and not only_lengths:
            histogram = "shared" if by_default or self._results.segment else limits.histogram
            found = pair.jensen_shannon(histogram, Tags.CATEGORICAL in column.tags)
            self._check(path, column, "jensen_shannon", found)
        if limits.unseen is not None or _has_vocabulary(column, pair):
            self._unseen(path, column, pair)
        is_quiet = findings == len(self._results.errors) + len(self._results.warnings)
        if by_default and is_quiet and not pair.current.dtype.is_temporal:
            self._rate(path, pair)
        if isinstance(lengths, Measure):
            self._check(path, column, "jensen_shannon", lengths)
        self._check(path, column, "null_fraction", pair.null_fraction())
        self._unsupported_limits(path, column)
        if pair.dtype == pair.base.dtype == pair.current.dtype == STRUCT:
            fields = (pair.base.fields, pair.current.fields)
            self.compare(*fields, column.fields, pair.value_sizes, f"{path}.")
        else:
            self._fields_unchecked(path, column, "is not a struct's field in both tables")

    def _unseen(self, path: str, column: ColumnSchema, pair: ColumnPair) -> None:
        is_stated = getattr(column, self._fact).unseen is not None
        found = pair.unseen(strictly=is_stated)
        self._check(path, column, "unseen", found)
        if found is EARLY_PROFILE and not is_stated:
            fault = f"`{path}` {found}, so its share of new values is not known"
            advice = "profile that data again, or give the data itself"
            self._results.warnings.append(Finding("drift.not_compared", path, fault, advice))

    def _rate(self, path: str, pair: ColumnPair) -> None:
        if rate := pair.changed_rate():
            was, now = share_text(rate.base), share_text(rate.current)
            fault = f"the rate of {rate.label} in `{path}` went from {was} to {now}"
            advice = "look for events that were lost or counted twice; if this is usual, waive it"
            self._results.warnings.append(Finding("drift.rate", path, fault, advice))

    def _not_in_both(self, path: str, column: ColumnSchema, was: bool, now: bool) -> None:
        lacking = "the current table" if was else "the base table" if now else "both tables"
        reason = f"is absent from {lacking}"
        by_environment = self._skew and (column.in_environments or column.not_in_environments)
        if (was or now) and not (column.optional or by_environment):
            rule = "drift.column_removed" if was else "drift.column_added"
            advice = "if it may come and go, declare it optional"
            self._results.warnings.append(Finding(rule, path, f"`{path}` {reason}", advice))
        self._unchecked(path, column, reason)

    def _unchecked(self, path: str, column: ColumnSchema, reason: Reason) -> None:
        for limit in LIMIT_NAMES:
            self._check(path, column, limit, reason)
        self._unsupported_limits(path, column)
        self._fields_unchecked(path, column, reason)

    def _fields_unchecked(self, path: str, column: ColumnSchema, reason: Reason) -> None:
        for field in column.fields:
            if not field.deprecated:
                self._unchecked(f"{path}.{field.name}", field, reason)

    def _check(self, path: str, column: ColumnSchema, limit: str, found: Measure | Reason) -> None:
        stated = getattr(getattr(column, self._fact), limit)
        location = column.origin.locate(f"{self._fact}.{limit}", self._fact)
        if isinstance(found, Measure):
            self._results.check(path, found, stated, location)
        elif stated is not None:
            fault = f"`{path}` {found}, so its {limit} limit of {stated:g} was not checked"
            advice = "correct the data or the limit, or waive the rule for this column"
            finding = Finding(f"drift.{limit}", path, fault, advice, location=location)
            self._results.unchecked.append(finding)

    def _unsupported_limits(self, path: str, column: ColumnSchema) -> None:
        for name in unevaluated_limits(column, self._skew):
            fault = f"`{path}` has a limit on {name}, which cannot be checked"
            advice, location = "use another limit, or waive it", column.origin.locate(self._fact)
            finding = Finding("constraint.unsupported", path, fault, advice, location=location)
            self._results.unchecked.append(finding)


def _is_categorical(column: ColumnSchema, pair: ColumnPair) -> bool:
    tagged = Tags.CATEGORICAL in column.tags or Tags.ID in column.tags
    return tagged or column.unique or pair.current.dtype.element_type in _CATEGORIES


def _has_vocabulary(column: ColumnSchema, pair: ColumnPair) -> bool:
    """Return whether a new value is news. No tag that inference gives changes that to no."""
    base = as_integers(pair.base)
    if base.dtype.is_temporal or base.dtype.element_type is ElementType.Bool:
        return False
    if Tags.TIME in column.tags or holds_dates(base):
        return False
    is_whole = base.dtype.is_integer or base.dtype.scale == 0
    is_named_so = is_whole and hint_of(base.name) in (Hint.ID, Hint.CATEGORY)
    return _is_categorical(column, pair) or (is_named_so and Tags.CONTINUOUS not in column.tags)
