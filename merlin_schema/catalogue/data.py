"""The rules about data."""

from merlin_schema.catalogue.rule import Rule

RULES: tuple[Rule, ...] = ()
