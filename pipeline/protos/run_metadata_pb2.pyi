from tfprof_etl.protos import graph_pb2 as _graph_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RunMetadata(_message.Message):
    __slots__ = ("step_stats", "partition_graphs")
    STEP_STATS_FIELD_NUMBER: _ClassVar[int]
    PARTITION_GRAPHS_FIELD_NUMBER: _ClassVar[int]
    step_stats: _containers.RepeatedCompositeFieldContainer[StepStats]
    partition_graphs: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, step_stats: _Optional[_Iterable[_Union[StepStats, _Mapping]]] = ..., partition_graphs: _Optional[_Iterable[bytes]] = ...) -> None: ...

class StepStats(_message.Message):
    __slots__ = ("dev_stats",)
    DEV_STATS_FIELD_NUMBER: _ClassVar[int]
    dev_stats: _containers.RepeatedCompositeFieldContainer[DeviceStats]
    def __init__(self, dev_stats: _Optional[_Iterable[_Union[DeviceStats, _Mapping]]] = ...) -> None: ...

class DeviceStats(_message.Message):
    __slots__ = ("device", "node_stats")
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    NODE_STATS_FIELD_NUMBER: _ClassVar[int]
    device: str
    node_stats: _containers.RepeatedCompositeFieldContainer[NodeStats]
    def __init__(self, device: _Optional[str] = ..., node_stats: _Optional[_Iterable[_Union[NodeStats, _Mapping]]] = ...) -> None: ...

class NodeStats(_message.Message):
    __slots__ = ("node_name", "all_start_micros", "op_end_rel_micros", "memory", "output", "timeline_label", "thread_id", "memory_stats")
    NODE_NAME_FIELD_NUMBER: _ClassVar[int]
    ALL_START_MICROS_FIELD_NUMBER: _ClassVar[int]
    OP_END_REL_MICROS_FIELD_NUMBER: _ClassVar[int]
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    TIMELINE_LABEL_FIELD_NUMBER: _ClassVar[int]
    THREAD_ID_FIELD_NUMBER: _ClassVar[int]
    MEMORY_STATS_FIELD_NUMBER: _ClassVar[int]
    node_name: str
    all_start_micros: int
    op_end_rel_micros: int
    memory: _containers.RepeatedCompositeFieldContainer[AllocatorUse]
    output: _containers.RepeatedCompositeFieldContainer[NodeOutput]
    timeline_label: str
    thread_id: int
    memory_stats: KernelMemory
    def __init__(self, node_name: _Optional[str] = ..., all_start_micros: _Optional[int] = ..., op_end_rel_micros: _Optional[int] = ..., memory: _Optional[_Iterable[_Union[AllocatorUse, _Mapping]]] = ..., output: _Optional[_Iterable[_Union[NodeOutput, _Mapping]]] = ..., timeline_label: _Optional[str] = ..., thread_id: _Optional[int] = ..., memory_stats: _Optional[_Union[KernelMemory, _Mapping]] = ...) -> None: ...

class AllocatorUse(_message.Message):
    __slots__ = ("allocator_name", "total_bytes", "peak_bytes", "live_bytes", "allocator_bytes_in_use", "allocation_records")
    class Record(_message.Message):
        __slots__ = ("alloc_micros", "alloc_bytes")
        ALLOC_MICROS_FIELD_NUMBER: _ClassVar[int]
        ALLOC_BYTES_FIELD_NUMBER: _ClassVar[int]
        alloc_micros: int
        alloc_bytes: int
        def __init__(self, alloc_micros: _Optional[int] = ..., alloc_bytes: _Optional[int] = ...) -> None: ...
    ALLOCATOR_NAME_FIELD_NUMBER: _ClassVar[int]
    TOTAL_BYTES_FIELD_NUMBER: _ClassVar[int]
    PEAK_BYTES_FIELD_NUMBER: _ClassVar[int]
    LIVE_BYTES_FIELD_NUMBER: _ClassVar[int]
    ALLOCATOR_BYTES_IN_USE_FIELD_NUMBER: _ClassVar[int]
    ALLOCATION_RECORDS_FIELD_NUMBER: _ClassVar[int]
    allocator_name: str
    total_bytes: int
    peak_bytes: int
    live_bytes: int
    allocator_bytes_in_use: int
    allocation_records: _containers.RepeatedCompositeFieldContainer[AllocatorUse.Record]
    def __init__(self, allocator_name: _Optional[str] = ..., total_bytes: _Optional[int] = ..., peak_bytes: _Optional[int] = ..., live_bytes: _Optional[int] = ..., allocator_bytes_in_use: _Optional[int] = ..., allocation_records: _Optional[_Iterable[_Union[AllocatorUse.Record, _Mapping]]] = ...) -> None: ...

class NodeOutput(_message.Message):
    __slots__ = ("slot", "tensor_description")
    class Allocation(_message.Message):
        __slots__ = ("requested_bytes", "allocated_bytes")
        REQUESTED_BYTES_FIELD_NUMBER: _ClassVar[int]
        ALLOCATED_BYTES_FIELD_NUMBER: _ClassVar[int]
        requested_bytes: int
        allocated_bytes: int
        def __init__(self, requested_bytes: _Optional[int] = ..., allocated_bytes: _Optional[int] = ...) -> None: ...
    class Description(_message.Message):
        __slots__ = ("shape", "allocation_description")
        SHAPE_FIELD_NUMBER: _ClassVar[int]
        ALLOCATION_DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
        shape: _graph_pb2.TensorShape
        allocation_description: NodeOutput.Allocation
        def __init__(self, shape: _Optional[_Union[_graph_pb2.TensorShape, _Mapping]] = ..., allocation_description: _Optional[_Union[NodeOutput.Allocation, _Mapping]] = ...) -> None: ...
    SLOT_FIELD_NUMBER: _ClassVar[int]
    TENSOR_DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    slot: int
    tensor_description: NodeOutput.Description
    def __init__(self, slot: _Optional[int] = ..., tensor_description: _Optional[_Union[NodeOutput.Description, _Mapping]] = ...) -> None: ...

class KernelMemory(_message.Message):
    __slots__ = ("temp_memory_size", "persistent_memory_size")
    TEMP_MEMORY_SIZE_FIELD_NUMBER: _ClassVar[int]
    PERSISTENT_MEMORY_SIZE_FIELD_NUMBER: _ClassVar[int]
    temp_memory_size: int
    persistent_memory_size: int
    def __init__(self, temp_memory_size: _Optional[int] = ..., persistent_memory_size: _Optional[int] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("step", "graph_def", "tagged_run_metadata", "meta_graph_def")
    class TaggedRunMetadata(_message.Message):
        __slots__ = ("tag", "run_metadata")
        TAG_FIELD_NUMBER: _ClassVar[int]
        RUN_METADATA_FIELD_NUMBER: _ClassVar[int]
        tag: str
        run_metadata: bytes
        def __init__(self, tag: _Optional[str] = ..., run_metadata: _Optional[bytes] = ...) -> None: ...
    STEP_FIELD_NUMBER: _ClassVar[int]
    GRAPH_DEF_FIELD_NUMBER: _ClassVar[int]
    TAGGED_RUN_METADATA_FIELD_NUMBER: _ClassVar[int]
    META_GRAPH_DEF_FIELD_NUMBER: _ClassVar[int]
    step: int
    graph_def: bytes
    tagged_run_metadata: Event.TaggedRunMetadata
    meta_graph_def: bytes
    def __init__(self, step: _Optional[int] = ..., graph_def: _Optional[bytes] = ..., tagged_run_metadata: _Optional[_Union[Event.TaggedRunMetadata, _Mapping]] = ..., meta_graph_def: _Optional[bytes] = ...) -> None: ...
