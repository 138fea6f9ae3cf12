"""The operator that gives each value a code."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self

import pyarrow as pa

from merlin_dag.export import OnnxBuilder, OnnxColumn
from merlin_dag.export.keys import codes_of
from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.nodes.operator import StatOperator
from merlin_dag.ops.categorify.counting import counted, merged
from merlin_dag.ops.categorify.importing import nvtabular_codes, read_categories
from merlin_dag.ops.categorify.learning import (
    Counted,
    Counts,
    by_vocabulary,
    given_values,
    learned,
    listing,
)
from merlin_dag.ops.categorify.lowering import imported_codes, with_buckets
from merlin_dag.ops.categorify.options import ByName, Limits, checked, for_name, reject_unknown
from merlin_dag.ops.categorify.outputs import (
    Output,
    check_imported,
    check_names,
    check_options,
    check_types,
    outputs_of,
    without_null_codes,
)
from merlin_dag.ops.categorify.state import State, as_dict, from_dict
from merlin_dag.ops.categorify.vocabulary import NULL, UNKNOWN, Vocabulary, hash_unknown, numbered
from merlin_dag.ops.kernels.numbers import as_scalars
from merlin_io.discovery.location import PathLike
from merlin_schema import ColumnSchema, Schema, Tags
from merlin_schema import dtype as as_dtype
from merlin_schema.arrays.column import Column, Lists, Numbers
from merlin_schema.arrays.selection import leaves_of, with_leaves
from merlin_schema.model.embeddings import embedding_sizes


class Categorify(StatOperator):
    """Replaces each value, also inside lists, with a code for an embedding table.

    Code 0 is left for padding, 1 is null and 2 is any unknown value. The vocabulary's values follow
    by falling count, then by ascending value. A vocabulary is named after its column, or its
    group's columns. The options that are counts may be dicts by that name.

    Args:
        freq_threshold: Leave out values that are seen fewer times.
        max_size: The most codes, the reserved ones included.
        num_buckets: Hash unknown values into this many codes from 2 on.
        vocabs: Vocabularies to use as they are, by name: values in the order of their codes, as a
            sequence, a table or a file's path.
        dtype: The integer type of the codes; int64 by default.
        encode_type: Whether a group of columns shares a vocabulary (`"joint"`), or becomes one
            column that encodes their combinations (`"combo"`).
        name_sep: What joins the names of a group's columns.
        single_table: Number all vocabularies' values in one range, for one embedding table.
        keep_counts: Go on counting up to this many values that are below `freq_threshold`, so that
            `Workflow.update` admits a value whose counts add up to it.
    """

    data_form = "columns"
    _gives_codes = True
    columnwise = True
    output_tags = (Tags.CATEGORICAL,)
    _imported = False
    _partial_size = staticmethod(lambda partial: sum(len(seen.counts) for seen in partial.values()))

    def __init__(
        self,
        freq_threshold: ByName = 0,
        *,
        max_size: ByName = 0,
        num_buckets: ByName = None,
        vocabs: Mapping[str, Any] | None = None,
        dtype: Any = None,
        encode_type: Literal["joint", "combo"] = "joint",
        name_sep: str = "_",
        single_table: bool = False,
        keep_counts: ByName = 0,
        **unknown: Any,
    ) -> None:
        reject_unknown(unknown)
        self.freq_threshold = checked("freq_threshold", freq_threshold)
        self.max_size = checked("max_size", max_size)
        self.num_buckets = checked("num_buckets", num_buckets)
        self.keep_counts = checked("keep_counts", keep_counts)
        self.dtype = self.output_dtype = as_dtype("int64" if dtype is None else dtype)
        self.encode_type, self.name_sep, self.single_table = encode_type, name_sep, single_table
        if not self.dtype.is_integer:
            raise ValueError(f"codes are integers, so dtype cannot be {self.dtype}")
        if encode_type not in ("joint", "combo"):
            raise ValueError(f"encode_type must be 'joint' or 'combo', not {encode_type!r}")
        if single_table and isinstance(num_buckets, Mapping):
            raise ValueError("a single table has one set of buckets; give num_buckets as a number")
        if not isinstance(vocabs, Mapping | None):
            raise TypeError(f"vocabs maps names to values, and cannot be a {type(vocabs).__name__}")
        self.vocabs = {name: given_values(name, source) for name, source in (vocabs or {}).items()}
        for name in (None, *self._names_in_options()):
            self._limits(name).check(name)
        if self.keep_counts and not self.freq_threshold:
            raise ValueError("keep_counts is for values below freq_threshold, so give that too")
        self._storage = self.dtype.to_numpy
        self.clear()
        self.fitted = bool(self.vocabs)  # If they are all that it needs, there is nothing to fit.

    @classmethod
    def from_nvtabular(
        cls,
        folder: PathLike,
        names: Collection[str] | None = None,
        *,
        other_buckets: bool = False,
        dtype: Any = None,
        encode_type: Literal["joint", "combo"] = "joint",
        name_sep: str = "_",
        single_table: bool = False,
        storage_options: Mapping[str, Any] | None = None,
    ) -> Self:
        """Return an operator that gives the codes of one that NVTabular fitted. No fit changes it.

        Give `dtype`, `encode_type`, `name_sep` and `single_table` as NVTabular had them.

        Args:
            folder: The path or URL of its `categories` folder, or of the folder that holds that.
            names: The vocabularies to import; by default all.
            other_buckets: Where it hashed unknown values into buckets, accept our buckets for
                those values. Its own cannot be reproduced, so by default that is an error.
            storage_options: Options for fsspec.
        """
        found = read_categories(folder, names, single_table, other_buckets, storage_options)
        tables, num_buckets = found
        options = {"encode_type": encode_type, "name_sep": name_sep, "single_table": single_table}
        op = cls(num_buckets=num_buckets, dtype=dtype, **options)  # type: ignore[arg-type]
        op._assign_codes(tables, list(tables))
        op._imported = op._frozen = op.fitted = True
        return op

    def column_mapping(self, col_selector: ColumnSelector) -> dict[str, list[str]]:
        """Return each output with its input, or with the columns that it combines."""
        return {output.name: list(output.inputs) for output in self._outputs(col_selector)}

    def compute_output_schema(self, input_schema: Schema, col_selector: ColumnSelector) -> Schema:
        """Return the columns of codes. Their range and embedding sizes come with the fit."""
        outputs = self._outputs(col_selector)
        check_names(col_selector, outputs, self.name_sep)
        if self._imported:
            check_imported(outputs, self._vocabularies)
        else:
            check_options(outputs, self._names_in_options())
        check_types(outputs, input_schema, self._vocabularies)
        return Schema(self._output_column(output, input_schema) for output in outputs)

    def transform(self, col_selector: ColumnSelector, transformable: Any) -> dict[str, Column]:
        """Return the codes."""
        encoded = {}
        for name, vocabulary, inputs in self._outputs(col_selector):
            first, *others = (transformable[column] for column in inputs)
            encode = partial(self._encoded, vocabulary, others, isinstance(first, Lists))
            encoded[name] = with_leaves(first, encode)
        return encoded

    def to_onnx(
        self, col_selector: ColumnSelector, columns: dict[str, OnnxColumn], onnx: OnnxBuilder
    ) -> dict[str, OnnxColumn]:
        """Return the codes."""
        encoded = {}
        for output, name, inputs in self._outputs(col_selector):
            keys, vocabulary = [columns[n] for n in inputs], self._vocabulary(name)
            codes = (imported_codes if self._imported else codes_of)(vocabulary, keys)
            if (buckets := for_name(self.num_buckets, name)) > 1:
                codes = with_buckets(codes, keys, buckets)
            if self._imported and self.single_table:
                reserved = codes < self._limits(name).reserved
                codes = reserved.where(codes + (vocabulary.first - NULL), codes)
            encoded[output] = replace(keys[0].with_values(codes), valid=None)
        return encoded

    def partial_fit(self, col_selector: ColumnSelector, transformable: Any) -> Counted:
        """Return how often each value occurs in a batch."""
        partials = []
        for _, name, inputs in self._outputs(col_selector):
            if name not in self.vocabs:
                seen = counted([as_scalars(leaves_of(transformable[n])) for n in inputs])
                partials.append({(name, inputs if inputs[1:] else (name,), seen.dtypes): seen})
        return self.merge_partials(partials)

    def merge_partials(self, partials: list[Counted]) -> Counted:
        """Return the sums of the counts."""
        keys = dict.fromkeys(key for part in partials for key in part)
        return {key: merged([part[key] for part in partials if key in part]) for key in keys}

    def fit_finalize(self, stats: Counted) -> None:
        """Number the values."""
        tables, counts = self._extended({}, {}, stats)
        self._assign_codes(tables, list(tables), counts)

    def update_finalize(self, stats: Counted) -> None:
        """Number new values after the known ones, whose codes stay. `vocabs` stay as they are."""
        if self.single_table:
            raise ValueError("with single_table, new values would move other columns' codes")
        widths = {name: self._sizes(name)["dimension"] for name in self._learned()}
        pinned = {n: self._counts.get(n, Counts())._replace(dimension=w) for n, w in widths.items()}
        tables, counts = self._extended(self._learned(), pinned, stats)
        self._assign_codes(tables, (), counts)

    def clear(self) -> None:
        """Forget the vocabularies that were learned."""
        if not self._imported:
            self._assign_codes({})

    def state_dict(self, *, counts: bool = False) -> dict[str, Any]:
        """Return each learned vocabulary by name, as a table of values in the order of codes.

        In a single table or an import, a dict holds it as `values`, with its `place` among them.
        With `counts`, such a dict also holds the counts, as it does in a saved workflow.
        """
        tables = self._learned()
        order = list(tables) if self.single_table or self._imported else []
        return as_dict(State(tables, order, self._counts if counts else {}, self._imported))

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take back what `state_dict` gave."""
        tables, order, counts, self._imported = from_dict(state)
        self._assign_codes(tables, order, counts)
        self.fitted = True

    def _saved_state(self) -> dict[str, Any]:
        own = type(self).state_dict, type(self).load_state_dict  # A subclass's expect tables.
        is_ours = own == (Categorify.state_dict, Categorify.load_state_dict)
        return self.state_dict(counts=True) if is_ours else self.state_dict()

    def _listing(self, name: str) -> pa.Table:
        return listing(self._vocabularies[name], self._counts.get(name, Counts()))

    def _summary(self) -> dict[str, Any]:
        counted = {name: c for name, c in self._counts.items() if c.values is not None}
        pending = {name: counts.pending for name, counts in self._counts.items()}
        return {
            "cardinality": {name: self._cardinality(name) for name in self._vocabularies},
            "nulls": {name: counts.nulls for name, counts in counted.items()},
            "unknown": {name: counts.unknown for name, counts in counted.items()},
            "pending": {name: len(table) for name, table in pending.items() if table is not None},
        }

    def _learned(self) -> dict[str, pa.Table]:
        return {name: v.table for name, v in self._vocabularies.items() if name not in self.vocabs}

    def _outputs(self, selector: ColumnSelector) -> list[Output]:
        return outputs_of(selector, self.encode_type == "combo", self.name_sep)

    def _limits(self, name: str | None) -> Limits:
        least, size = for_name(self.freq_threshold, name), for_name(self.max_size, name)
        return Limits(least, size, for_name(self.num_buckets, name) or None)

    def _names_in_options(self) -> list[str]:
        limits = self.freq_threshold, self.max_size, self.num_buckets
        options = *limits, self.keep_counts, self.vocabs
        return [name for option in options if isinstance(option, Mapping) for name in option]

    def _vocabulary(self, name: str) -> Vocabulary:
        if name not in self._vocabularies:
            raise RuntimeError(f"{name!r} has no vocabulary; call fit before transform")
        return self._vocabularies[name]

    def _encoded(
        self, name: str, others: Sequence[Column], in_list: bool, first: Column
    ) -> Numbers:
        vocabulary, columns = self._vocabulary(name), [as_scalars(first), *map(as_scalars, others)]
        codes = (nvtabular_codes if self._imported else Vocabulary.codes)(vocabulary, columns)
        codes = codes.astype(self._storage, copy=False)
        if self._imported and in_list:  # NVTabular does not look for nulls there.
            codes[codes == NULL] = UNKNOWN
        if self.num_buckets and (buckets := for_name(self.num_buckets, name)) > 1:
            hash_unknown(codes, columns, buckets)
        if self._imported and self.single_table:  # It counts the reserved codes from the first.
            codes[codes < self._limits(name).reserved] += vocabulary.first - NULL
        return Numbers(self.dtype, codes)

    def _extended(
        self, known: Mapping[str, pa.Table], past: Mapping[str, Counts], stats: Counted
    ) -> tuple[dict[str, pa.Table], dict[str, Counts]]:
        tables, counts = dict(known), dict(past)
        for (name, columns), parts in by_vocabulary(stats).items():
            old = known[name] if name in known else pa.table(dict.fromkeys(columns, pa.nulls(0)))
            limits, keep = self._limits(name), for_name(self.keep_counts, name)
            tables[name], counts[name] = learned(parts, old, past.get(name), limits, keep)
        return tables, counts

    def _assign_codes(
        self,
        found: Mapping[str, pa.Table],
        last_names: Sequence[str] = (),
        counts: Mapping[str, Counts] = {},
    ) -> None:
        tables = {**found, **self.vocabs}
        names = *sorted(tables.keys() - last_names), *last_names
        parts = {name: (tables[name], self._limits(name).reserved) for name in names}
        vocabularies = numbered(parts, self.single_table, self.dtype)
        self._vocabularies, self._counts = vocabularies, dict(counts)

    def _cardinality(self, name: str) -> int:
        sharing = self._vocabularies.values() if self.single_table else [self._vocabularies[name]]
        least = self._limits(name).reserved - NULL if self._imported and self.single_table else 0
        return max(vocabulary.first + max(len(vocabulary), least) for vocabulary in sharing)

    def _sizes(self, name: str) -> dict[str, int]:
        sizes, pinned = embedding_sizes(self._cardinality(name)), self._counts.get(name, Counts())
        return sizes | {"dimension": pinned.dimension or sizes["dimension"]}

    def _output_column(self, output: Output, inputs: Schema) -> ColumnSchema:
        name, source = output.vocabulary, inputs[output.inputs[0]]
        properties: dict[str, Any] = self._limits(name)._asdict()
        properties["domain"] = {"min": 0, "name": name}
        if name in self._vocabularies:
            properties["domain"]["max"] = self._cardinality(name) - 1
            properties["embedding_sizes"] = self._sizes(name)
        if len(output.inputs) > 1:  # A combination is not any one of its members.
            source = ColumnSchema(output.name, dims=(None,))
        column = self.compute_column_schema(output.name, Schema([source]))
        column = column.without_properties("embedding_sizes").with_properties(properties)
        return without_null_codes(column, source)
