"""The rules that compare two tables."""

from merlin_schema.catalogue.rule import Rule

RULES: tuple[Rule, ...] = ()
