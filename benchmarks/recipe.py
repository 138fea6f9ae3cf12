"""Time the Criteo recipe beside hand-written Polars: `python -m benchmarks.recipe`."""

import shutil
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.contracts import CONTRACTS
from benchmarks.harness import apart, arguments, race, show, table_folder

NAMES = [feature.name for feature in CONTRACTS["clicks"]]
IDS = [name for name in NAMES if name.startswith("C")]
COUNTS = [name for name in NAMES if name.startswith("I")]
STRING_SCALE = 0.25  # Strings are slower for everyone, so their table is this much smaller.


def recipe() -> Any:
    """Return the workflow."""
    from merlin_dag import Workflow, ops

    ids = IDS >> ops.Categorify()
    counts = COUNTS >> ops.FillMissing() >> ops.Clip(min_value=0) >> ops.LogOp() >> ops.Normalize()
    return Workflow(ids + counts + "label")


def by_merlin(folder: str, output: Path) -> None:
    """Fit, transform and write. It is not given the schema, so it does not know the ids' ranges."""
    from merlin_io import Dataset

    shutil.rmtree(output, ignore_errors=True)
    recipe().fit_transform(Dataset(_files(folder))).to_parquet(output)


def by_polars(folder: str, output: Path, way: str) -> None:
    """Do the same in Polars' streaming engine, finding codes by `join` or by `replace_strict`."""
    import polars as pl

    shutil.rmtree(output, ignore_errors=True)
    output.mkdir()
    rows = pl.scan_parquet(_files(folder))
    logs = pl.col(COUNTS).fill_null(0).clip(lower_bound=0).log1p().cast(pl.Float64)
    ranked = [
        rows.select(pl.col(name).drop_nulls())
        .group_by(name)
        .len()
        .sort("len", name, descending=[True, False])
        .select(name, code=pl.int_range(3, pl.len() + 3))
        for name in IDS
    ]
    moments = rows.select(logs.mean(), logs.std().name.suffix("_std"))
    *vocabularies, moments = pl.collect_all([*ranked, moments], engine="streaming")
    codes = []
    for name, known in zip(IDS, vocabularies, strict=True):
        if way == "join":
            lookup = known.lazy().rename({"code": f"{name}_code"})
            rows = rows.join(lookup, on=name, how="left", maintain_order="left")
            code = pl.col(f"{name}_code").fill_null(2)
        else:
            code = pl.col(name).replace_strict(known[name], known["code"], default=2)
        codes.append(pl.when(pl.col(name).is_null()).then(1).otherwise(code).alias(name))
    scaled = [
        (pl.col(name).fill_null(0).clip(lower_bound=0).log1p().cast(pl.Float64) - moments[name][0])
        / moments[f"{name}_std"][0]
        for name in COUNTS
    ]
    result = rows.select(*codes, *scaled, "label")
    result.sink_parquet(output / "part_0.parquet", compression="snappy", engine="streaming")


def confirm_equal(ours: Path, theirs: Path) -> None:
    """See that two outputs have the same types and codes, and floats within float32's precision."""
    import numpy as np
    import pyarrow.parquet as pq

    for name in NAMES:
        left, right = (
            np.concatenate([pq.read_table(f, columns=[name])[0].to_numpy() for f in _files(folder)])
            for folder in (ours, theirs)
        )
        np.testing.assert_allclose(left, right, 0, 1e-5 * (name in COUNTS), err_msg=name)
        assert left.dtype == right.dtype, name


def integers(options: Namespace) -> None:
    """Time the recipe on clicks."""
    folder = table_folder("generated", options.data, "clicks", options.scale)
    _compare("clicks", folder, options)


def strings(options: Namespace) -> None:
    """Time it with each id as eight hexadecimal digits, as in Criteo's own files."""
    folder = table_folder("generated", options.data, "clicks", options.scale * STRING_SCALE)
    _compare("clicks with string ids", apart(_with_strings, Path(folder)), options)


def _compare(title: str, folder: str, options: Namespace) -> None:
    with tempfile.TemporaryDirectory(dir=options.data) as scratch:
        ours, ways = Path(scratch, "ours"), ("join", "replace_strict")
        contenders = {"merlin-schema": partial(by_merlin, folder, ours)}
        for way in ways:
            contenders[f"Polars, `{way}`"] = partial(by_polars, folder, Path(scratch, way), way)
        timings = race(contenders, min(3, options.rounds))
        for way in ways:
            apart(confirm_equal, ours, Path(scratch, way))
        show(title, timings, against="merlin-schema")
        sizes = (sum(f.stat().st_size for f in _files(Path(scratch, n))) for n in ("ours", "join"))
        print("\nWritten: {:,.0f} MB, and {:,.0f} MB by Polars.".format(*(n / 1e6 for n in sizes)))


def _with_strings(source: Path) -> str:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from benchmarks.tables import ROW_GROUP

    folder = source.with_name(f"{source.name}-strings")
    if not folder.exists():
        draft = folder.with_name(f"{folder.name}-draft")
        draft.mkdir(exist_ok=True)
        texts = pa.array([f"{number * 2_654_435_761 % 2**32:08x}" for number in range(10**6 + 1)])
        for file in _files(source):
            table = pq.read_table(file)
            columns = [texts.take(table[n].to_numpy() + 1) if n in IDS else table[n] for n in NAMES]
            pq.write_table(pa.table(columns, NAMES), draft / file.name, ROW_GROUP)
        draft.rename(folder)
    return str(folder)


def _files(folder: str | Path) -> list[Path]:
    return sorted(Path(folder).glob("*.parquet"), key=lambda file: (len(file.name), file.name))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (integers, strings)}
    chosen = arguments(__doc__, list(parts))
    for part in chosen.only:
        parts[part](chosen)
