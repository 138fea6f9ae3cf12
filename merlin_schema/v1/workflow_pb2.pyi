from merlin_schema.v1 import schema_pb2 as _schema_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Workflow(_message.Message):
    __slots__ = ("format_version", "root_schema", "input_schema", "strict_dtypes", "removed_input", "node")
    FORMAT_VERSION_FIELD_NUMBER: _ClassVar[int]
    ROOT_SCHEMA_FIELD_NUMBER: _ClassVar[int]
    INPUT_SCHEMA_FIELD_NUMBER: _ClassVar[int]
    STRICT_DTYPES_FIELD_NUMBER: _ClassVar[int]
    REMOVED_INPUT_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    format_version: int
    root_schema: str
    input_schema: str
    strict_dtypes: bool
    removed_input: _containers.RepeatedScalarFieldContainer[str]
    node: _containers.RepeatedCompositeFieldContainer[WorkflowNode]
    def __init__(self, format_version: _Optional[int] = ..., root_schema: _Optional[str] = ..., input_schema: _Optional[str] = ..., strict_dtypes: bool = ..., removed_input: _Optional[_Iterable[str]] = ..., node: _Optional[_Iterable[_Union[WorkflowNode, _Mapping]]] = ...) -> None: ...

class WorkflowNode(_message.Message):
    __slots__ = ("parent", "selector", "operator", "dependency", "source", "without", "grouped", "subgraph", "observed")
    PARENT_FIELD_NUMBER: _ClassVar[int]
    SELECTOR_FIELD_NUMBER: _ClassVar[int]
    OPERATOR_FIELD_NUMBER: _ClassVar[int]
    DEPENDENCY_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    WITHOUT_FIELD_NUMBER: _ClassVar[int]
    GROUPED_FIELD_NUMBER: _ClassVar[int]
    SUBGRAPH_FIELD_NUMBER: _ClassVar[int]
    OBSERVED_FIELD_NUMBER: _ClassVar[int]
    parent: _containers.RepeatedScalarFieldContainer[int]
    selector: Selector
    operator: WorkflowOperator
    dependency: _containers.RepeatedCompositeFieldContainer[ColumnReference]
    source: int
    without: ColumnReference
    grouped: bool
    subgraph: Subgraph
    observed: _containers.RepeatedCompositeFieldContainer[_schema_pb2.Column]
    def __init__(self, parent: _Optional[_Iterable[int]] = ..., selector: _Optional[_Union[Selector, _Mapping]] = ..., operator: _Optional[_Union[WorkflowOperator, _Mapping]] = ..., dependency: _Optional[_Iterable[_Union[ColumnReference, _Mapping]]] = ..., source: _Optional[int] = ..., without: _Optional[_Union[ColumnReference, _Mapping]] = ..., grouped: bool = ..., subgraph: _Optional[_Union[Subgraph, _Mapping]] = ..., observed: _Optional[_Iterable[_Union[_schema_pb2.Column, _Mapping]]] = ...) -> None: ...

class Selector(_message.Message):
    __slots__ = ("wildcard", "name", "group", "tag")
    WILDCARD_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    TAG_FIELD_NUMBER: _ClassVar[int]
    wildcard: bool
    name: _containers.RepeatedScalarFieldContainer[str]
    group: _containers.RepeatedCompositeFieldContainer[_schema_pb2.ColumnGroup]
    tag: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, wildcard: bool = ..., name: _Optional[_Iterable[str]] = ..., group: _Optional[_Iterable[_Union[_schema_pb2.ColumnGroup, _Mapping]]] = ..., tag: _Optional[_Iterable[str]] = ...) -> None: ...

class ColumnReference(_message.Message):
    __slots__ = ("node", "selector")
    NODE_FIELD_NUMBER: _ClassVar[int]
    SELECTOR_FIELD_NUMBER: _ClassVar[int]
    node: int
    selector: Selector
    def __init__(self, node: _Optional[int] = ..., selector: _Optional[_Union[Selector, _Mapping]] = ...) -> None: ...

class Subgraph(_message.Message):
    __slots__ = ("name", "start")
    NAME_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    name: str
    start: int
    def __init__(self, name: _Optional[str] = ..., start: _Optional[int] = ...) -> None: ...

class WorkflowOperator(_message.Message):
    __slots__ = ("builtin", "import_path", "argument", "state", "fitted", "frozen")
    class ArgumentEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: StoredValue
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[StoredValue, _Mapping]] = ...) -> None: ...
    class StateEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: StoredValue
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[StoredValue, _Mapping]] = ...) -> None: ...
    BUILTIN_FIELD_NUMBER: _ClassVar[int]
    IMPORT_PATH_FIELD_NUMBER: _ClassVar[int]
    ARGUMENT_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    FITTED_FIELD_NUMBER: _ClassVar[int]
    FROZEN_FIELD_NUMBER: _ClassVar[int]
    builtin: str
    import_path: str
    argument: _containers.MessageMap[str, StoredValue]
    state: _containers.MessageMap[str, StoredValue]
    fitted: bool
    frozen: bool
    def __init__(self, builtin: _Optional[str] = ..., import_path: _Optional[str] = ..., argument: _Optional[_Mapping[str, StoredValue]] = ..., state: _Optional[_Mapping[str, StoredValue]] = ..., fitted: bool = ..., frozen: bool = ...) -> None: ...

class StoredValue(_message.Message):
    __slots__ = ("flag", "integer", "number", "text", "data", "decimal", "time", "tag", "schema", "dtype", "selector", "items", "fixed_items", "entries", "table", "array", "tensor", "import_path", "supplied")
    FLAG_FIELD_NUMBER: _ClassVar[int]
    INTEGER_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    DECIMAL_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    TAG_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    SELECTOR_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    FIXED_ITEMS_FIELD_NUMBER: _ClassVar[int]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    ARRAY_FIELD_NUMBER: _ClassVar[int]
    TENSOR_FIELD_NUMBER: _ClassVar[int]
    IMPORT_PATH_FIELD_NUMBER: _ClassVar[int]
    SUPPLIED_FIELD_NUMBER: _ClassVar[int]
    flag: bool
    integer: str
    number: float
    text: str
    data: bytes
    decimal: str
    time: str
    tag: str
    schema: str
    dtype: _schema_pb2.Column
    selector: Selector
    items: StoredValues
    fixed_items: StoredValues
    entries: StoredValues
    table: str
    array: str
    tensor: StoredTensor
    import_path: str
    supplied: str
    def __init__(self, flag: bool = ..., integer: _Optional[str] = ..., number: _Optional[float] = ..., text: _Optional[str] = ..., data: _Optional[bytes] = ..., decimal: _Optional[str] = ..., time: _Optional[str] = ..., tag: _Optional[str] = ..., schema: _Optional[str] = ..., dtype: _Optional[_Union[_schema_pb2.Column, _Mapping]] = ..., selector: _Optional[_Union[Selector, _Mapping]] = ..., items: _Optional[_Union[StoredValues, _Mapping]] = ..., fixed_items: _Optional[_Union[StoredValues, _Mapping]] = ..., entries: _Optional[_Union[StoredValues, _Mapping]] = ..., table: _Optional[str] = ..., array: _Optional[str] = ..., tensor: _Optional[_Union[StoredTensor, _Mapping]] = ..., import_path: _Optional[str] = ..., supplied: _Optional[str] = ...) -> None: ...

class StoredValues(_message.Message):
    __slots__ = ("value",)
    VALUE_FIELD_NUMBER: _ClassVar[int]
    value: _containers.RepeatedCompositeFieldContainer[StoredValue]
    def __init__(self, value: _Optional[_Iterable[_Union[StoredValue, _Mapping]]] = ...) -> None: ...

class StoredTensor(_message.Message):
    __slots__ = ("table", "shape")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    table: str
    shape: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, table: _Optional[str] = ..., shape: _Optional[_Iterable[int]] = ...) -> None: ...
