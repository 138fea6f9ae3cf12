"""The rules about a schema's coherence."""

from merlin_schema.catalogue.rule import Rule

RULES: tuple[Rule, ...] = ()
