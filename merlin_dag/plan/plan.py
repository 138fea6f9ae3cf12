"""A graph compiled against a schema: each node once, with its schemas computed and checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from merlin_dag.plan.column_types import as_read, is_untyped
from merlin_dag.plan.earlier_rows import History
from merlin_dag.plan.program import Program, Projection, Step
from merlin_dag.plan.records import RecordReader
from merlin_schema import Schema


@dataclass(frozen=True)
class Plan:
    """What a graph does to data of one schema. It never changes.

    Attributes:
        root_schema: The schema of the data.
        steps: The nodes with an operator, by their place in the graph's order.
        projection: Where the output's columns come from.
        output_schema: The schema of the output.
        observed: For operators that do not state their types, the columns as data showed them.
        guessed: For each step, the outputs whose types no data has shown yet.
        subgraphs: For each subgraph's name, its input and the part of it that was removed.
    """

    root_schema: Schema
    steps: Mapping[int, Step]
    projection: Projection
    output_schema: Schema
    observed: Mapping[int, Schema]
    guessed: Mapping[int, frozenset[str]]
    subgraphs: Mapping[str, tuple[Schema, frozenset[str]]]

    @cached_property
    def program(self) -> Program:
        """The steps that the output needs."""
        return Program(self.steps, [self.projection])

    @cached_property
    def input_schema(self) -> Schema:
        """The columns that the output needs, in the order of the data."""
        unused = self.root_schema.keys() - set(self.program.inputs)
        return self.root_schema.excluding_by_name(unused)

    @cached_property
    def read_schema(self) -> Schema:
        """The inputs as the first steps get them."""
        return as_read(self.input_schema)

    @cached_property
    def request_reader(self) -> RecordReader:
        """Converts requests to the program's input."""
        return RecordReader(self.input_schema, self.root_schema)

    @cached_property
    def history(self) -> History:
        """What the steps that look at other rows need."""
        return History(self.program, self.root_schema)

    @cached_property
    def has_untyped_inputs(self) -> bool:
        """Whether the type or shape of an input is left for the data to show."""
        return any(map(is_untyped, self.input_schema))

    @cached_property
    def unfitted(self) -> list[str]:
        """The names of the needed steps that have no statistics yet."""
        return [step.name for step in self.program.steps.values() if not step.is_ready]

    @cached_property
    def steps_with_folds(self) -> list[Step]:
        """The needed steps whose statistics have folds, also those of an inner workflow."""
        return [step for step in self.program.steps.values() if step.has_folds]

    @cached_property
    def draws_folds(self) -> bool:
        """Whether the rows of the fit should get other outputs than later rows."""
        return any(step.draws_folds for step in self.program.steps.values())

    @cached_property
    def needs_tracing(self) -> bool:
        """Whether the output depends on a type that no data has shown yet."""
        return self.guesses_in(self.program)

    def guesses_in(self, program: Program) -> bool:
        """Return whether a program computes a column whose type no data has shown yet."""
        return any(
            not self.guessed[number].isdisjoint(step.output_schema.keys())
            for number, step in program.steps.items()
        )
