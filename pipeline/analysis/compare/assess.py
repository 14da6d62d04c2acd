"""Decides what a split did to an outcome, and describes it. `compare` and `check` both go by this."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...store.catalog import ID_SUBJECTS, finding_id
from ..runs import brief
from . import constants
from .change import Change, relative
from .conditions import unlike_peaks
from .effect import Effect, Evidence
from .explain import EVERYWHERE, Explanation, explain
from .figures import WHOLE_RUN
from .measurements import HOST_TIME, PEAK, STEP, UNTRACED
from .results import Cause, Echo
from .settings import matches
from .statistics import contrast, middle

_CALIBRATION = "calibration_micros"  # the label in which `capture` times a fixed computation
_NOT_A_CAUSE = ("commit", "time", "series", "batch_size", _CALIBRATION, "untraced_*", "wandb_*", "mlflow_*")
_OF_A_GRAPH_BREAK = (Cause.NEW_OPS, Cause.MORE_CALLS, Cause.MORE_WAITING)
_ECHO_METRICS = ("float_ops", "parameters", "run_count", "requested_bytes")


def assess(evidence: Evidence) -> Change:
    outcome, data, split = evidence.outcome, evidence.data, evidence.split
    change = Change(outcome.metric, *data.numbers[split.after[[0, -1]]].tolist())
    effects = [evidence.effect_of_whole()]
    if outcome.node_metric:
        was, now = (data.figures.runs[row] for row in split.edge)
        other_batch = bool(data.conditions[split.after[0]].batch_sizes)
        other_memory = outcome.metric == PEAK and unlike_peaks(*(data.figures.steps[r] for r in split.edge))
        if other_memory or (other_batch and not outcome.is_time):
            return Change(change.outcome, change.start, change.found, splits=True, comparable=False)
        change.comparable = was.read_by == now.read_by
        change.splits = other_batch or not change.comparable or evidence.is_restructured
        effects.insert(0, evidence.effect_of_places() if change.comparable else None)

    def precedence(option: tuple[Effect, Explanation]) -> tuple[bool, bool, bool]:
        """A far slower step is never an improvement, nor put down to a place that holds little of it."""
        effect = option[0]
        holds_some = effect.explained or effect.share / (evidence.whole_change or 1) > constants.SOME
        return evidence.is_far_slower and effect.share > 0, _is_confirmed(evidence, *option), holds_some

    if not (options := [(effect, explain(evidence, effect)) for effect in effects if effect]):
        return change
    effect, found = max(options, key=precedence)
    confirmed = _is_confirmed(evidence, effect, found)
    change.splits |= confirmed
    if outcome.node_metric and not effect.explained and _follows_the_hosts(evidence, effect):
        change.comparable = not change.splits
    elif not (
        found.ignored or any(matches(found.gauge.shown_metric, g) for g in evidence.settings.ignore_metrics)
    ):
        change.confirmed, change.explained = confirmed, effect.explained or (found.other_work and confirmed)
        _describe(change, evidence, effect, found)
        change.doubt = _doubt(change, evidence)
    return change


def _is_confirmed(evidence: Evidence, effect: Effect, found: Explanation) -> bool:
    """A busy machine also slows some ops, or all, and makes threads wait. It takes runs to rule that out."""
    split, outcome = evidence.split, evidence.outcome

    def passes(error_factor: float) -> bool:
        return effect.rate(error_factor) <= evidence.strict_rate

    is_step_alone = outcome.is_time and effect.components is None
    if not passes(
        constants.VERY_CLEAR if is_step_alone and (effect.share < 0 or not evidence.is_history) else 1
    ):
        return False
    runs = len(split.after) if evidence.is_history else min(len(split.before), len(split.after))
    is_exact = effect.explained or found.other_work
    if outcome.is_time and not is_exact and _has_few_steps(evidence):
        return False
    if is_exact or runs >= constants.LASTING_RUNS:
        return True
    if is_step_alone:
        return _calibration_moved(evidence) is False and bool(_changed_labels(evidence))
    if not outcome.is_time or found.gauge.metric in (STEP, HOST_TIME):
        return passes(constants.VERY_CLEAR) and abs(effect.share) >= constants.SUDDEN_WAIT * outcome.is_time
    if not found.gauge.equal_work:
        return passes(constants.VERY_CLEAR)
    is_steady = evidence.detectable_change <= constants.FAR_SLOWER
    return is_steady and passes(1 + constants.VERY_CLEAR * evidence.data.sharing(split))


def _has_few_steps(evidence: Evidence) -> bool:
    """Of a kind beside the main one, on either side. A run's figure is then as unsteady as a single step."""
    figures, split = evidence.data.figures, evidence.split
    counts = (sum(figures.steps[row].counted_steps for row in side) for side in (split.before, split.after))
    return figures.runs[split.after[0]].other_kind is not None and min(counts) < constants.LASTING_STEPS


def _doubt(change: Change, evidence: Evidence) -> str | None:
    was, now = (evidence.data.figures.runs[row].commit for row in evidence.split.edge)
    if not change.comparable:
        return (
            "the runs before were read by another version of tfprof-etl, which may be all that changed; "
            "`ingest --force` their folders to find out"
        )
    if change.cause in EVERYWHERE and _calibration_moved(evidence):
        return "the calibration benchmark changed by as much, so it is the machine"
    if evidence.is_history and not change.explained and now and was == now and not _changed_labels(evidence):
        return "the commit is the same as before, so it is probably the machine or the data"
    return None


def _follows_the_hosts(evidence: Evidence, effect: Effect) -> bool:
    """The slowest host's trace may be the one that has gone, or that has come back."""
    steps, split = evidence.data.figures.steps, evidence.split
    was, now = (steps[row] for row in split.edge)
    most = max(steps[row].hosts for row in split.rows[: -len(split.after)])
    return was.ranks == now.ranks and (now.hosts - was.hosts) * effect.share > 0 and now.hosts <= most


def _calibration_moved(evidence: Evidence) -> bool | None:
    """Whether `capture`'s fixed computation changed as the step did. None if that cannot be told."""
    values, step = evidence.data.label(_CALIBRATION), evidence.whole.delta[0]
    split = evidence.split.where(values > 0)
    if not (len(split.before) and len(split.after)):
        return None
    tested = contrast(np.log(values[split.rows, None]), split, constants.PRECISION)
    excess = tested.delta[0] * np.sign(step) - abs(step) / 2
    return None if -tested.margin(evidence.suspect_rate)[0] <= excess < 0 else bool(excess >= 0)


def _changed_labels(evidence: Evidence) -> list[str]:
    """Library versions and the like. One that differs from run to run, as a job's number does, is no clue."""
    runs, settings = evidence.data.figures.runs, evidence.settings
    (was, now), rows = (runs[row].labels for row in evidence.split.edge), evidence.split.rows
    skipped = (*_NOT_A_CAUSE, *settings.higher_is_better, *settings.lower_is_better)
    return [
        f"{key} {was.get(key, 'unset')} → {now.get(key, 'unset')}"
        for key in sorted(was.keys() | now.keys())
        if was.get(key) != now.get(key)
        and not any(matches(key, glob) for glob in skipped)
        and len({runs[row].labels.get(key) for row in rows}) <= max(2, len(rows) // 2)
    ]


def _describe(change: Change, evidence: Evidence, effect: Effect, found: Explanation) -> None:
    outcome, data, split, gauge = evidence.outcome, evidence.data, evidence.split, found.gauge
    change.direction = outcome.sign * (1 if effect.share > 0 else -1)
    change.effect, change.outcome_before, change.correlation = effect.share, evidence.unit, split.correlation
    change.gauge, change.scale = gauge, gauge.scale(data, split.before, split.after[-1])
    change.read(outcome, [*split.before.tolist(), *split.after.tolist()])
    before, after = np.split(np.array([each.value for each in change.readings]), [-len(split.after)])
    change.before, change.after = float(middle(before)), float(middle(after))
    change.gradual = bool(abs(after[0] - before[-1]) < constants.MOST * abs(change.after - change.before))
    wholes = data.raw(WHOLE_RUN, gauge.metric) / gauge.divisor(data) * change.scale
    change.whole = abs(float(np.nanmedian(wholes[split.before]))) or 1
    tested, unit = evidence.whole, change.whole
    if effect.components is not None:
        tested = evidence.net(effect.components)
        unit = evidence.unit / (outcome.exposure(split) if gauge.equal_work else 1)
    change.noise, change.p_value = float(tested.noise[0]) * unit, float(tested.p_values[0])
    change.cause, change.id = found.cause.value, _id(change, evidence, found)
    change.nodes = [data.figures.nodes[column].name for column in found.nodes]
    if found.nodes and gauge.place != WHOLE_RUN:
        definitions = data.figures.definition[[split.after[-1], split.before[-1]], found.nodes[0]]
        change.code = next(
            (lines[-1] for d in definitions if (lines := data.figures.definitions[d].code)), None
        )
    has_exact = change.comparable and (outcome.is_time or found.other_work)
    if has_exact and found.cause in _OF_A_GRAPH_BREAK and evidence.exact.new_graph_breaks:
        change.cause = Cause.GRAPH_BREAK.value
    change.reasons = [*(evidence.exact.words(found.nodes) if has_exact else ()), *_reasons(change, evidence)]
    change.echoes = _echoes(change, evidence) if outcome.node_metric else []


def _id(change: Change, evidence: Evidence, found: Explanation) -> str:
    subject = found.gauge.place.part or ID_SUBJECTS.get(change.outcome, change.outcome)
    if found.gauge.place == WHOLE_RUN and found.gauge.shown_metric == STEP:
        subject = "measured" if found.cause in EVERYWHERE else "period"
    run = evidence.data.figures.runs[evidence.split.after[0]]
    return finding_id(run.name, change.direction, f"{run.other_kind or ''}{subject}")


def _reasons(change: Change, evidence: Evidence) -> Iterator[str]:
    data, split, place = evidence.data, evidence.split, change.gauge.place
    was, now = (data.figures.steps[row] for row in (split.before[-1], split.after[-1]))
    if sizes := data.conditions[split.after[0]].batch_sizes:
        yield (
            f"the batch size went from {sizes[0]:g} to {sizes[1]:g}; times are scaled to the same "
            "number of examples"
        )
    if evidence.amount_of_work:
        yield f"the amount of work changed: the typical op does {split.ratio(data.work):.2g} times as much"
    if change.gauge.metric == UNTRACED:
        yield "measured on the steps that were not traced"
    calls = [
        sum(p["calls"] or 0 for p in step.parts if (p["name"], p["part"]) == place[1:]) for step in (was, now)
    ]
    if calls[0] != calls[1]:
        name = data.figures.spelling(place, split.after[-1])
        yield f"{name} went from {calls[0]:.3g} to {calls[1]:.3g} times a step"
    if evidence.outcome.is_time and now.waiting - was.waiting > evidence.settings.min_share * evidence.unit:
        yield f"the other ranks wait longest for {now.waited_for}"
    if change.cause == Cause.SLOWER_EVERYWHERE and _calibration_moved(evidence) is False:
        yield "the calibration benchmark took as long as before, so it is not the machine"
    if labels := _changed_labels(evidence):
        yield f"changed with it: {brief(labels)}"


def _effect_on_step(change: Change, evidence: Evidence) -> float:
    """That of the places, unless the step changed by clearly less, as when their ops run side by side."""
    measured = evidence.split.ratio(evidence.outcome.as_measured) - 1
    is_less = measured * change.effect > 0 and abs(measured) < abs(change.effect)
    is_clear = abs(change.effect - measured) > evidence.detectable_change * (1 + measured)
    return measured if is_less and is_clear else change.effect


def _echoes(change: Change, evidence: Evidence) -> list[Echo]:
    """The net effect on the whole, the place's other figures, and the other places that stand out."""
    outcome, figures, split, head = (
        evidence.outcome,
        evidence.data.figures,
        evidence.split,
        change.gauge.place,
    )
    # Memory is measured finely enough, and a peak does not follow the ops' requests in proportion.
    share = _effect_on_step(change, evidence) if outcome.is_time else evidence.whole_change
    echoes = {(WHOLE_RUN, outcome.metric): (evidence.unit, evidence.unit * (1 + share))}
    for metric in _ECHO_METRICS if head in figures.places and evidence.other_work.any() else ():
        before, after = map(float, split.levels(figures.values[metric][:, figures.places[head]].sum(axis=1)))
        if before and abs(after / before - 1) >= evidence.settings.min_change:
            echoes[head, metric] = before, after
    places, tested, nodes = list(outcome.places), evidence.places, outcome.node_gauge(split).metric
    for at in evidence.standing_out if change.gauge != evidence.whole_gauge else ():
        place, unit = (
            places[at],
            evidence.unit / (1 if places[at].view == "part" else outcome.exposure(split)),
        )
        if "*" not in place.name and place.name != head.part and (place.part or place.view != "part"):
            metric = STEP if place.part else nodes
            echoes.setdefault(
                (place, metric), (float(tested.before[at] * unit), float(tested.after[at] * unit))
            )
    echoes.pop((head, change.gauge.shown_metric), None)
    return [
        Echo(place.view, figures.spelling(place, split.after[-1]), metric, *levels, relative(*levels))
        for (place, metric), levels in echoes.items()
    ]
