"""New columns from expressions."""

import copy
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Self

import pyarrow as pa

from merlin_dag.export import OnnxBuilder, OnnxColumn
from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.ops.bases import BuiltIn, Columns
from merlin_dag.ops.formula import Formula
from merlin_dag.ops.output_schemas import TASK_TAGS
from merlin_dag.plan.conversion import cast_column
from merlin_schema import ColumnSchema, Schema, Tags
from merlin_schema.arrays.column import Lists, Structs, arrow_type_of
from merlin_schema.model.column import column_from_arrow
from merlin_schema.model.values import instant_of

# These tags say what kind of values a column has, and the others what it is for.
_OF_VALUES = (
    *(Tags.CATEGORICAL, Tags.CONTINUOUS, Tags.EMBEDDING, Tags.TEXT, Tags.TOKENIZED, Tags.LIST),
    *TASK_TAGS,
)


class Derive(BuiltIn):
    """Adds columns that are computed from SQL expressions, beside the selected ones.

    Expressions are computed in order, so one may name or replace the result of an earlier one.
    A column that is named but not selected is read too, and is not output.

    Args:
        expressions: Expressions by the names of their outputs, for names that cannot be keywords.
        now: What `now()` is; by default, the time at which `fit` or `transform` is called.
        **named: Expressions by the names of their outputs.
    """

    columnwise = True
    _maps_dependencies = _reads_unselected = True

    def __init__(
        self,
        /,
        expressions: Mapping[str, str] | None = None,
        *,
        now: datetime | str | None = None,
        **named: str,
    ) -> None:
        if not isinstance(expressions, Mapping | None):
            raise TypeError(f"name the expression's output, as in Derive(name={expressions!r})")
        try:
            self.now = None if now is None else instant_of(now)
        except ValueError as error:
            raise ValueError(f"{error}; for a column, write Derive({{'now': {now!r}}})") from None
        if twice := sorted(named.keys() & (expressions or {})):
            raise ValueError(f"Derive is given two expressions for {twice}")
        self.expressions = {**(expressions or {}), **named}
        if not self.expressions:
            raise ValueError("Derive needs an expression, as in Derive(total='price * count')")
        for name, text in self.expressions.items():
            if not (name and isinstance(name, str) and isinstance(text, str)):
                raise TypeError(f"Derive takes names and SQL text, not {name!r}: {text!r}")
        self._wanted: Collection[str] | None = None
        self._use({name: Formula(text, name) for name, text in self.expressions.items()})

    def column_mapping(self, col_selector: ColumnSelector) -> dict[str, list[str]]:
        """Return the selected columns, and each expression's output with all that it reads."""
        mapping = {name: [name] for name in col_selector.names} | self._reads
        return {n: mapping[n] for n in mapping if self._wanted is None or n in self._wanted}

    def compute_output_schema(self, input_schema: Schema, col_selector: ColumnSelector) -> Schema:
        """Return the selected columns as they are, and what each expression's tree says."""
        scope = Schema(list(input_schema))
        for name, formula in self._formulas.items():
            column = formula.column_schema(scope)
            scope[name] = _replacing(scope[name], column) if name in scope else column
        return Schema(scope[name] for name in self.column_mapping(col_selector))

    def transform(self, col_selector: ColumnSelector, transformable: Columns) -> Columns:
        """Return the selected columns and the new ones."""
        scope, rows = dict(transformable), next(map(len, transformable.values()), 1)
        now = self.now or (instant_of(None) if self._reads_clock else None)
        for name, formula in self._formulas.items():
            values = formula.evaluate(scope, rows, now)
            if isinstance(values, Lists | Structs):  # Their items are still as narrow as they came.
                typed = formula.for_types(arrow_type_of(scope[n]) for n in formula.columns)
                values = cast_column(values, column_from_arrow(pa.field(name, typed.type.arrow)))
            scope[name] = values
        return {name: scope[name] for name in self.column_mapping(col_selector)}

    def to_onnx(
        self, col_selector: ColumnSelector, columns: dict[str, OnnxColumn], onnx: OnnxBuilder
    ) -> dict[str, OnnxColumn]:
        """Return the selected columns and the new ones, or refuse with each obstacle named."""
        scope, refused = dict(columns), dict[str, str]()
        for name, formula in self._formulas.items():
            try:
                if refused.keys().isdisjoint(formula.columns):
                    scope[name] = formula.to_onnx(scope, onnx, self.now)
                else:
                    refused.setdefault(name, "")
            except NotImplementedError as error:
                refused[name] = str(error)
        if refused:
            raise NotImplementedError("\n  ".join(filter(None, refused.values())))
        return scope

    def _use(self, formulas: dict[str, Formula]) -> None:
        self._formulas = formulas
        self._reads: dict[str, list[str]] = {}
        for name, formula in formulas.items():
            inputs = (read for n in formula.columns for read in self._reads.get(n, [n]))
            self._reads[name] = list(dict.fromkeys(inputs))
        self.dependencies = list(dict.fromkeys(n for read in self._reads.values() for n in read))
        self._reads_clock = self.now is None and any(f.uses_now for f in formulas.values())

    def _pruned_to(self, outputs: Collection[str]) -> Self:
        twin, needed, kept = copy.copy(self), set(outputs), []
        for name, formula in reversed(self._formulas.items()):
            if name in needed:
                needed = (needed - {name}).union(formula.columns)
                kept.append((name, formula))
        twin._wanted = frozenset(outputs)
        twin._use(dict(reversed(kept)))
        return twin

    def _explain_missing(self, available: Schema) -> None:
        self.compute_output_schema(available, ColumnSelector())

    def _unchanged(self, col_selector: ColumnSelector) -> dict[str, str]:
        return {n: n for n in self.column_mapping(col_selector) if n not in self._formulas}

    def _logical_types(
        self, col_selector: ColumnSelector, given: Mapping[str, pa.Field]
    ) -> dict[str, pa.Field]:
        kept = dict(given)
        for name, formula in self._formulas.items() if given else ():
            formula.refuse_own_orders(kept)
            kept.pop(name, None)
        return {name: kept[name] for name in self._unchanged(col_selector) if name in kept}


def _replacing(old: ColumnSchema, new: ColumnSchema) -> ColumnSchema:
    """Return a new column with what the old one of its name is for, such as being the target."""
    is_alike = (old.dtype.element_type, old.is_list) == (new.dtype.element_type, new.is_list)
    use = {fact: getattr(old, fact) for fact in ("in_environments", "not_in_environments")}
    return new.with_tags(old.tags if is_alike else old.tags - _OF_VALUES).with_facts(**use)
