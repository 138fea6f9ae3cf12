"""Recognising the statistics file of TensorFlow Data Validation, to refuse it by its name."""

import re

KIND = "a statistics file of TensorFlow Data Validation"
HELP = "it cannot be read here; use its data, or the schema.pbtxt that was inferred from it"

_VARINT = rb"[\x80-\xff]{0,9}[\0-\x7f]"
# A `DatasetFeatureStatisticsList`, perhaps in a TFRecord: the start of a dataset, and of its name.
_DATASET = re.compile(rb"(?:.{4}\0{4}.{4})??\n%s(?:\n([\0-\x7f]))?" % _VARINT, re.DOTALL)
# Its `num_examples`, and a feature. A schema's `Feature` has no field 3.
_FEATURE = re.compile(rb"(?:\x10%s)?\x1a%s[\n\x10\x1a\x22\x2a\x32\x3a\x42]" % (_VARINT, _VARINT))
_AS_TEXT = re.compile(
    rb"""(?:\s|#.*\n)*+\{?\s*"?datasets"?[\s:\[]*\{\s*(?:"?name"?\s*:.*\s*)?"?num_?[eE]xamples"""
)


def is_tfdv_statistics(head: bytes) -> bool:
    """Return whether a file that starts with these bytes holds statistics, in any encoding."""
    if dataset := _DATASET.match(head):
        name = dataset[1][0] if dataset[1] else 0
        if _FEATURE.match(head, dataset.end() + name):
            return True
    return bool(_AS_TEXT.match(head))
