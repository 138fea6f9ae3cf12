"""The base classes of operators, with the hooks that a subclass overrides."""

import copy
from abc import ABCMeta
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Literal, Self

import pyarrow as pa

from merlin_dag.export import OnnxBuilder, OnnxColumn
from merlin_dag.nodes.constraints import for_new_values, for_other_rows
from merlin_dag.nodes.node import ColumnSelector, Node, as_node
from merlin_schema import ColumnSchema, Finding, Report, Schema, TagsType, validate_schemas
from merlin_schema.linting.no_effect import without_ineffective_facts

ROW_ID = "(row id)"  # The column that an operator with `_draws_folds` gets, to work out of fold.
EARLIER, OWN, LATER = -1, 0, 1  # Where a row is, as seen from the row that reads it.
RowsRead = dict[str, list[tuple[str, int]]]


class _OperatorClass(ABCMeta):
    """Lets `["a"] >> Normalize` stand for `["a"] >> Normalize()`."""

    def __rrshift__(cls, columns: Any) -> Node:
        return as_node(columns) >> cls


class Operator(metaclass=_OperatorClass):
    """One transformation of columns. Override `transform`, and whatever it changes in the schema.

    A subclass need not call this constructor. To be saved with a workflow, it keeps each argument
    of its own constructor in an attribute of the same name.

    Attributes:
        data_form: What `transform` gets: a pandas or cuDF `frame`, an `arrow` table, a dict of
            `arrays`, or the inner `columns` that the built-in operators use.
        keeps_rows: Whether it gives back the rows that it got, in their order.
        keeps_values: Whether each output is its first input unchanged, so that its rules hold.
        columnwise: Whether each output depends only on its entry in `column_mapping` and on the
            dependencies. Then outputs that nobody needs are not computed, nor their inputs read.
        dynamic_dtypes: Whether the output's types cannot be told without data.
        dependencies: More columns to read: names, selectors or nodes.
        partition_keys: Columns whose equal values must arrive in one batch, in their order. If it
            `keeps_rows`, its outputs go back to their rows, and the rows of `history=` come first.
        output_dtype: The outputs' dtype; by default that of their first input.
        output_tags: Tags to add to the outputs.
        output_properties: Properties to add to the outputs.
    """

    data_form: Literal["frame", "arrow", "arrays", "columns"] = "frame"
    keeps_rows: bool = True
    keeps_values: bool = False
    columnwise: bool = False
    dynamic_dtypes: bool = False
    dependencies: Any = ()
    partition_keys: Sequence[str] = ()
    output_dtype: Any = None
    output_tags: TagsType = ()
    output_properties: Mapping[str, Any] = {}
    _dropped: tuple[Any, ...] = ()
    _onnx_advice = ""  # What to use in its place, if it has no `to_onnx` or changes the rows.
    _needs_history = False  # Whether a request is refused without `history=`.
    _time_column = ""  # What makes a row earlier than another, unless their order does.
    _raw_keys: Sequence[str] = ()  # The keys that must hold ids, and not their codes.
    _gives_codes = False  # Whether its outputs are codes, of which unknown values share one.
    _large_table: Any = None  # A lazy table to shuffle with the data, for `_with_rows(table)`.
    _may_repeat_rows = True  # Unless it `keeps_rows`.
    _maps_dependencies = False  # Whether `column_mapping` says which outputs need each dependency.
    _reads_clock = False  # Whether it calls `now()`. Then a run sets `now` on a copy of it.
    _reads_unselected = False  # Whether a name means the column that `[]` or `-` left out, if any.
    _derives_table_facts = False  # Whether `compute_output_schema` works out which rules survive.

    @cached_property
    def label(self) -> str:
        """What messages and drawings call it."""
        return type(self).__name__

    def transform(self, col_selector: ColumnSelector, transformable: Any) -> Any:
        """Return a table with the outputs, given the selected columns and the dependencies."""
        return transformable

    def to_onnx(
        self, col_selector: ColumnSelector, columns: dict[str, OnnxColumn], onnx: OnnxBuilder
    ) -> dict[str, OnnxColumn]:
        """Return what `transform` does, on symbolic columns, for `Workflow.to_onnx`.

        To refuse, raise `NotImplementedError` with advice. A class that overrides `transform`
        does not inherit this method.
        """
        if getattr(self.transform, "__func__", None) is not Operator.transform:
            name = getattr(self.transform, "__qualname__", "its transform")
            advice = f"{name} has no to_onnx beside it; write one, or use a built-in operator"
            raise NotImplementedError(self._onnx_advice or advice)
        return columns

    def column_mapping(self, col_selector: ColumnSelector) -> dict[str, list[str]]:
        """Return each output's name, in order, with the inputs that it is made from."""
        return {name: [name] for name in col_selector.names}

    def compute_selector(self, input_schema: Schema, selector: ColumnSelector) -> ColumnSelector:
        """Return the columns to work on, by name."""
        return selector.resolve(input_schema)

    def compute_output_schema(self, input_schema: Schema, col_selector: ColumnSelector) -> Schema:
        """Return the schema of the output. No data is looked at."""
        mapping = self.column_mapping(col_selector)
        inputs = input_schema.column_schemas
        return Schema(
            self.compute_column_schema(output, Schema([inputs[name] for name in names]))
            for output, names in mapping.items()
        )

    def compute_column_schema(self, col_name: str, input_schema: Schema) -> ColumnSchema:
        """Return one output's schema, given just the inputs that it is made from.

        It takes after the first input, less the rules that the operator may break.
        """
        column = input_schema.first if input_schema else ColumnSchema(col_name)
        if not self.keeps_values:
            column = for_new_values(column)
        elif not self.keeps_rows:
            column = for_other_rows(column)
        if self.dynamic_dtypes:
            column = column.with_dtype("unknown").with_shape(None)
        if self.output_dtype is not None:
            column = without_ineffective_facts(column.with_dtype(self.output_dtype))
        if self.output_tags:
            column = column.with_tags(self.output_tags)
        if self.output_properties:
            column = column.with_properties(self.output_properties)
        return column if column.name == col_name else column.with_name(col_name)

    def needs(self, input_schema: Schema) -> Schema:
        """Return what the operator needs of its input. What is not stated is not needed."""
        return Schema(input_schema.column_names)

    def validate_schemas(
        self,
        ancestors_schema: Schema,
        input_schema: Schema,
        output_schema: Schema,
        strict_dtypes: bool = False,
    ) -> Report | None:
        """Raise `ValidationError` unless the ancestors meet `needs` and the output is coherent.

        Args:
            ancestors_schema: All that the nodes before this one give.
            input_schema: The columns among them that the operator gets.
            output_schema: What it gives.
            strict_dtypes: Whether types must equal the needed ones.
        """
        needs = self.needs(input_schema)
        return validate_schemas(ancestors_schema, needs, output_schema, strict_dtypes)

    def create_node(self, parent: Node) -> Node:
        """Return the node that applies this operator to another's output."""
        listed = self.dependencies or ()
        listed = listed if isinstance(listed, list | tuple) else [listed]
        reads = tuple(item if isinstance(item, Node) else ColumnSelector(item) for item in listed)
        return self._without_dropped(Node(op=self, parents=(parent,), dependencies=reads))

    def _pruned_to(self, outputs: Collection[str]) -> Self:
        """Return an operator that computes only these outputs, if it `_maps_dependencies`."""
        return self

    def _explain_missing(self, available: Schema) -> None:
        """Raise an error for a missing dependency, if the operator can say more than its name."""

    def _frame_code(self, col_selector: ColumnSelector) -> Callable[[Any], Any] | None:
        """Return the user's own code, if the operator has any that takes a pandas frame."""
        return partial(self.transform, col_selector) if self.data_form == "frame" else None

    def _logical_types(
        self, col_selector: ColumnSelector, given: Mapping[str, pa.Field]
    ) -> dict[str, pa.Field]:
        """Return the logical types that outputs keep, given those of the inputs that have one."""
        mapping = self.column_mapping(col_selector) if given and self._moves_values else {}
        return {out: given[ins[0]] for out, ins in mapping.items() if ins and ins[0] in given}

    @property
    def _moves_values(self) -> bool:
        """Whether each output holds only values of its first input."""
        return self.keeps_values

    def _unchanged(self, col_selector: ColumnSelector) -> dict[str, str]:
        """Return the input that each output is, where it is one. Rules follow these columns."""
        mapping = self.column_mapping(col_selector) if self._moves_values else {}
        return {output: inputs[0] for output, inputs in mapping.items() if inputs}

    def _rows_read(self, col_selector: ColumnSelector) -> RowsRead:
        """Return, by output, each input that reaches it, and from which rows.

        `workflow.leak` follows these. An output that is left out is taken to read, in its own row,
        its entry in `column_mapping` and, unless it is that input unchanged, every dependency.
        """
        return {}

    def _unchecked(self, stated: Schema) -> Iterable[Finding]:
        """Return warnings of what the data's schema states, and a user may expect it to check."""
        return ()

    def _without_dropped(self, node: Node) -> Node:
        for columns in self._dropped:
            node = node - columns
        return node

    def __rrshift__(self, columns: Any) -> Node:
        return as_node(columns) >> self

    def __rshift__(self, operator: object) -> Node:
        return as_node(self) >> operator

    def __sub__(self, columns: Any) -> Self:
        """Return this operator with some columns dropped from its output."""
        twin = copy.copy(self)
        twin._dropped = (*self._dropped, ColumnSelector(columns))
        return twin


class StatOperator(Operator):
    """An operator that is fitted to the data before it transforms any.

    Give it mergeable statistics, with `partial_fit` and `merge_partials`, and all operators of a
    phase share one pass. Or override `fit`, which gets a Dask frame. To take part in
    `Workflow.update`, add `update_finalize(stats)`, which gets the statistics of the new data.

    Attributes:
        fitted: Whether `fit_finalize` has run. The workflow sets it.
    """

    fitted: bool = False
    _frozen: bool = False  # It belongs to an inner workflow, so a fit leaves it alone.
    _partial_size: Any = None  # Measures a partial result, if those are large and merge exactly.

    @property
    def _updates(self) -> bool:
        """Whether it takes part in `Workflow.update`."""
        return hasattr(self, "update_finalize")

    def _saved_state(self) -> dict[str, Any]:
        """Return what `Workflow.save` stores for `load_state_dict`."""
        return self.state_dict()

    def _summary(self) -> Mapping[str, Any]:
        """Return what `Workflow.last_update` compares: numbers by statistic, then by name."""
        return self.state_dict()

    def partial_fit(self, col_selector: ColumnSelector, transformable: Any) -> Any:
        """Return the statistics of one batch, which is in the operator's `data_form`."""
        raise NotImplementedError(f"{self.label} needs partial_fit and merge_partials, or fit")

    def merge_partials(self, partials: list[Any]) -> Any:
        """Return the statistics of several batches together. They come in the order of the rows."""
        raise NotImplementedError(f"{self.label} has partial_fit, so it needs merge_partials")

    def fit(self, col_selector: ColumnSelector, ddf: Any) -> Any:
        """Return statistics of a Dask frame, lazy or plain, in any nesting of lists and dicts."""
        raise NotImplementedError(f"{self.label} is fitted through partial_fit")

    def fit_finalize(self, stats: Any) -> None:
        """Keep the statistics of all the data."""
        raise NotImplementedError(f"{self.label} needs fit_finalize")

    def clear(self) -> None:
        """Forget the statistics."""

    def state_dict(self) -> dict[str, Any]:
        """Return the statistics to save: JSON values, and Arrow tables for what is large."""
        raise NotImplementedError(f"{self.label} needs state_dict and load_state_dict to be saved")

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take back what `state_dict` gave."""
        raise NotImplementedError(f"{self.label} needs load_state_dict to be loaded")


class FittedToDependencies(StatOperator):
    """An operator whose dependencies only its fit reads."""

    _reads_unselected = True
    _draws_folds = False  # Whether it treats the rows that it was fitted to by their `ROW_ID`.
    _takes_targets = False  # Whether its dependencies are targets, even without that tag.

    def _bind(self, col_selector: ColumnSelector, dependencies: Sequence[str]) -> None:
        """Take note of the dependencies' names, which nodes and tags leave open until now."""
