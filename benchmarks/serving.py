"""Time single requests: `python -m benchmarks.serving`."""

import statistics
import time
from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.contracts import CONTRACTS
from benchmarks.harness import apart, arguments, table_folder
from benchmarks.recipe import STRING_SCALE, _files, _with_strings, recipe

REQUESTS, CANDIDATES = 1000, 500


def latencies(
    contenders: Mapping[str, tuple[Callable[[Any], Any], Sequence[Any]]], count: int = REQUESTS
) -> Any:
    """Return the seconds that each contender took for each of its requests. They take turns."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for start in range(0, count, 50):
        for name, (answer, requests) in contenders.items():
            answer(requests[-1])  # The other contenders have emptied the caches.
            for at in range(start, start + 50):
                request = requests[at % len(requests)]
                before = time.perf_counter()
                answer(request)
                seconds[name].append(time.perf_counter() - before)
    return seconds


def show_latencies(title: str, seconds: Mapping[str, list[float]], against: str) -> None:
    """Print a Markdown table, with each median also as a multiple of one contender's."""
    print(f"\n| {title} | median µs | 99th percentile µs | against {against} |")
    print("| --- | ---: | ---: | ---: |")
    for name, times in seconds.items():
        cuts = statistics.quantiles(times, n=100)
        ratio = cuts[49] / statistics.median(seconds[against])
        print(
            f"| {name} | {cuts[49] * 1e6:,.0f} | {cuts[98] * 1e6:,.0f} | {ratio:.2f} |", flush=True
        )


def ids(options: Namespace) -> None:
    """Time `transform` on single rows, with integer and with string ids."""
    folder = table_folder("generated", options.data, "clicks", options.scale * STRING_SCALE)
    folders = {"integer ids": folder, "string ids": apart(_with_strings, Path(folder))}
    show_latencies("one row as a dict", apart(_by_kind_of_id, folders), against="integer ids")


def _by_kind_of_id(folders: Mapping[str, str]) -> Any:
    import pyarrow.parquet as pq

    from merlin_io import Dataset

    contenders = {}
    for name, folder in folders.items():
        workflow = recipe().fit(Dataset(_files(folder)))
        table = pq.read_table(_files(folder)[-1]).slice(0, REQUESTS)
        rows = table.to_pylist()
        assert list(map(workflow.transform, rows)) == workflow.transform(table).to_pylist()
        contenders[name] = workflow.transform, rows
    return latencies(contenders)


def onnx(options: Namespace) -> None:
    """Time the Criteo recipe in ONNX Runtime, on one thread, beside `transform`."""
    folder = table_folder("generated", options.data, "clicks", options.scale * STRING_SCALE)
    for ids, data in (("integer", folder), ("string", apart(_with_strings, Path(folder)))):
        for size, seconds in apart(_exported, data).items():
            show_latencies(f"{size}, {ids} ids", seconds, against="`transform`")


def _exported(folder: str) -> dict[str, Any]:
    """Each side gets its own form of request: a row as a dict of values, and else arrays."""
    import pyarrow.parquet as pq

    from merlin_conformance.dag.exported import ROUNDING, Exported
    from merlin_conformance.tables import assert_same_table
    from merlin_io import Dataset

    workflow = recipe().fit(Dataset(_files(folder)[:1]))
    model, table = Exported(workflow.to_onnx()), pq.read_table(_files(folder)[1]).slice(0, 10_000)
    expected = workflow.transform(table[:REQUESTS])
    # `Normalize` divides the logarithm's rounding by a deviation, which may be below 1.
    assert_same_table(
        model.transform(table[:REQUESTS], expected.schema), expected, tolerance=10 * ROUNDING
    )

    def run(feeds: Any) -> Any:
        return model.session.run(None, feeds)

    def race(parts: list[Any], requests: list[Any]) -> Any:
        feeds = [model.feeds(part) for part in parts]
        return latencies(
            {"`transform`": (workflow.transform, requests), "ONNX Runtime": (run, feeds)}
        )

    rows = [table.slice(at, 1) for at in range(REQUESTS)]
    parts = [table.slice(at, CANDIDATES) for at in range(0, len(table), CANDIDATES)]
    arrays = [{n: p[n].to_numpy(zero_copy_only=False) for n in p.column_names} for p in parts]
    return {
        "one row": race(rows, table[:REQUESTS].to_pylist()),
        f"{CANDIDATES} candidates": race(parts, arrays),
    }


def validation(options: Namespace) -> None:
    """Time `RecordValidator` on rows of clicks, beside pydantic with the same types and bounds."""
    folder = table_folder("generated", options.data, "clicks", options.scale * STRING_SCALE)
    show_latencies("validating one row", apart(_validated, folder), against="pydantic, good")


def records(options: Namespace) -> None:
    """Time the Criteo recipe on JSON values: one row, and one user with many candidates."""
    folder = table_folder("generated", options.data, "clicks", options.scale * STRING_SCALE)
    for size, seconds in apart(_from_records, folder).items():
        show_latencies(f"{size} of JSON values", seconds, against="`transform`")


def _validated(folder: str) -> Any:
    from pydantic import ConfigDict, Field, ValidationError, create_model

    from benchmarks.tables import schema_of
    from merlin_schema import RecordValidator, Rule

    fields: dict[str, Any] = {}
    for feature in CONTRACTS["clicks"]:
        kind: Any = float if feature.dtype == "float32" else int
        low, high = feature.bounds or (None, None)
        fields[feature.name] = kind | None if feature.nullable else kind, Field(ge=low, le=high)
    model = create_model("Click", __config__=ConfigDict(strict=True), **fields)

    def by_pydantic(record: dict[str, Any]) -> list[Any]:
        try:
            model.model_validate(record)
        except ValidationError as error:
            return [each["loc"][0] for each in error.errors()]
        return []

    schema, good = schema_of("clicks"), _good_rows(folder).to_pylist()
    bad, ours = [record | {"C3": -1} for record in good], RecordValidator(schema)
    with_rule = RecordValidator(schema.with_facts(rules=[Rule("r", each_row="I0 + I1 >= 0")]))
    for rows, wanted in ((good, []), (bad, ["C3"])):
        assert all([f.column for f in ours(row)] == by_pydantic(row) == wanted for row in rows)
    assert not any(map(with_rule, good))
    return latencies(
        {
            "pydantic, good": (by_pydantic, good),
            "`RecordValidator`, good": (ours, good),
            "`RecordValidator`, good, with a row rule": (with_rule, good),
            "pydantic, bad": (by_pydantic, bad),
            "`RecordValidator`, bad": (ours, bad),
        }
    )


def _from_records(folder: str) -> dict[str, Any]:
    """Half of the columns are the user's, and the others have a value for each candidate."""
    from benchmarks.tables import schema_of
    from merlin_io import Dataset

    workflow = recipe().fit(Dataset(_files(folder)[0], schema=schema_of("clicks")))
    table = _good_rows(folder)
    rows, items = table.to_pylist(), table.select(table.column_names[1::2])[:CANDIDATES]
    listed = [row | items.to_pydict() for row in rows[:20]]
    validated = partial(workflow.transform_records, validate=True)
    assert validated(rows) == list(map(workflow.transform, rows))
    assert validated(listed[:1]) == [workflow.transform(rows[0] | i) for i in items.to_pylist()]

    def race(requests: list[Any], count: int) -> Any:
        wrapped = [[request] for request in requests]
        return latencies(
            {
                "`transform`": (workflow.transform, requests),
                "`transform_records`": (workflow.transform_records, wrapped),
                "with `validate=True`": (validated, wrapped),
            },
            count,
        )

    return {"one row": race(rows, REQUESTS), f"{CANDIDATES} candidates": race(listed, 200)}


def _good_rows(folder: str) -> Any:
    import pyarrow.parquet as pq

    return pq.read_table(_files(folder)[-1]).slice(10, REQUESTS)  # The first few may be spoiled.


if __name__ == "__main__":
    parts = {part.__name__: part for part in (ids, onnx, validation, records)}
    chosen = arguments(__doc__, list(parts))
    for part in chosen.only:
        parts[part](chosen)
