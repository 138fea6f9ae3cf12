"""TFDV's statistics are refused by their name, wherever they are given."""

import struct
from pathlib import Path

import pytest
from google.protobuf import json_format, text_format
from tensorflow_metadata.proto.v0 import statistics_pb2

from merlin_schema import Profile

NAME = "a statistics file of TensorFlow Data Validation"
FEATURE = 'num_examples: 3 features { num_stats { mean: 1 } path { step: "x" } }'


def assert_refused(run, path):
    for line in (
        "validate {}",
        "drift {} orders.csv",
        "profile {}",
        "validate schema.pbtxt --data {}",
    ):
        result = run(line.format(path))
        assert (result.status > 0, NAME in result.out + result.err) == (True, True), line
    with pytest.raises(ValueError, match=NAME):
        Profile.load(path)


@pytest.mark.parametrize("name", ["", 'name: "All Examples"'])
def test_in_every_encoding(run, name):
    message = statistics_pb2.DatasetFeatureStatisticsList()
    binary = text_format.Parse(f"datasets {{ {name} {FEATURE} }}", message).SerializeToString()
    for path, content in {
        "stats.pb": binary,
        "stats_tfrecord": struct.pack("<QI", len(binary), 0) + binary + bytes(4),
        "stats.pbtxt": text_format.MessageToString(message).encode(),
        "stats.json": json_format.MessageToJson(message).encode(),
    }.items():
        Path(path).write_bytes(content)
        assert_refused(run, path)


def test_the_file_that_tfx_wrote(run, corpus):
    assert_refused(run, corpus / "tfrecord" / "FeatureStats.pb")
