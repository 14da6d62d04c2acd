"""One run as Arrow tables: its graph and, for the formats that record step by step, what ran."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from .. import schema
from ..arrays import Integers, Mask
from ..formats import TRAITS
from ..schema import Column, Table

Loss = Literal["events", "streams", "hosts"]

# Three tables pass from a reader to `derive` and are stored in another form.
CALLS = Table("calls", "run", "Marks that a node has a record in a step. Rows with equal keys add up.", (
    *(c for c in schema.NODE_STEPS.columns if c.name in ("node_id", "step", "device", "run_count")),
))  # fmt: skip

STACK_FRAMES = Table("stack_frames", "graph", "Each stack's frames, together and outermost first.", (
    Column("stack_id", "INTEGER", "Matches `nodes.stack_id`; not negative, and small."),
    Column("file", "VARCHAR", "The file's path.", repeats=True),
    Column("line", "INTEGER", "The line number."),
    Column("function", "VARCHAR", "The function's name.", repeats=True),
    Column("source", "VARCHAR", "The line of source.", repeats=True),
    Column("function_line", "INTEGER", "The line on which the function starts."),
))  # fmt: skip

ATTRIBUTES = Table("attributes", "graph", "The node attributes named in `USED_ATTRIBUTES`.", (
    Column("node_id", "INTEGER", "The node."),
    Column("name", "VARCHAR", "The attribute."),
    Column("value", "BLOB", "A serialized AttrValue."),
))  # fmt: skip

# What the count of an op's float operations depends on.
ARITHMETIC_ATTRIBUTES = (
    "adj_x", "adj_y", "data_format", "depth_radius", "dilations", "equation", "explicit_paddings",
    "fused_ops", "is_training", "ksize", "padding", "strides", "transpose_a", "transpose_b",
)  # fmt: skip
TYPE_ATTRIBUTES = ("T", "dtype")
CONSTANT = "_constant"  # our own, for a small constant of whole numbers: `list.i` and one `list.shape`
# The rest are what the shapes of its results depend on.
USED_ATTRIBUTES = (
    *ARITHMETIC_ATTRIBUTES, *TYPE_ATTRIBUTES, CONSTANT, "N", "axis", "batch_dims", "begin_mask", "block_size",
    "ellipsis_mask", "end_mask", "keep_dims", "ksizes", "new_axis_mask", "num", "num_split", "output_shapes",
    "rates", "shape", "shrink_axis_mask", "squeeze_dims",
)  # fmt: skip

NOTEWORTHY_LOSS = 0.01  # with faulty times in more than this share of its events, a capture has lost events
NO_STREAMS_NOTE = (
    "Ops ran on a GPU, but no stream was traced, so accelerator time is unknown. "
    "Put libcupti on the library path and record again."
)


def make_table(table: Table, /, **columns: Any) -> pa.Table:
    """Builds `table`, less its `run_id` or `graph_id`, from Arrow arrays, NumPy arrays or lists.

    Columns that are left out are NULL, and the others are cast to the table's types.
    """
    target = schema.arrow_schema(table, with_owner=False)
    if unknown := columns.keys() - set(target.names):
        raise KeyError(f"{table.name} has no column {sorted(unknown)}")
    length = max(map(len, columns.values()), default=0)
    nulls = {kind: pa.nulls(length, kind) for kind in {f.type for f in target if f.name not in columns}}
    arrays = [_cast(columns[f.name], f.type) if f.name in columns else nulls[f.type] for f in target]
    return pa.Table.from_arrays(arrays, schema=target)


def table_of_rows(table: Table, rows: list[dict[str, Any]]) -> pa.Table:
    """As `make_table`, from rows."""
    return pa.Table.from_pylist(rows, schema.arrow_schema(table, with_owner=False))


class Frame(NamedTuple):
    file: str
    line: int | None
    function: str = ""


Stack = tuple[Frame, ...]  # outermost first


def frame_table(stacks: dict[Stack, int]) -> pa.Table:
    """`STACK_FRAMES`, from each stack's id."""
    frames = [frame for stack in stacks for frame in stack]
    columns = {name: [frame[at] for frame in frames] for at, name in enumerate(Frame._fields)}
    return make_table(STACK_FRAMES, stack_id=[at for stack, at in stacks.items() for _ in stack], **columns)


def with_columns(table: pa.Table, /, **columns: Any) -> pa.Table:
    """`table` with some columns' values replaced."""
    arrays = [_cast(columns[f.name], f.type) if f.name in columns else table[f.name] for f in table.schema]
    return pa.Table.from_arrays(arrays, schema=table.schema)


def _cast(values: Any, target: pa.DataType) -> pa.Array:
    if isinstance(values, pa.ChunkedArray):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()  # which copies
    elif not isinstance(values, pa.Array):
        values = pa.array(values) if isinstance(values, np.ndarray) else pa.array(values, target)
    if values.type == target:
        return values
    if pa.types.is_dictionary(target) and not pa.types.is_dictionary(values.type):
        return values.cast(pa.string()).dictionary_encode()
    return values.cast(target)


def _empty(table: Table) -> Any:
    return field(default_factory=lambda: make_table(table))


@dataclass
class Unfolded:
    """A TensorFlow graph with its functions' nodes in it, from which `derive` completes a run's nodes."""

    graph: Profile
    owners: pa.Array  # for each of its nodes, the name of the run's node that does its work, or NULL
    selves: pa.Array  # likewise, of the run's node that it is
    batch_size: int | None = None


@dataclass
class Profile:
    """One run. Build each table with `make_table`.

    A `node_id` is a row number of `nodes`, whose names are unique and in any order. `derive` fills in
    these columns of `nodes`: node_id, parameters, data_format, estimated_float_ops, code_stack_id,
    is_gradient, graph_enter and graph_exit. It also adds the steps that `steps` lacks, and works out
    whatever is NULL there from the executions, memory and allocations.
    """

    format: str  # see `runs.format`
    nodes: pa.Table
    recorded: set[str]  # the members of `schema.FIGURES` that the files give
    edges: pa.Table = _empty(schema.EDGES)
    stack_frames: pa.Table = _empty(STACK_FRAMES)
    attributes: pa.Table = _empty(ATTRIBUTES)
    calls: pa.Table = _empty(CALLS)
    executions: pa.Table = _empty(schema.EXECUTIONS)
    memory: pa.Table = _empty(schema.MEMORY)
    allocations: pa.Table = _empty(schema.ALLOCATIONS)
    steps: pa.Table = _empty(schema.STEPS)
    weights: pa.Table = _empty(schema.WEIGHTS)
    compile_events: pa.Table = _empty(schema.COMPILE_EVENTS)
    unfolded: list[Unfolded] = field(default_factory=list)
    origin_ns: int | None = None  # the wall clock at time 0, if the files have one
    device_models: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # whole sentences; kept with the run and shown in reports
    losses: set[Loss] = field(default_factory=set)  # each with a note
    counts_older_tensors: bool = False  # see `runs.counts_older_tensors`

    @property
    def is_traced(self) -> bool:
        """Whether anything ran. A trace's calls are in its events, and its nodes are those that ran."""
        return bool(self.nodes.num_rows if TRAITS[self.format].is_trace else self.calls.num_rows)


def add_clock_faults(profile: Profile, unstamped: Mask, lengths: Integers) -> None:
    """Notes the kernels that have no start, and the records whose length is negative."""
    if unstamped.any():
        profile.notes.append(
            f"{unstamped.sum()} kernels are stamped 0. Their time counts, but in no part of a step."
        )
    if (lengths < 0).any():
        profile.notes.append(f"{(lengths < 0).sum()} records have a negative length; they count as 0.")
    if unstamped.sum() + (lengths < 0).sum() > NOTEWORTHY_LOSS * len(lengths):
        profile.losses.add("events")
