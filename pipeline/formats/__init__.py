"""Every input format: how its files are recognised, which package reads them, and its traits.

No other code tests a format's name. Every command imports this module, so it imports nothing large.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import NamedTuple

from . import binary, headers, nsight


class Kind(StrEnum):
    """What a file holds. Binary, text and JSON spellings of a message are one kind."""

    PROFILE = "profile"
    XSPACE = "xspace"
    GRAPH = "graph"
    META_GRAPH = "meta_graph"
    SAVED_MODEL = "saved_model"
    RUN_METADATA = "run_metadata"
    STEP_STATS = "step_stats"
    OP_LOG = "op_log"
    EVENTS = "events"
    TIMELINE = "timeline"
    KINETO = "kineto"
    MODEL = "model"
    TRACE_JSON = "trace_json"
    NSIGHT = "nsight"
    MEMORY_SNAPSHOT = "memory_snapshot"


class Signature(NamedTuple):
    """How a kind of file is known by its first few kilobytes. Its name only breaks ties."""

    description: str
    name: str = ""  # a regex for its usual names
    content: binary.Test | None = None  # of its binary form
    outline: binary.Test | None = None  # what is asked of a binary file whose name already says what it is
    # As a protobuf in text or JSON: each possible first field, in lower case without underscores, and a regex
    # for a field that must follow it.
    openings: Mapping[str, str] = {}
    text: str = ""  # as any other text: a regex that matches from its first word
    confirm: Callable[[headers.File], bool] | None = None  # where other tools' files begin alike
    binary_only: bool = False  # whether it is refused as text
    any_size: bool = False  # whether its reader, and not detection, refuses a file that is too large
    companion: bool = False  # whether it goes to whichever reader takes its directory, and is no run alone
    # With these, files are grouped into runs by what they say. Without, those of one directory are one run.
    header: Callable[[headers.Content], headers.Header] | None = None
    op_names: Callable[[headers.Content], set[str]] | None = None  # enough of them to tell models apart
    yields_to: tuple[Kind, ...] = ()  # the kinds beside which its reader leaves it unread
    joins: tuple[Kind, ...] = ()  # the kinds whose run it adds to; without one of them it is a run alone


class Traits(NamedTuple):
    """What holds for every run of a format. SQL has them as `traits(format)`, and in `chosen_runs`."""

    family: str  # formats of one family measure time alike, so their runs can be compared
    resolution_ps: int  # means are cut down to multiples of this
    is_trace: bool = False  # its nodes are made from timed events: only compiled ones have edges
    hides_shared_frames: bool = False  # in the code view of a large graph, as tfprof 1.4 does
    written_by: str | None = None  # the framework, if only one writes the format
    needs_nvtx: bool = False  # it shows CUDA's calls, and of the framework only what that marks with NVTX


class Format(NamedTuple):
    reader: str  # the package of readers/ whose `read` takes a directory's files of these kinds
    version: (
        int  # raise it when the reader, or `derive.graph`, comes to give other rows: runs are then read again
    )
    traits: Mapping[str, Traits]  # by each value of `runs.format` that the reader gives
    files: Mapping[Kind, Signature]
    by_file: bool = False  # whether it is a trace of events, whose package has `read_file` in place of `read`


MODULE_MARK = "nn.Module: "  # in PyTorch's traces: of a module's frame, and of `capture`'s annotation of it
MODEL_MARK = "tfprof-etl model"  # the first field of protos/model.proto
TENSORS_KEY = "tfprof_etl_tensors"  # in `capture`'s PyTorch traces: the bytes of the tensors that are older
CAPACITY_KEY = "tfprof_etl_capacity"  # in `capture`'s memory snapshots: the bytes of each device
_MODEL_OPENING = bytes([0x0A, len(MODEL_MARK)]) + MODEL_MARK.encode()
_TFPROF = Traits("tfprof", resolution_ps=1_000_000)
_TFPROF_1_4 = _TFPROF._replace(hides_shared_frames=True)
_PYTORCH = Traits("pytorch", resolution_ps=1, is_trace=True, written_by="pytorch")
_NUMBER = r"(?:[_.-]?(?:step)?[_-]?\d+)?"
_SUFFIX = r"(?:\.(?:pb|pbtxt|bin|proto|txt|json))?"

# A file is of the first kind that fits, and a directory is read as the first format of which it has a file.
FORMATS = (
    Format("profile_proto", 2, {"profile": _TFPROF, "profile-1.4": _TFPROF_1_4}, {
        Kind.PROFILE: Signature(
            "a ProfileProto", r"profile_\d+(?:\.pb)?", binary.profile, binary.profile_outline,
            {"nodes": "canonical_?device|op_?types"}, binary_only=True,
        ),
    }),
    Format("xplane", 4, {"xplane": Traits("xplane", resolution_ps=1, is_trace=True)}, {
        Kind.XSPACE: Signature(
            "an XSpace", r".*\bxplane\.(?:pb|riegeli)", binary.xspace, binary.xspace_outline,
            {"planes": "lines|(?:event|stat)_?metadata"}, binary_only=True,
            header=headers.xspace_header, op_names=headers.xspace_ops,
        ),
    }, by_file=True),
    Format("pytorch", 4, {"pytorch": _PYTORCH}, {
        Kind.KINETO: Signature(
            "a PyTorch trace", r".*\.pt\.trace\.json", any_size=True,
            header=headers.kineto_header, op_names=headers.kineto_ops,
            text=r'(?=\{.*?"schemaVersion"\s*:).*?"(?:(?:device|compute)Properties|distributedInfo)"\s*:'
            r'|\{.*?"baseTimeNanoseconds"\s*:'
            r'|[{\[].*?"cat"\s*:\s*"(?:cpu_op|user_annotation|python_function|cuda_runtime)"'
            r'|\{.*?"cat"\s*:\s*"Operator".*?"External id"|\[\s*\{[^}]*"pid"\s*:\s*"CPU functions"',
        ),
    }, by_file=True),
    Format("nsight", 2, {"nsight": Traits("nsight", 1, is_trace=True, needs_nvtx=True)}, {
        Kind.NSIGHT: Signature(
            "an export of Nsight Systems", r"(?:report\d*|.*nsys.*)\.sqlite", any_size=True,
            content=lambda head: head.startswith(nsight.SQLITE_MARK), confirm=nsight.is_export,
            header=nsight.header, op_names=nsight.kernel_names,
        ),
    }, by_file=True),
    Format("trace_json", 2, {"trace-json": Traits("trace-json", resolution_ps=1, is_trace=True)}, {
        Kind.TRACE_JSON: Signature(
            "a trace of JAX or TensorBoard", any_size=True,
            text=r'(?=\{.*?"displayTimeUnit"\s*:\s*"ns")'
            r'.*?"name"\s*:\s*"(?:[\w.-]+ )?/(?:host:CPU|device:[GT]PU:\d+)(?: \([^"]*)?"',
        ),
    }, by_file=True),
    Format("snapshot", 1, {"memory-snapshot": Traits("memory-snapshot", 1, written_by="pytorch")}, {
        Kind.MEMORY_SNAPSHOT: Signature(
            "a snapshot of CUDA memory", content=binary.memory_snapshot, any_size=True, joins=(Kind.KINETO,),
        ),
    }),
    Format("parts", 2, {"parts": _TFPROF, "timeline": _TFPROF}, {
        Kind.MODEL: Signature(
            "a model's description", content=lambda head: head.startswith(_MODEL_OPENING), companion=True,
        ),
        Kind.EVENTS: Signature("an event file", r".*\btfevents\.\d+(?:\..*)?", binary.events, any_size=True),
        Kind.RUN_METADATA: Signature(
            "a RunMetadata", rf"(?:.*[_.-])?run_?meta(?:data)?{_NUMBER}{_SUFFIX}|metadata{_NUMBER}\.txt",
            binary.run_metadata, binary.run_metadata_outline,
            {"stepstats": "dev_?stats", "costgraph": "node", "partitiongraphs": "node",
             "functiongraphs": r"\w+_?graphs?"},
        ),
        Kind.STEP_STATS: Signature(
            "a StepStats", content=binary.step_stats, openings={"devstats": "device|node_?stats"},
        ),
        Kind.GRAPH: Signature(
            "a GraphDef", rf"graph{_NUMBER}\.pb(?:txt)?", binary.graph, binary.graph_outline,
            {"node": "op", "library": "signature|node_?def", "versions": "producer"},
        ),
        Kind.META_GRAPH: Signature(
            "a MetaGraphDef", content=binary.meta_graph, any_size=True,
            openings={"metainfodef": r"\w+", "graphdef": "node", "collectiondef": "(?:bytes|node)_?list"},
        ),
        Kind.SAVED_MODEL: Signature(
            "a SavedModel", r"saved_model\.pb(?:txt)?", binary.saved_model, openings={"metagraphs": r"\w+"},
            text=r"""(?:\{\s*")?saved_?[mM]odel_?[sS]chema_?[vV]ersion"?\s*:""",
        ),
        Kind.OP_LOG: Signature(
            "an op log", rf"tfprof_log{_NUMBER}{_SUFFIX}", binary.op_log, binary.op_log_outline,
            {"logentries": "name|code_?def", "idtostring": r"key|\d+"},
        ),
        Kind.TIMELINE: Signature(
            "a timeline", r"timeline(?:[_.\d-].*)?\.json", any_size=True,
            yields_to=(Kind.RUN_METADATA, Kind.STEP_STATS),
            text=r'\{.*?"traceEvents"\s*:\s*\[|\[\s*\{.*?"ph"\s*:\s*"\w"',
        ),
    }),
)  # fmt: skip

SIGNATURES = {kind: signature for format in FORMATS for kind, signature in format.files.items()}
TRAITS = {name: traits for format in FORMATS for name, traits in format.traits.items()}
