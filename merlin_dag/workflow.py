"""A graph with its fitted statistics, which transforms datasets and single requests alike."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.util import find_spec
from typing import Any, Self

import pyarrow as pa

from merlin_dag import running
from merlin_dag.graph import Graph
from merlin_dag.nodes.operator import Operator, StatOperator
from merlin_dag.ops.by_key import TargetEncoding
from merlin_dag.ops.categorify import Categorify
from merlin_dag.plan.column_types import is_untyped, with_data_types, with_logical_types
from merlin_dag.plan.conversion import to_data_form
from merlin_dag.plan.earlier_rows import check_history, refuse_shared_files
from merlin_dag.plan.fitted_rows import note_dataset
from merlin_dag.plan.records import as_records, require_records
from merlin_dag.plan.requests import first_row, is_row
from merlin_dag.refitting import changes, warn_of_effects, with_table
from merlin_dag.running import Run
from merlin_dag.storage.code import Permissions
from merlin_dag.storage.folder import Folder
from merlin_dag.storage.loading import load_graph
from merlin_dag.storage.saving import save_graph
from merlin_io import Dataset
from merlin_io.dataset import contents_of, inherited_schema
from merlin_io.discovery.location import PathLike
from merlin_io.execute.progress import Progress, reporting
from merlin_io.tables.frame_kind import FrameKind
from merlin_schema import Schema
from merlin_schema.arrays.dicts import as_arrays
from merlin_schema.arrays.export import as_table
from merlin_schema.arrays.frames import device_library, is_from, rereadable
from merlin_schema.stores import small_files


class Workflow:
    """A graph and what it has learned from data. It owns copies of both.

    Args:
        output_node: The pipeline's last node, or anything that starts one.
        strict_dtypes: Whether the types that operators need must be met exactly.

    Attributes:
        graph: The workflow's own graph. Its `operators` hold the statistics.
        last_update: What the latest `update` changed, as a table of `operator`, `name`,
            `statistic`, `before` and `after`. None after `fit` or `load`.
    """

    last_update: pa.Table | None = None

    def __init__(self, output_node: Any, *, strict_dtypes: bool = False) -> None:
        is_graph = isinstance(output_node, Graph)
        self.graph: Graph = output_node._copy() if is_graph else Graph(output_node)
        self.graph.strict_dtypes |= strict_dtypes

    @property
    def input_schema(self) -> Schema | None:
        """The columns that `transform` needs; None until the workflow has seen a schema."""
        return self.graph.input_schema

    @property
    def output_schema(self) -> Schema | None:
        """The columns that `transform` gives; None until the workflow has seen a schema."""
        return self.graph.output_schema

    def fit_schema(self, input_schema: Schema) -> Self:
        """Compute and check every node's schemas, without data, and return the workflow."""
        self.graph.construct_schema(input_schema)
        return self

    def fit(self, dataset: Any, *, progress: Progress = None) -> Self:
        """Learn every operator's statistics anew, and return the workflow.

        It takes a `Dataset`, or anything that one is made from, and reads it once for each phase
        of operators that depend on others. If it fails, the workflow stays as it was.
        `progress` is as for `Dataset.check`.
        """
        graph = self.graph._copy()
        for op in graph.operators(StatOperator):
            if not op._frozen:
                op.clear()
                op.fitted = False
        with reporting("fitting", progress):
            given, dataset = dataset, self._with_known_tags(dataset)
            root = with_data_types(inherited_schema(dataset), contents_of(dataset)[0].arrow_schema)
            plan, run = graph._compiled(root), Run("fit", history=[])
            running.learn(graph, plan, dataset, lambda op: not op.fitted, run)
        note_dataset(plan, given)
        self.graph, self.last_update = graph, None
        return self

    def update(self, dataset: Any, *, history: Any = None, progress: Progress = None) -> Self:
        """Extend the statistics that can grow, such as vocabularies, and return the workflow.

        Existing codes stay. The other operators keep what they have learned. `last_update` then
        tells what changed. `history` is as for `transform`, and is needed if a step learns from
        the output of one that looks at earlier rows.
        """
        if (before := self.graph._plan) is None or before.unfitted:
            raise RuntimeError("call fit before update")
        check_history(before.steps.values(), dataset, history, "update")
        refuse_shared_files(dataset, history, "update")
        note_dataset(before, dataset)
        dataset, old, graph = Dataset(dataset), self.graph, self.graph._copy()
        plan = graph._compiled(before.root_schema, before.observed)
        with reporting("fitting", progress):
            run = Run("update", history=history)
            running.learn(graph, plan, dataset, lambda op: op._updates and not op._frozen, run)
        warn_of_effects(old, graph)
        self.graph, self.last_update = graph, changes(old, graph)
        return self

    def replace_table(self, table: Any, *, operator: Operator | None = None) -> Self:
        """Give a join a new table, keep all statistics, and return the workflow.

        Args:
            table: A `Dataset`, or anything that one is made from. It needs the old table's
                columns, which keep their types and tags.
            operator: The join, from `graph.operators`. By default the one that the columns suit.
        """
        self.graph = with_table(self.graph, table, operator)
        return self

    def transform(
        self,
        data: Any,
        *,
        strict: bool = False,
        history: Any = None,
        out_of_fold: bool | None = None,
    ) -> Any:
        """Return the output for some data, as the same kind of thing.

        Args:
            data: A `Dataset` or a Dask frame, which give lazy results; a pandas, Polars, cuDF or
                Arrow table; a dict of arrays; or one row as a dict of values. A row with lists in
                place of single values has that many candidates, and gives a dict of arrays.
            strict: Check each node's output against its schema, and raise `ValidationError`.
            history: The rows before the data, for `Lag` and `Rolling`: a `Dataset`, any table, or
                a list of dicts. `[]` says that there are none. A dict needs it, and so does a
                table in memory in which no row has an earlier row of its key.
            out_of_fold: Whether these are the rows of the fit or of an update, in their order, so
                that `TargetEncoding` must leave out each row's fold. By default it uses the whole
                fit, and warns if it recognises those rows. False says that this is intended.
        """
        run = Run("transform", "pandas", strict, history, out_of_fold)
        if history is data:  # Any conversion would hide that.
            check_history((), data, history, run.call)
        if isinstance(data, Dataset):
            return running.transform_dataset(self.graph, data, run)
        if is_from(data, "dask.dataframe", "DataFrame"):
            return running.transform_dataset(self.graph, self._dask_dataset(data), run).to_ddf()
        if is_row(data):
            data, has_candidates = running.request_reader(self.graph).from_row(data)
            if not has_candidates:
                return first_row(running.transform_batch(self.graph, data, run)[0])
        data = rereadable(data)
        on_host = (n for n in ("pandas", "polars") if is_from(data, n, "DataFrame"))
        library: str = device_library(data) or next(on_host, "arrow")
        run = run._replace(library=library)
        batch, plan, inputs = running.transform_batch(self.graph, data, run)
        if isinstance(data, Mapping):
            return as_arrays(batch.columns, plan.output_schema)
        logical = plan.program.logical_outputs(inputs)
        types = with_logical_types(as_table(batch.slice(0, 0)).schema, logical) if logical else None
        if library in ("pandas", "cudf"):
            frame = to_data_form(batch, "frame", plan.output_schema, library, types)
            if plan.program.keeps_rows:
                frame.index = data.index
            return frame
        table = FrameKind(library).frame(as_table(batch), types)  # type: ignore[arg-type]
        if isinstance(data, pa.RecordBatch):
            return pa.record_batch([c.combine_chunks() for c in table.columns], schema=table.schema)
        return table

    def transform_records(
        self, records: Iterable[Mapping[str, Any]], validate: bool = False, *, history: Any = None
    ) -> list[dict[str, Any]]:
        """Return the output rows for a list of dicts, in order, as values of strict JSON.

        Times are ISO 8601 text, decimals text and bytes base64, both ways. A NaN that goes in is
        a missing value, and NaN and the infinities come out as None. Each candidate gives a row,
        and rows that are filtered out give none.

        Args:
            records: What `json.loads` gives for an array of objects.
            validate: First hold each against `input_schema`, and raise `ValidationError`.
            history: The rows before them, as for `transform`. A list holds records like these,
                and is validated with them.
        """
        if history is records:
            check_history((), records, history, "transform_records")
        plan, records = self.graph._plan, require_records(records)
        if validate and plan is None:
            raise RuntimeError("there is no schema to validate against; call fit or fit_schema")
        if not records:
            return []
        reader = running.request_reader(self.graph)
        if plan:
            sent = dict.fromkeys(name for record in records for name in record)
            if plan.history.is_request(sent, history, "transform_records"):
                reader = plan.history.request_reader
            history = plan.history.from_records(history, validate)
        arrays = reader.from_records(records, validate)
        run = Run("transform_records", history=history)
        return as_records(running.transform_batch(self.graph, arrays, run)[0])

    def fit_transform(self, dataset: Any, *, progress: Progress = None) -> Any:
        """Fit to some data and return its output, in which target encodings are out of fold."""
        data = rereadable(dataset)
        chosen = {} if progress is None else {"progress": progress}  # A subclass may not take it.
        plan = self.fit(data, **chosen).graph._plan
        options: dict[str, Any] = {"out_of_fold": True} if plan and plan.draws_folds else {}
        if plan and plan.history.steps:
            options["history"] = []
        return self.transform(data, **options)

    def remove_inputs(self, input_cols: str | Iterable[str]) -> Self:
        """Do without some input columns and all that is made from them, and return the workflow."""
        self.graph.remove_inputs(input_cols)
        return self

    def vocabulary(self, name: str) -> pa.Table:
        """Return a fitted vocabulary as a table of `code`, `kind`, `value` and `count`.

        Three rows of the kinds `padding`, `null` and `unknown` come before those of the kind
        `value`. The counts cover the fit and its updates, and are null if the values were given.
        """
        held = [(n, op) for op in self.graph.operators(Categorify) for n in op._vocabularies]
        if len(found := [op for known, op in held if known == name]) != 1:
            names = [known for known, _ in held]
            raise ValueError(f"{len(found)} fitted vocabularies are named {name!r}, among {names}")
        return found[0]._listing(name)

    def get_subworkflow(self, name: str) -> "Workflow":
        """Return the `Subgraph` of this name as a workflow, with its schemas and statistics."""
        graph = self.graph.subgraph(name)
        for op in graph.operators(TargetEncoding):
            op._fitted_rows = []  # Those were the whole workflow's input.
        return Workflow._of(graph)

    def save(self, path: PathLike, storage_options: Mapping[str, Any] | None = None) -> None:
        """Write the workflow to a folder or fsspec URL. A failure leaves an earlier save whole.

        A function without an import path, such as a lambda, is saved as its node's label, and a
        warning says how to supply it to `load`.
        """
        save_graph(self.graph, Folder(path, storage_options))

    def to_onnx(
        self,
        path: PathLike | None = None,
        *,
        require_valid: bool = False,
        storage_options: Mapping[str, Any] | None = None,
    ) -> Any:
        """Return the fitted workflow as an `onnx.ModelProto` of standard operators.

        If any step cannot be exported, `NotImplementedError` names each, and nothing is written.

        Args:
            path: A file or fsspec URL to write the model to.
            require_valid: Make the masks `NAME__valid` required inputs. Some runtimes, such as
                ONNX Runtime for JavaScript, cannot be given an input that has a default.
            storage_options: Passed to fsspec.
        """
        from merlin_dag.plan.exporting import to_model  # It imports onnx.

        if (plan := self.graph._plan) is None or plan.unfitted:
            raise RuntimeError("call fit or fit_schema before to_onnx")
        model = to_model(plan, require_valid)
        if path is not None:
            small_files.write(os.fsdecode(path), model.SerializeToString(), storage_options)
        return model

    def as_sklearn(self, target: str | Sequence[str] | None = None) -> Any:
        """Return a scikit-learn transformer, which is fitted if the workflow is. It fits a copy.

        It gives pandas frames backed by NumPy. No target is among their columns.

        Args:
            target: The workflow's names for the columns of `y`. By default they are those that
                are tagged as targets, or else those that a `TargetEncoding` takes as such.
        """
        if not find_spec("sklearn"):
            raise ImportError(
                "as_sklearn needs scikit-learn and pandas: install merlin-schema[sklearn]"
            )
        from merlin_dag.estimator import transformer_of

        return transformer_of(self, target)

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        allow: Iterable[Any] = (),
        functions: Mapping[str, Callable[..., Any]] | None = None,
        storage_options: Mapping[str, Any] | None = None,
    ) -> Self:
        """Return the workflow that is saved in a folder or at an fsspec URL.

        Args:
            path: The folder.
            allow: The other packages' operators and functions that it may use: the objects, their
                dotted names, or the names of their modules or packages. Nothing else is imported.
            functions: The functions that were saved as labels, by label.
            storage_options: Passed to fsspec.
        """
        return cls._of(load_graph(Folder(path, storage_options), Permissions(allow, functions)))

    @classmethod
    def _of(cls, graph: Graph) -> Self:
        workflow = cls.__new__(cls)
        workflow.graph = graph
        return workflow

    def _repr_svg_(self) -> str:
        return self.graph._repr_svg_()

    def _with_known_tags(self, data: Any) -> Dataset:
        """A frame has no tags, so it takes those of the schema that the workflow has seen."""
        dataset, plan = Dataset(data), self.graph._plan
        if plan and not isinstance(data, Dataset) and not any(c.tags for c in dataset.schema):
            for known in plan.root_schema.select_by_name(dataset.schema.column_names):
                dataset.schema[known.name] = dataset.schema[known.name].with_tags(known.tags)
        return dataset

    def _dask_dataset(self, frame: Any) -> Dataset:
        """A known schema spares the pass that finds the types of a Dask frame's objects."""
        known = self.input_schema
        typed = known is not None and not any(map(is_untyped, known))
        return Dataset(frame, schema=known) if typed else Dataset(frame)
