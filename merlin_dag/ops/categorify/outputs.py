"""The outputs of `Categorify`, each with its vocabulary, and checks of their names and types."""

import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa

from merlin_dag.indexing.category_keys import kind_of
from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.ops.bases import raise_errors
from merlin_dag.ops.categorify.vocabulary import Vocabulary
from merlin_schema import ColumnSchema, Finding, Schema, dtypes
from merlin_schema import dtype as as_dtype


class Output(NamedTuple):
    """A column of codes, with its vocabulary's name and the columns that it encodes."""

    name: str
    vocabulary: str
    inputs: tuple[str, ...]


def outputs_of(selector: ColumnSelector, combines: bool, name_sep: str) -> list[Output]:
    """Return the outputs. A group has one vocabulary, and one output if it is combined."""
    outputs = []
    for entry in selector.grouped_names:
        if isinstance(entry, str):
            outputs.append(Output(entry, entry, (entry,)))
        elif combines:
            outputs.append(Output(name_sep.join(entry), name_sep.join(entry), entry))
        else:
            outputs += [Output(name, name_sep.join(entry), (name,)) for name in entry]
    return outputs


def without_null_codes(codes: ColumnSchema, source: ColumnSchema) -> ColumnSchema:
    """Return a column of codes, in which only the source's null lists are still null."""
    if source.shape.is_unknown:
        return codes
    if not source.is_list:
        return codes.with_facts(nullable=False)
    null_lists_inside = len(source.shape.list_dims) > 1 and source.allow_null_elements
    return codes.with_facts(nullable=source.nullable, allow_null_elements=null_lists_inside)


def check_names(selector: ColumnSelector, outputs: Sequence[Output], name_sep: str) -> None:
    """Raise if two vocabularies or two outputs would have one name."""
    entries = (e if isinstance(e, str) else name_sep.join(e) for e in selector.grouped_names)
    for name, count in Counter(entries).items():
        if count > 1:
            raise ValueError(f"two vocabularies would be {name!r}; choose another name_sep")
    for name, count in Counter(output.name for output in outputs).items():
        if count > 1:
            raise ValueError(f"{name!r} would be encoded twice; list it only once")


def check_imported(outputs: Sequence[Output], imported: Collection[str]) -> None:
    """Raise unless each output's vocabulary is among the imported ones."""
    if absent := sorted({output.vocabulary for output in outputs}.difference(imported)):
        raise ValueError(
            f"no vocabulary {absent[0]!r} was imported, only {list(imported)}; "
            "group and name the columns as they were for NVTabular"
        )


def check_options(outputs: Sequence[Output], names_in_options: Iterable[str]) -> None:
    """Raise for an option keyed by a group's member, and warn of one keyed by no column."""
    vocabulary_of = {output.name: output.vocabulary for output in outputs}
    names = set(vocabulary_of.values())
    for name in names_in_options:
        if name not in names and name in vocabulary_of:
            raise ValueError(f"give the options of {name!r} as {vocabulary_of[name]!r}")
        if name not in names:
            warnings.warn(f"Categorify has options for {name!r}, but no such column", stacklevel=2)


def check_types(
    outputs: Sequence[Output], schema: Schema, vocabularies: Mapping[str, Vocabulary]
) -> None:
    """Raise unless the columns of each vocabulary hold one kind of value, as it does itself."""
    held = {
        (name, place): (f"the vocabulary {name!r}", as_dtype(kind))
        for name, vocabulary in vocabularies.items()
        for place, kind in enumerate(vocabulary.table.schema.types)
        if len(vocabulary) and not pa.types.is_null(kind)
    }
    for _, name, inputs in outputs:
        known = vocabularies.get(name)
        if known is not None and known.table.num_columns != len(inputs):
            raise ValueError(
                f"the vocabulary {name!r} has the columns {known.table.column_names}, "
                f"but needs just one for each of {list(inputs)}"
            )
        for place, column in enumerate(schema[n] for n in inputs):
            if column.dtype == dtypes.struct:
                _refuse("column.type", column, "is a struct", "encode its fields instead")
            if column.is_list and len(inputs) > 1:
                _refuse("column.shape", column, "is a list", "combine only scalar columns")
            if column.dtype != dtypes.unknown:
                other, kind = held.setdefault((name, place), (f"`{column}`", column.dtype))
                if kind_of(kind) != kind_of(column.dtype):
                    fault = f"is {column.dtype}, but {other} holds {kind}"
                    _refuse("column.type", column, fault, "cast one to the other's type")


def _refuse(rule: str, column: ColumnSchema, fault: str, advice: str) -> None:
    raise_errors([Finding(rule, column.name, f"`{column.name}` {fault}", advice)])
