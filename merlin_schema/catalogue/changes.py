"""The rules that name a change between two schemas."""

from merlin_schema.catalogue.rule import Rule

RULES: tuple[Rule, ...] = ()
