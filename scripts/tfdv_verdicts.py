"""Record what TensorFlow Data Validation says of `tfmd` features, for tests/schema/dialects.

    uv run --no-project --python 3.11 --with tensorflow-data-validation==1.16.1 --with dill \
        --with 'setuptools<80' scripts/tfdv_verdicts.py > tests/schema/dialects/tfdv_verdicts.jsonl

Each line has a feature's fields, and for each column of values the anomalies that TFDV reports.
"""

import json
import math
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

_SPELLINGS = [
    *("1", "+1", "-0", " 1", "\t1\n", "007", "-1", "10", "1.0", "1.5", "1.", ".5", "1e0", "1e"),
    *("", "abc", "+-1", "- 1", "1_0", "1,5", "1f", "\uff11", "1\x00", "0x8", "0x1p3", "0x", "0xg"),
    *("nan", "-NaN", "nan(1)", "nan(", "inf", "-Infinity", "infinit", "1e-400", "1e99999"),
    *("3.4028235e38", "3.4028236e38", "-0x1p9999", str(2**63 - 1), str(2**63), str(-(2**63) - 1)),
]
_NUMBER_DOMAINS = [
    "int_domain {}",
    "int_domain { min: 0 max: 9 }",
    "float_domain {}",
    "float_domain { min: 0 max: 9 }",
    "float_domain { disallow_nan: true }",
    "float_domain { disallow_inf: true }",
]
_OTHER_DOMAINS = [
    "bool_domain {}",
    "bool_domain { true_value: 'y' false_value: 'n' }",
    "string_domain {}",
    "string_domain { value: ['0', '1'] }",
    "string_domain { value: '0' } distribution_constraints { min_domain_mass: 0.5 }",
    "distribution_constraints { min_domain_mass: 0.5 }",
    "struct_domain {}",
    "image_domain {}",
    "url_domain {}",
    "mid_domain {}",
    "time_domain {}",
    "natural_language_domain {}",
    "unique_constraints { min: 2 max: 2 }",
]
_VALUES: dict[str, list[list[Any]]] = {
    "INT": [[0, 1], [5, 50], [-1]],
    "FLOAT": [[0.0, 1.0], [1.5], [50.0], [math.nan, 1.0], [math.inf]],
    "BYTES": [["0", "1"], ["1.5"], ["50"], ["y", "n"]],
}
_ROW_FIELDS = [
    "shape {}",
    "shape { dim { size: 2 } }",
    "value_count { min: 1 }",
    "value_count { min: 1 max: 1 }",
    "value_counts { value_count { max: 1 } }",
    "presence { min_fraction: 1 }",
    "presence { min_fraction: 0.5 }",
    "presence { min_count: 2 }",
    "group_presence { required: true }",
    "int_domain { is_categorical: true } unique_constraints { min: 2 max: 2 }",
    "int_domain { max: 1 } lifecycle_stage: BETA",
    "int_domain { max: 1 } lifecycle_stage: ALPHA",
    "int_domain { max: 1 } deprecated: true",
]
_ROWS: list[list[Any]] = [[1, 2], [1, None], [[1, 2], [3, 4]], [[1], []]]


def _cases() -> Iterator[tuple[str, list[list[Any]]]]:
    for domain in _NUMBER_DOMAINS:
        yield f"type: BYTES {domain}", [[text] for text in _SPELLINGS]
    for kind, columns in _VALUES.items():
        for domain in _OTHER_DOMAINS + (_NUMBER_DOMAINS if kind != "BYTES" else []):
            yield f"type: {kind} {domain}", columns
    for fields in _ROW_FIELDS:
        yield f"type: INT {fields}", _ROWS


def _anomalies(fields: str, values: list[Any]) -> list[str]:
    import tensorflow_data_validation as tfdv
    from google.protobuf import text_format
    from tensorflow_data_validation.statistics import stats_impl
    from tensorflow_metadata.proto.v0 import anomalies_pb2, schema_pb2

    schema = text_format.Parse(f"feature {{ name: 'x' {fields} }}", schema_pb2.Schema())
    lists = [value if value is None or isinstance(value, list) else [value] for value in values]
    batch = pa.RecordBatch.from_pydict({"x": lists})
    # Given the schema, TFDV counts categorical integers as strings, but skips a `bool_domain`.
    options = tfdv.StatsOptions(schema=schema if "is_categorical" in fields else None)
    statistics = stats_impl.generate_statistics_in_memory(batch, options)
    found = tfdv.validate_statistics(statistics, schema).anomaly_info.values()
    return [anomalies_pb2.AnomalyInfo.Type.Name(r.type) for info in found for r in info.reason]


if __name__ == "__main__":
    for fields, columns in _cases():
        print(json.dumps([fields, [[values, _anomalies(fields, values)] for values in columns]]))
