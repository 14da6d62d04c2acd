"""The figures of some runs, with the conditions under which they were taken."""

from __future__ import annotations

import math
from dataclasses import replace
from statistics import median
from typing import NamedTuple

import numpy as np

from ...schema import TIME_FIGURES, Part
from . import constants
from .conditions import Conditions
from .figures import Figures, Floats, Indices, Place
from .statistics import Split, middle

STEP, PEAK, HOST_TIME = "step_micros", "peak_bytes_in_use", "cpu_exec_micros"
UNTRACED = "untraced_period_micros"  # the label in which `capture` times the steps that it does not trace


class Measurements:
    """Each array has one value for each run."""

    def __init__(self, figures: Figures, conditions: list[Conditions]) -> None:
        self.figures, self.conditions = figures, conditions
        self.numbers = np.array([each.number for each in conditions])
        self.slowness, self.work, self.batch = np.array(
            [(c.slowness, c.work, c.batch) for c in conditions], float
        ).T
        self.usable = np.array([not each.flaw for each in conditions])
        self.labels: dict[str, Floats] = {}  # the numeric ones that have been asked for
        time, errors = figures.op_time, figures.values["work_error"]
        self.work_error = (errors * time).sum(axis=1) / np.where(time.any(axis=1), time.sum(axis=1), 1)

    def label(self, name: str) -> Floats:
        if name not in self.labels:
            self.labels[name] = np.array([run.number(name) for run in self.figures.runs])
        return self.labels[name]

    def time_metric(self, row: int) -> str:
        return "accelerator_exec_micros" if self.figures.on_accelerator[row] else "exec_micros"

    def of_nodes(self, metric: str) -> Floats:
        is_op_time = metric in ("exec_micros", "accelerator_exec_micros")
        return self.figures.op_time if is_op_time else self.figures.values[metric]

    def raw(self, place: Place, metric: str) -> Floats:
        """As measured. NaN for a run that does not give it."""
        figures = self.figures
        if metric == PEAK:
            is_whole = [each.flaw in (None, "has no steps") for each in self.conditions]
            return np.where(is_whole, [step.peak or math.nan for step in figures.steps], math.nan)
        if metric == STEP and place.part not in (None, Part.COMPUTE):
            waits = (its for wait, its in figures.waits.items() if wait == place or wait.part == place.name)
            values = sum(waits, figures.period * 0)
        elif metric == STEP:
            values = figures.compute if place.part else figures.period
        elif metric == "exec_micros" or metric in figures.values:
            nodes = self.of_nodes(metric)
            values = np.where(
                nodes.any(axis=1), nodes[:, figures.places.get(place, [])].sum(axis=1), math.nan
            )
        else:
            return self.label(metric)
        return np.where(self.usable, values, math.nan)

    def is_linked(self, split: Split) -> bool:
        """Whether the machine's speed is known across the split."""
        return all(self.conditions[row].linked for row in (*split.before[1:], *split.after))

    def roughness(self, split: Split) -> float | None:
        known = [each for row in split.rows.tolist() if (each := self.conditions[row].roughness) is not None]
        return median(known) if known else None

    def sharing(self, split: Split) -> float:
        """From 0 on a machine of the job's own to 1 on a shared one, or where that is unknown."""
        roughness = self.roughness(split)
        return 1 if roughness is None else min(roughness / constants.SHARED_ROUGHNESS, 1) ** 2

    def with_correlation(self, split: Split) -> Split:
        """For sides that ran one after the other, and so may have met another state of the machine."""
        return replace(split, correlation=constants.CORRELATION * self.sharing(split))


class Gauge(NamedTuple):
    """One figure of one place, followed from run to run."""

    place: Place
    metric: str
    adjusted: bool = False  # whether the machine's speed is taken out
    equal_work: bool = False  # whether the work that varies with the data is

    @property
    def shown_metric(self) -> str:
        return STEP if self.metric == UNTRACED else self.metric

    def divisor(self, data: Measurements) -> Floats:
        """Times are always for one example."""
        batch = data.batch ** (self.shown_metric in (*TIME_FIGURES, STEP))
        return np.asarray(batch * (data.slowness / data.work) ** self.adjusted * data.work**self.equal_work)

    def scale(self, data: Measurements, usual: Indices, newest: int) -> float:
        """What undoes `divisor`: for the machine and work of the `usual` rows, and the batch of another."""
        batch = Gauge(self.place, self.metric).divisor(data)
        return float(middle((self.divisor(data) / batch)[usual]) * batch[newest])
