import io
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from merlin_io import Dataset
from merlin_io.loader.batch_plan import BatchPlan, derived_seed, permutation
from merlin_io.loader.options import BatchOptions

GOLDEN = 0x9E3779B97F4A7C15


def flat(lists):
    return list(chain.from_iterable(lists))


def plain_mix(word):
    word = (word + GOLDEN) % 2**64
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
    return word ^ word >> 31


def plain_derived(seed, *path):
    for step in path:
        seed = plain_mix(plain_mix(seed) + step)
    return seed


def plain_permutation(count, seed):
    return sorted(range(count), key=lambda i: plain_mix(seed + i * GOLDEN) >> count.bit_length())


@pytest.mark.parametrize("seed", [0, 1, 2**32, 2**64 - 1])
def test_orders_agree_with_plain_python(seed):
    assert derived_seed(seed, 3, 2**40) == plain_derived(seed, 3, 2**40)
    for count in (0, 1, 2, 255, 256, 1000):
        assert permutation(count, seed).tolist() == plain_permutation(count, seed)
        assert permutation(count, seed).dtype == np.int64


def test_a_seed_stands_for_one_order(files, ids):
    assert plain_mix(0) == 0xE220A8397B1DCDAF  # SplitMix64's first output
    epoch = plain_derived(7, 0)
    rows = flat(range(4 * g, 4 * g + 4) for g in plain_permutation(3, plain_derived(epoch, 0)))
    expected = [rows[i] for i in plain_permutation(12, plain_derived(epoch, 2, 0, 0))]
    assert expected == [3, 8, 5, 0, 9, 4, 7, 11, 2, 6, 1, 10]
    assert flat(ids(files([8, 4], 4).batches(5, shuffle=True, seed=7))) == expected


def test_the_order_through_ranks_streams_and_lanes_is_pinned(files, ids):
    """Worked out from the description of the plan, for rank 1 of 2 in epoch 3."""
    epoch = plain_derived(7, 3)
    order = plain_permutation(32, plain_derived(epoch, 0))
    rows = flat(range(4 * group, 4 * group + 4) for group in order)
    first = plain_derived(epoch, 1) % 128
    share = (rows[first:] + rows[:first])[64:]
    expected = []
    for stream in range(4):
        blocks = {}
        for row in share[16 * stream :][:16]:
            blocks.setdefault(row // 4, []).append(row)
        waiting, mixed = list(blocks.values()), []
        lanes, waiting = waiting[:4], waiting[4:]
        while lanes:
            lane = lanes.pop(0)
            mixed += lane[:2]
            lanes += [lane[2:]] if lane[2:] else [waiting.pop(0)] if waiting else []
        for window in range(2):
            places = plain_permutation(8, plain_derived(epoch, 2, 1, stream + 4 * window))
            expected.append((window, stream, [mixed[8 * window + i] for i in places]))
    expected = [batch for _, _, batch in sorted(expected)]
    assert expected[0] == [37, 94, 81, 36, 20, 80, 95, 21]
    batches = files([64, 64], 4).batches(
        8, shuffle=True, seed=7, window=32, global_size=2, global_rank=1
    )
    batches.set_epoch(3)
    assert ids(batches) == expected


def test_rows_that_cannot_be_shared_out_suggest_drop_last(files, ids):
    dataset = files([3], 100)
    for rank in range(2):
        with pytest.raises(ValueError, match=r"3 rows cannot give 2 ranks.*drop_last=True"):
            dataset.batches(1, global_size=2, global_rank=rank)
        assert ids(dataset.batches(1, global_size=2, global_rank=rank, drop_last=True)) == [[rank]]


def planned(plan, starts, wanted):
    """Return the rows of the wanted batches, as the plan's windows describe them."""
    streams = []
    for windows in plan.windows(5, 1, wanted):
        streams.append([])
        for window in windows:
            rows = [starts[p.partition] + r for p in window.pieces for r in range(p.start, p.stop)]
            if window.seed is not None:
                rows = [rows[i] for i in permutation(len(rows), window.seed)]
            streams[-1] += [rows[place.start : place.stop] for place in window.batches]
    batches = [streams[batch % plan.streams].pop(0) for batch in wanted]
    assert not any(streams)
    return batches


@settings(max_examples=250)
@given(
    partitions=st.lists(st.lists(st.integers(0, 25), max_size=5) | st.integers(0, 60), max_size=5),
    ranks=st.integers(1, 5),
    size=st.integers(1, 9),
    window=st.integers(1, 60),
    shuffle=st.booleans(),
    drop_last=st.booleans(),
    start=st.integers(0, 9),
    step=st.integers(1, 5),
)
def test_any_plan_is_fair(partitions, ranks, size, window, shuffle, drop_last, start, step):
    lengths = [p if isinstance(p, int) else sum(p) for p in partitions]
    cuts = [
        None if isinstance(p, int) else np.cumsum(p[:-1], dtype=int).tolist() for p in partitions
    ]
    total, starts = sum(lengths), np.cumsum([0, *lengths]).tolist()
    common = {"shuffle": shuffle, "seed": 0, "drop_last": drop_last, "window": window}
    options = [BatchOptions(size, global_size=ranks, global_rank=r, **common) for r in range(ranks)]
    if not drop_last and not any(ranks * n <= total <= ranks * n * size for n in range(total + 1)):
        with pytest.raises(ValueError, match="drop_last"):
            BatchPlan(lengths, cuts, options[-1])
        return
    plans = [BatchPlan(lengths, cuts, option) for option in options]
    shares = [planned(plan, starts, range(plan.count)) for plan in plans]
    assert len({len(share) for share in shares}) == 1
    batches, rows = flat(shares), flat(flat(shares))
    if drop_last:
        assert all(len(batch) == size for batch in batches)
        assert len(set(rows)) == len(rows) > total - ranks * size
    else:
        assert all(0 < len(batch) <= size for batch in batches)
        assert sorted(rows) == list(range(total))
    assert shuffle or rows == list(range(len(rows)))
    assert planned(plans[0], starts, range(start, plans[0].count, step)) == shares[0][start::step]


@pytest.mark.parametrize("seed", range(8))
def test_random_files_give_each_row_once(files, ids, seed):
    pick = np.random.default_rng(seed).integers
    lengths, ranks, size = [9, *pick(0, 70, 3).tolist()], pick(1, 4), pick(2, 7)
    dataset = files(lengths, int(pick(3, 30)), part_size=int(pick(1, 900)))
    options = {"shuffle": seed % 4 > 0, "seed": seed, "window": pick(1, 50), "global_size": ranks}
    shares = [ids(dataset.batches(size, global_rank=r, **options)) for r in range(ranks)]
    assert len({len(share) for share in shares}) == 1
    assert sorted(flat(flat(shares))) == list(range(sum(lengths)))


@pytest.mark.parametrize(("shuffle", "edges"), [(False, 1), (True, 5)])
def test_a_rank_reads_only_its_share(files, decoded, shuffle, edges):
    dataset = files([500, 100, 200], 10)
    batches = dataset.batches(5, shuffle=shuffle, seed=1, window=80, global_size=4, global_rank=2)
    assert (len(batches), decoded) == (40, [])
    list(batches)
    assert 200 <= sum(decoded) <= 200 + 10 * edges


@pytest.mark.parametrize("row_group", [7, 1000])
def test_shares_and_dropped_rows_change_between_epochs(files, ids, row_group):
    dataset = files([107], row_group)
    options = {"shuffle": True, "seed": 1, "global_size": 2, "drop_last": True}
    ranks = [dataset.batches(10, global_rank=rank, **options) for rank in range(2)]
    shares, dropped = set(), set()
    for epoch in range(3):
        for rank in ranks:
            rank.set_epoch(epoch)
        first, second = (frozenset(flat(ids(rank))) for rank in ranks)
        assert len(first | second) == 100
        shares.add(first)
        dropped.add(frozenset(range(107)) - first - second)
    assert len(shares) == len(dropped) == 3


def test_row_groups_as_large_as_the_window_are_mixed_and_decoded_once(files, ids, decoded):
    batches = ids(files([200] * 16, 200).batches(50, shuffle=True, seed=1, window=200))
    assert all(len({row // 200 for row in batch}) >= 3 for batch in batches)
    assert sum(decoded) == 3200


def test_a_table_in_memory_is_mixed_from_end_to_end(ids):
    dataset = Dataset({"id": np.arange(20_000)})
    batches = ids(dataset.batches(500, shuffle=True, seed=1, window=4000))
    assert sorted(flat(batches)) == list(range(20_000))
    assert all(np.ptp(batch) > 10_000 for batch in batches)


def test_no_rows_give_no_batches(files):
    for dataset in (files([0], 10), Dataset({"id": np.arange(0)})):
        batches = dataset.batches(4, shuffle=True, seed=1, global_size=2)
        assert (len(batches), list(batches)) == (0, [])


def test_text_files_and_filters_are_counted_first(tmp_path, ids):
    (tmp_path / "a.csv").write_text("id\n" + "\n".join(map(str, range(90))))
    dataset = Dataset(tmp_path, filters=[("id", ">=", 10)])
    options = {"shuffle": True, "seed": 1, "global_size": 2, "window": 16}
    shares = [ids(dataset.batches(4, global_rank=rank, **options)) for rank in range(2)]
    assert sorted(flat(flat(shares))) == list(range(10, 90))


def test_s3_gives_the_batches_of_the_disk(s3, tmp_path, ids):
    for index in range(2):
        data = io.BytesIO()
        pq.write_table(pa.table({"id": np.arange(30) + 30 * index}), data, row_group_size=15)
        s3.filesystem.pipe_file(f"{s3.url}/t/part_{index}.parquet", data.getvalue())
        (tmp_path / f"part_{index}.parquet").write_bytes(data.getvalue())
    options = {"shuffle": True, "seed": 1, "window": 16, "global_size": 2}
    remote = ids(Dataset(f"{s3.url}/t", storage_options=s3.options).batches(4, **options))
    assert len(flat(remote)) == 30
    assert remote == ids(Dataset(tmp_path).batches(4, **options))


def test_an_active_cluster_feeds_files_and_dask_frames(client, files, ids):
    dataset = files([30, 10], 10)
    expected = [list(range(start, start + 8)) for start in range(0, 40, 8)]
    assert ids(dataset.batches(8)) == expected
    computed = Dataset(client.persist(dataset.to_ddf()))
    assert ids(computed.batches(8)) == expected
    assert sorted(flat(ids(computed.batches(4, shuffle=True, window=16)))) == flat(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 0}, "batch_size must be a whole number from 1"),
        ({"batch_size": 2.5}, "batch_size must be"),
        ({"window": -1}, "window must be"),
        ({"global_size": 0}, "global_size must be"),
        ({"global_rank": -1}, "global_rank must be"),
        ({"global_size": 2, "global_rank": 2}, "below the global_size of 2"),
        ({"framework": "jax"}, "one of numpy, torch, cupy, tensorflow"),
        ({"shuffle": "no"}, "shuffle must be True or False"),
        ({"seed": 0.5}, "seed must be a whole number"),
        ({"seed": 1, "seed_fn": int}, "not both"),
        ({"seed_fn": 3}, "seed_fn must be a function"),
        ({"shuffle": True, "global_size": 2}, "the same seed"),
        ({"pad": 0}, "pad must be"),
        ({"pad": {"a": True}}, r"pad\['a'\] must be"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        BatchOptions(**{"batch_size": 1} | options)
