from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Profile(_message.Message):
    __slots__ = ("signature", "format_version", "rows", "column", "checksum")
    SIGNATURE_FIELD_NUMBER: _ClassVar[int]
    FORMAT_VERSION_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    CHECKSUM_FIELD_NUMBER: _ClassVar[int]
    signature: str
    format_version: int
    rows: int
    column: _containers.RepeatedCompositeFieldContainer[ColumnProfile]
    checksum: int
    def __init__(self, signature: _Optional[str] = ..., format_version: _Optional[int] = ..., rows: _Optional[int] = ..., column: _Optional[_Iterable[_Union[ColumnProfile, _Mapping]]] = ..., checksum: _Optional[int] = ...) -> None: ...

class ColumnProfile(_message.Message):
    __slots__ = ("name", "dtype", "rows", "nulls", "null_elements", "nans", "negative_infinities", "positive_infinities", "count", "summary", "list_lengths", "string_lengths", "field")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    NULLS_FIELD_NUMBER: _ClassVar[int]
    NULL_ELEMENTS_FIELD_NUMBER: _ClassVar[int]
    NANS_FIELD_NUMBER: _ClassVar[int]
    NEGATIVE_INFINITIES_FIELD_NUMBER: _ClassVar[int]
    POSITIVE_INFINITIES_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    LIST_LENGTHS_FIELD_NUMBER: _ClassVar[int]
    STRING_LENGTHS_FIELD_NUMBER: _ClassVar[int]
    FIELD_FIELD_NUMBER: _ClassVar[int]
    name: str
    dtype: str
    rows: int
    nulls: int
    null_elements: int
    nans: int
    negative_infinities: int
    positive_infinities: int
    count: int
    summary: ValueSummary
    list_lengths: _containers.RepeatedCompositeFieldContainer[ColumnProfile]
    string_lengths: ColumnProfile
    field: _containers.RepeatedCompositeFieldContainer[ColumnProfile]
    def __init__(self, name: _Optional[str] = ..., dtype: _Optional[str] = ..., rows: _Optional[int] = ..., nulls: _Optional[int] = ..., null_elements: _Optional[int] = ..., nans: _Optional[int] = ..., negative_infinities: _Optional[int] = ..., positive_infinities: _Optional[int] = ..., count: _Optional[int] = ..., summary: _Optional[_Union[ValueSummary, _Mapping]] = ..., list_lengths: _Optional[_Iterable[_Union[ColumnProfile, _Mapping]]] = ..., string_lengths: _Optional[_Union[ColumnProfile, _Mapping]] = ..., field: _Optional[_Iterable[_Union[ColumnProfile, _Mapping]]] = ...) -> None: ...

class ValueSummary(_message.Message):
    __slots__ = ("frequent", "seen", "credit", "slack", "text", "extremes", "mean_offset", "deviation", "registers", "level", "least_hash", "least_hash_count")
    FREQUENT_FIELD_NUMBER: _ClassVar[int]
    SEEN_FIELD_NUMBER: _ClassVar[int]
    CREDIT_FIELD_NUMBER: _ClassVar[int]
    SLACK_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    EXTREMES_FIELD_NUMBER: _ClassVar[int]
    MEAN_OFFSET_FIELD_NUMBER: _ClassVar[int]
    DEVIATION_FIELD_NUMBER: _ClassVar[int]
    REGISTERS_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    LEAST_HASH_FIELD_NUMBER: _ClassVar[int]
    LEAST_HASH_COUNT_FIELD_NUMBER: _ClassVar[int]
    frequent: Keys
    seen: _containers.RepeatedScalarFieldContainer[int]
    credit: _containers.RepeatedScalarFieldContainer[int]
    slack: int
    text: _containers.RepeatedScalarFieldContainer[bytes]
    extremes: Keys
    mean_offset: float
    deviation: float
    registers: bytes
    level: _containers.RepeatedCompositeFieldContainer[Keys]
    least_hash: _containers.RepeatedScalarFieldContainer[int]
    least_hash_count: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, frequent: _Optional[_Union[Keys, _Mapping]] = ..., seen: _Optional[_Iterable[int]] = ..., credit: _Optional[_Iterable[int]] = ..., slack: _Optional[int] = ..., text: _Optional[_Iterable[bytes]] = ..., extremes: _Optional[_Union[Keys, _Mapping]] = ..., mean_offset: _Optional[float] = ..., deviation: _Optional[float] = ..., registers: _Optional[bytes] = ..., level: _Optional[_Iterable[_Union[Keys, _Mapping]]] = ..., least_hash: _Optional[_Iterable[int]] = ..., least_hash_count: _Optional[_Iterable[int]] = ...) -> None: ...

class Keys(_message.Message):
    __slots__ = ("ints", "unsigned", "floats", "digits")
    INTS_FIELD_NUMBER: _ClassVar[int]
    UNSIGNED_FIELD_NUMBER: _ClassVar[int]
    FLOATS_FIELD_NUMBER: _ClassVar[int]
    DIGITS_FIELD_NUMBER: _ClassVar[int]
    ints: _containers.RepeatedScalarFieldContainer[int]
    unsigned: _containers.RepeatedScalarFieldContainer[int]
    floats: _containers.RepeatedScalarFieldContainer[float]
    digits: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, ints: _Optional[_Iterable[int]] = ..., unsigned: _Optional[_Iterable[int]] = ..., floats: _Optional[_Iterable[float]] = ..., digits: _Optional[_Iterable[str]] = ...) -> None: ...
