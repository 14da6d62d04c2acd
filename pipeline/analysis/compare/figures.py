"""The figures of some runs as matrices: one row for each run, and one column for each node or wait."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...schema import ROOT_NAME, Part
from ..database import Database
from ..result import Row
from .renames import layer_tree, newest_names
from .runs import Run

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

# The pairs of a node and a run that are read at once. Each query has a fixed cost; each pair takes memory.
_BATCH = 200_000
_LAYER_NUMBER = re.compile(r"[0-9]+(?=/|$)")


class Place(NamedTuple):
    view: str  # one of PLACE_VIEWS
    name: str
    part: str | None = None  # in the view `part`; `name` is then the part's own, or what fills it


WHOLE_RUN = Place("run", ROOT_NAME)


class Node(NamedTuple):
    """A row of sql/compare/nodes.sql."""

    layer: str
    phase: str
    op: str
    leaf: str
    waits: bool
    names: list[str]

    @property
    def name(self) -> str:
        """What its nodes' names share, with `*` where they differ. The figures do not tell them apart."""
        end = "".join(shared_start(name[::-1] for name in self.names))[::-1]
        start = "".join(shared_start(name.removesuffix(end) for name in self.names))
        return f"{start}*{end}" if self.names[1:] else end


def shared_start(sequences: Iterable[Sequence[str]]) -> list[str]:
    return [each[0] for each in takewhile(lambda each: len(set(each)) == 1, zip(*sequences, strict=False))]


class Definition(NamedTuple):
    """A row of sql/compare/definitions.sql."""

    shapes: list[list[int]]
    dtype: str
    code: list[str]


@dataclass(frozen=True)
class Step:
    """A row of sql/compare/step_figures.sql."""

    period: float | None = None
    spread: float | None = None
    peak: float | None = None
    visible: Row | None = None
    parts: list[Row] = field(default_factory=list)
    hosts: int = 0
    accelerators: int = 0
    ranks: int | None = None
    waited_for: str | None = None
    waiting: float = 0
    counted_steps: int = 0
    compiling_steps: int = 0
    graph_breaks: list[Row] = field(default_factory=list)
    recompilations: list[Row] = field(default_factory=list)


@dataclass
class Figures:
    runs: Sequence[Run]
    steps: list[Step]
    nodes: list[Node]  # under the layers' names in the newest run
    layer_names: list[dict[str, str]]  # for each run, its own names for those layers, where they differ
    values: dict[str, Floats]  # by the columns of sql/compare/keyed_figures.sql
    definition: Indices  # into `definitions`; 0 for a node that the run lacks
    definitions: list[Definition]

    @cached_property
    def on_accelerator(self) -> Mask:
        """For each run, whether it has accelerator time."""
        return np.asarray(self.values["accelerator_exec_micros"].any(axis=1))

    @cached_property
    def op_time(self) -> Floats:
        """The accelerator's time, or the host's in a run without one. Waits are left to the step's parts."""
        time = np.where(
            self.on_accelerator[:, None],
            self.values["accelerator_exec_micros"],
            self.values["cpu_exec_micros"],
        )
        has_parts = np.array([bool(step.parts) for step in self.steps])
        return np.where(has_parts[:, None] & np.array([node.waits for node in self.nodes], bool), 0, time)

    @cached_property
    def period(self) -> Floats:
        return np.array([step.period or math.nan for step in self.steps])

    @cached_property
    def compute(self) -> Floats:
        """The part of the period in which ops ran."""
        return np.where(
            [bool(step.parts) for step in self.steps],
            [sum(p["micros"] for p in step.parts if p["part"] == Part.COMPUTE) for step in self.steps],
            np.fmin(self.period, self.op_time.sum(axis=1)),
        )

    @cached_property
    def waits(self) -> dict[Place, Floats]:
        """What else fills the period, by name. A run without parts has one wait, in no part."""
        waits: dict[Place, Floats] = defaultdict(lambda: np.zeros(len(self.runs)))
        for row, step in enumerate(self.steps):
            for part in step.parts:
                if part["part"] != Part.COMPUTE:
                    waits[Place("part", part["name"] or "", part["part"])][row] += part["micros"]
            if step.period and not step.parts:
                waits[Place("part", "other")][row] = step.period - self.compute[row]
        return dict(sorted(waits.items()))

    def _trait(self, name: str) -> Indices:
        """A number for each run and node that stands for its `shapes` or its `dtype`; 0 if it has none."""
        numbers = {"": 0, "[]": 0}
        coded = [numbers.setdefault(str(getattr(each, name)), len(numbers)) for each in self.definitions]
        return np.array(coded, np.intp)[self.definition]

    @cached_property
    def shapes(self) -> Indices:
        return self._trait("shapes")

    @cached_property
    def dtypes(self) -> Indices:
        """An op that only moves data has no type of its own if it moves several."""
        mixed = np.array(["," in each.dtype for each in self.definitions])[self.definition]
        return np.where(mixed & (self.values["float_ops"] == 0), 0, self._trait("dtype"))

    @cached_property
    def signatures(self) -> Floats:
        """A number for each run and node that changes with its calls, work, shapes, type or device."""
        traits = (
            np.log1p(self.values["run_count"]), np.log1p(self.values["work"]), self.shapes, self.dtypes,
            self.values["accelerator_exec_micros"] > 0,
        )  # fmt: skip
        return np.asarray(
            sum(trait * math.sqrt(prime) for trait, prime in zip(traits, (2, 3, 5, 7, 11), strict=True))
        ).round(9)

    @cached_property
    def code(self) -> list[list[str]]:
        """Each node's lines in the newest run that has it, so that lines that only move change nothing."""
        newest = len(self.runs) - 1 - (self.definition[::-1] > 0).argmax(axis=0)
        return [self.definitions[each].code for each in self.definition[newest, np.arange(len(self.nodes))]]

    @cached_property
    def places(self) -> dict[Place, Indices]:
        """The nodes of the whole run, of each op type, line of code and layer, and of layers such as
        `block*/attention`, which stand for the same layer in each of several blocks.
        """
        members, spellings = defaultdict(list), defaultdict(set)
        for column, node in enumerate(self.nodes):
            pieces = node.layer.split("/")
            layers = ["/".join(pieces[:depth]) for depth in range(1, len(pieces) + 1)]
            patterns = [_LAYER_NUMBER.sub("*", layer) for layer in layers]
            for layer, pattern in zip(layers, patterns, strict=True):
                spellings[pattern].add(layer)
            for place in (
                WHOLE_RUN,
                Place("op", node.op),
                *(Place("scope", name) for name in dict.fromkeys(layers + patterns)),
                *(Place("code", line) for line in dict.fromkeys(self.code[column])),
            ):
                members[place].append(column)
        lone = {Place("scope", name) for name, its in spellings.items() if len(its) == 1 and name not in its}
        return {place: np.array(columns) for place, columns in members.items() if place not in lone}

    def spelling(self, place: Place, row: int) -> str:
        """What the place is called in one run: layers are renamed, and lines of code move."""
        if place.view == "part":
            parts = self.steps[row].parts
            labels = (p["label"] for p in parts if (p["part"], p["name"]) == (place.part, place.name))
            return next(labels, place.name.replace("_", " ") if place.name == place.part else place.name)
        if place.view == "code" and place in self.places:
            column = self.places[place][0]
            then, now = self.definitions[self.definition[row, column]].code, self.code[column]
            return then[now.index(place.name)] if len(then) == len(now) else place.name
        return self.layer_names[row].get(place.name, place.name) if place.view == "scope" else place.name

    def place_spelt(self, spelt: Place, row: int) -> Place:
        """The reverse of `spelling`."""
        alike = (p for p in self.places if p.view == spelt.view)
        return next((place for place in alike if self.spelling(place, row) == spelt.name), spelt)


def read_figures(db: Database, groups: Sequence[Sequence[Run]], code: str | None = None) -> Iterator[Figures]:
    """The figures of each group of runs. `code` is a line of a library that is to be a place, too."""
    batch: list[Sequence[Run]] = []
    for at, group in enumerate(groups, 1):
        batch.append(group)
        runs = {run.run_id: run for its in batch for run in its}.values()
        if at < len(groups) and sum(run.node_count for run in runs) < _BATCH:
            continue
        db.narrow([vars(run) for run in runs])
        nodes = [Node(*map(row.__getitem__, Node._fields)) for row in db.rows("compare/nodes")]
        defined = db.rows("compare/definitions", code=code)
        definitions = [
            Definition([], "", []),
            *(Definition(d["shapes"], d["dtype"], d["code"]) for d in defined),
        ]
        steps = {row.pop("run_id"): Step(**row) for row in db.rows("compare/step_figures")}
        db.run("compare/keyed_figures", run_ids=[run.run_id for run in runs if not run.flaw])
        columns = db.connection.table("keyed_figures").fetchnumpy()
        for its in batch:
            yield _figures(its, [steps.get(run.run_id, Step()) for run in its], nodes, definitions, columns)
        batch = []


def _figures(
    runs: Sequence[Run], steps: list[Step], keys: list[Node], definitions: list[Definition], columns: Any
) -> Figures:
    ids = np.array([run.run_id for run in runs])
    own = np.flatnonzero(np.isin(columns["run_id"], ids))
    by_id = np.argsort(ids)
    rows = by_id[np.searchsorted(ids, columns["run_id"][own], sorter=by_id)]
    used, key_columns = np.unique(columns["node_key"][own], return_inverse=True)
    keys = [keys[key] for key in used]
    time = np.full((len(runs), len(keys)), math.nan)
    time[rows, key_columns] = (columns["cpu_exec_micros"] + columns["accelerator_exec_micros"])[own]
    renamed = _renamed_layers(keys, time)

    # A node's column is that of its key under the newest name of its layer.
    nodes: dict[tuple[str, ...], tuple[int, Node]] = {}
    column_of_key = np.zeros(time.shape, np.intp)
    present = ~np.isnan(time)
    for names in reversed({id(names): names for names in renamed}.values()):
        its_rows = np.array([each is names for each in renamed])
        for key in np.flatnonzero(present[its_rows].any(axis=0)):
            node = keys[key]._replace(layer=names.get(keys[key].layer, keys[key].layer))
            column_of_key[its_rows, key] = nodes.setdefault(node[:4], (len(nodes), node))[0]
    cells = rows, column_of_key[rows, key_columns]

    def matrix(values: NDArray[Any]) -> NDArray[Any]:
        filled = np.zeros((len(runs), len(nodes)), values.dtype)
        filled[cells] = values[own]
        return filled

    return Figures(
        runs,
        steps,
        [node for _, node in nodes.values()],
        [{new: old for old, new in names.items()} for names in renamed],
        {name: matrix(values) for name, values in columns.items() if values.dtype.kind == "f"},
        matrix(columns["definition"] + 1),
        definitions,
    )


def _renamed_layers(keys: list[Node], time: Floats) -> list[dict[str, str]]:
    """For each run, the newest names of its layers. `time` is NaN for a key that a run lacks."""
    layers = np.unique([key.layer for key in keys], return_inverse=True)[1]
    present = ~np.isnan(time)

    def tree(row: int) -> Any:
        return layer_tree((keys[k].layer, keys[k].op, time[row, k]) for k in np.flatnonzero(present[row]))

    renamed: list[dict[str, str]] = []
    names: dict[str, str] = {}
    later = None
    for row in reversed(range(len(time))):
        if present[row].any():
            if later is not None and set(layers[present[row]].tolist()) != set(
                layers[present[later]].tolist()
            ):
                names = newest_names(tree(row), tree(later), names)
            later = row
        renamed.append(names)
    return renamed[::-1]
