from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Report(_message.Message):
    __slots__ = ("ok", "rows", "errors", "warnings", "unchecked", "waived", "coverage", "distances", "run")
    OK_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    ERRORS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    UNCHECKED_FIELD_NUMBER: _ClassVar[int]
    WAIVED_FIELD_NUMBER: _ClassVar[int]
    COVERAGE_FIELD_NUMBER: _ClassVar[int]
    DISTANCES_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    ok: bool
    rows: int
    errors: _containers.RepeatedCompositeFieldContainer[Finding]
    warnings: _containers.RepeatedCompositeFieldContainer[Finding]
    unchecked: _containers.RepeatedCompositeFieldContainer[Finding]
    waived: _containers.RepeatedCompositeFieldContainer[Finding]
    coverage: Coverage
    distances: _containers.RepeatedCompositeFieldContainer[Distance]
    run: RunInfo
    def __init__(self, ok: bool = ..., rows: _Optional[int] = ..., errors: _Optional[_Iterable[_Union[Finding, _Mapping]]] = ..., warnings: _Optional[_Iterable[_Union[Finding, _Mapping]]] = ..., unchecked: _Optional[_Iterable[_Union[Finding, _Mapping]]] = ..., waived: _Optional[_Iterable[_Union[Finding, _Mapping]]] = ..., coverage: _Optional[_Union[Coverage, _Mapping]] = ..., distances: _Optional[_Iterable[_Union[Distance, _Mapping]]] = ..., run: _Optional[_Union[RunInfo, _Mapping]] = ...) -> None: ...

class RunInfo(_message.Message):
    __slots__ = ("time", "data", "base", "schema_file", "schema_name", "schema_version", "where", "snapshot", "schema_owner")
    TIME_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    BASE_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_FILE_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_NAME_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_VERSION_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_OWNER_FIELD_NUMBER: _ClassVar[int]
    time: str
    data: _containers.RepeatedScalarFieldContainer[str]
    base: _containers.RepeatedScalarFieldContainer[str]
    schema_file: str
    schema_name: str
    schema_version: str
    where: str
    snapshot: str
    schema_owner: str
    def __init__(self, time: _Optional[str] = ..., data: _Optional[_Iterable[str]] = ..., base: _Optional[_Iterable[str]] = ..., schema_file: _Optional[str] = ..., schema_name: _Optional[str] = ..., schema_version: _Optional[str] = ..., where: _Optional[str] = ..., snapshot: _Optional[str] = ..., schema_owner: _Optional[str] = ...) -> None: ...

class Finding(_message.Message):
    __slots__ = ("rule", "column", "message", "help", "rows", "examples", "location", "breaks", "segment")
    RULE_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    HELP_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    BREAKS_FIELD_NUMBER: _ClassVar[int]
    SEGMENT_FIELD_NUMBER: _ClassVar[int]
    rule: str
    column: str
    message: str
    help: str
    rows: int
    examples: _containers.RepeatedCompositeFieldContainer[Example]
    location: Location
    breaks: _containers.RepeatedScalarFieldContainer[str]
    segment: str
    def __init__(self, rule: _Optional[str] = ..., column: _Optional[str] = ..., message: _Optional[str] = ..., help: _Optional[str] = ..., rows: _Optional[int] = ..., examples: _Optional[_Iterable[_Union[Example, _Mapping]]] = ..., location: _Optional[_Union[Location, _Mapping]] = ..., breaks: _Optional[_Iterable[str]] = ..., segment: _Optional[str] = ...) -> None: ...

class Distance(_message.Message):
    __slots__ = ("rule", "column", "value", "limit", "bins", "segment")
    RULE_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    BINS_FIELD_NUMBER: _ClassVar[int]
    SEGMENT_FIELD_NUMBER: _ClassVar[int]
    rule: str
    column: str
    value: float
    limit: float
    bins: _containers.RepeatedCompositeFieldContainer[Bin]
    segment: str
    def __init__(self, rule: _Optional[str] = ..., column: _Optional[str] = ..., value: _Optional[float] = ..., limit: _Optional[float] = ..., bins: _Optional[_Iterable[_Union[Bin, _Mapping]]] = ..., segment: _Optional[str] = ...) -> None: ...

class Bin(_message.Message):
    __slots__ = ("label", "base", "current")
    LABEL_FIELD_NUMBER: _ClassVar[int]
    BASE_FIELD_NUMBER: _ClassVar[int]
    CURRENT_FIELD_NUMBER: _ClassVar[int]
    label: str
    base: float
    current: float
    def __init__(self, label: _Optional[str] = ..., base: _Optional[float] = ..., current: _Optional[float] = ...) -> None: ...

class Example(_message.Message):
    __slots__ = ("file", "row", "value", "line")
    FILE_FIELD_NUMBER: _ClassVar[int]
    ROW_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    file: str
    row: int
    value: str
    line: int
    def __init__(self, file: _Optional[str] = ..., row: _Optional[int] = ..., value: _Optional[str] = ..., line: _Optional[int] = ...) -> None: ...

class Location(_message.Message):
    __slots__ = ("file", "line", "column")
    FILE_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    file: str
    line: int
    column: int
    def __init__(self, file: _Optional[str] = ..., line: _Optional[int] = ..., column: _Optional[int] = ...) -> None: ...

class Coverage(_message.Message):
    __slots__ = ("files", "chunks_proved", "chunks_read", "files_from_state")
    FILES_FIELD_NUMBER: _ClassVar[int]
    CHUNKS_PROVED_FIELD_NUMBER: _ClassVar[int]
    CHUNKS_READ_FIELD_NUMBER: _ClassVar[int]
    FILES_FROM_STATE_FIELD_NUMBER: _ClassVar[int]
    files: int
    chunks_proved: int
    chunks_read: int
    files_from_state: int
    def __init__(self, files: _Optional[int] = ..., chunks_proved: _Optional[int] = ..., chunks_read: _Optional[int] = ..., files_from_state: _Optional[int] = ...) -> None: ...
