"""Reports as tfprof prints them. From the legend on, every character is as scripts expect it.

The rows must come from `make_reports(..., for_text=True)`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ..analysis.options import FIGURE_OF_NAME
from ..analysis.report import Report
from ..analysis.result import Row
from ..schema import METRICS
from . import tfprof_numbers as spell
from .text import plain
from .units import counted


@dataclass(frozen=True)
class _Column:
    legend: str
    meaning: str
    spell: Callable[[float | None], str] = spell.number


_COLUMNS = {
    "bytes": _Column("requested bytes", "all memory asked for, whether freed since or not", spell.memory),
    "peak_bytes": _Column("peak bytes", "the most that each call held at once, summed", spell.memory),
    "residual_bytes": _Column("residual bytes", "memory still held when a call ended", spell.memory),
    "output_bytes": _Column("output bytes", "the size of the outputs, whoever allocated them", spell.memory),
    "micros": _Column("total execution time", "accelerator and host time added up", spell.time),
    "accelerator_micros": _Column("accelerator execution time", "how long the kernels ran", spell.time),
    "cpu_micros": _Column("cpu execution time", "how long the host was busy or waiting", spell.time),
    "forward_micros": _Column("forward time", "the time of the forward pass", spell.time),
    "backward_micros": _Column("backward time", "the time of the gradients", spell.time),
    "recompute_micros": _Column(
        "recomputation time", "forward work done again for the gradients", spell.time
    ),
    "params": _Column("# parameters", "the elements of a node's shape, or of a layer's weights"),
    "float_ops": _Column("# float_ops", "float operations, with a multiply-add as two"),
    "bytes_accessed": _Column("bytes accessed", "what the ops read and wrote", spell.memory),
    "device": _Column("assigned devices", "where the nodes ran"),
    "op_types": _Column("op types", "what --account-type-regexes is matched against"),
    "occurrence": _Column("op occurrence (run|defined)", "how many calls, and how many nodes"),
    "input_shapes": _Column("input shapes", "each input's number and shape"),
}
_TREE_CELLS = "A pair is a row's own figure, or -- if that does not count, then its total with all below it."
_READING = {
    "op": "A row is an op type. Its percentages are the share of it and all later rows, then its own share.",
    "scope": f"A row is a node or a scope. {_TREE_CELLS}",
    "graph": f"A row is a node, above the nodes that feed it. {_TREE_CELLS}",
    "code": f"A row is a line of Python, above the lines that it calls. {_TREE_CELLS}",
    "layer": f"A row is a layer of the model. {_TREE_CELLS}",
}
_ROOT_TYPES = {"scope": "_kTFScopeParent", "graph": "_TFGraphParent", "code": "", "layer": ""}
_LEGEND = "node name"
_OP_NAME_BYTES = 25


def render_tfprof(reports: Sequence[Report]) -> str:
    return "\n".join(map(_page, reports)).removesuffix("\n")


def _page(report: Report) -> str:
    names = _column_names(report)
    legends = [_COLUMNS[name].legend for name in names]
    if report.view in ("scope", "graph"):
        legends = [legend.replace("op occurrence", "op count") for legend in legends]
    if report.view == "op":
        lines = [_op_lines(row, report.rows[0], names) for row in report.rows[1:]]
    else:
        lines = [_tree_lines(row, report.view, names) for row in report.rows]
    meanings = [f"  {legend}: {_COLUMNS[name].meaning}" for name, legend in zip(names, legends, strict=True)]
    # Scripts find the table by its first words, so nothing above it may hold them.
    preface = "\n".join(map(plain, _preface(report, meanings))).replace(_LEGEND, "node-name")
    return f"{preface}\n\nProfile:\n{_LEGEND} | {' | '.join(legends)}\n{''.join(lines)}"


def _column_names(report: Report) -> list[str]:
    """The selected columns in the view's fixed order. `micros` brings its two parts along."""
    chosen = set(report.options.select)
    if "micros" in chosen:
        chosen |= {"accelerator_micros", "cpu_micros"}
        chosen |= {"forward_micros", "backward_micros"} if report.view == "layer" else set()
    first = ("params", "float_ops") if report.view in ("scope", "graph", "layer") else ()
    return [name for name in dict.fromkeys([*first, *_COLUMNS]) if name in chosen]


def _preface(report: Report, meanings: Sequence[str]) -> Iterator[str]:
    runs, step = report.runs, report.options.step
    covered = runs[0] if len(runs) == 1 else f"the mean of {len(runs)} runs, {runs[0]} to {runs[-1]}"
    steps = f"step {step}" if step != -1 else f"{report.options.stat} of {counted(len(report.steps), 'step')}"
    yield f"The {report.view} view of {covered}{f' ({steps})' if report.steps else ''}."
    yield _READING[report.view]
    yield from meanings
    if report.left_out:
        yield f"--top leaves out {counted(report.left_out, 'smaller row')}."
    yield from report.notes


def _op_lines(row: Row, root: Row, names: Sequence[str]) -> str:
    name = plain(row["name"])
    padding = " " * (_OP_NAME_BYTES - len(name.encode()))
    cells = [_op_cell(row, root, column) for column in names if column != "input_shapes"]
    text = f"{name}{padding}{', '.join(cells)}\n"
    if "input_shapes" in names:
        text += f"\n{''.join(map(_input_group, row['input_groups']))}\n"
    return text


def _op_cell(row: Row, root: Row, column: str) -> str:
    if column == "device":
        return _devices(row)
    if column == "op_types":
        return _joined(row["op_types"])
    if column == "occurrence":
        return f"{int(row['run_count'] or 0)}|{int(row['occurrence'])}".rjust(10)
    figure = FIGURE_OF_NAME[column]
    own, total, whole = row[figure] or 0, row[f"total_{figure}"], root[f"total_{figure}"]
    # A row without memory of its own shows no running share either.
    has_shares = own if METRICS[figure].unit == "bytes" else total
    running, share = (100.0 * total / whole, 100.0 * own / whole) if has_shares else (0, 0)
    unit = f" {column}" if column in ("params", "float_ops") else ""
    return f"{_COLUMNS[column].spell(own)}{unit} ({running:.2f}%, {share:.2f}%)".rjust(30)


def _input_group(group: Row) -> str:
    shapes = group["shapes"].replace(" ", ",\t")
    counts = f"run*{int(group['run_count'] or 0)}|defined*{int(group['occurrence'])}"
    return f"input_type: {shapes}\t({counts})\texec_time: {spell.time(group['exec_micros'])}\n"


def _tree_lines(row: Row, view: str, names: Sequence[str]) -> str:
    cells = [cell for column in names for cell in _tree_cells(row, view, column)]
    text = f"{'  ' * row['depth']}{plain(row['name'])} ({', '.join(cells)})\n"
    return text + spell.tensor(**row["tensor_value"]) if row.get("tensor_value") else text


def _tree_cells(row: Row, view: str, column: str) -> list[str]:
    def pair(own: float | None, total: float | None) -> str:
        spelled = _COLUMNS[column].spell
        return f"{spelled(own) if row['accounted'] else '--'}/{spelled(total)}"

    match column:
        case "occurrence" | "input_shapes" if view in ("code", "layer"):
            return [f"{column} N/A in {view} view"]
        case "occurrence":
            return [f"{pair(row['run_count'], row['total_run_count'])}|{pair(1, row['total_definitions'])}"]
        case "input_shapes":
            return ["".join(row["input_shapes"]).replace(" ", "|")]
        case "device":
            return [_devices(row)] if row["device"] or (row["unplaced"] and view == "code") else []
        case "op_types":
            return [_joined(row["op_types"]) if row["depth"] else _ROOT_TYPES[view]]
    figure = FIGURE_OF_NAME[column]
    cell = pair(row[figure], row[f"total_{figure}"])
    if column == "params":
        return [*(["x".join(map(str, row["shape"]))] if row["shape"] else []), f"{cell} params"]
    return [f"{cell} flops" if column == "float_ops" else cell]


def _devices(row: Row) -> str:
    """Nodes without a device count as one device with an empty name."""
    return _joined([""] * row["unplaced"] + row["device"])


def _joined(names: Sequence[str]) -> str:
    return plain("|".join(names))
