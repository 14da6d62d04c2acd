"""Folds the many places and metrics that show one change into one finding."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..result import Row
from .results import METRICS

# A place explains a change if this much of it took part, and a tighter one takes over if it holds this much.
_SPREAD = 0.8
_NEARLY_ALL = 0.85
# A change is an echo if findings account for this much of it. Ops overlap, so less will do for a step.
_MOST = 0.5
_OF_A_STEP = 0.3

_OP_TIMES = ("exec_micros", "accelerator_exec_micros", "cpu_exec_micros")
_WORK = ("float_ops", "run_count")


@dataclass
class Group:
    """Rows of sql/compare/candidate_list.sql that are one change."""

    head: Row
    echoes: list[Row] = field(default_factory=list)


def fold(candidates: Sequence[Row]) -> list[Group]:
    """Times lead; then come the other metrics, and last what was seen only in the run as a whole."""
    groups: list[Group] = []
    # A place's measured time is there only to locate a change in the whole run's.
    runs = {row["shift_id"] for row in candidates if row["measured"] and row["view"] == "run"}
    real = [
        row
        for row in candidates
        if not _is_illusion(row) and (not row["measured"] or runs & {row["shift_id"], *row["others"]})
    ]
    for stage in sorted({_stage(row) for row in real}):
        waiting = [row for row in real if _stage(row) == stage]
        while waiting := [row for row in waiting if not _joins(row, groups)]:
            head = _tightest(waiting)
            waiting.remove(head)
            groups.append(Group(head))
    return groups


def size(row: Row) -> float:
    return float(abs(row["after"] - row["before"]))


def _is_illusion(row: Row) -> bool:
    """Whether the change is ignored, or is only a renaming, a gap in the record, or work that moved."""
    moved = row["cause"] == "another device" and -row["direction"] * row["offset_by"] >= size(row)
    return bool(row["ignored"] >= _MOST or row["replaced"] or row["cause"] == "not recorded" or moved)


def _stage(row: Row) -> tuple[bool, bool, int]:
    metric = row["metric"]
    return metric == "step_micros", row["measured"], 0 if metric in _OP_TIMES else list(METRICS).index(metric)


def _tightest(waiting: Sequence[Row]) -> Row:
    """The largest change that is spread through its place, or a smaller place that holds nearly all of it."""
    largest = max(waiting, key=lambda row: (row["spread"] >= _SPREAD, size(row)))
    within = [row for row in waiting if largest["others"].get(row["shift_id"], 0) >= _NEARLY_ALL]
    return min([largest, *within], key=lambda row: row["size"])


def _joins(row: Row, groups: Sequence[Group]) -> bool:
    """Files `row` under the finding that explains most of it, if the findings explain enough."""
    shares = [(_explained(row, group.head), group) for group in groups]
    if sum(share for share, _ in shares) < (_OF_A_STEP if row["metric"] == "step_micros" else _MOST):
        return False
    max(shares, key=lambda pair: pair[0])[1].echoes.append(row)
    return True


def _explained(row: Row, head: Row) -> float:
    """The share of `row`'s change for which `head` accounts."""
    if head["shift_id"] not in row["others"]:
        return 0
    if row["measured"] or row["metric"] == "step_micros":
        if head["measured"] and row["measured"]:
            return 1
        if head["metric"].endswith("micros"):
            return size(head) / size(row)
        return abs(head["share"] / row["share"]) if head["metric"] in _WORK else 0
    if row["metric"] == "peak_bytes_in_use":
        return (
            size(head) / size(row) if "bytes" in head["metric"] else max(row["others"][head["shift_id"]], 0)
        )
    if row["position"] != head["position"] and _is_stronger(row, head):
        return 0
    return float(max(row["others"][head["shift_id"]], 0))


def _is_stronger(row: Row, head: Row) -> bool:
    """A change of another date and much more force is not the same change, misdated."""
    if not row["metric"].endswith("micros"):
        return not head["metric"].endswith("micros")  # neither is noisy enough to be misdated
    return _force(row) > 2 * _force(head)


def _force(row: Row) -> float:
    return size(row) / float(row["before"] + row["after"])
