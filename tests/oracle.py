"""Random tables with random schemas, and a slow, obvious checker to hold the engine against."""

import datetime as dt
import itertools
import math
import re
import statistics
from collections import defaultdict
from decimal import Decimal
from fractions import Fraction
from functools import reduce

import numpy as np
import pyarrow as pa

from merlin_schema import ColumnSchema, ForeignKey, Rule, Schema

NOON = dt.datetime(2024, 3, 1, 12)
FLOATS = [-2.5, -0.0, 0.0, 0.1, 0.5, 1.0, 3.0, 70000.0, math.nan, math.inf, -math.inf]
# Text, with the int64 and the float32 that it spells.
SPELLED = {
    " 7": (7, 7),
    "-1": (-1, -1),
    "1.5": (None, 1.5),
    "0x10": (None, 16),
    "1e39": (None, math.inf),
    "nan": (None, math.nan),
    str(2**63): (None, 2**63),
    "a": (None, None),
}
# The stored type, the dtypes that may be declared for it, and values to draw from.
KINDS = [
    (pa.int8(), ["int8", "int64", "uint8", "float32"], [-128, -1, 0, 1, 2, 3, 127]),
    (pa.int64(), ["int64", "int16"], [-(2**63), -1, 0, 1, 40000, 2**53, 2**53 + 1, 2**63 - 1]),
    (pa.uint32(), ["uint32", "int32"], [0, 1, 2, 2**31, 2**32 - 1]),
    (pa.uint64(), ["uint64", "int64"], [0, 1, 2**63 - 1, 2**63, 2**64 - 1]),
    (pa.float32(), ["float32", "float16"], FLOATS),
    (pa.float64(), ["float64", "float16"], FLOATS),
    (pa.bool_(), ["bool"], [False, True]),
    (pa.string(), ["string"], ["", "a", "b", "ab", "é", "abcdefgh", "abcdefghi", "a\nb"]),
    (pa.string(), ["string"], list(SPELLED)),
    (
        pa.decimal128(8, 2),
        ["decimal(8, 2)", "decimal(3, 1)"],
        [Decimal(text) for text in ("-0.01", "0.00", "0.29", "9.90", "10.00", "100.00")],
    ),
    (
        pa.decimal128(30, 3),
        ["decimal(30, 3)"],
        [Decimal(text) for text in ("-99999999999999999999.5", "0", "1.5", "1e22")],
    ),
    (pa.date32(), ["date"], [dt.date(1969, 12, 31), dt.date(2024, 2, 29), dt.date(2024, 3, 1)]),
    (
        pa.timestamp("us"),
        ["timestamp[us]", "timestamp[s]", "timestamp[ns]"],
        [dt.datetime(1500, 1, 1), NOON, NOON + dt.timedelta(microseconds=1), NOON.replace(hour=13)],
    ),
]


def random_case(rng):
    """Return a table and a schema that it may or may not meet."""
    rows = rng.choice([0, 1, 5, 12, 30])
    arrays, columns = {}, []
    for name in "abc":
        stored, declared, pool = rng.choice(KINDS)
        depth = rng.choice([0, 0, 0, 1, 1, 2])
        drawn, null_share = (
            rng.sample(pool, rng.randint(1, len(pool))),
            rng.choice([0, 0, 0.1, 0.6]),
        )
        cells = [_cell(rng, drawn, depth, null_share) for _ in range(rows)]
        for _ in range(depth):
            stored = pa.list_(stored)
        arrays[name] = pa.array(cells, stored)
        columns.append(_column(rng, name, rng.choice(declared), depth, pool))
    scalars = [column.name for column in columns if not column.is_list]
    lists = [column.name for column in columns if column.is_list]
    return pa.table(arrays), Schema(
        columns,
        unique_keys=[scalars] if scalars and rng.random() < 0.3 else [],
        equal_lengths=[lists] if len(lists) > 1 and rng.random() < 0.5 else [],
        min_rows=rng.choice([None, None, 5]),
    )


def random_foreign_key(rng):
    """Return a table, a schema with one foreign key, and the table that it refers to."""
    rows, others, depth = rng.choice([0, 5, 30]), rng.choice([0, 3, 12, 40]), rng.choice([0, 1, 2])
    ours, theirs, columns, names = {}, {}, [], "ab"[: rng.randint(1, 2)]
    for name, levels in zip(names, rng.sample([depth, 0], 2), strict=False):
        kind = rng.choice(KINDS)
        alike = [k for k in KINDS if type(k[2][0]) is type(kind[2][0])]
        (stored, declared, pool), (other, _, other_pool) = kind, rng.choice([kind, *alike])
        null_share = rng.choice([0, 0.2])
        cells = [_cell(rng, pool, levels, null_share) for _ in range(rows)]
        ours[name] = pa.array(cells, reduce(lambda item, _: pa.list_(item), range(levels), stored))
        referenced = [_cell(rng, other_pool, 0, null_share) for _ in range(others)]
        theirs[name.upper()] = pa.array(referenced, other)
        if stored == pa.string() and not levels and rng.random() < 0.5:
            ours[name] = ours[name].dictionary_encode()
        columns.append(ColumnSchema(name, dtype=declared[0], dims=(None,) * (1 + levels)))
    schema = Schema(columns, foreign_keys=[ForeignKey(list(ours), "other", list(theirs))])
    return pa.table(ours), schema, {"other": pa.table(theirs)}


def _sum(values):
    odd = [value for value in values if not math.isfinite(value)]
    return sum(odd) if odd else sum(map(Fraction, values))


def _stddev(values):
    return statistics.stdev(map(Fraction, values)) if all(map(math.isfinite, values)) else math.nan


def _in_order(values):
    return sorted(values, key=lambda value: (value != value, value if value == value else 0))


# Each rule's text, the columns that it suits, and its verdict on a row's `x` and `y`, or on a
# group's values of `x`. A row rule's function is not asked about nulls, unless its text is.
ROW_RULES = {
    "null": ("{x} IS NOT NULL OR {y} IS NULL", "any", lambda x, y: x is not None or y is None),
    "positive": ("{x} > 0", "number", lambda x, y: x > 0),
    "ordered": ("{x} <= {y}", "exact", lambda x, y: x <= y),
    "quotient": ("{x} // {y} >= 0", "signed", lambda x, y: y and -1 < Fraction(x, y) < 2**63),
    "short": ("len({x}) < 2", "list", lambda x, y: len(x) < 2),
}
TABLE_RULES = {
    "count": ("count({x}) >= 3", "any", lambda xs: len(xs) >= 3),
    "distinct": ("count(DISTINCT {x}) = 2", "single", lambda xs: len({*map(_identity, xs)}) == 2),
    "count_if": ("count_if({x} > 0) >= 2", "number", lambda xs: sum(x > 0 for x in xs) >= 2),
    "sum": ("sum({x}) > 2", "number", lambda xs: xs and _sum(xs) > 2),
    "avg": ("avg({x}) < 1.25", "number", lambda xs: xs and _sum(xs) / len(xs) < 1.25),
    "stddev": ("stddev({x}) < 1.3", "number", lambda xs: xs[1:] and _stddev(xs) < 1.3),
    "ends": (
        "min({x}) < max({x})",
        "single",
        lambda xs: xs and _in_order(xs)[0] < _in_order(xs)[-1],
    ),
}


def with_random_rules(rng, table, schema):
    """Return a schema with some rules on the columns whose values fit their dtypes."""
    suited = defaultdict(list)
    for column in schema:
        dtype, cells = column.dtype, table[column.name].to_pylist()
        is_single = not column.is_list and all(c is None or _fits(c, dtype) for c in cells)
        traits = {
            "any": column.is_list or is_single,
            "list": column.is_list,
            "single": is_single,
            "number": is_single and dtype.is_numeric and dtype.name != "float16",
            "exact": is_single and dtype.is_numeric and not dtype.is_float,
            "signed": is_single and dtype.name.startswith("int"),
        }
        for trait in filter(traits.get, traits):
            suited[trait].append(column.name)
    rules = []
    for kind, (text, trait, _) in rng.sample([*ROW_RULES.items(), *TABLE_RULES.items()], 4):
        if not suited[trait]:
            continue
        x, y, w = *rng.choices(suited[trait], k=2), rng.choice(suited["any"])
        options = {"where": f"{w} IS NOT NULL"} if rng.random() < 0.3 else {}
        if kind in TABLE_RULES and suited["single"] and rng.random() < 0.5:
            options["group_by"] = dict.fromkeys(rng.choices(suited["single"], k=2))
            options["min_group_rows"] = rng.choice([0, 2, 4])
        options["table" if kind in TABLE_RULES else "each_row"] = text.format(x=x, y=y)
        rules.append(Rule(f"{kind}-{x}-{y}", **options))
    return schema.with_facts(rules=rules)


def _rule_faults(rule, rows):
    """Return the rows that fail a rule, none for a table rule, or None if it holds."""
    kind, x, y = rule.name.split("-")
    selected = {
        at: row for at, row in enumerate(rows) if not rule.where or row[rule.where[0]] is not None
    }
    if rule.each_row:
        text, _, holds = ROW_RULES[kind]
        read = [] if "NULL" in text else [x, y] if "{y}" in text else [x]
        known = {at: row for at, row in selected.items() if all(row[n] is not None for n in read)}
        return [at for at, row in known.items() if not holds(row[x], row[y])] or None
    groups = defaultdict(list, {} if rule.group_by else {(): []})
    for row in selected.values():
        groups[tuple(_identity(row[name]) for name in rule.group_by)].append(row[x])
    large = (cells for cells in groups.values() if len(cells) >= rule.min_group_rows)
    holds = TABLE_RULES[kind][2]
    return None if all(holds([c for c in cells if c is not None]) for cells in large) else []


def _cell(rng, pool, depth, null_share):
    if rng.random() < null_share:
        return None
    if not depth:
        return rng.choice(pool)
    return [_cell(rng, pool, depth - 1, null_share / 2) for _ in range(rng.randint(0, 3))]


def _column(rng, name, dtype, depth, pool):
    pool = [value for value in pool if value == value]
    choices = {
        "allowed_values": rng.sample(pool, rng.randint(0, len(pool))),
        "min_allowed_fraction": 0.5,
        "min_non_null_fraction": rng.choice([1, 1, 0.5, 0.9]),
        "min_non_null_count": 5,
        "allow_null_elements": False,
        "allow_nan": False,
        "allow_infinity": False,
        "unique": True,
        "order": rng.choice(["ascending", "descending"]),
        "min_distinct": 2,
        "max_distinct": 3,
    }
    facts = {fact: value for fact, value in choices.items() if rng.random() < 0.2}
    if not depth:
        facts.pop("order", None)
    if dtype == "string":
        more = {"pattern": "a.?", "min_string_length": 1, "max_string_length": 8}
        if pool == list(SPELLED):
            facts["parses_as"] = rng.choice(["int64", "float32"])
            more |= {"min": 0, "max": 9}
    else:
        more = {} if dtype == "bool" else {"min": rng.choice(pool), "max": rng.choice(pool)}
    facts |= {fact: value for fact, value in more.items() if rng.random() < 0.5}
    if dtype.startswith(("float", "int")) and rng.random() < 0.3:
        facts["float32_bounds"] = True
    dims = [rng.choice([None, None, (1, None), (0, 2), 2]) for _ in range(depth)]
    return ColumnSchema(name, dtype=dtype, dims=(None, *dims), **facts)


def verdicts(report):
    """Return a report's errors as the oracle gives them: the count and first rows of each."""
    assert not report.unchecked, report
    return {(f.rule, f.column): (f.rows, [e.row for e in f.examples]) for f in report.errors}


def expected(table, schema, tables=None):
    """Return the errors of a table, found one Python value at a time."""
    failing = defaultdict(list)
    cells = table.to_pydict()
    for column in schema:
        is_float32 = str(table[column.name].type).rstrip(">").endswith("float")
        for rule, rows in _column_faults(column, cells[column.name], is_float32).items():
            failing[rule, column.name] = rows
    for key in schema.unique_keys:
        seen = set()
        for row, values in enumerate(zip(*(cells[name] for name in key), strict=True)):
            values = tuple(map(_identity, values))
            if None not in values and values in seen:
                failing["table.unique", ""].append(row)
            seen.add(values)
    for key in schema.foreign_keys:
        other = tables[key.table].select(key.references).to_pydict().values()
        known = {tuple(map(_identity, values)) for values in zip(*other, strict=True)}
        for row, values in enumerate(zip(*(cells[name] for name in key.columns), strict=True)):
            if not known.issuperset(itertools.product(*map(_leaves, values))):
                failing["table.reference", "" if key.columns[1:] else key.columns[0]].append(row)
    for rule in schema.rules:
        if (rows := _rule_faults(rule, table.to_pylist())) is not None:
            failing[f"custom.{rule.name}", ""] = rows
    for group in schema.equal_lengths:
        for row, lists in enumerate(zip(*(cells[name] for name in group), strict=True)):
            if len({len(cell or ()) for cell in lists}) > 1:
                failing["list.equal_length", ""].append(row)
    if len(table) < (schema.min_rows or 0):
        failing["table.rows", ""] = []
    return {key: (len(set(rows)), sorted(set(rows))[:5]) for key, rows in failing.items()}


def _leaves(cell):
    if isinstance(cell, list):
        return [leaf for item in cell for leaf in _leaves(item)]
    return [] if cell is None else [_identity(cell)]


def _identity(value):
    return "NaN" if value != value else value


def _column_faults(column, cells, is_float32):
    faults, seen, values = defaultdict(list), set(), 0
    for row, cell in enumerate(cells):
        level = [cell]
        for dim in column.shape.list_dims:
            lists = [item for item in level if item is not None]
            if any(not dim.allows(len(items)) for items in lists):
                faults["list.length"].append(row)
            level = [item for items in lists for item in items]
            if None in level and not column.allow_null_elements:
                faults["list.null_element"].append(row)
        if column.order and column.is_list:
            for items in lists:
                compared = [item for item in items if item is not None and item == item]
                if compared != sorted(compared, reverse=column.order == "descending"):
                    faults["list.order"].append(row)
        for value in (item for item in level if item is not None):
            values += 1
            for rule in _broken_rules(column, value, is_float32):
                faults[rule].append(row)
            if column.unique and _identity(value) in seen:
                faults["value.unique"].append(row)
            seen.add(_identity(value))
    nulls = [row for row, cell in enumerate(cells) if cell is None]
    if nulls and (len(cells) - len(nulls)) / len(cells) < column.min_non_null_fraction:
        faults["value.null"] = nulls
    if len(cells) - len(nulls) < column.min_non_null_count:
        faults["value.count"] = []
    if not (column.min_distinct or 0) <= len(seen) <= (column.max_distinct or math.inf):
        faults["value.distinct"] = []
    strays = len(faults.get("value.allowed", ()))
    if strays and (values - strays) / values >= column.min_allowed_fraction:
        del faults["value.allowed"]
    return faults


def _broken_rules(column, value, is_float32):
    if value != value:
        return [] if column.allow_nan else ["value.nan"]
    number = SPELLED[value][column.parses_as == "float32"] if column.parses_as else value
    compared = _as_float32(value) if column.float32_bounds else number
    allowed = column.allowed_values
    if allowed and is_float32:
        allowed = [_as_float32(item) for item in allowed]
    text = value if isinstance(value, str) else None
    broken = {
        "column.type": not _fits(value, column.dtype),
        "value.parse": number is None,
        "value.min": None not in (column.min, compared) and compared < column.min,
        "value.max": None not in (column.max, compared) and compared > column.max,
        "value.nan": number != number and not column.allow_nan,
        "value.allowed": allowed is not None and value not in allowed,
        "value.infinity": number in (math.inf, -math.inf) and not column.allow_infinity,
        "value.pattern": column.pattern and not re.fullmatch(column.pattern, text),
        "value.length": text is not None
        and not (column.min_string_length or 0) <= len(text) <= (column.max_string_length or 99),
    }
    return [rule for rule, is_broken in broken.items() if is_broken]


def _as_float32(value):
    return float(np.array(value).astype(np.float32))


def _fits(value, dtype):
    if dtype.is_integer:
        return np.iinfo(dtype.to_numpy).min <= value <= np.iinfo(dtype.to_numpy).max
    match dtype.name:
        case "float16":
            return abs(value) < 65520 or math.isinf(value)
        case "decimal(3, 1)":
            return abs(value) < 100 and value == round(value, 1)
        case "timestamp[s]":
            return not value.microsecond
        case "timestamp[ns]":
            return 1678 <= value.year <= 2261
    return True
