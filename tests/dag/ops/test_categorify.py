"""Categorify's codes, options, schemas, inverse and update."""

import pickle
from datetime import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_dag import Workflow, ops
from merlin_dag.ops.categorify import Categorify, Decategorify, get_embedding_sizes
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, Tags, ValidationError, dtypes

LETTERS = [*"aaabbcd", None]


def fitted(values, **options):
    return Workflow(["x"] >> Categorify(**options)).fit(pa.table({"x": values}))


def codes(workflow, values):
    return workflow.transform(pa.table({"x": values}), strict=True)["x"].to_pylist()


def run(node, **columns):
    workflow = Workflow(node).fit(pa.table(columns))
    return workflow, workflow.transform(pa.table(columns), strict=True).to_pydict()


def test_counts_beyond_16_bits_keep_their_order():
    values = np.repeat([1, 2, 3], [2**16 - 1, 2**16, 5])
    assert codes(fitted(values), [1, 2, 3]) == [4, 3, 5]


@pytest.mark.parametrize("rows", [0, 2])
@pytest.mark.parametrize("kind", [pa.string(), pa.null(), pa.int8()])
def test_a_fit_without_values_leaves_only_reserved_codes(kind, rows):
    workflow = fitted(pa.nulls(rows, kind))
    assert get_embedding_sizes(workflow) == {"x": (3, 16)}
    assert codes(workflow, ["a" if kind == pa.string() else 1, None]) == [2, 1]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"max_size": 2}, ValueError, "at least 3"),
        ({"max_size": 6, "num_buckets": {"x": 5}}, ValueError, "for 'x' is 6.*at least 7"),
        ({"max_size": {"x": 5}, "freq_threshold": 2}, ValueError, "not both"),
        ({"freq_threshold": -1}, ValueError, "negative"),
        ({"num_buckets": 2.5}, TypeError, "whole number"),
        ({"start_index": 1}, ValueError, "0 for padding"),
        ({"na_sentinel": 0}, ValueError, "1 for null"),
        ({"out_path": "."}, TypeError, "saved with the workflow"),
        ({"max_sise": 4}, TypeError, "no option 'max_sise'"),
        ({"dtype": "float32"}, ValueError, "integers"),
        ({"encode_type": "both"}, ValueError, "'joint' or 'combo'"),
        ({"single_table": True, "num_buckets": {"x": 2}}, ValueError, "one set of buckets"),
        ({"vocabs": {"x": ["a", "b", "a"]}}, ValueError, "'a' twice"),
        ({"vocabs": {"x": {"a", "b"}}}, TypeError, "in order"),
        ({"vocabs": {"x": [1, "a"]}}, TypeError, r"vocabs\['x'\]"),
        ({"vocabs": {"x": [[1], [2]]}}, TypeError, "single value"),
    ],
)
def test_bad_options_are_refused_at_once(options, error, words):
    with pytest.raises(error, match=words):
        Categorify(**options)


@pytest.mark.parametrize(
    ("columns", "options", "error", "words"),
    [
        (["struct"], {}, ValidationError, "`struct` is a struct"),
        ([["a", "text"]], {}, ValidationError, "`text` is string, but `a` holds int64"),
        ([["a", "list"]], {"encode_type": "combo"}, ValidationError, "`list` is a list"),
        (["a"], {"vocabs": {"a": ["1"]}}, ValidationError, "vocabulary 'a' holds string"),
        (["a"], {"vocabs": {"a": pa.table({"p": [1], "q": [2]})}}, ValueError, "just one"),
        ([["a", "a_list"], ["a", "list"]], {}, ValueError, "encoded twice"),
        (["a_list", ["a", "list"]], {}, ValueError, "another name_sep"),
        ([["a", "list"]], {"max_size": {"a": 5}}, ValueError, "as 'a_list'"),
    ],
)
def test_unsuitable_columns_are_refused_without_data(columns, options, error, words):
    row = {"a": 1, "a_list": 1, "text": "", "list": [1], "struct": {"f": 1}}
    schema = Schema.from_arrow(pa.Table.from_pylist([row]).schema)
    with pytest.raises(error, match=words):
        Workflow(columns >> Categorify(**options)).fit_schema(schema)


def test_a_misspelt_column_in_an_option_gets_a_warning():
    with pytest.warns(UserWarning, match="'X'"):
        fitted(LETTERS, max_size={"X": 4})


def test_codes_must_fit_their_dtype():
    assert codes(fitted(range(125), dtype="int8"), [124]) == [127]
    with pytest.raises(ValueError, match="'x' reach 128, which int8 cannot hold"):
        fitted(range(126), dtype="int8")


def test_the_schema_describes_the_codes():
    given = ColumnSchema("x", [Tags.ITEM, Tags.CONTINUOUS], dtype="int64", min=-5, unique=True)
    workflow = Workflow(["x"] >> Categorify(dtype="int32")).fit_schema(Schema([given]))
    assert workflow.output_schema["x"].max is None
    workflow.fit(Dataset(pa.table({"x": range(997)}), schema=Schema([given])))
    column = workflow.output_schema["x"]
    assert (column.dtype, column.nullable, column.unique) == (dtypes.int32, False, False)
    assert set(column.tags) == {Tags.ITEM, Tags.CATEGORICAL}
    assert column.properties == {
        "domain": {"min": 0, "max": 999, "name": "x"},
        "embedding_sizes": {"cardinality": 1000, "dimension": 77},
        "freq_threshold": 0,
        "max_size": 0,
        "num_buckets": None,
    }
    assert get_embedding_sizes(workflow.output_schema) == {"x": (1000, 77)}
    assert get_embedding_sizes(fitted(range(50_000))) == {"x": (50_003, 512)}
    with pytest.raises(ValueError, match="fit it first"):
        get_embedding_sizes(Workflow(["x"] >> Categorify()))


def test_a_joint_group_shares_a_vocabulary_across_types_and_lists():
    last, seen = pa.array([5, 7], pa.int8()), [[2**60 + 1, 7], [2**60]]
    workflow, result = run([["last", "seen"]] >> Categorify(), last=last, seen=seen)
    assert result == {"last": [4, 3], "seen": [[6, 3], [5]]}
    assert {column.domain_name for column in workflow.output_schema} == {"last_seen"}
    assert get_embedding_sizes(workflow) == ({"last": (7, 16)}, {"seen": (7, 16)})
    with pytest.raises(ValueError, match="no one type holds all values of 'a_b'"):
        run([["a", "b"]] >> Categorify(), a=[-1], b=pa.array([2**63], pa.uint64()))


def test_a_combo_encodes_rows_and_is_null_only_if_all_members_are():
    node = (["a"] >> Categorify()) + ([["a", "b"]] >> Categorify(encode_type="combo", name_sep="+"))
    workflow, result = run(node, a=[2, 2, 1, 1, None, None], b=["p", "p", None, "q", "p", None])
    assert result == {"a": [4, 4, 3, 3, 1, 1], "a+b": [3, 3, 5, 4, 6, 1]}
    assert workflow.transform({"a": 1, "b": "p"}) == {"a": 3, "a+b": 2}
    back = Workflow(Decategorify(workflow)).transform(pa.table({"a+b": [3, 5, 1]}), strict=True)
    assert back["a+b"].to_pylist() == [{"a": 2, "b": "p"}, {"a": 1, "b": None}, None]


def test_a_single_table_gives_each_vocabulary_its_own_range():
    data = {"a": [1, 2, None], "b": ["p", "q", "q"]}
    workflow, result = run(["a", "b"] >> Categorify(single_table=True), **data)
    assert result == {"a": [3, 4, 1], "b": [6, 5, 5]}
    assert get_embedding_sizes(workflow) == {"a": (7, 16), "b": (7, 16)}
    assert Workflow(Decategorify(workflow)).transform(pa.table(result)).to_pydict() == data
    with pytest.raises(ValueError, match="would move"):
        workflow.update(pa.table(data))


@pytest.mark.parametrize(
    ("vocabulary", "values", "wanted"),
    [
        ([300, 44, -1], pa.array([44, 255], pa.uint8()), [4, 2]),
        ([-1, 5], pa.array([2**64 - 1, 5], pa.uint64()), [2, 4]),
        ([2**53 + 1, 2], [2.0**53, 2.0], [2, 4]),
        ([1.5, float("nan"), 2.0], [1, 2, 0], [2, 5, 2]),
        ([0.1, 1e300], pa.array([0.1, float("inf")], pa.float32()), [3, 2]),
        ([Decimal("1.25"), Decimal("1.50")], [Decimal("1.2"), Decimal("1.5")], [2, 4]),
        ([Decimal(7), Decimal(100)], [Decimal("7.0"), Decimal("7.1")], [3, 2]),
        (["é", "a"], [b"a", b"\xff"], [4, 2]),
        (
            [datetime(2020, 1, 1, 0, 0, 0, 5), datetime(2020, 1, 2)],
            pa.array([datetime(2020, 1, 1), datetime(2020, 1, 2)], pa.timestamp("s")),
            [2, 4],
        ),
        ([], ["a"], [2]),
    ],
)
def test_a_given_vocabulary_needs_no_fit_and_matches_by_value(vocabulary, values, wanted):
    assert codes(Workflow(["x"] >> Categorify(vocabs={"x": vocabulary})), values) == wanted


def test_a_vocabulary_from_a_file_beside_one_that_is_fitted(tmp_path):
    pq.write_table(pa.table({"a": [9, 8], "a_size": [1, 1]}), tmp_path / "a.parquet")
    node = ["a", "b"] >> Categorify(vocabs={"a": tmp_path / "a.parquet"})
    (tmp_path / "a.parquet").unlink()
    with pytest.raises(RuntimeError, match="'b' has no vocabulary; call fit"):
        Workflow(node).transform({"a": 8, "b": 8})
    assert run(node, a=[8, 7], b=[8, 7])[1] == {"a": [4, 2], "b": [4, 3]}


@pytest.mark.parametrize("rows", [3, 400, 5000])
@pytest.mark.parametrize("spell", [int, lambda n: n * 3**30, "{:x}".format])
def test_large_vocabularies_with_batches_of_any_size(spell, rows):
    workflow = Workflow(["x"] >> Categorify(vocabs={"x": [spell(n) for n in range(0, 4000, 2)]}))
    numbers = np.random.default_rng(rows).integers(-50, 4050, rows).tolist()
    wanted = [3 + n // 2 if n in range(0, 4000, 2) else 2 for n in numbers]
    assert codes(workflow, [*map(spell, numbers), None]) == [*wanted, 1]


@pytest.mark.parametrize("times", [1, 10])
def test_strings_with_equal_fingerprints_stay_apart(times):
    known = ["a\0", "a", "a\0\0", "b", *map(str, range(1000))]  # Zeros pad the hash's last word.
    workflow = Workflow(["x"] >> Categorify(vocabs={"x": known}))
    probes = ["a", "a\0", "a\0\0", "a\0\0\0", "b\0", "b", ""]
    assert codes(workflow, probes * times) == [4, 3, 5, 2, 2, 6, 2] * times


@pytest.mark.parametrize("end", [-(2**63), 2**63 - 2])
def test_ids_at_the_ends_of_int64_do_not_wrap_onto_others(end):
    probes = [-(2**63), -(2**63) + 1, -1, 0, 1, 2**63 - 2, 2**63 - 1]
    wanted = [{end: 3, end + 1: 4}.get(probe, 2) for probe in probes]
    assert codes(fitted([end, end + 1]), probes) == wanted


def test_every_kind_of_table_gets_the_same_codes_and_values_back():
    table = pa.table({"x": ["b", None, "a", "b"], "y": [[1], [], [2, 2], [1, 2]], "z": range(4)})
    workflow = Workflow((["x", "y"] >> Categorify()) + "z").fit(table)
    inverse = Workflow(Decategorify(workflow))
    wanted = pa.table({"x": [3, 1, 4, 3], "y": [[4], [], [3, 3], [4, 3]], "z": range(4)})
    frame = table.to_pandas().set_axis([9, 9, 0, -1])
    kinds = [
        (table, lambda result: result),
        (table.set_column(0, "x", table["x"].dictionary_encode()), lambda result: result),
        (frame, lambda result: result),
        (frame.astype({"x": "category"}), lambda result: result),
        (pl.from_arrow(table), lambda result: result.to_arrow()),
        (Dataset(table, npartitions=3), lambda result: result.to_ddf().compute()),
        (Dataset(table, npartitions=2).to_ddf(), lambda result: result.compute()),
    ]
    for given, collected in kinds:
        encoded = workflow.transform(given, strict=True)
        for result, expected in ((encoded, wanted), (inverse.transform(encoded), table)):
            got = pa.table(collected(result)).select(table.column_names)
            assert got.to_pydict() == expected.to_pydict()
    assert list(map(workflow.transform, table.to_pylist())) == wanted.to_pylist()
    assert list(map(inverse.transform, wanted.to_pylist())) == table.to_pylist()


def test_the_inverse_gives_null_for_reserved_codes_and_refuses_the_rest():
    workflow = fitted(LETTERS, num_buckets=2)
    inverse = Workflow(Decategorify(workflow))
    assert codes(inverse, [0, 1, 2, 3, 4, 7, None]) == [None, None, None, None, "a", "d", None]
    assert get_embedding_sizes(inverse) == {}
    for code in (8, -1):
        with pytest.raises(ValueError, match=f"'x' has the code {code}, outside 0 to 7"):
            codes(inverse, [code])
    with pytest.raises(ValueError, match=r"\['y'\] have no codes"):
        Workflow(["y"] >> Decategorify(workflow)).transform({"y": 4})
    with pytest.raises(TypeError, match="codes are integers"):
        Workflow(Decategorify(workflow)).transform({"x": "a"})
    with pytest.raises(ValueError, match="fitted"):
        Decategorify(Workflow(["x"] >> Categorify()))


def test_the_inverse_follows_a_rename():
    few = ["x"] >> Categorify(max_size=4) >> ops.Rename(name="few")
    workflow, result = run(few + (["x"] >> Categorify()), x=["a", "a", "b"])
    back = Workflow(Decategorify(workflow)).transform(pa.table(result))
    assert back.to_pydict() == {"few": ["a", "a", None], "x": ["a", "a", "b"]}


def test_an_update_keeps_codes_and_adds_new_values_within_the_limits():
    workflow = fitted(["b", "b", "a"], max_size=7)
    workflow.update(pa.table({"x": [*"aaaaezzd", None]}))
    assert codes(workflow, [*"bazde"]) == [3, 4, 5, 6, 2]
    assert get_embedding_sizes(workflow) == {"x": (7, 16)}
    assert codes(workflow.fit(pa.table({"x": ["e"]})), ["e", "b"]) == [3, 2]
    rare = fitted([1, 1, 2], freq_threshold=2).update(pa.table({"x": [2, 3, 3]}))
    assert codes(rare, [1, 2, 3]) == [3, 2, 4]
    given = fitted([1], vocabs={"x": [5]}).update(pa.table({"x": [2]}))
    assert codes(given, [5, 1, 2]) == [3, 2, 2]


def test_a_failed_update_changes_nothing():
    workflow = fitted([1], dtype="int8")
    with pytest.raises(ValueError, match="int8"):
        workflow.update(pa.table({"x": range(200)}))
    assert codes(workflow, [1, 0]) == [3, 2]


def test_state_is_tables_and_two_fits_do_not_share_it():
    node = ["x"] >> Categorify()
    first, _ = run(node, x=["b", "a", "b"]), run(node, x=["a"])
    state = first[0].graph.operators(Categorify)[0].state_dict()
    assert state == {"x": pa.table({"x": ["b", "a"]})}
    restored = Categorify()
    restored.load_state_dict(state)
    assert codes(Workflow(["x"] >> restored), ["a", "b", "z"]) == [4, 3, 2]


def test_copies_that_reach_one_process_share_their_vocabulary():
    sent = pickle.dumps(fitted(LETTERS).graph.operators(Categorify)[0])
    one, other = pickle.loads(sent), pickle.loads(sent)
    assert one._vocabularies["x"] is other._vocabularies["x"]
    assert codes(Workflow(["x"] >> other), ["b"]) == [4]


def test_a_series_is_a_vocabulary_whatever_its_index():
    workflow = fitted(LETTERS, vocabs={"x": pd.Series(["d", None, "a"], [7, 8, 9])})
    assert codes(workflow, ["a", "b", "d"]) == [5, 2, 3]
