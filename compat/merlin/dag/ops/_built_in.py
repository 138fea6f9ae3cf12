"""The operators of merlin-schema behind Merlin's hooks."""

import copy
import inspect
from typing import Any, ClassVar

import merlin_dag
from merlin.dag._formats import in_format_of, to_frame
from merlin.dag.operator import Operator
from merlin.dag.ops.stat_operator import StatOperator
from merlin.dag.selector import ColumnSelector
from merlin.schema import Schema
from merlin_dag.ops import Categorify
from merlin_schema import ValidationError

_WRAPPERS: dict[type, type["BuiltIn"]] = {}


class BuiltIn(Operator):
    """Holds an operator of merlin-schema, whose attributes it shares.

    A graph runs that operator itself. Only for a user's subclass does it call `transform` here.
    """

    native: Any
    wraps: ClassVar[type[merlin_dag.Operator]] = merlin_dag.Operator

    def __init_subclass__(cls) -> None:
        if "wraps" in vars(cls):
            _WRAPPERS[cls.wraps] = cls

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.native = self.wraps(*args, **kwargs)

    @property
    def label(self) -> str:
        """What messages and drawings call it."""
        return str(self.native.label) if self.is_plain else super().label

    @property
    def is_plain(self) -> bool:
        """Whether it is not of a user's subclass."""
        return "wraps" in vars(type(self))

    @property
    def named_inputs(self) -> list[str]:
        """The columns that the operator reads by name, beside the selected ones."""
        return merlin_dag.ColumnSelector(self.native.dependencies or None).names

    def native_for(self, selector: ColumnSelector) -> Any:
        """Return the operator to run on these columns."""
        return self.native

    def _planner_for(self, selector: ColumnSelector) -> Any:
        """Return the operator to ask for the outputs of these columns."""
        return self.native_for(selector)

    def column_mapping(self, col_selector: ColumnSelector) -> dict[str, list[str]]:
        """Return each output's name, in order, with the inputs that it is made from."""
        return dict(self._planner_for(col_selector).column_mapping(col_selector.to_native()))

    def compute_input_schema(
        self,
        root_schema: Schema,
        parents_schema: Schema,
        deps_schema: Schema,
        selector: ColumnSelector | None,
    ) -> Schema:
        """Return the parents' columns, and from the data any others that the operator names."""
        given = super().compute_input_schema(root_schema, parents_schema, deps_schema, selector)
        others = [name for name in self.named_inputs if name not in given]
        self._validate_matching_cols(root_schema, ColumnSelector(others), "compute_input_schema")
        return given + root_schema.select_by_name(others)

    def compute_selector(
        self,
        input_schema: Schema,
        selector: ColumnSelector | None,
        parents_selector: ColumnSelector | None = None,
        dependencies_selector: ColumnSelector | None = None,
    ) -> ColumnSelector:
        """Return the columns to work on, by name."""
        chosen = super().compute_selector(input_schema, selector or parents_selector).to_native()
        return ColumnSelector(self.native.compute_selector(input_schema.to_native(), chosen))

    def compute_output_schema(
        self,
        input_schema: Schema,
        col_selector: ColumnSelector,
        prev_output_schema: Schema | None = None,
    ) -> Schema:
        """Return the schema of the output, to which a subclass's hooks for columns are applied."""
        selector = Operator.compute_selector(self, input_schema, col_selector)
        native, given = self._planner_for(selector), input_schema.to_native()
        try:
            output = Schema(native.compute_output_schema(given, selector.to_native()))
        except ValidationError:
            # Here a type may be a guess. The graph refuses it later, once it is known to be true.
            for column in list(given):
                given[column.name] = column.with_dtype("unknown").with_shape(None)
            output = Schema(native.compute_output_schema(given, selector.to_native()))
        if self.is_plain:
            return output
        made_from = self.column_mapping(selector)
        sources = {n: output.select_by_name(n) or input_schema[made_from[n]] for n in made_from}
        return Schema([self.compute_column_schema(name, sources[name]) for name in sources])

    def transform(self, col_selector: ColumnSelector, transformable: Any) -> Any:
        """Return the table with the outputs put in, or just those if the rows may have changed."""
        frame, native = to_frame(transformable), self.native_for(col_selector)
        if isinstance(native, merlin_dag.StatOperator) and not native.fitted:
            native = copy.copy(native)  # Its statistics may have been assigned.
            native.fitted = True
        workflow = merlin_dag.Workflow(col_selector.to_native() >> native)
        output = to_frame(workflow.transform(frame, history=[], out_of_fold=True))
        if native.keeps_rows:
            used = {name for names in self.column_mapping(col_selector).values() for name in names}
            replaced = used.difference(output) if native.keeps_values else ()
            output, columns = frame.drop(columns=list(replaced)), output
            for name, values in columns.items():
                output[name] = values
        return in_format_of(transformable, output)

    def __getattr__(self, name: str) -> Any:
        if name != "native" and not name.startswith("_") and name in vars(self.native):
            return getattr(self.native, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if "native" not in vars(self) or name not in vars(self.native):
            super().__setattr__(name, value)
        elif name in (arguments := arguments_of(self.native)):
            self.native = rebuilt(type(self.native), arguments | {name: value}, self._state())
        else:  # A graph notices a new operator, and not a change inside one.
            self.native = copy.copy(self.native)
            setattr(self.native, name, value)

    def _state(self) -> dict[str, Any] | None:
        """Return the statistics, if there are any."""
        return state_of(self.native) if getattr(self.native, "fitted", False) else None


class BuiltInStat(BuiltIn, StatOperator):
    """Holds an operator of merlin-schema that has statistics."""

    wraps: ClassVar[type[merlin_dag.Operator]] = merlin_dag.StatOperator

    @property
    def fitted(self) -> bool:
        """Whether it has statistics."""
        return bool(self.native.fitted)

    @fitted.setter
    def fitted(self, fitted: bool) -> None:
        self.native = copy.copy(self.native)
        self.native.fitted = fitted

    def fit(self, col_selector: ColumnSelector, ddf: Any) -> Any:
        """Return the statistics of a Dask frame, computed."""
        workflow = merlin_dag.Workflow(col_selector.to_native() >> self.native).fit(ddf)
        return state_of(workflow.graph.output_node.op)

    def fit_finalize(self, dask_stats: Any) -> None:
        """Add statistics to those of other columns, as one operator may serve several nodes."""
        native = copy.copy(self.native)
        state = state_of(native)
        for key, value in dask_stats.items():
            state[key] = {**state.get(key, {}), **value} if isinstance(value, dict) else value
        native.load_state_dict(state)
        native.fitted = True
        self.native = native

    def clear(self) -> None:
        """Forget the statistics."""
        self.fitted = False
        self.native.clear()


def wrapped(native: merlin_dag.Operator) -> BuiltIn:
    """Return an operator of merlin-schema with Merlin's hooks, in Merlin's class for it."""
    general = BuiltInStat if isinstance(native, merlin_dag.StatOperator) else BuiltIn
    kind = _WRAPPERS.get(type(native), general)
    wrapper = kind.__new__(kind)
    wrapper.native = native
    return wrapper


def arguments_of(native: merlin_dag.Operator) -> dict[str, Any]:
    """Return the arguments that an operator of merlin-schema was made with."""
    parameters = inspect.signature(type(native)).parameters.values()
    return {p.name: getattr(native, p.name) for p in parameters if p.kind is not p.VAR_KEYWORD}


def state_of(native: Any) -> dict[str, Any]:
    """Return all the statistics of an operator of merlin-schema, with a vocabulary's counts."""
    options = {"counts": True} if type(native) is Categorify else {}
    return dict(native.state_dict(**options))


def rebuilt(kind: Any, arguments: dict[str, Any], state: dict[str, Any] | None) -> Any:
    """Return an operator of merlin-schema from its arguments, and its statistics if it has any."""
    native = kind(**arguments)
    if state is not None:
        native.load_state_dict(state)
        native.fitted = True
    return native
