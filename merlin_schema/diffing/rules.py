"""Changes of a schema's own rules, which are paired by name."""

from collections.abc import Iterator
from itertools import product

from merlin_schema.constraints.custom import CustomRule
from merlin_schema.constraints.descriptions import Harm, to_data
from merlin_schema.constraints.guarantees import guaranteed
from merlin_schema.constraints.policies import Policies
from merlin_schema.model.rules import Rule, arguments_of
from merlin_schema.model.schema import Schema
from merlin_schema.report import Location
from merlin_schema.sql import one_line
from merlin_schema.text import printable, shortened

# After one of these, a rule on the column fails or cannot run, whatever its range.
_STOP_RULES = ("value.parse", "column.missing", "column.duplicate", "column.shape", "column.type")


def rule_changes(old: Schema, new: Schema) -> Iterator[tuple[str, list[Harm], Location | None]]:
    """Yield the words, harms and place of each rule that changed, or whose columns did."""
    before, after = ({rule.name: rule for rule in schema.rules} for schema in (old, new))
    relied_on, left = guaranteed(old), guaranteed(new)
    was_lenient, is_lenient = Policies(old), Policies(new)
    for name in after | before:
        was, now, rule_id = before.get(name), after.get(name), f"custom.{name}"
        harms: list[Harm] = []
        if now and not is_lenient.warns(rule_id, ""):
            rule, known = CustomRule(new, now), relied_on
            if was and (was == now or was_lenient.is_within(is_lenient, rule_id, "")):
                # No more rows fail a looser rule. A tightened policy has its own finding.
                known = known.with_facts(rules=[*known.rules, was])
            faults = product(_STOP_RULES, rule.columns)
            is_read = not any(was_lenient.lets_fail(*fault) for fault in faults)
            if not (rule.follows_from(known) if is_read else rule.is_stated_by(known)):
                harms.append(to_data())
        if was and was != now and was in relied_on.rules:
            harms += CustomRule(relied_on, was).harms_of_loss(left)
        if was != now or harms:
            place = (now._origin.locate() if now else None) or new.origin.locate()
            yield f"the rule `{name}`{_phrase(was, now)}", harms, place
    if before == after and old.rules != new.rules:
        yield "the table: rules changed order", [], new.origin.locate("rules")


def _phrase(was: Rule | None, now: Rule | None) -> str:
    if was is None or now is None:
        rule = was or now
        assert rule is not None
        text = _text("table", rule.each_row or rule.table)
        return f" was {'removed' if was else 'added'}: {text}"
    old, new = arguments_of(was), arguments_of(now)
    changes = (
        f"{key} went from {_text(key, old.get(key))} to {_text(key, new.get(key))}"
        for key in old | new
        if old.get(key) != new.get(key)
    )
    return f": {'; '.join(changes) or 'a column that it reads changed'}"


def _text(key: str, value: object) -> str:
    text = ", ".join(value) if isinstance(value, tuple) else str(value)
    text = one_line(text) if key in ("each_row", "table", "where") else " ".join(text.split())
    return "nothing" if value is None else f"`{shortened(printable(text), 200)}`"
