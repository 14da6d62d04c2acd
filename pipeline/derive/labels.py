"""Spans of time, each labelled with the part of a step that it fills and the name under which it does."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Integers, Mask, for_distinct, joined, mask_of, narrow
from ..arrays.spans import Intervals, union
from ..schema import Category, Part


class Label(NamedTuple):
    part: Part
    name: str | None = None  # the same from run to run: no ids, counters or line numbers
    category: Category | None = None
    line: int | None = None  # of a Python function


COMPUTE = Label(Part.COMPUTE)
FUNCTION_DISPATCH = Label(Part.FRAMEWORK, "function dispatch", Category.FUNCTION)
EAGER_DISPATCH = Label(Part.FRAMEWORK, "eager dispatch", Category.OP)
OTHER_FRAMEWORK = Label(Part.FRAMEWORK, "other framework code", Category.FRAMEWORK)
IN_MODULES = Label(Part.HOST_CODE, "host code in the model", Category.MODULE)
WITHIN_STEPS = Label(Part.HOST_CODE, "host code within steps")
BETWEEN_STEPS = Label(Part.HOST_CODE, "host code between steps")


@dataclass(frozen=True)
class Spans:
    """In any order, and they may overlap. Each array has one item for each of them."""

    labels: Sequence[Label]
    label: Integers  # a place in `labels`
    start: Integers  # in picoseconds
    end: Integers

    def __len__(self) -> int:
        return len(self.label)

    def take(self, rows: Integers | Mask) -> Spans:
        if rows.dtype == bool and rows.all():
            return self
        return Spans(self.labels, self.label[rows], self.start[rows], self.end[rows])

    def where(self, test: Callable[[Label], object]) -> Mask:
        return mask_of(test, self.labels)[self.label]

    def union(self) -> Intervals:
        return union(self.start, self.end)

    def of(self, *parts: Part) -> Spans:
        if not any(label.part in parts for label in self.labels):
            return self.take(np.zeros(0, np.int64))
        return self.take(self.where(lambda label: label.part in parts))


def labelled(
    start: Integers, end: Integers, columns: Sequence[Integers], make: Callable[..., Label | None]
) -> Spans:
    """Calls `make` once with each distinct row of `columns`, and keeps the spans that get a label."""
    made, codes = for_distinct(make, *columns)
    places = {label: place for place, label in enumerate(dict.fromkeys(filter(None, made)))}
    label = narrow(np.array([places[label] if label else -1 for label in made], np.int64))[codes]
    return Spans(list(places), label, start, end).take(label >= 0)


def alike(label: Label, start: Integers, end: Integers) -> Spans:
    return Spans([label], np.zeros(len(start), np.int8), start, end)


def together(*parts: Spans) -> Spans:
    labels = list(dict.fromkeys(label for part in parts for label in part.labels))
    places = {label: place for place, label in enumerate(labels)}
    own = [np.array([places[label] for label in part.labels], np.int32)[part.label] for part in parts]
    start, end = joined([part.start for part in parts]), joined([part.end for part in parts])
    return Spans(labels, joined(own, np.int32), start, end)
