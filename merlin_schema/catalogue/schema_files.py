"""The rules about reading a schema file."""

from merlin_schema.catalogue.rule import Rule

RULES: tuple[Rule, ...] = ()
