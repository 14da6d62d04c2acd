"""The kind of each step, from its marker or from what runs in it; and validation that no marker covers."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from ..arrays import Integers, distinct, joined
from ..arrays.spans import parents
from ..readers.events import Events
from ..schema import Category, FlowKind, StepKind
from .loop import Loop
from .steps import KINDS, UNKNOWN, Steps, assign_steps, marker_kinds

_TRAIN, _VALIDATION = KINDS.index(StepKind.TRAIN), KINDS.index(StepKind.VALIDATION)
_FORWARD_OPS = 0.5  # for each gradient of a training step; a step that replays a CUDA graph has fewer
# Keras 3 on TensorFlow gives its training and its test function one name, which may have a number added.
_TEST_FUNCTION = re.compile(
    r"_?(test|eval|val|valid|validation)_(step|function)|(one|multi)_step_on_(data|iterator)( \([0-9]+\))?"
)


def with_kinds(events: Events, loop: Loop, steps: Steps, step: Integers) -> tuple[Steps, Integers, list[str]]:
    """The steps with their kinds, each slice's step, and notes."""
    kind = steps.kind.copy()
    markers = events.rows(Category.STEP)
    markers = markers[step[markers] >= 0]
    markers = markers[np.argsort(events.length(markers), kind="stable")]  # the outermost is written last
    told = marker_kinds(events, markers)
    kind[step[markers[told != UNKNOWN]]] = told[told != UNKNOWN]

    guessed = _by_backward_pass(events, steps, step)
    guesses_validation = bool((guessed[kind == UNKNOWN] == _VALIDATION).any())
    notes = ["Steps without a backward pass are taken for validation."] * guesses_validation
    steps = replace(steps, kind=np.where(kind == UNKNOWN, guessed, kind))
    return *_with_test_calls(events, loop, steps, step), notes


def _by_backward_pass(events: Events, steps: Steps, step: Integers) -> Integers:
    """A step with one trains. Among such, one that runs the model without it validates."""

    def counts(rows: Integers) -> Integers:
        return np.bincount(step[rows] + 1, minlength=len(steps) + 1)[1:]

    gradients = counts(events.flows.target[events.flows.kind == FlowKind.BACKWARD])
    trains = gradients + counts(events.rows(Category.OPTIMIZER)) > 0
    if not gradients.any():
        return np.where(trains, _TRAIN, UNKNOWN)
    ops = counts(events.rows(Category.OP, Category.COMPILED_OP))
    validates = ~trains & (ops > _FORWARD_OPS * np.median(gradients[gradients > 0]))
    order = np.argsort(steps.start, kind="stable")
    if validates[order[-1]] and trains[order[-2]]:  # the trace may have ended before its backward pass
        validates[order[-1]] = False
    return np.select([trains, validates], [_TRAIN, _VALIDATION], UNKNOWN)


def _with_test_calls(events: Events, loop: Loop, steps: Steps, step: Integers) -> tuple[Steps, Integers]:
    """Each call of a test function between two consecutive steps is one too, if it runs fewer ops."""
    rows = events.rows(Category.FUNCTION, Category.COMPILATION)
    rows = rows[loop.holds[rows] & (step[rows] < 0)]
    rows = rows[events.named(rows, _TEST_FUNCTION.fullmatch)]
    rows = rows[parents(events.track[rows], events.start[rows], events.end[rows]) < 0]
    rows = rows[np.argsort(events.start[rows], kind="stable")]
    order = np.argsort(steps.start, kind="stable")
    after = np.searchsorted(steps.start[order], events.start[rows])
    rows = rows[np.concatenate([[False], np.diff(steps.number[order]) == 1, [False]])[after]]
    if not len(rows):
        return steps, step
    more = Steps(
        joined([steps.number, np.arange(len(rows))]),
        joined([steps.start, events.start[rows]]),
        joined([steps.end, events.end[rows]]),
        kind=joined([steps.kind, np.full(len(rows), _VALIDATION)]),
    )
    found = np.where(step < 0, assign_steps(events, more, step.copy(), events.track[rows]), step)

    def fewest_nodes(chosen: range) -> float:
        own = np.flatnonzero((found >= chosen.start) & (found < chosen.stop) & (events.node >= 0))
        each = np.bincount(found[own[distinct(found[own], events.node[own])[1]]], minlength=chosen.stop)
        return float(each[chosen.start :].min())

    is_smaller = fewest_nodes(range(len(steps), len(more))) < fewest_nodes(range(len(steps)))
    return (more, found) if is_smaller else (steps, step)


def settled(kinds: list[Integers]) -> list[Integers]:
    """The kinds of a run's recordings. A step that shows none is of the main kind.

    That is training, if only validation and checkpoints are told apart from it.
    """
    known = sorted(set(joined(kinds).tolist()) - {UNKNOWN})
    main = UNKNOWN if not known else known[0] if known[0] < UNKNOWN else _TRAIN
    return [np.where(own == UNKNOWN, main, own) for own in kinds]
