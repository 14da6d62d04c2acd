"""Steps for a trace of text generation that marks none: one for each token."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from ..arrays import Integers, integers, pick, sums
from ..readers.events import Events
from ..schema import Category, FlowKind, StepKind
from .loop import CALLS, Loop
from .steps import KINDS, Steps

_EMBEDS, _MULTIPLIES, _CHOOSES, _APPENDS = (
    re.compile(rf"(\w+::)?({names})")
    for names in ("embedding", r"\w*linear\w*|matmul|\w*mm", "argmax|multinomial|topk", "cat|concat")
)
_PREFILL_WORK = 1.5  # times the float operations of the step after it


def token_steps(events: Events, loop: Loop) -> Steps | None:
    """Each embeds its input, runs the model, and after the last product chooses a token and appends it.

    A prefill does more arithmetic than the next step. Without shapes, it is a step to which other calls lead
    than to most, since a new prompt is prepared first.
    """
    calls = loop.calls[events.has(*CALLS)[loop.calls]]

    def places(pattern: re.Pattern[str]) -> Integers:
        return np.flatnonzero(events.named(calls, pattern.fullmatch))

    def following(pattern: re.Pattern[str], after: Integers) -> Integers:
        found = np.append(places(pattern), [len(calls)])
        return found[np.searchsorted(found, after)]

    embeddings, products = places(_EMBEDS), places(_MULTIPLIES)
    if not len(embeddings) or FlowKind.BACKWARD in events.flows.kind:
        return None
    stops = np.append(embeddings[1:], [len(calls)])
    last_product = pick(products, np.searchsorted(products, stops) - 1)
    appended = following(_APPENDS, following(_CHOOSES, last_product))
    ends = np.flatnonzero((last_product > embeddings) & (appended < stops))
    if len(ends) < 2:
        return None
    first, last = embeddings[np.append([0], ends[:-1] + 1)], appended[ends]
    start = events.start[calls[first]]
    fetched = np.searchsorted(start, events.start[events.rows(Category.INPUT)])
    if 2 * len(np.unique(fetched)) > len(start):  # each reads a batch: these are predictions, not tokens
        return None
    steps = Steps(np.arange(len(start)), start, np.append(start[1:], events.end[calls[last[-1:]]]))

    lead = first - np.append([-1], last[:-1])
    is_prefill = lead != np.bincount(lead[1:]).argmax()
    if "float_ops" in events.details:
        site = events.sources(FlowKind.LAUNCH)
        step = steps.at(np.where(site >= 0, events.start[site], events.start))
        work = sums(step + 1, integers(events.details["float_ops"]), len(steps) + 1)[1:]
        is_prefill = np.append(work[:-1] > _PREFILL_WORK * work[1:], [False]) if work.all() else is_prefill
    kind = np.where(is_prefill, KINDS.index(StepKind.PREFILL), KINDS.index(StepKind.DECODE))
    ends_request = np.append(is_prefill[1:], [True])
    return replace(steps, kind=kind, end=np.where(ends_request, events.end[calls[last]], steps.end))
