import json
import pickle
import sys
from collections import Counter
from types import SimpleNamespace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import tokenizers

from merlin_dag import Workflow, ops
from merlin_dag.ops.tokenize import Tokenize
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, Tags, ValidationError

PAD, CLS, SEP = 1, 2, 3
TITLES = ["Red shoes", None, "", "red red socks and blue hats", "Red shoes", "größe 価"]
TABLE = pa.table({"title": TITLES})


def trained(pad="[PAD]", **settings):
    """A WordPiece tokenizer of the commonest words. tokenizers 1.0 has no trainer of its own."""
    words = Counter("red shoe red sock blue shoe and red hat".split())  # noqa: SIM905
    tokens = ["[UNK]", pad, "[CLS]", "[SEP]", *dict(words.most_common()), "##s"]
    model = {"unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    vocabulary = {token: number for number, token in enumerate(tokens)}
    return json.dumps(
        {
            "version": "1.0",
            "added_tokens": [],
            "normalizer": {"type": "Lowercase"},
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "post_processor": {
                "type": "BertProcessing",
                "cls": ["[CLS]", CLS],
                "sep": ["[SEP]", SEP],
            },
            "model": {
                "type": "WordPiece",
                "max_input_chars_per_word": 20,
                "vocab": vocabulary,
                **model,
            },
            **settings,
        }
    )


TEXT = trained()
UNK, RED, SHOE, SOCK, BLUE, AND, HAT, S = 0, *range(4, 11)
SHOES = [CLS, RED, SHOE, S, SEP]
LONG = [CLS, RED, RED, SOCK, S, AND, BLUE, HAT, S, SEP]
IDS = [SHOES, None, [CLS, SEP], LONG, SHOES, [CLS, UNK, UNK, SEP]]


def output(op, table=TABLE):
    return Workflow(["title"] >> op).transform(table, strict=True).to_pydict()


def test_ids_of_any_length_and_nulls_stay():
    assert output(Tokenize(TEXT)) == {"title": IDS}
    plain = output(Tokenize(TEXT, add_special_tokens=False, attention_mask=True))
    assert plain["title"][:3] == [[RED, SHOE, S], None, []]
    assert plain["title_attention_mask"][:3] == [[1, 1, 1], None, []]


def test_cutting_keeps_the_special_tokens():
    assert output(Tokenize(TEXT, 4))["title"][2:4] == [[CLS, SEP], [CLS, RED, RED, SEP]]
    assert output(Tokenize(TEXT, 4, truncation_side="left"))["title"][3] == [CLS, HAT, S, SEP]


def test_padding_comes_with_a_mask():
    right = output(Tokenize(TEXT, 4, padding=True))
    assert right["title"][1:4] == [None, [CLS, SEP, PAD, PAD], [CLS, RED, RED, SEP]]
    assert right["title_attention_mask"][1:4] == [None, [1, 1, 0, 0], [1, 1, 1, 1]]
    left = output(Tokenize(TEXT, 4, padding="max_length", padding_side="left", pad_id=0))
    assert (left["title"][2], left["title_attention_mask"][2]) == ([0, 0, CLS, SEP], [0, 0, 1, 1])
    assert list(output(Tokenize(TEXT, 4, padding=True, attention_mask=False))) == ["title"]


def test_a_tokenizer_lends_its_sides_and_padding_token_but_not_its_lengths():
    padding = {"strategy": {"Fixed": 9}, "direction": "Left", "pad_id": 0, "pad_type_id": 0}
    truncation = {"max_length": 3, "direction": "Left", "strategy": "LongestFirst", "stride": 0}
    own = trained(padding=padding | {"pad_token": "[UNK]"}, truncation=truncation)
    assert output(Tokenize(own)) == {"title": IDS}
    wrapper = SimpleNamespace(  # What is used of a tokenizer of transformers.
        backend_tokenizer=tokenizers.Tokenizer.from_str(TEXT),
        pad_token_id=0,
        padding_side="left",
        truncation_side="left",
    )
    for tokenizer in (own, wrapper):
        ids = output(Tokenize(tokenizer, 4, padding=True))["title"]
        assert ids[2:4] == [[0, 0, CLS, SEP], [CLS, HAT, S, SEP]]


def test_the_schema_has_the_vocabulary_the_shape_and_the_tags():
    tags = [Tags.ITEM, Tags.CATEGORICAL]
    text = ColumnSchema("title", tags, dtype="string", is_list=False, nullable=False, pattern=".*")

    def schema(op):
        return Workflow(["title"] >> op).fit_schema(Schema([text])).output_schema

    facts = {"dtype": "int32", "min": 0, "nullable": False, "allow_null_elements": False}
    ids = ColumnSchema("title", ["item", "list", "text_tokenized"], max=S, dims=(None, 8), **facts)
    mask = ColumnSchema("title_attention_mask", ["item", "list"], max=1, dims=(None, 8), **facts)
    assert schema(Tokenize(TEXT, 8, padding=True)) == Schema([ids, mask])
    assert schema(Tokenize(TEXT, 8)) == Schema([ids.with_shape((None, (2, 8)))])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pa.array([], pa.string()), []),
        (pa.array([None, None], pa.string()), [None, None]),
        (pa.nulls(2), [None, None]),
        (pa.array(TITLES).dictionary_encode()[1:], IDS[1:]),
        (pa.array(TITLES, pa.large_string()), IDS),
        (pa.array([["red shoes", None], None, []]), [[SHOES, None], None, []]),
    ],
)
def test_empty_null_encoded_and_list_input(values, expected):
    table = pa.table({"title": values})
    assert output(Tokenize(TEXT), table) == {"title": expected}
    assert len(output(Tokenize(TEXT, 4, padding=True), table)["title"]) == len(expected)


def test_more_texts_than_are_encoded_at_once():
    table = pa.table({"title": [f"{n}{' red' * (n % 3)}" for n in range(5000)]})
    expected = [[CLS, UNK, *[RED] * (n % 3), SEP] for n in range(5000)]
    assert output(Tokenize(TEXT), table)["title"] == expected


def test_every_kind_of_table_gives_the_same():
    workflow = Workflow(["title"] >> Tokenize(TEXT, 6, padding=True))
    expected, frame = workflow.transform(TABLE).to_pylist(), pd.DataFrame({"title": TITLES})
    frames = [
        workflow.transform(frame, strict=True),
        workflow.transform(dd.from_pandas(frame, 3), strict=True).compute(),
        workflow.transform(Dataset(TABLE), strict=True).to_ddf().compute(),
    ]
    for result in frames:
        assert pa.Table.from_pandas(result, preserve_index=False).to_pylist() == expected
    assert workflow.transform(pl.from_arrow(TABLE)).to_dicts() == expected
    for title, wanted in zip(TITLES, expected, strict=True):
        row = workflow.transform({"title": title}, strict=True)
        assert {name: np.asarray(value).tolist() for name, value in row.items()} == wanted
    assert workflow.transform({"title": np.array(["red", "hat"])})["title"].shape == (2, 6)


def test_after_a_function_of_unknown_type_and_for_the_mask_alone():
    tokens = ["title"] >> ops.UDF(lambda text: text + "s") >> Tokenize(TEXT, 5, padding=True)
    workflow = Workflow(tokens["title_attention_mask"])
    masks = workflow.transform(pa.table({"title": ["hat"]}), strict=True)
    assert masks.to_pydict() == {"title_attention_mask": [[1, 1, 1, 1, 0]]}


def test_an_object_a_file_a_folder_and_a_name(tmp_path, monkeypatch):
    (file := tmp_path / "tokenizer.json").write_text(TEXT, encoding="utf-8")
    hub = {("shop/titles", "tokenizer.json"): str(file)}
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *asked: hub[asked])
    for source in (tokenizers.Tokenizer.from_str(TEXT), file, str(file), tmp_path, "shop/titles"):
        assert output(Tokenize(source)) == {"title": IDS}
    for absent in ("absent.json", "./absent", tmp_path / "absent"):
        with pytest.raises(FileNotFoundError, match="absent"):
            Tokenize(absent)


def test_it_is_saved_and_pickled_with_its_tokenizer(tmp_path):
    (file := tmp_path / "tokenizer.json").write_text(TEXT, encoding="utf-8")
    op = Tokenize(file, 4, padding=True, padding_side="left")
    Workflow(["title"] >> op).fit(TABLE).save(tmp_path / "workflow")
    file.unlink()
    assert Workflow.load(tmp_path / "workflow").transform(TABLE).to_pydict() == output(op)
    assert output(pickle.loads(pickle.dumps(op))) == output(op)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"padding": True}, "needs max_length"),
        ({"padding": "longest", "max_length": 4}, "other rows"),
        ({"max_length": 2}, "2 special tokens"),
        ({"max_length": "4"}, "whole number"),
        ({"pad_id": 11}, "from 0 to 10"),
        ({"padding_side": "top"}, "padding_side"),
        ({"tokenizer": trained(pad="x"), "padding": True, "max_length": 4}, "give pad_id"),
        ({"tokenizer": 7}, "not int"),
        ({"tokenizer": TEXT[:-9]}, "not a tokenizer.json"),
        ({"tokenizer": '{"do_lower_case": true}'}, "no `model`"),
        ({"tokenizer": '{"model": 1}'}, "cannot read the tokenizer"),
    ],
)
def test_wrong_arguments(arguments, said):
    with pytest.raises((TypeError, ValueError), match=said):
        Tokenize(**{"tokenizer": TEXT, **arguments})


def test_unsuitable_columns_are_refused_without_data():
    with pytest.raises(ValidationError, match=r"`n` is int8, but the step needs strings"):
        Workflow(["n"] >> Tokenize(TEXT)).fit_schema(Schema([ColumnSchema("n", dtype="int8")]))
    names = ["a", "a_attention_mask"]
    with pytest.raises(ValueError, match="would replace the column 'a_attention_mask'"):
        Workflow(names >> Tokenize(TEXT, attention_mask=True)).fit_schema(Schema(names))


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(ImportError, match=r"merlin-schema\[text\]"):
        Tokenize(TEXT)
