"""Columns whose statistics are easy to get wrong, from a fixed seed.

Each row group has its smallest and its largest value once, in any page, and one pattern of gaps.
A gap is a null, and in columns of floats also a NaN.
"""

from decimal import Decimal

import numpy as np
import pyarrow as pa

from tests.io.writers.write import GROUP_ROWS, LEAD_ROWS, PAGE_ROWS

BATCH_ROWS = GROUP_ROWS * 5 // 3  # Batches end in the middle of pages and of row groups.


def gap_patterns(rng, extremes):
    """Return masks of the rows that are gaps, from none to all."""
    row = np.arange(GROUP_ROWS)
    page = row // PAGE_ROWS
    return [
        row < 0,
        row == 0,
        row == row[-1],
        row % PAGE_ROWS == 0,
        np.isin(row, extremes + 1),
        page == 0,
        page == page[-1] // 2,
        page == page[-1],
        rng.random(GROUP_ROWS) < 0.5,
        ~np.isin(row, extremes),
        row >= 0,
    ]


def integers(low, high):
    """Return sorted integers on both sides of every byte's edge and sign bit."""
    near = {sign * 2**bit + step for bit in range(256) for sign in (1, -1) for step in (-1, 0)}
    return sorted(n for n in near | {low, high} if low <= n <= high)


def decimals(kind):
    most = 10**kind.precision - 1
    return pa.array([Decimal(f"{n}e-{kind.scale}") for n in integers(-most, most)], kind)


def floats(name):
    limits = np.finfo(name)
    sizes = [0, limits.smallest_subnormal, *np.geomspace(0.001, 60_000, 30), limits.max, np.inf]
    sizes = np.array(sizes, name)
    return pa.array(np.concatenate([-sizes[::-1], sizes]))


def ladders():
    """Yield a name and sorted values for each type."""
    for name in (f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)):
        yield name, pa.array(integers(np.iinfo(name).min, np.iinfo(name).max), name)
    for name in ("float16", "float32", "float64"):
        yield name, floats(name)
    # As INT32 and INT64 where the writer does that, and as bytes of several lengths.
    for precision in (2, 9, 18, 21, 38):
        yield f"decimal{precision}", decimals(pa.decimal128(precision, 2))
    yield "decimal60", decimals(pa.decimal256(60, 2))
    days = integers(-700_000, 2_900_000)
    yield "date32", pa.array(days, pa.date32())
    yield "date64", pa.array([day * 86_400_000 for day in days], pa.date64())
    for unit, per_second in {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}.items():
        steps = integers(-(2**33) * per_second, 2**33 * per_second)
        yield f"timestamp_{unit}", pa.array(steps, pa.timestamp(unit))
        yield f"timestamp_{unit}_zoned", pa.array(steps, pa.timestamp(unit, "Asia/Tokyo"))
        yield f"duration_{unit}", pa.array(steps, pa.duration(unit))
        time = pa.time32(unit) if per_second < 10**6 else pa.time64(unit)
        yield f"time_{unit}", pa.array(integers(0, 86_400 * per_second - 1), time)
    yield "bool", pa.array([False] * 9 + [True] * 9)
    yield "string", pa.array([f"{n:03}" for n in range(99)])
    # Longer than the bounds that parquet-rs keeps.
    yield "bytes70", pa.array([bytes([n]) * 70 for n in range(0, 256, 5)], pa.binary(70))
    yield "null", pa.nulls(9)


def row_groups(rng, steps, gap):
    """Yield, for each pattern of gaps, positions on a ladder. A gap is at position `gap`."""
    middle = steps // 2
    # The whole ladder, its lower and upper halves, around zero or the sign bit, and its ends.
    spans = [(0, steps), (0, middle), (middle, steps), (middle - 2, middle + 2), (0, 1)]
    spans.append((steps - 1, steps))
    for pattern in range(len(gap_patterns(rng, np.arange(2)))):
        span = spans[(pattern + steps) % len(spans)] if pattern % 2 else None
        start, stop = span or sorted(rng.choice(steps, 2, replace=False))
        inner = (start + 1, stop - 1) if stop - start > 2 else (start, stop)
        positions = rng.integers(*inner, GROUP_ROWS)
        extremes = rng.choice(GROUP_ROWS, 2, replace=False)
        positions[extremes] = start, stop - 1
        gaps = gap_patterns(rng, extremes)[pattern]
        yield np.where(gaps, rng.choice(gap, GROUP_ROWS), positions)


def column(rng, ladder):
    """Return a ladder with NaN and null after it, and every row's position on it."""
    steps, gaps = len(ladder), [[-1]]
    if pa.types.is_floating(ladder.type):
        nans = np.array([np.nan, -np.nan], ladder.type.to_pandas_dtype())
        ladder = pa.concat_arrays([ladder, pa.array(nans)])
        gaps += [[steps], [steps + 1], [steps, steps + 1, -1]]
    # The rows that each writer slices off hold the ends of the ladder, and a null.
    lead = np.resize([0, steps - 1, -1], LEAD_ROWS)
    positions = np.concatenate([lead, *(g for gap in gaps for g in row_groups(rng, steps, gap))])
    return ladder, pa.array(positions, pa.int32(), mask=positions < 0)


def in_lists(rng, values):
    """Return a list for each value. In turn, groups have null lists, empty lists, or neither."""
    rows = len(values)
    group = np.maximum(np.arange(rows) - LEAD_ROWS, 0) // GROUP_ROWS
    # A row without items gives its value to the next row.
    bare = (rng.random(rows) < 0.2) & (group % 3 != 1) & (np.arange(rows) % GROUP_ROWS > LEAD_ROWS)
    ends = np.maximum.accumulate(np.where(bare, 0, np.arange(1, rows + 1)))
    offsets = pa.array(np.concatenate([[0], ends]), pa.int32())
    return pa.ListArray.from_arrays(offsets, values, mask=pa.array(bare & (group % 3 == 0)))


def columns(seed=0):
    """Yield the name and the values of each column."""
    rng = np.random.default_rng(seed)
    for name, ladder in ladders():
        ladder, positions = column(rng, ladder)
        values = ladder.take(positions)
        yield name, values
        if name in ("int32", "uint64", "float64", "decimal21", "timestamp_us", "string"):
            coded = pa.DictionaryArray.from_arrays(positions, ladder)
            yield f"{name}_dictionary", coded
            parts = (values[at : at + BATCH_ROWS] for at in range(0, len(values), BATCH_ROWS))
            yield f"{name}_dictionaries", pa.chunked_array(p.dictionary_encode() for p in parts)
            yield f"{name}_dictionary_list", in_lists(rng, coded)
        if name in ("uint32", "float32", "decimal9", "bool", "string"):
            yield f"{name}_list", in_lists(rng, values)
        if name == "int64":
            yield f"{name}_list_list", in_lists(rng, in_lists(rng, values))
            pairs = values.take(np.repeat(np.arange(len(values)), 2))
            yield f"{name}_pair", pa.FixedSizeListArray.from_arrays(pairs, 2)
            yield (
                f"{name}_nullable_pair",
                pa.FixedSizeListArray.from_arrays(pairs, 2, mask=values.is_null()),
            )


def save(folder, seed=0):
    """Write each column as an Arrow file, and return the folder."""
    # Decompressed buffers are aligned to 16 bytes, which Rust asks of decimals.
    options = pa.ipc.IpcWriteOptions(compression="lz4")
    for name, values in columns(seed):
        table = pa.table({"v": values})
        with pa.ipc.new_stream(folder / f"{name}.arrow", table.schema, options=options) as file:
            file.write_table(table, max_chunksize=BATCH_ROWS)
    return folder
