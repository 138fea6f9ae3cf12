"""Text to token ids, with a Hugging Face tokenizer."""

import json
import os
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.ops.bases import BuiltIn, Columns, with_suffixed, wrong_type
from merlin_dag.ops.output_schemas import renumbered
from merlin_schema import ColumnSchema, Finding, Schema, Tags, dtypes
from merlin_schema.arrays.arrow import offsets_of, to_numpy, validity_of
from merlin_schema.arrays.column import Array, Column, Lists, Numbers
from merlin_schema.arrays.export import as_arrow
from merlin_schema.arrays.selection import leaves_of, runs, with_leaves

_FILE = "tokenizer.json"
_MASK = "_attention_mask"
_PAD_TOKENS = ("[PAD]", "<pad>", "<|pad|>")
_TEXTS_AT_ONCE = 4096  # An encoding takes far more memory than its ids.

Side = Literal["left", "right"]


class Tokenize(BuiltIn):
    """Turns each string into a list of int32 token ids, inside lists too. Nulls stay.

    It needs the `text` extra, and encodes on the host. Lengths that are set on the tokenizer
    itself are ignored, and nothing depends on the other rows of a batch.

    Args:
        tokenizer: A `tokenizers.Tokenizer`, a fast tokenizer of `transformers`, a
            `tokenizer.json` or its folder or text, or a model's name on the Hugging Face Hub.
            The attribute holds the JSON text, so a saved workflow downloads nothing.
        max_length: The most ids in a list, special tokens included. Longer texts are cut.
        padding: Whether to pad every list to `max_length`.
        attention_mask: Whether to add `NAME_attention_mask`, with 1 for a token and 0 for
            padding. By default, only with `padding`.
        add_special_tokens: Whether to add tokens such as `[CLS]`.
        pad_id: The id to pad with; by default that of the tokenizer's padding token.
        padding_side: Where padding goes; by default where the tokenizer puts it.
        truncation_side: Where a text is cut; by default where the tokenizer cuts it.
    """

    _onnx_advice = "ONNX has no standard tokenizer; tokenize the text before the model"
    columnwise = True

    def __init__(
        self,
        tokenizer: Any,
        max_length: int | None = None,
        *,
        padding: bool = False,
        attention_mask: bool | None = None,
        add_special_tokens: bool = True,
        pad_id: int | None = None,
        padding_side: Side | None = None,
        truncation_side: Side | None = None,
    ) -> None:
        if max_length is not None and type(max_length) is not int:
            raise TypeError(f"max_length is a whole number, not {max_length!r}")
        if padding not in (True, False, "max_length") or (padding and max_length is None):
            raise ValueError(
                "padding is True or False, and needs max_length: the longest text of a batch "
                "would make a row's ids depend on the other rows"
            )
        _library()
        self.tokenizer = _json_of(tokenizer)
        self.max_length, self.padding = max_length, bool(padding)
        self.attention_mask = self.padding if attention_mask is None else attention_mask
        self.add_special_tokens = add_special_tokens
        settings = _settings_of(self.tokenizer)
        self.padding_side = _side("padding", padding_side, tokenizer, settings)
        self.truncation_side = _side("truncation", truncation_side, tokenizer, settings)

        whole = _encoder(self.tokenizer, None, "right")
        self._specials = len(whole.encode("", add_special_tokens=add_special_tokens).ids)
        if max_length is not None and max_length <= self._specials:
            raise ValueError(
                f"max_length={max_length} leaves no room for text beside the tokenizer's "
                f"{self._specials} special tokens"
            )
        vocabulary = whole.get_vocab()
        self._last_id = max(vocabulary.values(), default=0)
        pad_ids = (
            pad_id,
            getattr(tokenizer, "pad_token_id", None),
            (settings.get("padding") or {}).get("pad_id"),
            *map(vocabulary.get, _PAD_TOKENS),
        )
        self.pad_id = next((found for found in pad_ids if found is not None), None)
        if self.pad_id is None and padding:
            raise ValueError("the tokenizer has no padding token; give pad_id")
        if self.pad_id is not None and self.pad_id not in range(self._last_id + 1):
            raise ValueError(f"pad_id is an id from 0 to {self._last_id}, not {self.pad_id!r}")

    def column_mapping(self, col_selector: ColumnSelector) -> dict[str, list[str]]:
        """Return each column, and after it its mask if there is one."""
        return with_suffixed(col_selector.names, _MASK if self.attention_mask else "")

    def compute_column_schema(self, col_name: str, input_schema: Schema) -> ColumnSchema:
        """Return lists of ids within the vocabulary, or their mask."""
        text = input_schema.first
        lengths = self.max_length if self.padding else (self._specials, self.max_length)
        nested = text.is_list or text.shape.is_unknown
        ids = (
            renumbered(text, dtypes.int32, Tags.LIST, min=0, max=self._last_id)
            .with_shape(None if text.shape.is_unknown else (*text.shape, lengths))
            .with_facts(allow_null_elements=text.allow_null_elements and nested)
            .without_tags([Tags.CATEGORICAL, Tags.ID])
        )
        if col_name == text.name:
            return ids.with_tags(Tags.TEXT_TOKENIZED)
        return ids.without_tags([Tags.TEXT, Tags.TOKENIZED]).with_facts(max=1).with_name(col_name)

    def transform(self, col_selector: ColumnSelector, transformable: Columns) -> Columns:
        """Return each column's ids, and their masks."""
        outputs = {}
        for name in col_selector.names:
            column = transformable[name]
            for suffix, lists in self._encoded(name, leaves_of(column)).items():
                outputs[name + suffix] = with_leaves(column, lambda _, lists=lists: lists)
        return outputs

    def _input_errors(self, column: ColumnSchema) -> Iterable[Finding]:
        if column.dtype not in (dtypes.string, dtypes.unknown):
            advice = "leave it out of the selection, or turn it into strings before this step"
            yield wrong_type(column, "but the step needs strings", advice)

    def _encoded(self, name: str, column: Column) -> dict[str, Lists]:
        """Return the ids and the mask, by the suffix of their names."""
        texts = as_arrow(column)
        if texts.type not in (pa.string(), pa.null()):
            raise TypeError(f"`{name}` holds {texts.type}, but the step needs strings")
        validity = validity_of(texts)
        distinct = texts.drop_null().cast("string").dictionary_encode()
        known, known_lengths = self._ids_of(distinct.dictionary)
        codes = to_numpy(distinct.indices)
        lengths = known_lengths[codes]
        ids = known[runs(offsets_of(known_lengths)[codes], lengths)[1]]
        mask = np.ones(len(ids), bool)
        if self.padding and self.max_length:
            real = np.arange(self.max_length) < lengths[:, None]
            mask = (real[:, ::-1] if self.padding_side == "left" else real).ravel()
            padded = np.full(len(mask), self.pad_id, np.int32)
            padded[mask] = ids
            ids, lengths = padded, np.full(len(lengths), self.max_length)
        every_length = np.zeros(len(texts), np.int64)
        every_length[... if validity is None else validity] = lengths
        offsets = offsets_of(every_length)
        items = {"": ids, _MASK: mask.astype(np.int32)} if self.attention_mask else {"": ids}
        return {key: Lists(offsets, Numbers(dtypes.int32, v), validity) for key, v in items.items()}

    def _ids_of(self, texts: pa.Array) -> tuple[Array, Array]:
        """Return the ids of all texts end to end, and how many each text has."""
        encoder = _encoder(self.tokenizer, self.max_length, self.truncation_side)
        ids, lengths = [np.zeros(0, np.int32)], []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            some = texts[start : start + _TEXTS_AT_ONCE].to_pylist()
            encodings = encoder.encode_batch(some, add_special_tokens=self.add_special_tokens)
            lists = [encoding.ids for encoding in encodings]
            ids.append(np.fromiter(chain.from_iterable(lists), np.int32))
            lengths += [len(one) for one in lists]
        return np.concatenate(ids), np.array(lengths, np.int64)


def _library() -> Any:
    try:
        import tokenizers
    except ImportError:
        raise ImportError("Tokenize needs: pip install 'merlin-schema[text]'") from None
    return tokenizers


def _json_of(tokenizer: Any) -> str:
    """Return a tokenizer's JSON. A file's stays as it is, which older libraries can read too."""
    if isinstance(tokenizer, str) and tokenizer.lstrip().startswith("{"):
        return tokenizer
    if isinstance(tokenizer, str | os.PathLike):
        return _file_of(tokenizer).read_text(encoding="utf-8-sig")
    inner = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if not hasattr(inner, "to_str"):
        raise TypeError(
            "tokenizer is a tokenizers.Tokenizer, a fast tokenizer of transformers, a file or a "
            f"model's name, not {type(tokenizer).__name__}"
        )
    return str(inner.to_str())


def _file_of(name: str | os.PathLike[str]) -> Path:
    path = Path(name).expanduser()
    if path.is_dir():
        return path / _FILE
    spelled_as_path = path.is_absolute() or path.suffix == ".json" or str(name).startswith(".")
    if path.exists() or spelled_as_path or not isinstance(name, str):
        return path
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(name, _FILE))


def _settings_of(text: str) -> dict[str, Any]:
    try:
        settings = json.loads(text)
    except ValueError as error:
        raise ValueError(f"the tokenizer is not a {_FILE}: {error}") from None
    if not isinstance(settings, dict) or "model" not in settings:
        raise ValueError(f"the tokenizer is not a {_FILE}: it has no `model`")
    return settings


def _side(what: str, given: str | None, tokenizer: Any, settings: dict[str, Any]) -> str:
    own = (settings.get(what) or {}).get("direction", "right").lower()
    side: str = given or getattr(tokenizer, f"{what}_side", own)
    if side not in ("left", "right"):
        raise ValueError(f"{what}_side is 'left' or 'right', not {side!r}")
    return side


@lru_cache(maxsize=8)
def _encoder(text: str, max_length: int | None, side: str) -> Any:
    """Return the tokenizer object. It is built once a process, and never pickled."""
    cut = {"max_length": max_length, "direction": side.title(), "strategy": "LongestFirst"}
    lengths = {"padding": None, "truncation": cut | {"stride": 0} if max_length else None}
    library, settings = _library(), json.dumps(_settings_of(text) | lengths)
    try:
        tokenizer = library.Tokenizer.from_str(settings)
        # Since version 1.0, a Tokenizer only describes what `compile` builds.
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    except Exception as error:  # Earlier versions raise nothing more specific.
        raise ValueError(
            f"tokenizers {library.__version__} cannot read the tokenizer: {error}"
        ) from None
