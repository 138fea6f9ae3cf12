"""An operator with Merlin's hooks."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from enum import Flag, auto
from typing import Any

from merlin.dag._starting import node_class
from merlin.dag.selector import ColumnSelector
from merlin.schema import ColumnSchema, Schema

__all__ = ["ColumnSelector", "DataFormats", "Operator", "Supports"]


class Supports(Flag):
    """The older way to say what an operator takes. Executors go by `DataFormats`."""

    CPU_DATAFRAME = auto()
    GPU_DATAFRAME = auto()
    CPU_DICT_ARRAY = auto()
    GPU_DICT_ARRAY = auto()


class DataFormats(Flag):
    """The kinds of table that an operator may take."""

    CUDF_DATAFRAME = auto()
    PANDAS_DATAFRAME = auto()
    NUMPY_TENSOR_TABLE = auto()
    CUPY_TENSOR_TABLE = auto()
    TF_TENSOR_TABLE = auto()
    TORCH_TENSOR_TABLE = auto()
    NUMPY_DICT_ARRAY = auto()
    CUPY_DICT_ARRAY = auto()


@dataclass(frozen=True)
class Computed:
    """An attribute that is computed on each read. Unlike a property, it can be assigned."""

    compute: Callable[[Any], Any]

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else self.compute(instance)


class Operator:
    """One transformation of columns. A subclass need not call this constructor.

    Attributes:
        dependencies: More columns to read: names, selectors or nodes.
        dynamic_dtypes: Whether the output's types cannot be told without data.
        output_dtype: The outputs' dtype; by default that of their first input.
        output_tags: Tags to add to the outputs.
        output_properties: Properties to add to the outputs.
        supported_formats: The kinds of table that `transform` takes.
    """

    dependencies: Any = Computed(lambda _: [])
    dynamic_dtypes: bool = False
    is_subgraph: bool = False
    output_dtype: Any = None
    output_tags: Any = Computed(lambda _: [])
    output_properties: Any = Computed(lambda _: {})
    supports: Supports = Supports.CPU_DATAFRAME | Supports.GPU_DATAFRAME
    supported_formats: DataFormats = (
        DataFormats.PANDAS_DATAFRAME
        | DataFormats.CUDF_DATAFRAME
        | DataFormats.NUMPY_TENSOR_TABLE
        | DataFormats.CUPY_TENSOR_TABLE
    )

    @property
    def label(self) -> str:
        """What messages and drawings call it."""
        return type(self).__name__

    @property
    def export_name(self) -> str:
        """What an export calls it."""
        return type(self).__name__.lower()

    def transform(self, col_selector: ColumnSelector, transformable: Any) -> Any:
        """Return a table with the outputs. The table that it gets may be edited."""
        return transformable

    def column_mapping(self, col_selector: ColumnSelector) -> dict[str, list[str]]:
        """Return each output's name, in order, with the inputs that it is made from."""
        return {name: [name] for name in col_selector.names}

    def output_column_names(self, col_selector: ColumnSelector) -> ColumnSelector:
        """Return the outputs' names."""
        return ColumnSelector(list(self.column_mapping(col_selector)))

    def compute_input_schema(
        self,
        root_schema: Schema,
        parents_schema: Schema,
        deps_schema: Schema,
        selector: ColumnSelector | None,
    ) -> Schema:
        """Return the columns that `transform` gets. Those that no node gives come from the data."""
        given = parents_schema + deps_schema
        self._validate_matching_cols(given, selector, "compute_input_schema")
        return given

    def compute_selector(
        self,
        input_schema: Schema,
        selector: ColumnSelector | None,
        parents_selector: ColumnSelector | None = None,
        dependencies_selector: ColumnSelector | None = None,
    ) -> ColumnSelector:
        """Return the columns to work on, by name. No selector means all of them."""
        self._validate_matching_cols(input_schema, selector, "compute_selector")
        return (selector or ColumnSelector("*")).resolve(input_schema)

    def compute_output_schema(
        self,
        input_schema: Schema,
        col_selector: ColumnSelector,
        prev_output_schema: Schema | None = None,
    ) -> Schema:
        """Return the schema of the output. Dynamic dtypes come from the previous one, if given."""
        self._validate_matching_cols(input_schema, col_selector, "compute_output_schema")
        if col_selector is None or col_selector.all or col_selector.tags:
            col_selector = (col_selector or ColumnSelector("*")).resolve(input_schema)
        output = Schema()
        for name, inputs in self.column_mapping(col_selector).items():
            column = self.compute_column_schema(name, input_schema.select_by_name(inputs))
            if self.dynamic_dtypes and prev_output_schema and name in prev_output_schema:
                column = column.with_dtype(prev_output_schema[name].dtype)
            output[name] = column
        return output

    def compute_column_schema(self, col_name: str, input_schema: Schema) -> ColumnSchema:
        """Return one output's schema, given just the inputs that it is made from."""
        column = self._compute_dtype(ColumnSchema(col_name), input_schema)
        column = self._compute_tags(column, input_schema)
        column = self._compute_properties(column, input_schema)
        return self._compute_shape(column, input_schema)

    def validate_schemas(
        self,
        parents_schema: Schema,
        deps_schema: Schema,
        input_schema: Schema,
        output_schema: Schema,
        strict_dtypes: bool = False,
    ) -> None:
        """Raise if the schemas do not suit the operator. It is called once all are computed."""

    def create_node(self, selector: ColumnSelector | None) -> Any:
        """Return the first node of a graph that starts with this operator."""
        return node_class()(selector)

    def load_artifacts(self, artifact_path: str | os.PathLike[str] | None = None) -> None:
        """Read the files that the operator needs. `Graph` calls it."""

    def save_artifacts(self, artifact_path: str | os.PathLike[str] | None = None) -> None:
        """Write the files that the operator needs."""

    def export(self, path: Any, input_schema: Schema, output_schema: Schema, **kwargs: Any) -> Any:
        """Write what serving the operator needs."""

    def _compute_dtype(self, col_schema: ColumnSchema, input_schema: Schema) -> ColumnSchema:
        if input_schema:
            first = input_schema.first
            col_schema = col_schema.with_dtype(first.dtype).with_facts(fields=first.fields)
        return col_schema if self.output_dtype is None else col_schema.with_dtype(self.output_dtype)

    def _compute_tags(self, col_schema: ColumnSchema, input_schema: Schema) -> ColumnSchema:
        for tags in (input_schema.first.tags if input_schema else (), self.output_tags):
            col_schema = col_schema.with_tags(tags) if tags else col_schema
        return col_schema

    def _compute_properties(self, col_schema: ColumnSchema, input_schema: Schema) -> ColumnSchema:
        inherited = input_schema.first.properties if input_schema else {}
        properties = {**inherited, **self.output_properties}
        return col_schema.with_properties(properties) if properties else col_schema

    def _compute_shape(self, col_schema: ColumnSchema, input_schema: Schema) -> ColumnSchema:
        # A shape that an earlier hook gave stays.
        if input_schema and col_schema.shape.is_unknown:
            return col_schema.with_shape(input_schema.first.shape)
        return col_schema

    def _validate_matching_cols(
        self, schema: Schema, selector: ColumnSelector | None, method_name: str
    ) -> None:
        if missing := [name for name in (selector.names if selector else ()) if name not in schema]:
            raise ValueError(
                f"Missing columns {missing} in {method_name} of {type(self).__name__}, "
                f"which has only {schema.column_names}"
            )

    def _get_columns(self, df: Any, selector: ColumnSelector) -> Any:
        return {n: df[n] for n in selector.names} if isinstance(df, dict) else df[selector.names]

    __array_ufunc__ = None  # Else NumPy would apply `>>` to each name in an array.

    def __rrshift__(self, columns: Any) -> Any:
        start = node_class().construct_from(columns)
        is_selection = not (start.parents or isinstance(columns, Operator))
        return (start.selector if is_selection else start) >> self

    def __sub__(self, columns: Any) -> "Trimmed":
        return Trimmed(self, ColumnSelector(columns))


@dataclass(frozen=True)
class Trimmed:
    """What `operator - columns` gives: the operator, with some columns dropped from its output."""

    operator: Operator
    dropped: ColumnSelector

    def __rrshift__(self, columns: Any) -> Any:
        return (columns >> self.operator) - self.dropped

    def __sub__(self, columns: Any) -> "Trimmed":
        return Trimmed(self.operator, self.dropped + columns)
