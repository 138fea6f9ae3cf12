from merlin_schema.v1 import tfmd_pb2 as _tfmd_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Schema(_message.Message):
    __slots__ = ("format_version", "name", "version", "description", "min_rows", "max_rows", "allow_undeclared", "unique_key", "equal_lengths", "default_environment", "column", "tfmd_fields", "min_row_ratio", "max_row_ratio", "owner", "rule", "foreign_key", "policy", "property", "unevaluated")
    FORMAT_VERSION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    MIN_ROWS_FIELD_NUMBER: _ClassVar[int]
    MAX_ROWS_FIELD_NUMBER: _ClassVar[int]
    ALLOW_UNDECLARED_FIELD_NUMBER: _ClassVar[int]
    UNIQUE_KEY_FIELD_NUMBER: _ClassVar[int]
    EQUAL_LENGTHS_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    TFMD_FIELDS_FIELD_NUMBER: _ClassVar[int]
    MIN_ROW_RATIO_FIELD_NUMBER: _ClassVar[int]
    MAX_ROW_RATIO_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    RULE_FIELD_NUMBER: _ClassVar[int]
    FOREIGN_KEY_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    PROPERTY_FIELD_NUMBER: _ClassVar[int]
    UNEVALUATED_FIELD_NUMBER: _ClassVar[int]
    format_version: int
    name: str
    version: str
    description: str
    min_rows: int
    max_rows: int
    allow_undeclared: bool
    unique_key: _containers.RepeatedCompositeFieldContainer[ColumnGroup]
    equal_lengths: _containers.RepeatedCompositeFieldContainer[ColumnGroup]
    default_environment: _containers.RepeatedScalarFieldContainer[str]
    column: _containers.RepeatedCompositeFieldContainer[Column]
    tfmd_fields: _tfmd_pb2.Tfmd.Schema
    min_row_ratio: float
    max_row_ratio: float
    owner: str
    rule: _containers.RepeatedCompositeFieldContainer[Rule]
    foreign_key: _containers.RepeatedCompositeFieldContainer[ForeignKey]
    policy: _containers.RepeatedCompositeFieldContainer[Policy]
    property: _containers.RepeatedCompositeFieldContainer[Property]
    unevaluated: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, format_version: _Optional[int] = ..., name: _Optional[str] = ..., version: _Optional[str] = ..., description: _Optional[str] = ..., min_rows: _Optional[int] = ..., max_rows: _Optional[int] = ..., allow_undeclared: bool = ..., unique_key: _Optional[_Iterable[_Union[ColumnGroup, _Mapping]]] = ..., equal_lengths: _Optional[_Iterable[_Union[ColumnGroup, _Mapping]]] = ..., default_environment: _Optional[_Iterable[str]] = ..., column: _Optional[_Iterable[_Union[Column, _Mapping]]] = ..., tfmd_fields: _Optional[_Union[_tfmd_pb2.Tfmd.Schema, _Mapping]] = ..., min_row_ratio: _Optional[float] = ..., max_row_ratio: _Optional[float] = ..., owner: _Optional[str] = ..., rule: _Optional[_Iterable[_Union[Rule, _Mapping]]] = ..., foreign_key: _Optional[_Iterable[_Union[ForeignKey, _Mapping]]] = ..., policy: _Optional[_Iterable[_Union[Policy, _Mapping]]] = ..., property: _Optional[_Iterable[_Union[Property, _Mapping]]] = ..., unevaluated: _Optional[_Iterable[str]] = ...) -> None: ...

class Rule(_message.Message):
    __slots__ = ("name", "each_row", "table", "where", "group_by", "min_group_rows", "description")
    NAME_FIELD_NUMBER: _ClassVar[int]
    EACH_ROW_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    GROUP_BY_FIELD_NUMBER: _ClassVar[int]
    MIN_GROUP_ROWS_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    name: str
    each_row: str
    table: str
    where: str
    group_by: _containers.RepeatedScalarFieldContainer[str]
    min_group_rows: int
    description: str
    def __init__(self, name: _Optional[str] = ..., each_row: _Optional[str] = ..., table: _Optional[str] = ..., where: _Optional[str] = ..., group_by: _Optional[_Iterable[str]] = ..., min_group_rows: _Optional[int] = ..., description: _Optional[str] = ...) -> None: ...

class ForeignKey(_message.Message):
    __slots__ = ("column", "table", "references")
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    REFERENCES_FIELD_NUMBER: _ClassVar[int]
    column: _containers.RepeatedScalarFieldContainer[str]
    table: str
    references: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, column: _Optional[_Iterable[str]] = ..., table: _Optional[str] = ..., references: _Optional[_Iterable[str]] = ...) -> None: ...

class Policy(_message.Message):
    __slots__ = ("rule", "column", "max_failing_fraction", "max_failing_rows", "severity")
    RULE_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    MAX_FAILING_FRACTION_FIELD_NUMBER: _ClassVar[int]
    MAX_FAILING_ROWS_FIELD_NUMBER: _ClassVar[int]
    SEVERITY_FIELD_NUMBER: _ClassVar[int]
    rule: str
    column: str
    max_failing_fraction: float
    max_failing_rows: int
    severity: str
    def __init__(self, rule: _Optional[str] = ..., column: _Optional[str] = ..., max_failing_fraction: _Optional[float] = ..., max_failing_rows: _Optional[int] = ..., severity: _Optional[str] = ...) -> None: ...

class ColumnGroup(_message.Message):
    __slots__ = ("column",)
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    column: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, column: _Optional[_Iterable[str]] = ...) -> None: ...

class Column(_message.Message):
    __slots__ = ("name", "description", "dtype", "open_width", "shape", "unknown_shape", "batch_size", "allow_flat", "order", "tag", "int_range", "float_range", "decimal_range", "time_range", "domain_name", "allowed_values", "min_allowed_fraction", "pattern", "min_string_length", "max_string_length", "parses_as", "nullable", "min_non_null_fraction", "min_non_null_count", "allow_null_elements", "allow_nan", "allow_infinity", "unique", "min_distinct", "max_distinct", "optional", "deprecated", "in_environment", "not_in_environment", "drift", "skew", "property", "field", "unevaluated", "tfmd_fields", "tfmd_spelling")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    OPEN_WIDTH_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_SHAPE_FIELD_NUMBER: _ClassVar[int]
    BATCH_SIZE_FIELD_NUMBER: _ClassVar[int]
    ALLOW_FLAT_FIELD_NUMBER: _ClassVar[int]
    ORDER_FIELD_NUMBER: _ClassVar[int]
    TAG_FIELD_NUMBER: _ClassVar[int]
    INT_RANGE_FIELD_NUMBER: _ClassVar[int]
    FLOAT_RANGE_FIELD_NUMBER: _ClassVar[int]
    DECIMAL_RANGE_FIELD_NUMBER: _ClassVar[int]
    TIME_RANGE_FIELD_NUMBER: _ClassVar[int]
    DOMAIN_NAME_FIELD_NUMBER: _ClassVar[int]
    ALLOWED_VALUES_FIELD_NUMBER: _ClassVar[int]
    MIN_ALLOWED_FRACTION_FIELD_NUMBER: _ClassVar[int]
    PATTERN_FIELD_NUMBER: _ClassVar[int]
    MIN_STRING_LENGTH_FIELD_NUMBER: _ClassVar[int]
    MAX_STRING_LENGTH_FIELD_NUMBER: _ClassVar[int]
    PARSES_AS_FIELD_NUMBER: _ClassVar[int]
    NULLABLE_FIELD_NUMBER: _ClassVar[int]
    MIN_NON_NULL_FRACTION_FIELD_NUMBER: _ClassVar[int]
    MIN_NON_NULL_COUNT_FIELD_NUMBER: _ClassVar[int]
    ALLOW_NULL_ELEMENTS_FIELD_NUMBER: _ClassVar[int]
    ALLOW_NAN_FIELD_NUMBER: _ClassVar[int]
    ALLOW_INFINITY_FIELD_NUMBER: _ClassVar[int]
    UNIQUE_FIELD_NUMBER: _ClassVar[int]
    MIN_DISTINCT_FIELD_NUMBER: _ClassVar[int]
    MAX_DISTINCT_FIELD_NUMBER: _ClassVar[int]
    OPTIONAL_FIELD_NUMBER: _ClassVar[int]
    DEPRECATED_FIELD_NUMBER: _ClassVar[int]
    IN_ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    NOT_IN_ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    DRIFT_FIELD_NUMBER: _ClassVar[int]
    SKEW_FIELD_NUMBER: _ClassVar[int]
    PROPERTY_FIELD_NUMBER: _ClassVar[int]
    FIELD_FIELD_NUMBER: _ClassVar[int]
    UNEVALUATED_FIELD_NUMBER: _ClassVar[int]
    TFMD_FIELDS_FIELD_NUMBER: _ClassVar[int]
    TFMD_SPELLING_FIELD_NUMBER: _ClassVar[int]
    name: str
    description: str
    dtype: str
    open_width: bool
    shape: _containers.RepeatedCompositeFieldContainer[Length]
    unknown_shape: bool
    batch_size: Length
    allow_flat: bool
    order: str
    tag: _containers.RepeatedScalarFieldContainer[str]
    int_range: IntRange
    float_range: FloatRange
    decimal_range: TextRange
    time_range: TextRange
    domain_name: str
    allowed_values: Values
    min_allowed_fraction: float
    pattern: str
    min_string_length: int
    max_string_length: int
    parses_as: str
    nullable: bool
    min_non_null_fraction: float
    min_non_null_count: int
    allow_null_elements: bool
    allow_nan: bool
    allow_infinity: bool
    unique: bool
    min_distinct: int
    max_distinct: int
    optional: bool
    deprecated: bool
    in_environment: _containers.RepeatedScalarFieldContainer[str]
    not_in_environment: _containers.RepeatedScalarFieldContainer[str]
    drift: DriftLimits
    skew: DriftLimits
    property: _containers.RepeatedCompositeFieldContainer[Property]
    field: _containers.RepeatedCompositeFieldContainer[Column]
    unevaluated: _containers.RepeatedScalarFieldContainer[str]
    tfmd_fields: _tfmd_pb2.Tfmd.Feature
    tfmd_spelling: TfmdSpelling
    def __init__(self, name: _Optional[str] = ..., description: _Optional[str] = ..., dtype: _Optional[str] = ..., open_width: bool = ..., shape: _Optional[_Iterable[_Union[Length, _Mapping]]] = ..., unknown_shape: bool = ..., batch_size: _Optional[_Union[Length, _Mapping]] = ..., allow_flat: bool = ..., order: _Optional[str] = ..., tag: _Optional[_Iterable[str]] = ..., int_range: _Optional[_Union[IntRange, _Mapping]] = ..., float_range: _Optional[_Union[FloatRange, _Mapping]] = ..., decimal_range: _Optional[_Union[TextRange, _Mapping]] = ..., time_range: _Optional[_Union[TextRange, _Mapping]] = ..., domain_name: _Optional[str] = ..., allowed_values: _Optional[_Union[Values, _Mapping]] = ..., min_allowed_fraction: _Optional[float] = ..., pattern: _Optional[str] = ..., min_string_length: _Optional[int] = ..., max_string_length: _Optional[int] = ..., parses_as: _Optional[str] = ..., nullable: bool = ..., min_non_null_fraction: _Optional[float] = ..., min_non_null_count: _Optional[int] = ..., allow_null_elements: bool = ..., allow_nan: bool = ..., allow_infinity: bool = ..., unique: bool = ..., min_distinct: _Optional[int] = ..., max_distinct: _Optional[int] = ..., optional: bool = ..., deprecated: bool = ..., in_environment: _Optional[_Iterable[str]] = ..., not_in_environment: _Optional[_Iterable[str]] = ..., drift: _Optional[_Union[DriftLimits, _Mapping]] = ..., skew: _Optional[_Union[DriftLimits, _Mapping]] = ..., property: _Optional[_Iterable[_Union[Property, _Mapping]]] = ..., field: _Optional[_Iterable[_Union[Column, _Mapping]]] = ..., unevaluated: _Optional[_Iterable[str]] = ..., tfmd_fields: _Optional[_Union[_tfmd_pb2.Tfmd.Feature, _Mapping]] = ..., tfmd_spelling: _Optional[_Union[TfmdSpelling, _Mapping]] = ...) -> None: ...

class Length(_message.Message):
    __slots__ = ("min", "max", "size")
    MIN_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    min: int
    max: int
    size: int
    def __init__(self, min: _Optional[int] = ..., max: _Optional[int] = ..., size: _Optional[int] = ...) -> None: ...

class IntRange(_message.Message):
    __slots__ = ("min", "max")
    MIN_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    min: int
    max: int
    def __init__(self, min: _Optional[int] = ..., max: _Optional[int] = ...) -> None: ...

class FloatRange(_message.Message):
    __slots__ = ("min", "max", "float32")
    MIN_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    FLOAT32_FIELD_NUMBER: _ClassVar[int]
    min: float
    max: float
    float32: bool
    def __init__(self, min: _Optional[float] = ..., max: _Optional[float] = ..., float32: bool = ...) -> None: ...

class TextRange(_message.Message):
    __slots__ = ("min", "max")
    MIN_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    min: str
    max: str
    def __init__(self, min: _Optional[str] = ..., max: _Optional[str] = ...) -> None: ...

class Values(_message.Message):
    __slots__ = ("strings", "ints", "floats", "decimals", "times", "bools", "binaries")
    STRINGS_FIELD_NUMBER: _ClassVar[int]
    INTS_FIELD_NUMBER: _ClassVar[int]
    FLOATS_FIELD_NUMBER: _ClassVar[int]
    DECIMALS_FIELD_NUMBER: _ClassVar[int]
    TIMES_FIELD_NUMBER: _ClassVar[int]
    BOOLS_FIELD_NUMBER: _ClassVar[int]
    BINARIES_FIELD_NUMBER: _ClassVar[int]
    strings: _containers.RepeatedScalarFieldContainer[str]
    ints: _containers.RepeatedScalarFieldContainer[int]
    floats: _containers.RepeatedScalarFieldContainer[float]
    decimals: _containers.RepeatedScalarFieldContainer[str]
    times: _containers.RepeatedScalarFieldContainer[str]
    bools: _containers.RepeatedScalarFieldContainer[bool]
    binaries: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, strings: _Optional[_Iterable[str]] = ..., ints: _Optional[_Iterable[int]] = ..., floats: _Optional[_Iterable[float]] = ..., decimals: _Optional[_Iterable[str]] = ..., times: _Optional[_Iterable[str]] = ..., bools: _Optional[_Iterable[bool]] = ..., binaries: _Optional[_Iterable[bytes]] = ...) -> None: ...

class DriftLimits(_message.Message):
    __slots__ = ("l_infinity", "jensen_shannon", "null_fraction", "histogram", "unseen")
    L_INFINITY_FIELD_NUMBER: _ClassVar[int]
    JENSEN_SHANNON_FIELD_NUMBER: _ClassVar[int]
    NULL_FRACTION_FIELD_NUMBER: _ClassVar[int]
    HISTOGRAM_FIELD_NUMBER: _ClassVar[int]
    UNSEEN_FIELD_NUMBER: _ClassVar[int]
    l_infinity: float
    jensen_shannon: float
    null_fraction: float
    histogram: str
    unseen: float
    def __init__(self, l_infinity: _Optional[float] = ..., jensen_shannon: _Optional[float] = ..., null_fraction: _Optional[float] = ..., histogram: _Optional[str] = ..., unseen: _Optional[float] = ...) -> None: ...

class Property(_message.Message):
    __slots__ = ("key", "bool_value", "int_value", "big_int_value", "float_value", "string_value", "list_value", "map_value")
    KEY_FIELD_NUMBER: _ClassVar[int]
    BOOL_VALUE_FIELD_NUMBER: _ClassVar[int]
    INT_VALUE_FIELD_NUMBER: _ClassVar[int]
    BIG_INT_VALUE_FIELD_NUMBER: _ClassVar[int]
    FLOAT_VALUE_FIELD_NUMBER: _ClassVar[int]
    STRING_VALUE_FIELD_NUMBER: _ClassVar[int]
    LIST_VALUE_FIELD_NUMBER: _ClassVar[int]
    MAP_VALUE_FIELD_NUMBER: _ClassVar[int]
    key: str
    bool_value: bool
    int_value: int
    big_int_value: str
    float_value: float
    string_value: str
    list_value: Entries
    map_value: Entries
    def __init__(self, key: _Optional[str] = ..., bool_value: bool = ..., int_value: _Optional[int] = ..., big_int_value: _Optional[str] = ..., float_value: _Optional[float] = ..., string_value: _Optional[str] = ..., list_value: _Optional[_Union[Entries, _Mapping]] = ..., map_value: _Optional[_Union[Entries, _Mapping]] = ...) -> None: ...

class Entries(_message.Message):
    __slots__ = ("entry",)
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    entry: _containers.RepeatedCompositeFieldContainer[Property]
    def __init__(self, entry: _Optional[_Iterable[_Union[Property, _Mapping]]] = ...) -> None: ...

class TfmdSpelling(_message.Message):
    __slots__ = ("feature", "shared_domain")
    FEATURE_FIELD_NUMBER: _ClassVar[int]
    SHARED_DOMAIN_FIELD_NUMBER: _ClassVar[int]
    feature: _tfmd_pb2.Tfmd.Feature
    shared_domain: bool
    def __init__(self, feature: _Optional[_Union[_tfmd_pb2.Tfmd.Feature, _Mapping]] = ..., shared_domain: bool = ...) -> None: ...
