"""Where an effect lies, and what caused it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...schema import Part, metric_of
from . import constants
from .effect import Effect, Evidence
from .exact import cause_of
from .figures import WHOLE_RUN, Figures, Floats, Place
from .measurements import HOST_TIME, STEP, Gauge
from .results import Cause
from .settings import matches

_NAMED_NODES = 5
_CAUSE_OF_PART: dict[str | None, Cause] = {
    Part.INPUT: Cause.INPUT_WAIT,
    Part.COMPILATION: Cause.COMPILATION,
    Part.HOST_CODE: Cause.HOST_CODE,
    Part.COMMUNICATION: Cause.COMMUNICATION,
}
# Worse, and better
_CALLS, _WAITING = (Cause.SLOWER_CALLS, Cause.FASTER_CALLS), (Cause.MORE_WAITING, Cause.LESS_WAITING)
_MEMORY, _OWN = (Cause.MORE_MEMORY, Cause.LESS_MEMORY), (Cause.WORSE_METRIC, Cause.BETTER_METRIC)
EVERYWHERE = Cause.SLOWER_EVERYWHERE, Cause.FASTER_EVERYWHERE


@dataclass(frozen=True)
class Explanation:
    gauge: Gauge
    cause: Cause
    nodes: Sequence[int] = ()  # the columns of those that changed most
    other_work: bool = False  # whether the cause is one of the exact changes
    ignored: bool = False  # whether it lies mostly in what the settings ignore


def explain(evidence: Evidence, effect: Effect) -> Explanation:
    outcome, sign = evidence.outcome, math.copysign(1, effect.share)
    if not outcome.node_metric:
        return Explanation(evidence.whole_gauge, _OWN[sign * outcome.sign < 0])
    (before, after), nodes = evidence.levels, slice(outcome.node_count)
    rises = (after - before) * sign
    if effect.components is None and outcome.is_time:
        return _of_the_step(evidence, sign)
    if effect.components is None:
        cause = cause_of(evidence.exact, rises)
        return Explanation(evidence.whole_gauge, cause or _MEMORY[sign < 0], other_work=bool(cause))
    rises *= effect.components
    if outcome.is_time and (found := _beside_the_ops(evidence, rises, sign)):
        return found
    if effect.explained and rises[evidence.other_work].sum() >= constants.MOST * rises[nodes].sum():
        rises *= evidence.other_work
    usual = {"micros": _CALLS, "bytes": _MEMORY}.get(
        metric_of(outcome.metric).unit, (Cause.CHANGED_SHAPES,) * 2
    )
    gauge = outcome.node_gauge(evidence.split)
    return _of_nodes(evidence, gauge, before[nodes], after[nodes], rises[nodes], usual[sign < 0])


def _of_the_step(evidence: Evidence, sign: float) -> Explanation:
    """No place stands out from the others."""
    data, split = evidence.data, evidence.split
    divisor = data.work * data.batch
    compute, step = split.levels(data.figures.compute / divisor), split.levels(evidence.outcome.whole)
    if not (compute[1] - compute[0]) * sign > constants.SOME * (step[1] - step[0]) * sign > 0:
        return Explanation(evidence.whole_gauge, _WAITING[sign < 0])
    # A layer that is most of the model passes for the machine, but then the rest of the model stood still.
    before, after = split.levels(data.figures.op_time / divisor[:, None])
    gauge, rises = evidence.outcome.node_gauge(split)._replace(adjusted=False), (after - before) * sign
    found = _of_nodes(evidence, gauge, before, after, rises, _CALLS[sign < 0])
    if found.gauge.place.view == "scope":
        members = data.figures.places[found.gauge.place]
        size = before[members].sum() / before.sum()
        held = rises[members].sum() / max(rises.sum(), before.sum() * abs(compute[1] / compute[0] - 1))
        if size <= constants.MOST and 1 - held < constants.SOME * (1 - size):
            return found
    return Explanation(evidence.whole_gauge, EVERYWHERE[sign < 0])


def _beside_the_ops(evidence: Evidence, rises: Floats, sign: float) -> Explanation | None:
    """If a part of the step, or the amount of work, rose more than the ops did."""
    outcome, data, split = evidence.outcome, evidence.data, evidence.split
    waits = dict(zip(outcome.waits, rises[outcome.node_count : -1], strict=True))
    totals: dict[str | None, float] = defaultdict(
        float, {"ops": rises[: outcome.node_count].sum(), "work": rises[-1]}
    )
    for wait, rise in waits.items():
        totals[wait.part] += rise
    part, second, *_ = sorted(totals, key=lambda name: -totals[name])
    # Costs are means over the devices. What one of them loses, all the others spend waiting for it.
    step = data.figures.steps[split.after[-1]]
    if (
        part == Part.COMMUNICATION
        and totals[second] * max(step.hosts, step.accelerators) >= constants.MOST * totals[part]
    ):
        part = second
    if part == "ops" or totals[part] <= 0:
        return None
    if part == "work":
        calls, work = (math.log(split.ratio(each)) for each in (data.raw(WHOLE_RUN, "run_count"), data.work))
        cause = (
            (Cause.MORE_CALLS, Cause.FEWER_CALLS)[sign < 0]
            if calls / work > constants.MOST
            else Cause.CHANGED_SHAPES
        )
        return Explanation(outcome.node_gauge(split)._replace(equal_work=False), cause)
    largest = max((wait for wait in waits if wait.part == part), key=waits.__getitem__)
    place = WHOLE_RUN if not part else Place("part", part, part)
    place = largest if part and largest.name and waits[largest] > totals[part] / 2 else place
    names = (part or "", place.name, data.figures.spelling(place, split.after[-1]))
    ignored = any(matches(name, glob) for name in names for glob in evidence.settings.ignore)
    if part in (None, Part.FRAMEWORK) and data.figures.on_accelerator[split.after[-1]]:
        # The accelerator waits for the host, whose ops may show why.
        batch = data.batch[split.after[-1]] / data.batch
        before, after = split.levels(data.figures.values[HOST_TIME] * batch[:, None] / evidence.unit)
        host_rises = (after - before) * sign
        found = _of_nodes(evidence, Gauge(WHOLE_RUN, HOST_TIME), before, after, host_rises, _CALLS[sign < 0])
        held = host_rises[data.figures.places[found.gauge.place]].sum()
        if found.gauge.place != WHOLE_RUN and held >= constants.MOST * totals[part]:
            return replace(found, ignored=found.ignored or ignored)
    return Explanation(Gauge(place, STEP), _CAUSE_OF_PART.get(part, _WAITING[sign < 0]), ignored=ignored)


def _of_nodes(
    evidence: Evidence, gauge: Gauge, before: Floats, after: Floats, rises: Floats, usual: Cause
) -> Explanation:
    """`usual` is the cause if the nodes do the same work as before."""
    figures, other_batch = (
        evidence.data.figures,
        evidence.data.conditions[evidence.split.after[0]].batch_sizes,
    )
    place = WHOLE_RUN if other_batch else locate(figures, before, after, rises)
    inside = rises * np.isin(np.arange(len(rises)), figures.places.get(place, []))
    cause = Cause.CHANGED_SHAPES if other_batch else cause_of(evidence.exact, inside)
    nodes = np.argsort(-inside, kind="stable")[: min(_NAMED_NODES, (inside > 0).sum())].tolist()
    ignored = np.zeros(len(rises), bool)
    for glob in evidence.settings.ignore:
        ignored |= [matches(node.names[0], glob) for node in figures.nodes]
        for each, members in figures.places.items():
            ignored[members] |= each != WHOLE_RUN and matches(each.name, glob)
    is_ignored = bool(rises[ignored].sum() > rises.sum() / 2 > 0)
    return Explanation(gauge._replace(place=place), cause or usual, nodes, bool(cause), is_ignored)


def locate(figures: Figures, before: Floats, after: Floats, rises: Floats) -> Place:
    """The place with the highest scan statistic, the squared rise over the size: that with much of the rise
    and little else. A layer that holds most of the rise comes first, unless it is most of the model.
    """
    total, ranks = rises.sum(), {}
    for place, members in figures.places.items():
        if (held := rises[members].sum()) >= constants.SOME * total > 0:
            sizes = [(side[members].sum(), side.sum()) for side in (before, after)]
            is_layer = place.view == "scope" and "*" not in place.name and place.name != "(unnamed)"
            comes_first = is_layer and held >= constants.MOST * total and any(2 * a <= b for a, b in sizes)
            statistic = float(f"{held * held / (sizes[0][0] + sizes[1][0]):.9g}")
            # Of places with the same nodes, the plainest name; of nested layers or lines, the innermost.
            depth = (
                figures.code[members[0]].index(place.name) if place.view == "code" else place.name.count("/")
            )
            plainness = (
                place == WHOLE_RUN,
                is_layer,
                place.view == "op",
                place.view == "code" or "*" in place.name,
            )
            ranks[place] = comes_first, statistic, plainness, place.view == "scope", depth
    return max(ranks, key=ranks.__getitem__, default=WHOLE_RUN)
