"""The rules that compare what upstream promises with what a step needs."""

from merlin_schema.catalogue.rule import Rule

RULES: tuple[Rule, ...] = ()
