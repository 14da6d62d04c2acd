"""Every table and column of the store, with its meaning and unit.

Writers, the empty tables of an empty store and docs/tables.md all derive from this module. It imports
pyarrow only on demand, because reports start without it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Literal

from .metrics import BYTE_FIGURES as BYTE_FIGURES
from .metrics import FIGURES as FIGURES
from .metrics import METRICS as METRICS
from .metrics import TIME_FIGURES as TIME_FIGURES
from .metrics import Metric as Metric
from .metrics import metric_of as metric_of
from .vocabulary import SLOWER_HOST as SLOWER_HOST
from .vocabulary import Category as Category
from .vocabulary import FlowKind as FlowKind
from .vocabulary import Part as Part
from .vocabulary import StepKind as StepKind
from .vocabulary import TrackKind as TrackKind

if TYPE_CHECKING:
    import pyarrow as pa

ROOT_NAME = "_TFProfRoot"

_FILES = "STRUCT(name VARCHAR, size BIGINT, stamp VARCHAR, kind VARCHAR)[]"
_LABELS = "MAP(VARCHAR, VARCHAR)"


@dataclass(frozen=True)
class Column:
    name: str
    type: str  # as DuckDB spells it
    meaning: str
    repeats: bool = False  # text with few distinct values, held as an Arrow dictionary


@dataclass(frozen=True)
class Table:
    name: str
    owner: Literal["store", "graph", "run"]
    meaning: str
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()

    @property
    def owner_column(self) -> str:
        return f"{self.owner}_id"


_GRAPH_ID = Column("graph_id", "BIGINT", "The graph; see `runs.graph_id`.")
_RUN_ID = Column("run_id", "BIGINT", "The run; see `runs.run_id`.")
_NODE_ID = Column("node_id", "INTEGER", "The node, within the run's graph.")
_STEP = Column("step", "BIGINT", "The training step. NULL outside every step.")
_HOST = Column("host", "VARCHAR", "The machine, where the format names it.", repeats=True)
_DEVICE = Column("device", "VARCHAR", "The device: `/job:worker/task:0/device:gpu:0`.", repeats=True)
_TIME = Column("time_ns", "BIGINT", "When, in nanoseconds from `runs.origin_ns`.")
_SLICE = Column("slice_id", "BIGINT", "The op during which it happened, in `slices`.")
_BYTES = (
    Column("requested_bytes", "BIGINT", "Bytes asked for, freed since or not: a cumulative figure."),
    Column("peak_bytes", "BIGINT", "The most bytes that a call held at once."),
    Column("residual_bytes", "BIGINT", "Bytes still held when a call ended."),
    Column("output_bytes", "BIGINT", "Bytes of the outputs, whoever allocated them."),
)
_WORK = (
    Column("float_ops", "BIGINT", "Float operations, where a trace gives them or each call's shapes."),
    Column("bytes_accessed", "BIGINT", "Bytes read and written, likewise."),
)
_ROLLED_UP = (
    Column("accelerator_ps", "BIGINT", "Self time on the accelerator, in picoseconds."),
    Column("cpu_ps", "BIGINT", "Self time on the host, in picoseconds."),
    Column("run_count", "BIGINT", "Calls."),
    _BYTES[0],
    Column("peak_bytes", "BIGINT", "In a trace, what it holds at the step's peak; else `memory`'s, summed."),
    *_BYTES[2:],
    *_WORK,
)

RUNS = Table("runs", "store", "One row for each run: the profile files of one capture.", (
    Column("run_id", "BIGINT", "Joins the run's other tables. It changes when the run is read again."),
    Column("name", "VARCHAR", "The run's name, unique in the store."),
    Column("series", "VARCHAR", "The job that this run belongs to."),
    Column("time", "TIMESTAMP", "When it ran, in UTC."),
    Column("ordinal", "INTEGER", "Its position in its series, from 1: by time, then by name in "
    "natural order."),
    Column("labels", _LABELS, "Labels, such as `commit`, `branch` and `hardware`."),
    Column("format", "VARCHAR", "Such as `profile`, `parts`, `xplane` or `pytorch`."),
    Column("recorded", "VARCHAR[]", "The metrics that its files give. Reports show the others as NULL."),
    Column("steps", "BIGINT[]", "Its steps, in order."),
    Column("devices", "VARCHAR[]", "The devices on which something ran."),
    Column("device_models", "VARCHAR[]", "Their models, where the format names them."),
    Column("node_count", "INTEGER", "Nodes in its graph."),
    Column("origin_ns", "BIGINT", "The profile's clock at its zero of time, in nanoseconds since 1970."),
    Column("notes", "VARCHAR[]", "Warnings and remarks about its files."),
    Column("pruned", "BOOLEAN", "Whether its events, executions, memory and allocations were dropped."),
    Column("graph_id", "BIGINT", "Joins the tables of its graph. Runs with equal graphs share one."),
    Column("source", "VARCHAR", "The directory that it came from; other hosts' may lie beside it."),
    Column("files", _FILES, "The files that it came from, with what shows that they are unchanged."),
    Column("ingested_at", "TIMESTAMP", "When it was read, in UTC."),
    Column("own_time", "TIMESTAMP", "Bookkeeping: its time without a `time` label."),
    Column("own_series", "VARCHAR", "Bookkeeping: its series without a `series` label."),
    Column("given_labels", _LABELS, "Bookkeeping: labels from `--label` and `relabel`; NULL removes one."),
    Column("batch_size", "BIGINT", "Bookkeeping: the `--batch-size` with which it was read."),
    Column("reader_version", "INTEGER", "Bookkeeping: a newer reader reads the run again."),
    Column("content_hash", "VARCHAR", "Bookkeeping: XXH3 of its files."),
    Column("graph_hash", "VARCHAR", "Bookkeeping: XXH3 of its graph."),
    Column("segment", "VARCHAR", "Bookkeeping: the Parquet files that hold its rows."),
    Column("graph_segment", "VARCHAR", "Bookkeeping: the Parquet files that hold its graph."),
    Column("step_source", "VARCHAR", "`markers`, `inferred`, `recorded` (one by one) or `none` (no steps)."),
    Column("losses", "VARCHAR[]", "What the capture lost: `events`, `streams`, `hosts`. `notes` says more."),
    Column("folder_name", "VARCHAR", "Bookkeeping: its name without the time that tells recordings apart."),
    Column("headers", "VARCHAR[]", "Bookkeeping: for each of `files`, its host, rank and clock, as JSON."),
    Column("rules_version", "INTEGER", "Bookkeeping: newer rules derive its steps and parts again."),
    Column("file_notes", "VARCHAR[]", "Bookkeeping: those of `notes` that only its files can tell."),
    Column("file_losses", "VARCHAR[]", "Bookkeeping: likewise for `losses`."),
    Column("step_kinds", "VARCHAR[]", "The kinds of its steps. Reports are of the first, its main kind."),
    Column("counts_older_tensors", "BOOLEAN", "Whether its CPU memory includes `capture`'s count of the "
    "tensors that are older than the trace."),
), key=("name",))  # fmt: skip

ACCEPTED = Table("accepted", "store", "One row for each change that was accepted with `accept`.", (
    Column("series", "VARCHAR", "The series."),
    Column("view", "VARCHAR", "The view of the accepted place. NULL accepts every place."),
    Column("name", "VARCHAR", "The place: an op type, a scope or a code line."),
    Column("metric", "VARCHAR", "The accepted metric. NULL accepts every metric."),
    Column("since", "TIMESTAMP", "The time of the first run with the change, in UTC."),
    Column("run", "VARCHAR", "That run's name."),
    Column("note", "VARCHAR", "Why it was accepted."),
    Column("accepted_at", "TIMESTAMP", "When it was accepted, in UTC."),
    Column("finding", "VARCHAR", "The id of the accepted finding."),
    Column("judged_run", "VARCHAR", "The run whose finding it was."),
))  # fmt: skip

# It is kept as JSON beside the store's versions, so it is not among `TABLES`, which are Parquet files.
FINDINGS = Table("findings", "store", "One row for each metric of each finding that `compare` has made.", (
    Column("id", "VARCHAR", "The finding's id; see `accepted.finding`."),
    Column("series", "VARCHAR", "The series."),
    Column("branch", "VARCHAR", "The branch; empty for the one with most runs."),
    Column("setup", "VARCHAR", "What its runs ran on, and how they were recorded."),
    Column("labels", _LABELS, "The `--label`s with which the series was judged."),
    Column("kind", "VARCHAR", "`regression`, `suspect` or `improvement`, whether accepted or not."),
    Column("state", "VARCHAR", "`open`, `mended` (measured back at its old level) or `withdrawn`."),
    Column("view", "VARCHAR", "The view of its place."),
    Column("name", "VARCHAR", "The place: an op type, a layer, a code line or a part of the step."),
    Column("metric", "VARCHAR", "The metric."),
    Column("cause", "VARCHAR", "Such as `changed shapes` or `input wait`."),
    Column("before", "DOUBLE", "The place's figure before, for one step on one device."),
    Column("after", "DOUBLE", "The same afterwards."),
    Column("effect", "DOUBLE", "The net change of the step, the memory or the job's own metric: 0.2 is 20%."),
    Column("last_good", "VARCHAR", "The last run before it."),
    Column("since", "VARCHAR", "Its first run."),
    Column("since_time", "TIMESTAMP", "That run's time, in UTC."),
    Column("last_run", "VARCHAR", "The newest run on which it was tested."),
    Column("reasons", "VARCHAR[]", "The evidence, in words."),
))  # fmt: skip

NODES = Table("nodes", "graph", "One row for each node of a graph.", (
    _GRAPH_ID,
    Column("node_id", "INTEGER", "The node's index in name order, from 0."),
    Column("name", "VARCHAR", "Its full name, with `/` between scopes."),
    Column("op", "VARCHAR", "Its op type."),
    Column("device", "VARCHAR", "The device that it is placed on, where it has just one."),
    Column("types", "VARCHAR[]", "What `--account-type-regexes` matches: op, devices, op log types."),
    Column("shape", "BIGINT[]", "Its `shape` attribute. -1 is an unknown size."),
    Column("parameters", "BIGINT", "The product of `shape`; 0 with no shape or an unknown size."),
    Column("output_shapes", "BIGINT[][]", "Each output's shape; NULL for an unknown rank."),
    Column("input_shapes", "BIGINT[][]", "Each input's shape, where a trace gives it in place of edges."),
    Column("data_format", "VARCHAR", "Its layout attribute, such as `NHWC`."),
    Column("float_ops", "BIGINT", "Recorded float operations of one call."),
    Column("estimated_float_ops", "BIGINT", "The same from shapes: 0 for no arithmetic, NULL if unknown."),
    Column("stack_id", "INTEGER", "The Python stack that created it."),
    Column("code_stack_id", "INTEGER", "Its stack in the code view: for a gradient, its forward node's."),
    Column("is_gradient", "BOOLEAN", "Whether the code view files it as a gradient."),
    Column("graph_enter", "INTEGER", "The tick at which the graph view's walk reaches it; NULL if never."),
    Column("graph_exit", "INTEGER", "The tick at which the walk leaves it. Its descendants lie between."),
    Column("dtype", "VARCHAR", "The type that its arithmetic runs in: `float32`, `bfloat16` ..."),
    Column("layer", "VARCHAR", "Its layer, empty for none, where the trace says more than its name does."),
    Column("phase", "VARCHAR", "Likewise: `forward`, `backward`, `recompute`, `optimizer` or `input`."),
), key=("graph_id", "node_id"))  # fmt: skip

WEIGHTS = Table("weights", "graph", "One row for each weight of the model, where `capture` recorded them.", (
    _GRAPH_ID,
    Column("layer", "VARCHAR", "The framework's path of the layer that holds it, with `/` between levels."),
    Column("name", "VARCHAR", "Its name within that layer."),
    Column("shape", "BIGINT[]", "Its shape."),
    Column("dtype", "VARCHAR", "Its type: `float32`, `bfloat16` ..."),
    Column("trainable", "BOOLEAN", "Whether training changes it."),
    Column("parameters", "BIGINT", "Its elements."),
))  # fmt: skip

COMPILE_EVENTS = Table("compile_events", "graph", "What `capture` saw `torch.compile` break or redo.", (
    _GRAPH_ID,
    Column("kind", "VARCHAR", "`graph break`, or `recompilation` for one in the traced steps."),
    Column("file", "VARCHAR", "The name of its Python file; empty for one of PyTorch's own."),
    Column("line", "INTEGER", "The line of the break, or that on which the recompiled code starts."),
    Column("function", "VARCHAR", "Its function; empty if Dynamo does not give it."),
    Column("reason", "VARCHAR", "In Dynamo's words: what it cannot compile, or the guard that failed."),
))  # fmt: skip

EDGES = Table("edges", "graph", "One row for each input of a node.", (
    _GRAPH_ID,
    Column("node_id", "INTEGER", "The consumer."),
    Column("slot", "INTEGER", "The input's index among the consumer's inputs, from 0."),
    Column("input_id", "INTEGER", "The producer's `node_id`."),
    Column("output_index", "INTEGER", "Which of the producer's outputs it is."),
    Column("control", "BOOLEAN", "Whether it only orders the two nodes."),
), key=("graph_id", "node_id", "slot"))  # fmt: skip

STRINGS = Table("strings", "graph", "One row for each distinct text in a graph's Python stacks.", (
    _GRAPH_ID,
    Column("string_id", "INTEGER", "The text's number."),
    Column("text", "VARCHAR", "A file name, a function name or a line of source."),
), key=("graph_id", "string_id"))  # fmt: skip

FRAMES = Table("frames", "graph", "One row for each distinct stack frame.", (
    _GRAPH_ID,
    Column("frame_id", "INTEGER", "The frame's number."),
    Column("file_id", "INTEGER", "Its file, in `strings`."),
    Column("line", "INTEGER", "Its line number."),
    Column("function_id", "INTEGER", "Its function, in `strings`."),
    Column("source_id", "INTEGER", "Its line of source, in `strings`."),
    Column("function_line", "INTEGER", "The line on which its function starts."),
), key=("graph_id", "frame_id"))  # fmt: skip

STACKS = Table("stacks", "graph", "One row for each frame of each distinct Python stack.", (
    _GRAPH_ID,
    Column("stack_id", "INTEGER", "The stack; see `nodes.stack_id`."),
    Column("depth", "INTEGER", "The frame's index in it, from 0 for the outermost."),
    Column("frame_id", "INTEGER", "The frame."),
), key=("graph_id", "stack_id", "depth"))  # fmt: skip

TRACKS = Table("tracks", "run", "One row for each thread or stream of each file of a trace.", (
    _RUN_ID,
    Column("track_id", "INTEGER", "The track, within the run."),
    Column("file", "INTEGER", "Its file, or stretch of one, numbered from 0. A file's tracks share a clock."),
    _HOST,
    Column("rank", "INTEGER", "The rank of its process, where the trace gives one."),
    Column("world_size", "INTEGER", "The ranks of its job, traced or not, likewise."),
    Column("process", "VARCHAR", "The id of its process, likewise."),
    _DEVICE,
    Column("kind", "VARCHAR", "`thread`, `input_thread`, `stream` or `markers`."),
    Column("name", "VARCHAR", "Its name, such as `thread 7` or `stream 20`."),
    Column("offset_ns", "BIGINT", "The zero of its slices' times, in nanoseconds from `runs.origin_ns`."),
    Column("skew_ns", "BIGINT", "How far its clock is ahead of the first host's, as collectives show it."),
), key=("run_id", "track_id"))  # fmt: skip

SLICES = Table("slices", "run", "One row for each timed event of a trace.", (
    _RUN_ID,
    Column("slice_id", "BIGINT", "The slice, within the run."),
    Column("track_id", "INTEGER", "Its thread or stream, in `tracks`."),
    Column("parent_id", "BIGINT", "The innermost slice of that track that holds it."),
    Column("start_ps", "BIGINT", "Its start, in picoseconds from `tracks.offset_ns`."),
    Column("duration_ps", "BIGINT", "Its length, in picoseconds."),
    Column("category", "VARCHAR", "What it is: `op`, `launch`, `kernel` ...", repeats=True),
    Column("name", "VARCHAR", "Its name. A Python function's is `file:line:function`.", repeats=True),
    Column("node_id", "INTEGER", "The node whose time it is, if any."),
    _STEP,
    Column("nested_ps", "BIGINT", "How much of its length belongs to ops nested in it."),
    Column("calls", "BIGINT", "The calls that it adds to its node. One call may have many slices."),
    *_WORK,
    Column("recorded_step", "BIGINT", "The step number that the profiler gave it, as a marker has one."),
    Column("program_id", "INTEGER", "Its XLA program, in `programs`."),
    Column("collective", "VARCHAR", "Which collective it is, such as `all_reduce`.", repeats=True),
    Column("process_group", "VARCHAR", "That one's ranks, or else its group's name.", repeats=True),
    Column("group_size", "INTEGER", "The ranks in that group."),
    Column("sequence", "BIGINT", "Its number among that group's calls."),
    Column("bytes", "BIGINT", "The size of its larger buffer."),
), key=("run_id", "slice_id"))  # fmt: skip

FLOWS = Table("flows", "run", "One row for each dependency between two slices.", (
    _RUN_ID,
    Column("from_id", "BIGINT", "The slice that comes first. NULL if that was before tracing began."),
    Column("to_id", "BIGINT", "The slice that depends on it."),
    Column("kind", "VARCHAR", "`launch`, `hand_off`, `stream_wait` ...", repeats=True),
    Column("recorded", "BOOLEAN", "Whether the trace says so. Else it is inferred from order and time."),
))  # fmt: skip

EXECUTIONS = Table("executions", "run", "One row for each timed call of a node, or kernel of one.", (
    _RUN_ID, _NODE_ID, _STEP, _HOST, _DEVICE,
    Column("lane", "VARCHAR", "The thread or stream.", repeats=True),
    Column("accelerator", "BOOLEAN", "Whether this is accelerator time; else it is host time."),
    Column("start_ns", "BIGINT", "Its start, in nanoseconds from `runs.origin_ns`."),
    Column("duration_ps", "BIGINT", "Its length, in picoseconds."),
    Column("nested_ps", "BIGINT", "How much of that belongs to ops nested in it. The rest is self time."),
    Column("kernel", "VARCHAR", "The kernel or HLO instruction.", repeats=True),
    *_WORK,
))  # fmt: skip

MEMORY = Table("memory", "run", "One row for each record of a node's memory use.", (
    _RUN_ID, _NODE_ID, _STEP, _HOST, _DEVICE, _TIME, *_BYTES,
    Column("host_temp_bytes", "BIGINT", "Scratch memory on the host."),
    Column("host_persistent_bytes", "BIGINT", "Persistent memory on the host."),
    Column("accelerator_temp_bytes", "BIGINT", "Scratch memory on the accelerator."),
    Column("accelerator_persistent_bytes", "BIGINT", "Persistent memory on the accelerator."),
    Column("bytes_in_use", "BIGINT", "What the device's allocator had handed out then, to all nodes."),
    _SLICE,
))  # fmt: skip

ALLOCATIONS = Table("allocations", "run", "One row for each allocation or release.", (
    _RUN_ID,
    Column("node_id", "INTEGER", "The node that allocated the memory, if known."),
    _STEP, _HOST, _DEVICE,
    Column("allocator", "VARCHAR", "The allocator.", repeats=True),
    _TIME,
    Column("bytes", "BIGINT", "Bytes allocated; negative for a release."),
    Column("bytes_in_use", "BIGINT", "What the allocator had handed out afterwards."),
    _SLICE,
    Column("address", "BIGINT", "The block's address, which its release has too."),
    Column("reserved_bytes", "BIGINT", "What the allocator had taken from the device then, used or not."),
    Column("capacity_bytes", "BIGINT", "The most that it could take, where that is recorded."),
    Column("failed_bytes", "BIGINT", "A request for which memory ran out. Then `bytes` is 0."),
    Column("kind", "VARCHAR", "What the memory is, where the file says: `weights` ...", repeats=True),
    Column("stack_id", "INTEGER", "In a memory snapshot, which has no nodes: its Python stack, in `stacks`."),
    Column("op", "VARCHAR", "Likewise: the op, if C++ frames were recorded.", repeats=True),
    Column("phase", "VARCHAR", "Likewise: as `nodes.phase`, or `other`, or `unknown`.", repeats=True),
))  # fmt: skip

PROGRAMS = Table("programs", "run", "One row for each XLA program that ran: its memory on one device.", (
    _RUN_ID,
    Column("program_id", "INTEGER", "Its index from 0, largest `peak_bytes` first."),
    Column("name", "VARCHAR", "Its name, such as `jit_train_step`. Several may share one."),
    Column("steps", "BIGINT[]", "The steps in which it ran, in order."),
    Column("peak_bytes", "BIGINT", "The most that it holds at once, as compiled: the sum of the next four."),
    Column("argument_bytes", "BIGINT", "Its arguments."),
    Column("output_bytes", "BIGINT", "Its results, but for those that take a donated argument's place."),
    Column("constant_bytes", "BIGINT", "Its constants."),
    Column("temporary_bytes", "BIGINT", "The temporary buffers that are live at the peak."),
), key=("run_id", "program_id"))  # fmt: skip

BUFFERS = Table("buffers", "run", "One row for each buffer, up to 2,000, at an XLA program's peak.", (
    _RUN_ID,
    Column("program_id", "INTEGER", "The program, in `programs`."),
    Column("buffer_id", "INTEGER", "Its index from 0, largest `bytes` first."),
    Column("kind", "VARCHAR", "`argument`, `output`, `constant` or `temporary`."),
    Column("bytes", "BIGINT", "Its size, with any padding."),
    Column("name", "VARCHAR", "The argument that it holds, or the op that fills it."),
    Column("instruction", "VARCHAR", "The HLO instruction that defines it."),
    Column("dtype", "VARCHAR", "The type of its elements."),
    Column("shape", "BIGINT[]", "Its shape."),
), key=("run_id", "program_id", "buffer_id"))  # fmt: skip

STEPS = Table("steps", "run", "One row for each step.", (
    _RUN_ID,
    Column("step", "BIGINT", "The training step."),
    Column("start_ns", "BIGINT", "Its start, in nanoseconds from `runs.origin_ns`."),
    Column("duration_ps", "BIGINT", "Its wall time, in picoseconds."),
    Column("peak_bytes_in_use", "BIGINT", "The most that one allocator held in it; else its programs' peak."),
    Column("period_ps", "BIGINT", "From its start to the next step's. NULL with no period of its own."),
    Column("kind", "VARCHAR", "`train`, `validation`, `checkpoint`, `prefill` or `decode`. NULL if unknown."),
), key=("run_id", "step"))  # fmt: skip

STEP_PARTS = Table("step_parts", "run", "What fills each period. A device's rows add up to the period.", (
    _RUN_ID,
    Column("step", "BIGINT", "The training step."),
    _HOST,
    Column("device", "VARCHAR", "The accelerator. NULL for a host that has none at work.", repeats=True),
    Column("part", "VARCHAR", "The part, such as `compute`, `input` or `host_code`.", repeats=True),
    Column("name", "VARCHAR", "What fills it, such as `train.py:load_batch`, if known.", repeats=True),
    Column("duration_ps", "BIGINT", "Its time in this step, in picoseconds."),
    Column("line", "INTEGER", "For a Python function, the line on which it starts."),
    Column("calls", "BIGINT", "How often it began in this step, where that is recorded."),
    Column("category", "VARCHAR", "That of the slices that fill it, such as `sync`.", repeats=True),
))  # fmt: skip

COLLECTIVES = Table("collectives", "run", "One row for each device's part in a collective.", (
    _RUN_ID, _STEP, _HOST, _DEVICE,
    Column("process_group", "VARCHAR", "Its ranks, or else its group's name.", repeats=True),
    Column("name", "VARCHAR", "The collective, such as `all_reduce`.", repeats=True),
    Column("ordinal", "INTEGER", "Its place among the device's calls of that step, group and name, from 0."),
    Column("duration_ps", "BIGINT", "Its length, in picoseconds. That includes waiting for the others."),
    Column("exposed_ps", "BIGINT", "How much of that no compute or earlier call overlaps."),
    Column("bytes", "BIGINT", "The size of its larger buffer, where that is recorded."),
    Column("group_size", "INTEGER", "The ranks in the group, traced or not, where that is recorded."),
    Column("overlapped_ps", "BIGINT", "How much of its beginning an earlier call on its device overlaps."),
))  # fmt: skip

DEVICES = Table("devices", "run", "One row for each accelerator, and each host of a trace.", (
    _RUN_ID, _HOST, _DEVICE,
    Column("accelerator", "BOOLEAN", "Whether it is an accelerator."),
    Column("busy_ps", "BIGINT", "Self time of its ops, in picoseconds, summed over a host's threads."),
    Column("idle_ps", "BIGINT", "Time between its first and last op in which nothing ran."),
    Column("unattributed_ps", "BIGINT", "Time of kernels that belong to no known op."),
    Column("compute_ps", "BIGINT", "Time in which it computed, in or out of steps. Overlaps count once."),
    Column("communication_ps", "BIGINT", "Time in which a collective ran and nothing computed."),
    Column("copy_ps", "BIGINT", "Time in which only copies ran."),
), key=("run_id", "host", "device"))  # fmt: skip

NODE_STEPS = Table("node_steps", "run", "Totals for each node, step and device, kept after `prune`.", (
    _RUN_ID, _NODE_ID, _STEP, _HOST, _DEVICE, *_ROLLED_UP,
), key=("run_id", "node_id", "step", "host", "device"))  # fmt: skip

NODE_MEANS = Table("node_means", "run", "A cache of `node_steps`: each node's mean main step.", (
    _RUN_ID, _NODE_ID,
    Column("steps", "INTEGER", "The steps of the mean: all of a trace's, else those in which it ran."),
    Column("exec_ps", "BIGINT", "Accelerator and host time together, rounded on its own."),
    *(replace(c, type="DOUBLE") if c.name == "run_count" else c for c in _ROLLED_UP),
), key=("run_id", "node_id"))  # fmt: skip

TABLES = {
    table.name: table
    for table in (
        RUNS, ACCEPTED, NODES, WEIGHTS, COMPILE_EVENTS, EDGES, STRINGS, FRAMES, STACKS,
        PROGRAMS, BUFFERS, TRACKS, SLICES, FLOWS,
        EXECUTIONS, MEMORY, ALLOCATIONS, STEPS, DEVICES, NODE_STEPS, NODE_MEANS, STEP_PARTS,
        COLLECTIVES,
    )
}  # fmt: skip

# What `prune` drops from an old run.
DETAIL_TABLES = tuple(table.name for table in (TRACKS, SLICES, FLOWS, EXECUTIONS, MEMORY, ALLOCATIONS))


def _arrow_type(sql_type: str) -> pa.DataType:
    import pyarrow as pa

    text, number = pa.string(), pa.int64()
    if sql_type == _FILES:
        return pa.list_(pa.struct([("name", text), ("size", number), ("stamp", text), ("kind", text)]))
    if sql_type.endswith("[]"):
        return pa.list_(_arrow_type(sql_type.removesuffix("[]")))
    return {
        "BIGINT": number,
        "BLOB": pa.binary(),
        "BOOLEAN": pa.bool_(),
        "DOUBLE": pa.float64(),
        "INTEGER": pa.int32(),
        "TIMESTAMP": pa.timestamp("us"),
        "VARCHAR": text,
        _LABELS: pa.map_(text, text),
    }[sql_type]


@cache
def arrow_schema(table: Table, *, with_owner: bool = True) -> pa.Schema:
    """The table's Arrow schema, with or without the `run_id` or `graph_id` that the store adds."""
    import pyarrow as pa

    return pa.schema(
        (c.name, pa.dictionary(pa.int32(), pa.string()) if c.repeats else _arrow_type(c.type))
        for c in table.columns
        if with_owner or c.name != table.owner_column
    )
