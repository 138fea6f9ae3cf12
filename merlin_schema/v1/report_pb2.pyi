from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Report(_message.Message):
    __slots__ = ("ok", "rows", "errors", "warnings", "unchecked", "waived", "coverage")
    OK_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    ERRORS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    UNCHECKED_FIELD_NUMBER: _ClassVar[int]
    WAIVED_FIELD_NUMBER: _ClassVar[int]
    COVERAGE_FIELD_NUMBER: _ClassVar[int]
    ok: bool
    rows: int
    errors: _containers.RepeatedCompositeFieldContainer[Finding]
    warnings: _containers.RepeatedCompositeFieldContainer[Finding]
    unchecked: _containers.RepeatedCompositeFieldContainer[Finding]
    waived: _containers.RepeatedCompositeFieldContainer[Finding]
    coverage: Coverage
    def __init__(self, ok: bool = ..., rows: _Optional[int] = ..., errors: _Optional[_Iterable[_Union[Finding, _Mapping]]] = ..., warnings: _Optional[_Iterable[_Union[Finding, _Mapping]]] = ..., unchecked: _Optional[_Iterable[_Union[Finding, _Mapping]]] = ..., waived: _Optional[_Iterable[_Union[Finding, _Mapping]]] = ..., coverage: _Optional[_Union[Coverage, _Mapping]] = ...) -> None: ...

class Finding(_message.Message):
    __slots__ = ("rule", "column", "message", "help", "rows", "examples", "location")
    RULE_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    HELP_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    rule: str
    column: str
    message: str
    help: str
    rows: int
    examples: _containers.RepeatedCompositeFieldContainer[Example]
    location: Location
    def __init__(self, rule: _Optional[str] = ..., column: _Optional[str] = ..., message: _Optional[str] = ..., help: _Optional[str] = ..., rows: _Optional[int] = ..., examples: _Optional[_Iterable[_Union[Example, _Mapping]]] = ..., location: _Optional[_Union[Location, _Mapping]] = ...) -> None: ...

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
    __slots__ = ("files", "chunks_proved", "chunks_read")
    FILES_FIELD_NUMBER: _ClassVar[int]
    CHUNKS_PROVED_FIELD_NUMBER: _ClassVar[int]
    CHUNKS_READ_FIELD_NUMBER: _ClassVar[int]
    files: int
    chunks_proved: int
    chunks_read: int
    def __init__(self, files: _Optional[int] = ..., chunks_proved: _Optional[int] = ..., chunks_read: _Optional[int] = ...) -> None: ...
