"""Changes of policies, and what policies mean for the changes of other facts."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from merlin_schema.constraints import KIND_OF_RULE, constraints_of
from merlin_schema.constraints.descriptions import CODE, DATA, Harm, to_data, to_readers
from merlin_schema.constraints.guarantees import (
    guaranteed,
    guarantees_compared_with,
    owners_by_name,
    without_rules,
)
from merlin_schema.constraints.policies import Policies, policy_text, stated_rules
from merlin_schema.diffing.columns import Harms
from merlin_schema.model.rules import Policy
from merlin_schema.model.schema import Schema
from merlin_schema.report import Location

_Target = tuple[str, str | None]  # A policy's rule and column.

_STRUCTURE = ("column.missing", "column.type", "column.shape", "list.length")
# Their harms are judged from the facts of one side and the other, which may not be guarantees.
_BY_IMPLICATION = {kind.change_rule for kind in KIND_OF_RULE.values()} - {"change.length"}


class PolicyPair:
    """The policies of two versions of a schema."""

    def __init__(self, old: Schema, new: Schema) -> None:
        self._old, self._new = old, new
        self._was, self._now = Policies(old), Policies(new)
        self._guaranteed = owners_by_name(guaranteed(old)), owners_by_name(guaranteed(new))
        self._enforced = owners_by_name(without_rules(new, self._now.warns))
        self._known_of_old = cache(partial(guarantees_compared_with, old, new))

    def harms(
        self, rule: str, path: str, harms_of: Callable[[Any, Any], Harms]
    ) -> list[Harm] | None:
        """Return the harms of a change of facts, or None if no policy bears on that kind."""
        if rule not in _BY_IMPLICATION and rule != "change.type":
            return None
        compared = tuple(r for r, kind in KIND_OF_RULE.items() if kind.change_rule == rule)
        sides = (self._known_of_old(compared), self._enforced, *self._guaranteed)
        if not all(path in side for side in sides):
            return None
        known, enforced, relied_on, left = (side[path] for side in sides)
        return [
            *(harm for harm in harms_of(known, enforced) if DATA in harm.breaks),
            *(harm for harm in harms_of(relied_on, left) if DATA not in harm.breaks),
        ]

    def changes(self) -> Iterator[tuple[str, str, list[Harm], Location | None]]:
        """Yield each column whose policies changed, or "", with the words, harms and place."""
        before, after = _by_target(self._old), _by_target(self._new)
        changed: dict[str, list[_Target]] = {}
        for target in after | before:
            if before.get(target) != after.get(target):
                changed.setdefault(target[1] or "", []).append(target)
        for column, targets in changed.items():
            phrases = (_phrase(t[0], before.get(t, []), after.get(t, [])) for t in targets)
            message = f"{f'`{column}`' if column else 'the table'}: {'; '.join(phrases)}"
            harms = [harm for target in targets for harm in self._harms_of_policy(*target)]
            places = (after[target][0]._origin.locate() for target in targets if target in after)
            yield column, message, harms, next(places, None) or self._new.origin.locate()
        if not changed and self._old.policies != self._new.policies:
            yield "", "the table: policies changed order", [], self._new.origin.locate("policies")

    def _harms_of_policy(self, rule: str, column: str | None) -> Harms:
        def affected(schema: Schema) -> list[str]:
            if rule == "column.undeclared":
                return [] if schema.allow_undeclared else [column or ""]
            own = {p.column for s in (self._old, self._new) for p in s.policies if p.rule == rule}
            paths = (path for stated, path in stated_rules(schema) if stated == rule)
            return [p for p in paths if p == column or (column is None and p not in own)]

        if not all(self._was.is_within(self._now, rule, path) for path in affected(self._new)):
            yield to_data("existing data may have failures that are no longer tolerated")
        lost = {
            path
            for path in affected(self._old)
            if self._now.lets_fail(rule, path) and not self._was.lets_fail(rule, path)
        }
        if lost and rule in _STRUCTURE:
            yield to_readers("code and models can no longer rely on the column as it is declared")
        elif lost and (rule == "table.reference" or rule.startswith("custom.")):
            yield Harm((CODE,), "code may rely on the rule, which may now fail")
        elif lost:
            relied_on = self._guaranteed[0]
            named = relied_on[""].with_facts(policies=[Policy(rule)])
            left = owners_by_name(without_rules(named, lambda _, path: path in lost))
            for path in sorted(lost & relied_on.keys()):
                for constraint in constraints_of(relied_on[path]):
                    yield from constraint.harms_of_loss(left[path])


def _by_target(schema: Schema) -> dict[_Target, list[Policy]]:
    policies: dict[_Target, list[Policy]] = {}
    for policy in schema.policies:
        policies.setdefault((policy.rule, policy.column), []).append(policy)
    return policies


def _phrase(rule: str, was: list[Policy], now: list[Policy]) -> str:
    old, new = (", then ".join(map(policy_text, side)) for side in (was, now))
    if was and now:
        return f'the policy for `{rule}` went from "{old}" to "{new}"'
    return f"the policy for `{rule}` was {'added' if now else 'removed'} ({old or new})"
