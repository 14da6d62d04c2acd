from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CheckpointHeader(_message.Message):
    __slots__ = ("num_shards", "big_endian")
    NUM_SHARDS_FIELD_NUMBER: _ClassVar[int]
    BIG_ENDIAN_FIELD_NUMBER: _ClassVar[int]
    num_shards: int
    big_endian: bool
    def __init__(self, num_shards: _Optional[int] = ..., big_endian: bool = ...) -> None: ...

class CheckpointEntry(_message.Message):
    __slots__ = ("dtype", "shape", "shard_id", "offset", "size", "crc32c", "slices")
    class Shape(_message.Message):
        __slots__ = ("dim",)
        DIM_FIELD_NUMBER: _ClassVar[int]
        dim: _containers.RepeatedCompositeFieldContainer[CheckpointEntry.Dimension]
        def __init__(self, dim: _Optional[_Iterable[_Union[CheckpointEntry.Dimension, _Mapping]]] = ...) -> None: ...
    class Dimension(_message.Message):
        __slots__ = ("size",)
        SIZE_FIELD_NUMBER: _ClassVar[int]
        size: int
        def __init__(self, size: _Optional[int] = ...) -> None: ...
    class Slice(_message.Message):
        __slots__ = ("extent",)
        EXTENT_FIELD_NUMBER: _ClassVar[int]
        extent: _containers.RepeatedCompositeFieldContainer[CheckpointEntry.Extent]
        def __init__(self, extent: _Optional[_Iterable[_Union[CheckpointEntry.Extent, _Mapping]]] = ...) -> None: ...
    class Extent(_message.Message):
        __slots__ = ("start", "length")
        START_FIELD_NUMBER: _ClassVar[int]
        LENGTH_FIELD_NUMBER: _ClassVar[int]
        start: int
        length: int
        def __init__(self, start: _Optional[int] = ..., length: _Optional[int] = ...) -> None: ...
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    SHARD_ID_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    CRC32C_FIELD_NUMBER: _ClassVar[int]
    SLICES_FIELD_NUMBER: _ClassVar[int]
    dtype: int
    shape: CheckpointEntry.Shape
    shard_id: int
    offset: int
    size: int
    crc32c: int
    slices: _containers.RepeatedCompositeFieldContainer[CheckpointEntry.Slice]
    def __init__(self, dtype: _Optional[int] = ..., shape: _Optional[_Union[CheckpointEntry.Shape, _Mapping]] = ..., shard_id: _Optional[int] = ..., offset: _Optional[int] = ..., size: _Optional[int] = ..., crc32c: _Optional[int] = ..., slices: _Optional[_Iterable[_Union[CheckpointEntry.Slice, _Mapping]]] = ...) -> None: ...

class CheckpointState(_message.Message):
    __slots__ = ("model_checkpoint_path",)
    MODEL_CHECKPOINT_PATH_FIELD_NUMBER: _ClassVar[int]
    model_checkpoint_path: str
    def __init__(self, model_checkpoint_path: _Optional[str] = ...) -> None: ...
