"""Random exportable workflows, and random rows for them."""

import random
from decimal import Decimal

import numpy as np
import pyarrow as pa

from merlin_conformance.dag.exported import ROUNDING
from merlin_conformance.tables import assert_same_table
from merlin_dag import Subgraph, Workflow, ops
from merlin_schema import dtypes

INTEGERS = [pa.type_for_alias(f"{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = [pa.float16(), pa.float32(), pa.float64()]
TIMES = [pa.date32(), pa.timestamp("ms", "UTC"), pa.timestamp("ns"), pa.duration("s")]
TYPES = [*INTEGERS, *FLOATS, *TIMES, pa.bool_(), pa.decimal128(9, 2), *[pa.string()] * 3]


def values(rng, kind, count):
    """Few enough distinct values that rows share them, with the extremes of the type."""
    if kind in INTEGERS:
        limits = np.iinfo(kind.to_pandas_dtype())
        pool = [0, 1, 2, 3, 7, 100, limits.min, limits.max, limits.max - 1, limits.max // 2 + 1]
        pool += [n for n in (-1, -5, 2**31, 2**32 + 1) if limits.min <= n <= limits.max]
    elif kind in FLOATS:
        pool = [0.0, -0.0, 1.0, 2.0, 0.1, 2.5, -0.5, -7.0, 1e-7, 6e4, np.nan, np.inf, -np.inf]
        pool += [5e-324, 2.0**63, -(2.0**70), 2 - 2.0**-52] * (kind == pa.float64())
    elif kind in TIMES:
        pool = [0, 1, -1, 999, -1000, -1001, 20_000]
    elif kind == pa.string():
        pool = ["", "a", "b", "A", "é", "名前", "a b", "x" * 40]
    elif kind == pa.bool_():
        pool = [True, False]
    else:
        pool = [Decimal(text) for text in ("0", "1", "2.50", "-0.01", "100")]
    drawn = [None if rng.random() < 0.15 else rng.choice(pool) for _ in range(count)]
    return pa.array(drawn, pa.float32()).cast(kind) if kind == FLOATS[0] else pa.array(drawn, kind)


def column(rng, kind, rows):
    if not isinstance(kind, pa.ListType | pa.FixedSizeListType):
        return values(rng, kind, rows)
    nulls = [rng.random() < 0.15 for _ in range(rows)]
    mask = pa.array(nulls, pa.bool_())
    if isinstance(kind, pa.FixedSizeListType):
        flat = values(rng, kind.value_type, rows * kind.list_size)
        return pa.FixedSizeListArray.from_arrays(flat, kind.list_size, mask=mask)
    offsets = np.cumsum([0, *(0 if null else rng.choice([0, 0, 1, 2, 5]) for null in nulls)])
    return pa.ListArray.from_arrays(offsets, values(rng, kind.value_type, offsets[-1]), mask=mask)


def any_type(rng):
    kind = rng.choice(TYPES)
    return rng.choice([kind, kind, kind, pa.list_(kind), pa.list_(kind), pa.list_(kind, 2)])


def table(rng, types, rows):
    return pa.table({name: column(rng, kind, rows) for name, kind in types.items()})


def joined(rng, keys, name):
    def other_width(kind):
        return rng.choice([*INTEGERS, pa.float64()]) if kind in INTEGERS + FLOATS else kind

    types = {f"{name}k{at}": other_width(key.dtype.to_arrow) for at, key in enumerate(keys)}
    known = table(rng, types, rng.choice([0, 6, 30]))
    known = ops.JoinExternal(known, list(types), drop_duplicates_ext=True).df_ext
    for more in "ab":
        known = known.append_column(name + more, column(rng, any_type(rng), len(known)))
    return ops.JoinExternal(known, [key.name for key in keys], on_ext=list(types))


def expressions(column):
    """A few for each type. The tests of expressions cover each function."""
    if column.dtype == dtypes.uint64:  # Expressions are exported for int64's range alone.
        return
    if column.is_list:
        yield "len(@)"
        return
    yield "@ IS NULL"
    if column.dtype.is_integer or column.dtype.is_float:
        yield from ("@ / 4", "CASE WHEN @ > 1 THEN @ END", "coalesce(@, 7) BETWEEN 1 AND 7")
    elif column.dtype == dtypes.string:
        yield from ("@ IN ('a', 'é')", "coalesce(@, 'none')")


def steps(rng, node, schema, name):
    """Yield the selections and operators that suit some of the columns."""
    first = rng.choice(list(schema))
    kind, one = first.dtype, [first.name]
    scalars = [c for c in schema if not c.is_list]
    keys = rng.sample(scalars, min(len(scalars), rng.choice([1, 2, 3])))
    alike = [c.name for c in schema if c.dtype == kind]
    fill = "?" if kind == dtypes.string else 1

    def hashable(*columns):
        return not any(c.dtype == dtypes.string or c.dtype.scale for c in columns)

    def categorify(*columns, **options):
        options |= rng.choice([{}, {"freq_threshold": 2}, {"max_size": 7}, {"dtype": "uint16"}])
        options |= rng.choice([{}, {"num_buckets": 3}]) if hashable(*columns) else {}
        return ops.Categorify(single_table=rng.random() < 0.3, **options)

    yield alike, categorify(first)
    yield [tuple(alike)], categorify(first)
    yield one, ops.AddTags(["seen"])
    if len(keys) > 1:
        yield [tuple(key.name for key in keys)], categorify(*keys, encode_type="combo")
    if keys:
        yield [key.name for key in keys], joined(rng, keys, name)
    if keys and hashable(*keys):
        yield [key.name for key in keys], ops.HashedCross(1000)
    raw = [c for c in scalars if len(c.name) == 2]  # A named dependency is read from the data.
    if measured := [c.name for c in raw if c.dtype.is_numeric and c not in keys][:1]:
        group = [tuple(key.name for key in keys)]
        yield group, ops.TargetEncoding(node[measured], drop_folds=False)
        yield group, ops.JoinGroupby(node[measured], ["count", "mean", "std", "min"])
    if kind.is_integer:
        yield one, Subgraph(name, ops.Clip(0, 100) >> ops.ReduceDtypeSize())
    if sql := list(expressions(first)):
        yield one, ops.Derive({name: rng.choice(sql).replace("@", f'"{first.name}"')})
    if hashable(first):
        yield one, ops.HashBucket(rng.choice([1, 7, 2**31]))
    if not kind.is_temporal:
        yield one, ops.FillMissing(fill, add_binary_cols=rng.random() < 0.5)
    if kind.is_numeric:
        yield one, ops.Clip(*rng.choice([(0, None), (None, 2), (1, 100)]))
        yield one, ops.LogOp()
        yield one, ops.FillMedian()
        yield one, rng.choice([ops.Normalize, ops.NormalizeMinMax])(rng.choice([None, "float32"]))
        edges = [[], [-1, 0.1, 2, 2, 2**63], [n / 4 for n in range(-30, rng.randrange(40, 110))]]
        yield one, ops.Bucketize(rng.choice(edges))
    if first.is_list:
        yield one, ops.ListSlice(*rng.choice([(2,), (-2,), (1, 3), (-3, -1), (1, -1), (0, 0)]))
    if first.is_list and not kind.is_temporal:
        ends, side = rng.choice([(3,), (-3,), (1, 3)]), rng.choice(["left", "right"])
        yield one, ops.ListSlice(*ends, pad=True, pad_value=fill, pad_side=side)


def random_workflow(rng, data):
    """Each step reads any earlier columns, and adds its own. One that rounds ends its branch."""
    node = data.column_names >> ops.AddTags([])
    ends, workflow = [], Workflow(node).fit(data)
    for number in range(rng.randint(2, 6)):
        selection, op = rng.choice(list(steps(rng, node, workflow.output_schema, f"j{number}")))
        made = node[selection] >> op >> ops.Rename(postfix=f"_{number}")
        if isinstance(op, ops.LogOp):
            ends.append(made)
        else:
            node += made
        workflow = Workflow(node).fit(data)
    workflow = Workflow(sum(ends, node)).fit(data)
    return Workflow(ops.TransformWorkflow(workflow)).fit(data) if rng.random() < 0.2 else workflow


def assert_equal_on_random_rows(seed, export):
    """`export` turns a workflow into an `Exported`."""
    rng = random.Random(seed)
    types = {f"c{n}": any_type(rng) for n in range(4)}
    workflow = random_workflow(rng, table(rng, types, 12))
    model, rounds = export(workflow), any(workflow.graph.operators(ops.LogOp))
    for rows in (60, 1, 1, 0):
        data = table(rng, types, rows)
        expected = workflow.transform(data)
        actual = model.transform(data, expected.schema)
        assert_same_table(actual, expected, tolerance=ROUNDING if rounds else 0)
