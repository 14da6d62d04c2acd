from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Profile(_message.Message):
    __slots__ = ("sample_types", "samples", "mappings", "locations", "functions", "strings", "time_nanos", "default_sample_type")
    SAMPLE_TYPES_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_FIELD_NUMBER: _ClassVar[int]
    MAPPINGS_FIELD_NUMBER: _ClassVar[int]
    LOCATIONS_FIELD_NUMBER: _ClassVar[int]
    FUNCTIONS_FIELD_NUMBER: _ClassVar[int]
    STRINGS_FIELD_NUMBER: _ClassVar[int]
    TIME_NANOS_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_SAMPLE_TYPE_FIELD_NUMBER: _ClassVar[int]
    sample_types: _containers.RepeatedCompositeFieldContainer[SampleType]
    samples: _containers.RepeatedCompositeFieldContainer[Sample]
    mappings: _containers.RepeatedCompositeFieldContainer[Mapping]
    locations: _containers.RepeatedCompositeFieldContainer[Location]
    functions: _containers.RepeatedCompositeFieldContainer[Function]
    strings: _containers.RepeatedScalarFieldContainer[str]
    time_nanos: int
    default_sample_type: int
    def __init__(self, sample_types: _Optional[_Iterable[_Union[SampleType, _Mapping]]] = ..., samples: _Optional[_Iterable[_Union[Sample, _Mapping]]] = ..., mappings: _Optional[_Iterable[_Union[Mapping, _Mapping]]] = ..., locations: _Optional[_Iterable[_Union[Location, _Mapping]]] = ..., functions: _Optional[_Iterable[_Union[Function, _Mapping]]] = ..., strings: _Optional[_Iterable[str]] = ..., time_nanos: _Optional[int] = ..., default_sample_type: _Optional[int] = ...) -> None: ...

class SampleType(_message.Message):
    __slots__ = ("name", "unit")
    NAME_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    name: int
    unit: int
    def __init__(self, name: _Optional[int] = ..., unit: _Optional[int] = ...) -> None: ...

class Sample(_message.Message):
    __slots__ = ("location_ids", "figures")
    LOCATION_IDS_FIELD_NUMBER: _ClassVar[int]
    FIGURES_FIELD_NUMBER: _ClassVar[int]
    location_ids: _containers.RepeatedScalarFieldContainer[int]
    figures: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, location_ids: _Optional[_Iterable[int]] = ..., figures: _Optional[_Iterable[int]] = ...) -> None: ...

class Mapping(_message.Message):
    __slots__ = ("id", "file", "has_functions", "has_files", "has_lines")
    ID_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    HAS_FUNCTIONS_FIELD_NUMBER: _ClassVar[int]
    HAS_FILES_FIELD_NUMBER: _ClassVar[int]
    HAS_LINES_FIELD_NUMBER: _ClassVar[int]
    id: int
    file: int
    has_functions: bool
    has_files: bool
    has_lines: bool
    def __init__(self, id: _Optional[int] = ..., file: _Optional[int] = ..., has_functions: bool = ..., has_files: bool = ..., has_lines: bool = ...) -> None: ...

class Location(_message.Message):
    __slots__ = ("id", "mapping_id", "lines")
    class Line(_message.Message):
        __slots__ = ("function_id", "line")
        FUNCTION_ID_FIELD_NUMBER: _ClassVar[int]
        LINE_FIELD_NUMBER: _ClassVar[int]
        function_id: int
        line: int
        def __init__(self, function_id: _Optional[int] = ..., line: _Optional[int] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    MAPPING_ID_FIELD_NUMBER: _ClassVar[int]
    LINES_FIELD_NUMBER: _ClassVar[int]
    id: int
    mapping_id: int
    lines: _containers.RepeatedCompositeFieldContainer[Location.Line]
    def __init__(self, id: _Optional[int] = ..., mapping_id: _Optional[int] = ..., lines: _Optional[_Iterable[_Union[Location.Line, _Mapping]]] = ...) -> None: ...

class Function(_message.Message):
    __slots__ = ("id", "name", "file", "start_line")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    START_LINE_FIELD_NUMBER: _ClassVar[int]
    id: int
    name: int
    file: int
    start_line: int
    def __init__(self, id: _Optional[int] = ..., name: _Optional[int] = ..., file: _Optional[int] = ..., start_line: _Optional[int] = ...) -> None: ...
