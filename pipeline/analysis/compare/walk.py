"""Goes through a history run by run: looks for a new change, and tests the open ones again."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from . import constants
from .assess import assess
from .change import Change
from .conditions import sees_more, unlike_peaks
from .effect import Evidence
from .figures import Floats, Indices
from .measurements import PEAK, UNTRACED, Measurements
from .outcomes import Outcome, families
from .settings import Settings
from .statistics import Split, contrast, middle


@dataclass
class Walk:
    data: Measurements
    outcomes: list[Outcome]
    settings: Settings
    changes: list[Change]  # so far, by their first runs

    def advance(self, row: int) -> None:
        for outcome in self.outcomes:
            if math.isfinite(outcome.whole[row]):
                self._advance(outcome, row, int(self.data.numbers[row]))

    def evidence(self, outcome: Outcome, start: int, row: int) -> Evidence | None:
        """For the runs from the number `start` up to `row`, against those since the change before them."""
        numbers = self.data.numbers[: row + 1]
        starts = [0, *(change.start for change in self._splits(outcome) if change.start < start)]
        are_first = (numbers >= starts[-1]) & (numbers < starts[-1] + constants.FIRST_RUNS)
        are_recent = numbers >= numbers[row] - constants.WINDOW_RUNS
        rows = np.flatnonzero((are_first | are_recent) & np.isfinite(outcome.whole[: row + 1]))
        if outcome.metric == PEAK:
            # Where an earlier run saw the same memory as this one, later ones that did not are left out.
            steps = self.data.figures.steps
            pairs = ((steps[each], steps[row]) for each in rows)
            is_alike = np.array([not (sees_more(a, b) or sees_more(b, a)) for a, b in pairs], bool)
            odd = rows[~is_alike & np.logical_or.accumulate(is_alike)]
            if start in numbers[odd]:
                return None
            rows, starts = np.setdiff1d(rows, odd), [each for each in starts if each not in numbers[odd]]
        *earlier, before, after = np.split(rows, np.searchsorted(numbers[rows], [*starts[1:], start]))
        if not (len(before) and len(after)):
            return None
        split = self.data.with_correlation(Split(before, after, [its for its in earlier if len(its)]))
        return Evidence(outcome, split, self.settings, families(self.outcomes, row), is_history=True)

    def _splits(self, outcome: Outcome) -> list[Change]:
        return [change for change in self.changes if change.outcome == outcome.metric and change.splits]

    def _advance(self, outcome: Outcome, row: int, number: int) -> None:
        # A suspect is found afresh each night.
        suspects = [
            c for c in self.changes if c.outcome == outcome.metric and not c.splits and c.ended is None
        ]
        self.changes[:] = [change for change in self.changes if change not in suspects]
        recent = None
        for change in self._splits(outcome):
            recent = change if number - change.start < constants.RECENT_RUNS else None
            if change.is_open and (change.direction > 0 or recent):
                change.read(outcome, [row])
        if recent and self._went_away(recent, number):
            recent.ended, recent.mended, recent.splits, recent = number, True, False, None
        if new := self._search(outcome, row, number):
            self._add(new, suspects)
        if recent and recent.ended is None and not (new and new.splits):
            self._assess_again(recent, self.evidence(outcome, recent.start, row))
        splits = self._splits(outcome)
        for at, change in reversed(list(enumerate(splits))):
            if (
                change.is_open
                and change.direction > 0
                and change.found < number == change.readings[-1].number
            ):
                self._test_again(change, splits[at + 1 :], outcome.sign)

    def _search(self, outcome: Outcome, row: int, number: int) -> Change | None:
        if outcome.is_constant(row) or not (tonight := self.evidence(outcome, number, row)):
            return None
        figures, (last, _) = self.data.figures, tonight.split.edge
        is_alike = (figures.signatures[last] == figures.signatures[row]).all()
        is_alike &= figures.runs[last].read_by == figures.runs[row].read_by
        is_alike &= not (outcome.metric == PEAK and unlike_peaks(figures.steps[last], figures.steps[row]))
        found = [] if is_alike and not self.data.conditions[row].batch_sizes else [assess(tonight)]
        for start in () if found and found[0].splits else dict.fromkeys(_likely_starts(tonight)):
            if evidence := self.evidence(outcome, int(self.data.numbers[start]), row):
                found.append(assess(evidence))
        found = [change for change in found if change.direction or change.splits]
        return max(
            found, key=lambda change: (change.splits, change.direction > 0, -change.p_value), default=None
        )

    def _add(self, new: Change, suspects: list[Change]) -> None:
        """It has the id of what it was on the night before, or of what its run did to another outcome."""
        alike = [
            *(c for c in suspects if new.start <= c.found),
            *(c for c in self.changes if c.start == new.start),
        ]
        new.id = next((change.id for change in alike if change.direction == new.direction), new.id)
        self._end_undone_improvements(new)
        others = [c for c in self.changes if not (c.id and (c.outcome, c.id) == (new.outcome, new.id))]
        self.changes[:] = sorted([*others, new], key=lambda change: change.start)

    def _end_undone_improvements(self, new: Change) -> None:
        for old in self.changes if new.kind == "regression" else ():
            if old.is_open and old.direction < 0 and old.gauge[:2] == new.gauge[:2]:
                old.ended = new.found

    def _assess_again(self, change: Change, evidence: Evidence | None) -> None:
        """More runs may confirm a recent change, or place it better."""
        if not evidence or change.moved:
            return
        again = assess(evidence)
        alike = (c for c in (change, *self.changes) if c.start == change.start)
        again.id = next((c.id for c in alike if c.direction == again.direction), again.id)
        if not change.confirmed or (again.confirmed and again.direction == change.direction):
            again.splits, again.found = True, change.found if change.confirmed else again.found
            vars(change).update(vars(again))
            self._end_undone_improvements(change)

    def _went_away(self, change: Change, number: int) -> bool:
        """Whether the newest run is back at the old level, and the change rested on measurements alone."""
        if (
            not change.is_open
            or change.explained
            or not change.comparable
            or change.readings[-1].number < number
        ):
            return False
        size = change.after - change.before
        left = (change.readings[-1].value - change.before) * math.copysign(1, size)
        slight = max(constants.EXACT_ERRORS * change.noise, self.settings.min_change * abs(change.before))
        was = middle(np.array([each.total for each in change.readings if each.number < change.start]))
        left_in_total = (change.readings[-1].total - was) * math.copysign(1, change.effect)
        has_moved = left_in_total >= max(abs(change.effect) / 2, 2 * self.settings.min_change) * abs(was)
        return left < min(constants.SOME * abs(size), slight) and not has_moved

    def _test_again(self, change: Change, later: list[Change], sign: int) -> None:
        """Sets the newest runs against those before the change, less what later regressions have added.

        It reads only the change's own readings, so it does not need the runs to be in the store.
        """
        numbers = [each.number for each in change.readings]
        values = np.array([(each.value, each.total) for each in change.readings])
        cuts = np.searchsorted(numbers, [change.start, *(each.start for each in later)])
        before, first, *stretches = np.split(np.arange(len(numbers)), cuts)
        last = first
        for its, rows in zip(later, stretches, strict=True):
            if len(rows) and ((its.is_open and its.direction > 0) or not its.comparable):
                values[rows[0] :] -= middle(values[rows]) - middle(values[last])
            last = rows if len(rows) else last
        split = Split(before, last[-2 * constants.FIRST_RUNS :], correlation=change.correlation)
        level, total = abs(middle(values[before]))
        noise = np.array([change.noise, max(change.noise / change.whole, constants.PRECISION) * total])
        tested = contrast(values[split.rows], split, noise, floor=noise)
        left, is_sure = tested.delta * sign, tested.p_values <= self.settings.false_discovery_rate
        half = abs(middle(values[first, 0]) - tested.before[0] if later else change.after - change.before) / 2
        material = max(self.settings.min_change * level, self.settings.min_share * change.whole)
        is_left_in_total = (
            is_sure[1] and left[1] >= min(abs(change.effect) / 2, self.settings.min_change) * total
        )
        if is_sure[0] and left[0] >= min(material, half):
            change.resize(float(tested.before[0]), float(tested.after[0]))
        elif is_left_in_total and not change.moved:
            change.follow_the_whole(float(total))
            change.before, change.after = float(total * change.scale), float(tested.after[1] * change.scale)
        elif not change.explained or (left[0] < half and (later or len(last) >= constants.RECENT_RUNS)):
            change.ended, change.mended = numbers[-1], bool(left[0] < half)
            change.splits = bool(later) or numbers[-1] - change.start >= constants.RECENT_RUNS


def _likely_starts(tonight: Evidence) -> Iterator[int]:
    """The rows at which the whole, the work and the places furthest off may have left their level."""
    outcome, data, settings = tonight.outcome, tonight.data, tonight.settings
    split = Split(tonight.split.before, tonight.split.after)
    whole = data.label(UNTRACED) / data.batch if tonight.untraced else outcome.whole
    yield from _starts(whole[:, None], split.where(np.isfinite(whole)).rows, tonight.least_change)
    if outcome.is_time and np.ptp(data.work[split.rows]):
        yield from _starts(data.work[:, None], split.rows, settings.min_change)
    if outcome.node_metric:
        costs = (
            outcome.place_values[split.rows] * outcome.factors(split)[:, outcome.first_members] / tonight.unit
        )
        least = max(settings.min_share, tonight.disturbance)
        yield from (
            split.rows[at] for at in _starts(costs, np.arange(len(costs)), settings.min_change, least)
        )


def _starts(values: Floats, rows: Indices, min_change: float, least: float = 0) -> Iterator[int]:
    """Fits two levels to each column by least absolute distance: that of its first rows, and that of its last
    row or its last few. Gives the row at which the best fit of a rise changes level, and that of a fall.
    """
    values = values[rows]
    old = middle(values[:-1][: constants.FIRST_RUNS])
    material = np.maximum(min_change * abs(old), least)
    for new in (values[-1], middle(values[-constants.LASTING_RUNS :])):
        for off in (new - old > material, old - new > material):
            if off.any():
                its = values[:, off]
                nearer = (abs(its - old[off]) - abs(its - new[off]))[:0:-1].cumsum(axis=0)[::-1]
                noise = middle(abs(np.diff(its, axis=0))) + np.maximum(
                    least, constants.PRECISION * abs(new - old)[off]
                )
                yield int(rows[1 + (nearer / noise).max(axis=1).argmax()])
