from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Profile(_message.Message):
    __slots__ = ("nodes", "has_trace", "steps", "id_to_string", "miss_accelerator_stream")
    NODES_FIELD_NUMBER: _ClassVar[int]
    HAS_TRACE_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    ID_TO_STRING_FIELD_NUMBER: _ClassVar[int]
    MISS_ACCELERATOR_STREAM_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedCompositeFieldContainer[NodeEntry]
    has_trace: bool
    steps: _containers.RepeatedScalarFieldContainer[int]
    id_to_string: _containers.RepeatedCompositeFieldContainer[StringEntry]
    miss_accelerator_stream: bool
    def __init__(self, nodes: _Optional[_Iterable[_Union[NodeEntry, _Mapping]]] = ..., has_trace: bool = ..., steps: _Optional[_Iterable[int]] = ..., id_to_string: _Optional[_Iterable[_Union[StringEntry, _Mapping]]] = ..., miss_accelerator_stream: bool = ...) -> None: ...

class NodeEntry(_message.Message):
    __slots__ = ("key", "value")
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    key: int
    value: Node
    def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[Node, _Mapping]] = ...) -> None: ...

class StringEntry(_message.Message):
    __slots__ = ("key", "value")
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    key: int
    value: str
    def __init__(self, key: _Optional[int] = ..., value: _Optional[str] = ...) -> None: ...

class NumberEntry(_message.Message):
    __slots__ = ("key", "value")
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    key: int
    value: int
    def __init__(self, key: _Optional[int] = ..., value: _Optional[int] = ...) -> None: ...

class Numbers(_message.Message):
    __slots__ = ("numbers",)
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    numbers: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, numbers: _Optional[_Iterable[int]] = ...) -> None: ...

class Node(_message.Message):
    __slots__ = ("name", "inputs", "shape", "op_types", "canonical_device", "host_device", "float_ops", "op", "trace", "attrs", "execs", "id", "src_output_index", "output_shapes")
    class ShapeEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: Numbers
        def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[Numbers, _Mapping]] = ...) -> None: ...
    class Text(_message.Message):
        __slots__ = ("text",)
        TEXT_FIELD_NUMBER: _ClassVar[int]
        text: str
        def __init__(self, text: _Optional[str] = ...) -> None: ...
    class AttributeEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Node.Text
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Node.Text, _Mapping]] = ...) -> None: ...
    class StepEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: Step
        def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[Step, _Mapping]] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    OP_TYPES_FIELD_NUMBER: _ClassVar[int]
    CANONICAL_DEVICE_FIELD_NUMBER: _ClassVar[int]
    HOST_DEVICE_FIELD_NUMBER: _ClassVar[int]
    FLOAT_OPS_FIELD_NUMBER: _ClassVar[int]
    OP_FIELD_NUMBER: _ClassVar[int]
    TRACE_FIELD_NUMBER: _ClassVar[int]
    ATTRS_FIELD_NUMBER: _ClassVar[int]
    EXECS_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    SRC_OUTPUT_INDEX_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_SHAPES_FIELD_NUMBER: _ClassVar[int]
    name: str
    inputs: _containers.RepeatedCompositeFieldContainer[NumberEntry]
    shape: _containers.RepeatedScalarFieldContainer[int]
    op_types: _containers.RepeatedScalarFieldContainer[str]
    canonical_device: str
    host_device: str
    float_ops: int
    op: str
    trace: Stack
    attrs: _containers.RepeatedCompositeFieldContainer[Node.AttributeEntry]
    execs: _containers.RepeatedCompositeFieldContainer[Node.StepEntry]
    id: int
    src_output_index: _containers.RepeatedCompositeFieldContainer[NumberEntry]
    output_shapes: _containers.RepeatedCompositeFieldContainer[Node.ShapeEntry]
    def __init__(self, name: _Optional[str] = ..., inputs: _Optional[_Iterable[_Union[NumberEntry, _Mapping]]] = ..., shape: _Optional[_Iterable[int]] = ..., op_types: _Optional[_Iterable[str]] = ..., canonical_device: _Optional[str] = ..., host_device: _Optional[str] = ..., float_ops: _Optional[int] = ..., op: _Optional[str] = ..., trace: _Optional[_Union[Stack, _Mapping]] = ..., attrs: _Optional[_Iterable[_Union[Node.AttributeEntry, _Mapping]]] = ..., execs: _Optional[_Iterable[_Union[Node.StepEntry, _Mapping]]] = ..., id: _Optional[int] = ..., src_output_index: _Optional[_Iterable[_Union[NumberEntry, _Mapping]]] = ..., output_shapes: _Optional[_Iterable[_Union[Node.ShapeEntry, _Mapping]]] = ...) -> None: ...

class Stack(_message.Message):
    __slots__ = ("frames",)
    class Frame(_message.Message):
        __slots__ = ("lineno", "func_start_line", "file_id", "function_id", "line_id")
        LINENO_FIELD_NUMBER: _ClassVar[int]
        FUNC_START_LINE_FIELD_NUMBER: _ClassVar[int]
        FILE_ID_FIELD_NUMBER: _ClassVar[int]
        FUNCTION_ID_FIELD_NUMBER: _ClassVar[int]
        LINE_ID_FIELD_NUMBER: _ClassVar[int]
        lineno: int
        func_start_line: int
        file_id: int
        function_id: int
        line_id: int
        def __init__(self, lineno: _Optional[int] = ..., func_start_line: _Optional[int] = ..., file_id: _Optional[int] = ..., function_id: _Optional[int] = ..., line_id: _Optional[int] = ...) -> None: ...
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    frames: _containers.RepeatedCompositeFieldContainer[Stack.Frame]
    def __init__(self, frames: _Optional[_Iterable[_Union[Stack.Frame, _Mapping]]] = ...) -> None: ...

class Step(_message.Message):
    __slots__ = ("run_count", "all_start_micros", "latest_end_micros", "accelerator_execs", "cpu_execs", "devices", "memory_execs", "allocations")
    class Calls(_message.Message):
        __slots__ = ("times",)
        TIMES_FIELD_NUMBER: _ClassVar[int]
        times: _containers.RepeatedCompositeFieldContainer[Numbers]
        def __init__(self, times: _Optional[_Iterable[_Union[Numbers, _Mapping]]] = ...) -> None: ...
    class DeviceEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Step.Calls
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Step.Calls, _Mapping]] = ...) -> None: ...
    class Memory(_message.Message):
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
    class Allocation(_message.Message):
        __slots__ = ("alloc_micros", "alloc_bytes")
        ALLOC_MICROS_FIELD_NUMBER: _ClassVar[int]
        ALLOC_BYTES_FIELD_NUMBER: _ClassVar[int]
        alloc_micros: int
        alloc_bytes: int
        def __init__(self, alloc_micros: _Optional[int] = ..., alloc_bytes: _Optional[int] = ...) -> None: ...
    RUN_COUNT_FIELD_NUMBER: _ClassVar[int]
    ALL_START_MICROS_FIELD_NUMBER: _ClassVar[int]
    LATEST_END_MICROS_FIELD_NUMBER: _ClassVar[int]
    ACCELERATOR_EXECS_FIELD_NUMBER: _ClassVar[int]
    CPU_EXECS_FIELD_NUMBER: _ClassVar[int]
    DEVICES_FIELD_NUMBER: _ClassVar[int]
    MEMORY_EXECS_FIELD_NUMBER: _ClassVar[int]
    ALLOCATIONS_FIELD_NUMBER: _ClassVar[int]
    run_count: int
    all_start_micros: int
    latest_end_micros: int
    accelerator_execs: _containers.RepeatedCompositeFieldContainer[Step.DeviceEntry]
    cpu_execs: _containers.RepeatedCompositeFieldContainer[Step.DeviceEntry]
    devices: _containers.RepeatedScalarFieldContainer[str]
    memory_execs: _containers.RepeatedCompositeFieldContainer[Step.Memory]
    allocations: _containers.RepeatedCompositeFieldContainer[Step.Allocation]
    def __init__(self, run_count: _Optional[int] = ..., all_start_micros: _Optional[int] = ..., latest_end_micros: _Optional[int] = ..., accelerator_execs: _Optional[_Iterable[_Union[Step.DeviceEntry, _Mapping]]] = ..., cpu_execs: _Optional[_Iterable[_Union[Step.DeviceEntry, _Mapping]]] = ..., devices: _Optional[_Iterable[str]] = ..., memory_execs: _Optional[_Iterable[_Union[Step.Memory, _Mapping]]] = ..., allocations: _Optional[_Iterable[_Union[Step.Allocation, _Mapping]]] = ...) -> None: ...
