from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ProfileProto(_message.Message):
    __slots__ = ("nodes", "steps", "id_to_string", "miss_accelerator_stream")
    class NodeEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: ProfileNode
        def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[ProfileNode, _Mapping]] = ...) -> None: ...
    NODES_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    ID_TO_STRING_FIELD_NUMBER: _ClassVar[int]
    MISS_ACCELERATOR_STREAM_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedCompositeFieldContainer[ProfileProto.NodeEntry]
    steps: _containers.RepeatedScalarFieldContainer[int]
    id_to_string: _containers.RepeatedCompositeFieldContainer[StringEntry]
    miss_accelerator_stream: bool
    def __init__(self, nodes: _Optional[_Iterable[_Union[ProfileProto.NodeEntry, _Mapping]]] = ..., steps: _Optional[_Iterable[int]] = ..., id_to_string: _Optional[_Iterable[_Union[StringEntry, _Mapping]]] = ..., miss_accelerator_stream: bool = ...) -> None: ...

class ProfileNode(_message.Message):
    __slots__ = ("name", "inputs", "shape", "op_types", "canonical_device", "float_ops", "op", "trace", "attrs", "execs", "src_output_index", "output_shapes")
    class NumberEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: int
        def __init__(self, key: _Optional[int] = ..., value: _Optional[int] = ...) -> None: ...
    class StepEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: ExecProfile
        def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[ExecProfile, _Mapping]] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    OP_TYPES_FIELD_NUMBER: _ClassVar[int]
    CANONICAL_DEVICE_FIELD_NUMBER: _ClassVar[int]
    FLOAT_OPS_FIELD_NUMBER: _ClassVar[int]
    OP_FIELD_NUMBER: _ClassVar[int]
    TRACE_FIELD_NUMBER: _ClassVar[int]
    ATTRS_FIELD_NUMBER: _ClassVar[int]
    EXECS_FIELD_NUMBER: _ClassVar[int]
    SRC_OUTPUT_INDEX_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_SHAPES_FIELD_NUMBER: _ClassVar[int]
    name: str
    inputs: _containers.RepeatedCompositeFieldContainer[ProfileNode.NumberEntry]
    shape: _containers.RepeatedScalarFieldContainer[int]
    op_types: _containers.RepeatedScalarFieldContainer[str]
    canonical_device: str
    float_ops: int
    op: str
    trace: bytes
    attrs: _containers.RepeatedScalarFieldContainer[bytes]
    execs: _containers.RepeatedCompositeFieldContainer[ProfileNode.StepEntry]
    src_output_index: _containers.RepeatedCompositeFieldContainer[ProfileNode.NumberEntry]
    output_shapes: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, name: _Optional[str] = ..., inputs: _Optional[_Iterable[_Union[ProfileNode.NumberEntry, _Mapping]]] = ..., shape: _Optional[_Iterable[int]] = ..., op_types: _Optional[_Iterable[str]] = ..., canonical_device: _Optional[str] = ..., float_ops: _Optional[int] = ..., op: _Optional[str] = ..., trace: _Optional[bytes] = ..., attrs: _Optional[_Iterable[bytes]] = ..., execs: _Optional[_Iterable[_Union[ProfileNode.StepEntry, _Mapping]]] = ..., src_output_index: _Optional[_Iterable[_Union[ProfileNode.NumberEntry, _Mapping]]] = ..., output_shapes: _Optional[_Iterable[bytes]] = ...) -> None: ...

class RawAttribute(_message.Message):
    __slots__ = ("key", "value")
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    key: str
    value: bytes
    def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...

class ShapeEntry(_message.Message):
    __slots__ = ("key", "value")
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    key: int
    value: Tuple
    def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[Tuple, _Mapping]] = ...) -> None: ...

class ExecProfile(_message.Message):
    __slots__ = ("run_count", "accelerator_execs", "cpu_execs", "memory_execs", "allocations")
    class DeviceEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: ExecTime
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[ExecTime, _Mapping]] = ...) -> None: ...
    RUN_COUNT_FIELD_NUMBER: _ClassVar[int]
    ACCELERATOR_EXECS_FIELD_NUMBER: _ClassVar[int]
    CPU_EXECS_FIELD_NUMBER: _ClassVar[int]
    MEMORY_EXECS_FIELD_NUMBER: _ClassVar[int]
    ALLOCATIONS_FIELD_NUMBER: _ClassVar[int]
    run_count: int
    accelerator_execs: _containers.RepeatedCompositeFieldContainer[ExecProfile.DeviceEntry]
    cpu_execs: _containers.RepeatedCompositeFieldContainer[ExecProfile.DeviceEntry]
    memory_execs: _containers.RepeatedCompositeFieldContainer[ExecMemory]
    allocations: _containers.RepeatedCompositeFieldContainer[ExecAllocation]
    def __init__(self, run_count: _Optional[int] = ..., accelerator_execs: _Optional[_Iterable[_Union[ExecProfile.DeviceEntry, _Mapping]]] = ..., cpu_execs: _Optional[_Iterable[_Union[ExecProfile.DeviceEntry, _Mapping]]] = ..., memory_execs: _Optional[_Iterable[_Union[ExecMemory, _Mapping]]] = ..., allocations: _Optional[_Iterable[_Union[ExecAllocation, _Mapping]]] = ...) -> None: ...

class ExecTime(_message.Message):
    __slots__ = ("times",)
    TIMES_FIELD_NUMBER: _ClassVar[int]
    times: _containers.RepeatedCompositeFieldContainer[Tuple]
    def __init__(self, times: _Optional[_Iterable[_Union[Tuple, _Mapping]]] = ...) -> None: ...

class Tuple(_message.Message):
    __slots__ = ("int64_values",)
    INT64_VALUES_FIELD_NUMBER: _ClassVar[int]
    int64_values: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, int64_values: _Optional[_Iterable[int]] = ...) -> None: ...

class ExecMemory(_message.Message):
    __slots__ = ("memory_micros", "host_temp_bytes", "host_persistent_bytes", "accelerator_temp_bytes", "accelerator_persistent_bytes", "requested_bytes", "peak_bytes", "residual_bytes", "output_bytes", "allocator_bytes_in_use")
    MEMORY_MICROS_FIELD_NUMBER: _ClassVar[int]
    HOST_TEMP_BYTES_FIELD_NUMBER: _ClassVar[int]
    HOST_PERSISTENT_BYTES_FIELD_NUMBER: _ClassVar[int]
    ACCELERATOR_TEMP_BYTES_FIELD_NUMBER: _ClassVar[int]
    ACCELERATOR_PERSISTENT_BYTES_FIELD_NUMBER: _ClassVar[int]
    REQUESTED_BYTES_FIELD_NUMBER: _ClassVar[int]
    PEAK_BYTES_FIELD_NUMBER: _ClassVar[int]
    RESIDUAL_BYTES_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_BYTES_FIELD_NUMBER: _ClassVar[int]
    ALLOCATOR_BYTES_IN_USE_FIELD_NUMBER: _ClassVar[int]
    memory_micros: int
    host_temp_bytes: int
    host_persistent_bytes: int
    accelerator_temp_bytes: int
    accelerator_persistent_bytes: int
    requested_bytes: int
    peak_bytes: int
    residual_bytes: int
    output_bytes: int
    allocator_bytes_in_use: int
    def __init__(self, memory_micros: _Optional[int] = ..., host_temp_bytes: _Optional[int] = ..., host_persistent_bytes: _Optional[int] = ..., accelerator_temp_bytes: _Optional[int] = ..., accelerator_persistent_bytes: _Optional[int] = ..., requested_bytes: _Optional[int] = ..., peak_bytes: _Optional[int] = ..., residual_bytes: _Optional[int] = ..., output_bytes: _Optional[int] = ..., allocator_bytes_in_use: _Optional[int] = ...) -> None: ...

class ExecAllocation(_message.Message):
    __slots__ = ("alloc_micros", "alloc_bytes")
    ALLOC_MICROS_FIELD_NUMBER: _ClassVar[int]
    ALLOC_BYTES_FIELD_NUMBER: _ClassVar[int]
    alloc_micros: int
    alloc_bytes: int
    def __init__(self, alloc_micros: _Optional[int] = ..., alloc_bytes: _Optional[int] = ...) -> None: ...

class FlatProfile(_message.Message):
    __slots__ = ("nodes",)
    class NodeEntry(_message.Message):
        __slots__ = ("value",)
        VALUE_FIELD_NUMBER: _ClassVar[int]
        value: FlatProfile.Node
        def __init__(self, value: _Optional[_Union[FlatProfile.Node, _Mapping]] = ...) -> None: ...
    class Node(_message.Message):
        __slots__ = ("execs",)
        EXECS_FIELD_NUMBER: _ClassVar[int]
        execs: _containers.RepeatedCompositeFieldContainer[FlatProfile.StepEntry]
        def __init__(self, execs: _Optional[_Iterable[_Union[FlatProfile.StepEntry, _Mapping]]] = ...) -> None: ...
    class StepEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: FlatProfile.Step
        def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[FlatProfile.Step, _Mapping]] = ...) -> None: ...
    class Step(_message.Message):
        __slots__ = ("all_start_micros", "memory_micros", "requested_bytes", "peak_bytes", "residual_bytes", "output_bytes", "host_temp_bytes", "host_persistent_bytes", "accelerator_temp_bytes", "accelerator_persistent_bytes", "allocator_bytes_in_use")
        ALL_START_MICROS_FIELD_NUMBER: _ClassVar[int]
        MEMORY_MICROS_FIELD_NUMBER: _ClassVar[int]
        REQUESTED_BYTES_FIELD_NUMBER: _ClassVar[int]
        PEAK_BYTES_FIELD_NUMBER: _ClassVar[int]
        RESIDUAL_BYTES_FIELD_NUMBER: _ClassVar[int]
        OUTPUT_BYTES_FIELD_NUMBER: _ClassVar[int]
        HOST_TEMP_BYTES_FIELD_NUMBER: _ClassVar[int]
        HOST_PERSISTENT_BYTES_FIELD_NUMBER: _ClassVar[int]
        ACCELERATOR_TEMP_BYTES_FIELD_NUMBER: _ClassVar[int]
        ACCELERATOR_PERSISTENT_BYTES_FIELD_NUMBER: _ClassVar[int]
        ALLOCATOR_BYTES_IN_USE_FIELD_NUMBER: _ClassVar[int]
        all_start_micros: int
        memory_micros: int
        requested_bytes: int
        peak_bytes: int
        residual_bytes: int
        output_bytes: int
        host_temp_bytes: int
        host_persistent_bytes: int
        accelerator_temp_bytes: int
        accelerator_persistent_bytes: int
        allocator_bytes_in_use: int
        def __init__(self, all_start_micros: _Optional[int] = ..., memory_micros: _Optional[int] = ..., requested_bytes: _Optional[int] = ..., peak_bytes: _Optional[int] = ..., residual_bytes: _Optional[int] = ..., output_bytes: _Optional[int] = ..., host_temp_bytes: _Optional[int] = ..., host_persistent_bytes: _Optional[int] = ..., accelerator_temp_bytes: _Optional[int] = ..., accelerator_persistent_bytes: _Optional[int] = ..., allocator_bytes_in_use: _Optional[int] = ...) -> None: ...
    NODES_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedCompositeFieldContainer[FlatProfile.NodeEntry]
    def __init__(self, nodes: _Optional[_Iterable[_Union[FlatProfile.NodeEntry, _Mapping]]] = ...) -> None: ...

class StringEntry(_message.Message):
    __slots__ = ("key", "value")
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    key: int
    value: bytes
    def __init__(self, key: _Optional[int] = ..., value: _Optional[bytes] = ...) -> None: ...

class CodeDef(_message.Message):
    __slots__ = ("traces",)
    TRACES_FIELD_NUMBER: _ClassVar[int]
    traces: _containers.RepeatedCompositeFieldContainer[Frame]
    def __init__(self, traces: _Optional[_Iterable[_Union[Frame, _Mapping]]] = ...) -> None: ...

class Frame(_message.Message):
    __slots__ = ("file", "lineno", "function", "line", "func_start_line", "file_id", "function_id", "line_id")
    FILE_FIELD_NUMBER: _ClassVar[int]
    LINENO_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    FUNC_START_LINE_FIELD_NUMBER: _ClassVar[int]
    FILE_ID_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_ID_FIELD_NUMBER: _ClassVar[int]
    LINE_ID_FIELD_NUMBER: _ClassVar[int]
    file: bytes
    lineno: int
    function: bytes
    line: bytes
    func_start_line: int
    file_id: int
    function_id: int
    line_id: int
    def __init__(self, file: _Optional[bytes] = ..., lineno: _Optional[int] = ..., function: _Optional[bytes] = ..., line: _Optional[bytes] = ..., func_start_line: _Optional[int] = ..., file_id: _Optional[int] = ..., function_id: _Optional[int] = ..., line_id: _Optional[int] = ...) -> None: ...

class OpLogProto(_message.Message):
    __slots__ = ("log_entries", "id_to_string")
    LOG_ENTRIES_FIELD_NUMBER: _ClassVar[int]
    ID_TO_STRING_FIELD_NUMBER: _ClassVar[int]
    log_entries: _containers.RepeatedCompositeFieldContainer[OpLogEntry]
    id_to_string: _containers.RepeatedCompositeFieldContainer[StringEntry]
    def __init__(self, log_entries: _Optional[_Iterable[_Union[OpLogEntry, _Mapping]]] = ..., id_to_string: _Optional[_Iterable[_Union[StringEntry, _Mapping]]] = ...) -> None: ...

class OpLogEntry(_message.Message):
    __slots__ = ("name", "float_ops", "types", "code_def")
    NAME_FIELD_NUMBER: _ClassVar[int]
    FLOAT_OPS_FIELD_NUMBER: _ClassVar[int]
    TYPES_FIELD_NUMBER: _ClassVar[int]
    CODE_DEF_FIELD_NUMBER: _ClassVar[int]
    name: str
    float_ops: int
    types: _containers.RepeatedScalarFieldContainer[str]
    code_def: bytes
    def __init__(self, name: _Optional[str] = ..., float_ops: _Optional[int] = ..., types: _Optional[_Iterable[str]] = ..., code_def: _Optional[bytes] = ...) -> None: ...
