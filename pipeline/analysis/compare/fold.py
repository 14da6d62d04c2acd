"""Folds the many places and metrics that show one change into one finding."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..result import Row
from .results import METRICS

# A place explains a change if this much of it took part, and a tighter one takes over if it holds this much.
_SPREAD = 0.8
_NEARLY_ALL = 0.85
# Two places are all but the same if they share this much.
_SAME = 0.95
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
    measured = [row for row in candidates if row["measured"]]
    real = [
        row
        for row in candidates
        if not _is_illusion(row) and (not row["measured"] or _locates(row, measured))
    ]
    for stage in sorted({_stage(row) for row in real}):
        waiting = [row for row in real if _stage(row) == stage]
        while waiting := [row for row in waiting if not _joins(row, groups)]:
            tightest = _tightest(waiting)
            head = _lasting(tightest, waiting)
            waiting.remove(head)
            groups.append(Group(head | {"code": head["code"] or tightest["code"]}))
    return _with_kin(groups)


def are_kin(one: Row, other: Row) -> bool:
    """Whether two op types of one family, such as Conv2D and its gradient, changed together."""
    keys = ("family", "metric", "measured", "position", "direction", "cause")
    return bool(one["family"]) and all(one[key] == other[key] for key in keys)


def size(row: Row) -> float:
    return float(abs(row["after"] - row["before"]))


def _is_illusion(row: Row) -> bool:
    """Whether the change is ignored, or is only a renaming, a gap in the record, or work that moved."""
    moved = row["cause"] == "another device" and -row["direction"] * row["offset_by"] >= size(row)
    return bool(row["ignored"] >= _MOST or row["replaced"] or row["cause"] == "not recorded" or moved)


def _locates(row: Row, measured: Sequence[Row]) -> bool:
    """A place's measured time counts only if, with its kin, it holds most of a change in the whole run's."""
    kin = [other["shift_id"] for other in measured if other is row or are_kin(row, other)]
    held = (sum(run["others"].get(key, 0) for key in kin) for run in measured if run["view"] == "run")
    return row["view"] == "run" or any(share >= _MOST for share in held)


def _stage(row: Row) -> tuple[bool, bool, int]:
    metric = row["metric"]
    return metric == "step_micros", row["measured"], 0 if metric in _OP_TIMES else list(METRICS).index(metric)


def _tightest(waiting: Sequence[Row]) -> Row:
    """The largest change that is spread through its place, or a smaller place that holds nearly all of it."""
    largest = max(waiting, key=lambda row: (row["spread"] >= _SPREAD, size(row)))
    within = [row for row in waiting if largest["others"].get(row["shift_id"], 0) >= _NEARLY_ALL]
    return min([largest, *within], key=lambda row: row["size"])


def _lasting(head: Row, waiting: Sequence[Row]) -> Row:
    """A scope or an op type says more than a line of code that is all but the same place, and moves less."""
    twins = [
        row
        for row in waiting
        if head["view"] == "code"
        and row["view"] in ("scope", "op")
        and (row["metric"], row["position"]) == (head["metric"], head["position"])
        and head["others"].get(row["shift_id"], 0) >= _SAME
        and _SAME * (row["before"] + row["after"]) <= head["before"] + head["after"]
    ]
    return min(twins, key=lambda row: row["size"], default=head)


def _with_kin(groups: Sequence[Group]) -> list[Group]:
    """Files the findings of an op type's family under the largest."""
    kept: list[Group] = []
    for group in groups:
        if first := next((other for other in kept if are_kin(other.head, group.head)), None):
            first.head, smaller = sorted((first.head, group.head), key=size, reverse=True)
            first.echoes += [smaller, *group.echoes]
        else:
            kept.append(group)
    return kept


def _joins(row: Row, groups: Sequence[Group]) -> bool:
    """Files `row` under the finding that explains most of it, if the findings explain enough."""
    shares = [(max(_explained(row, sign) for sign in _signs(row, group)), group) for group in groups]
    if sum(share for share, _ in shares) < (_OF_A_STEP if row["metric"] == "step_micros" else _MOST):
        return False
    max(shares, key=lambda pair: pair[0])[1].echoes.append(row)
    return True


def _signs(row: Row, group: Group) -> list[Row]:
    """What may explain `row`. More work explains a longer run, even where more memory leads the finding."""
    if (row["measured"] or row["metric"] == "step_micros") and "bytes" in group.head["metric"]:
        return [group.head, *(echo for echo in group.echoes if echo["metric"] in _WORK)]
    return [group.head]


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
        # Only a time that barely stands out from its noise can be misdated.
        return not head["metric"].endswith("micros") or _force(head) > 4 * float(head["noise"])
    return _force(row) > 2 * _force(head)


def _force(row: Row) -> float:
    return size(row) / float(row["before"] + row["after"])
