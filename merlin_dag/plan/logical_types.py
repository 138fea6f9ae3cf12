"""Following logical types, such as UUIDs, through the steps that only move values."""

from collections.abc import Iterable, Mapping

import pyarrow as pa

from merlin_dag.plan.conversion import logical_fields
from merlin_dag.plan.errors import ErrorContext
from merlin_dag.plan.program import DATA, Program
from merlin_schema.model.logical_types import marked, overlaid


def logical_outputs(program: Program, inputs: Iterable[pa.Field]) -> dict[str, pa.Field]:
    """Return the logical types that reach a program's outputs, by the outputs' names."""
    known = {DATA: logical_fields(inputs)}
    for number, step in program.steps.items():
        given = {name: known[at][name] for name, at in step.sources.items() if name in known[at]}
        with ErrorContext(step.name):
            known[number] = step.op._logical_types(step.selector, given)
    sources = program.projections[0].sources
    return {name: known[at][name] for name, at in sources.items() if name in known[at]}


def with_logical_types(plain: pa.Schema, logical: Mapping[str, pa.Field]) -> pa.Schema:
    """Return plain outputs, marked with their `logical_outputs`."""
    return pa.schema(
        marked(f, overlaid(f, logical[f.name])) if f.name in logical else f for f in plain
    )
