"""What the nodes do differently after a split: ops, calls, shapes, types and devices."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..result import Row
from ..runs import brief
from . import constants
from .figures import Figures, Floats, Indices, Mask, shared_start
from .results import Cause
from .statistics import Split, middle

_DIFFERENCE_QUARTILE = 1.63  # the upper quartile of the distance between two standard normal variables
_ROUNDING = 1e-3  # of a mean over steps and devices
_EXAMPLES = 3
_FIGURES = ("run_count", "calls_error", "work", "work_error", "float_ops", "accelerator_exec_micros")
_CAUSES = (
    Cause.NEW_OPS, Cause.REMOVED_OPS, Cause.ANOTHER_DEVICE, Cause.CHANGED_DTYPE, Cause.MORE_CALLS,
    Cause.FEWER_CALLS, Cause.CHANGED_SHAPES,
)  # fmt: skip
_TOTALS = {
    "float_ops": "the float operations of a step",
    "run_count": "the calls of a step",
    "parameters": "the parameters",
}


@dataclass(frozen=True)
class ExactChanges:
    figures: Figures
    split: Split
    by_cause: dict[Cause, Mask]  # the nodes; each is under one cause at most

    @cached_property
    def nodes(self) -> Mask:
        return np.asarray(np.any(list(self.by_cause.values()), axis=0))

    def words(self, first: Sequence[int] | None = None) -> list[str]:
        """The differences that cost most, and the totals.

        For a finding, the nodes `first` lead. Otherwise each kind of difference has its example.
        """
        time = self.figures.op_time + self.figures.values["cpu_exec_micros"] * _ROUNDING
        before, after = self.split.levels(time)
        cost = abs(after - before) + _ROUNDING * (before + after)
        if first is not None:
            cost[list(first)] += cost.sum()
        alike: dict[tuple[Cause, str], list[int]] = defaultdict(list)
        for cause, mask in self.by_cause.items():
            for column in sorted(np.flatnonzero(mask).tolist(), key=lambda column: -cost[column]):
                alike[cause, self._difference(cause, column)].append(column)
        ranked = sorted(alike, key=lambda key: -cost[alike[key]].sum())
        examples = [] if first is not None else list({key[0]: key for key in reversed(ranked)}.values())
        shown = [key for at, key in enumerate(ranked) if at < _EXAMPLES or key in examples]
        lines = [self._line(*key, np.array(alike[key])) for key in shown]
        if rest := sum(len(alike[key]) for key in ranked if key not in shown):
            lines.append(f"{rest} more op{'s differ' if rest > 1 else ' differs'}")
        return [*self._compiler_lines(), *lines, *filter(None, map(self._total, _TOTALS))]

    @cached_property
    def new_graph_breaks(self) -> list[Row]:
        """Only if there are more than before, since a break that moves or is reworded is not new."""
        was, now = (self.figures.steps[row].graph_breaks for row in self.split.edge)
        known = {each["identity"] for each in was}
        return ([each for each in now if each["identity"] not in known] or now) * (len(now) > len(was))

    def _compiler_lines(self) -> Iterator[str]:
        was, now = (self.figures.steps[row] for row in self.split.edge)
        if was.graph_breaks and self.new_graph_breaks:
            yield f"the graph breaks went from {len(was.graph_breaks)} to {len(now.graph_breaks)}"
        for words in list(dict.fromkeys(each["words"] for each in self.new_graph_breaks))[:_EXAMPLES]:
            yield f"a graph break{words}" if was.graph_breaks else f"a new graph break{words}"
        if now.compiling_steps > max(self.figures.steps[row].compiling_steps for row in self.split.before):
            yield f"the steps that compile again went from {was.compiling_steps} to {now.compiling_steps}"
            yield from (f"a recompilation{each['words']}" for each in now.recompilations[:_EXAMPLES])

    def _total(self, metric: str) -> str | None:
        figure = self.figures.values[metric]
        errors = self.figures.values["calls_error" if metric == "run_count" else "work_error"]
        was, now = map(float, self.split.levels(figure.sum(axis=1)))
        noise = np.max(self.split.levels((figure * errors).sum(axis=1))) * (metric != "parameters")
        is_clear = abs(now - was) > max(_ROUNDING * was, constants.EXACT_ERRORS * noise)
        if metric == "float_ops":  # those within a CUDA graph are not counted, which is no change of them
            time = self.figures.op_time
            counted, whole = (self.split.levels(each.sum(axis=1)) for each in (time * (figure > 0), time))
            shares = counted[0] * whole[1], counted[1] * whole[0]
            is_clear &= bool(min(shares) >= constants.SOME * max(shares))
        if was and now and is_clear and (noise or self.nodes.any() or metric == "parameters"):
            return f"{_TOTALS[metric]} went from {_amount(was)} to {_amount(now)}"
        return None

    def _line(self, cause: Cause, difference: str, columns: Indices) -> str:
        ops = list(dict.fromkeys(self.figures.nodes[column].op for column in columns))
        named = ", ".join(ops[:_EXAMPLES]) + f" and {len(ops) - _EXAMPLES} more" * (len(ops) > _EXAMPLES)
        differences = [difference] * bool(difference)
        if cause is Cause.CHANGED_SHAPES:
            # A node shows the shapes of its largest call, which may now be another one, as in an optimizer.
            if difference and (self.figures.values["run_count"][self.split.after[-1], columns] > 1).all():
                differences = [f"largest {difference}"]
            for metric, what in (("float_ops", "float operations"), ("work", "data")):
                was, now = (
                    level.sum() for level in self.split.levels(self.figures.values[metric][:, columns])
                )
                if was and now:
                    differences += [f"{now / was:.3g} times the {what}"] * bool(
                        abs(now / was - 1) > _ROUNDING
                    )
                    break
        return f"{named}{self._layer(columns)}: {', '.join(differences) or 'other shapes'}"

    def _layer(self, columns: Indices) -> str:
        """The one that holds them all, but for the optimizer's and the unnamed ones."""
        names = self.figures.layer_names[self.split.after[-1]]
        layers = [names.get(layer, layer) for layer in (self.figures.nodes[each].layer for each in columns)]
        named = [layer for layer in layers if not layer.startswith("(")] or layers
        shared = "/".join(shared_start(layer.split("/") for layer in named))
        return f" in {shared}" if shared and shared != "(unnamed)" else ""

    def _difference(self, cause: Cause, column: int) -> str:
        figures, rows = self.figures, [self.split.before[-1], self.split.after[-1]]
        was, now = (figures.definitions[each] for each in figures.definition[rows, column])
        match cause:
            case Cause.NEW_OPS | Cause.REMOVED_OPS:
                return "new" if cause is Cause.NEW_OPS else "gone"
            case Cause.CHANGED_DTYPE:
                return f"{was.dtype} became {now.dtype}"
            case Cause.ANOTHER_DEVICE:
                on_accelerator = figures.values["accelerator_exec_micros"][rows[1], column]
                return f"moved to the {'accelerator' if on_accelerator else 'host'}"
            case Cause.MORE_CALLS | Cause.FEWER_CALLS:
                calls = map(float, self.split.levels(figures.values["run_count"][:, column]))
                return "from {:.4g} to {:.4g} calls a step".format(*calls)
        gone, came = (
            [s for s in one.shapes if s not in other.shapes] for one, other in ((was, now), (now, was))
        )
        if not (gone and came) or figures.values["work_error"][rows, column].any():
            return ""
        old, new = (brief(["×".join(map(str, shape)) for shape in shapes], 4) for shapes in (gone, came))
        return f"shape{'s' * (len(gone) > 1)} {old} became {new}"


def exact_changes(figures: Figures, split: Split, work: Floats) -> ExactChanges:
    """`work` is that of each run's typical op. Nodes whose work varies with the data are set against it."""
    rows, (before, after) = split.rows, split.stretches[-2:]
    by_cause = {cause: np.zeros(len(figures.nodes), bool) for cause in _CAUSES}
    columns = np.flatnonzero(figures.signatures[split.before[-1]] != figures.signatures[split.after[-1]])
    if not len(columns):
        return ExactChanges(figures, split, by_cause)
    cells, neighbours = np.ix_(rows, columns), np.delete(np.arange(len(rows) - 1), after.start - 1)
    values = {name: figures.values[name][cells] for name in _FIGURES}
    varies = values["work_error"].any(axis=0)

    def usual_step(steps: Floats) -> Floats:
        """The upper quartile of the distances between neighbours, so that a rare change is no noise."""
        ordered = np.sort(steps[neighbours], axis=0)
        return np.asarray(ordered[(len(ordered) - 1) * 3 // 4]) if len(ordered) else np.zeros(steps.shape[1])

    def moved(figure: Floats, errors: Floats) -> Floats:
        """The sign of each node's change, where that is far outside all that it has shown."""
        was, now = middle(figure[before]), middle(figure[after])
        within_runs = np.maximum(middle(errors[before]) * was, middle(errors[after]) * now)
        noise = np.maximum(usual_step(abs(np.diff(figure, axis=0))) / _DIFFERENCE_QUARTILE, within_runs)
        apart = (figure[after].min(axis=0) > figure[before].max(axis=0)) | (
            figure[after].max(axis=0) < figure[before].min(axis=0)
        )
        clear = abs(now - was) > np.maximum(constants.EXACT_ERRORS * noise, _ROUNDING * was)
        return np.asarray(np.sign(now - was) * (apart & clear))

    def replaced(trait: Indices) -> Mask:
        """Whether a trait that was steady has one new value. What only one side records is no change."""
        steady = (usual_step(np.diff(trait, axis=0) != 0) == 0) & (trait[after] == trait[-1]).all(axis=0)
        return np.asarray(
            steady & (trait[before] != trait[-1]).all(axis=0) & trait[[after.start - 1, -1]].all(axis=0)
        )

    calls = values["run_count"]
    more = moved(calls, values["calls_error"])
    device = (calls > 0) * (1 + (values["accelerator_exec_micros"] > 0))
    shapes = moved(values["work"] / np.where(varies, work[rows, None], 1), values["work_error"]) != 0
    for metric in ("float_ops", "work"):  # a figure that is newly known, or no longer
        shapes &= (values[metric][-1] > 0) == (values[metric][after.start - 1] > 0)
    if not varies.any():
        shapes |= replaced(figures.shapes[cells])
    candidates = {
        Cause.NEW_OPS: (more > 0) & ~calls[before].any(axis=0),
        Cause.REMOVED_OPS: (more < 0) & ~calls[after].any(axis=0),
        Cause.ANOTHER_DEVICE: replaced(device),
        Cause.CHANGED_DTYPE: replaced(figures.dtypes[cells]),
        Cause.MORE_CALLS: more > 0,
        Cause.FEWER_CALLS: more < 0,
        Cause.CHANGED_SHAPES: shapes,
    }
    taken = np.zeros(len(columns), bool)
    for cause in _CAUSES:
        by_cause[cause][columns], taken = candidates[cause] & ~taken, taken | candidates[cause]
    return ExactChanges(figures, split, by_cause)


def cause_of(changes: ExactChanges, rises: Floats) -> Cause | None:
    """The kind of change that accounts for the nodes' `rises`. None if those do the same work as before."""
    sums = {cause: float(rises[mask].sum()) for cause, mask in changes.by_cause.items()}
    total = sum(sums.values())
    if total <= max(constants.SOME * rises.sum(), 0):
        return None
    # Another type brings casts and other kernels with it, which are new ops.
    if sums[Cause.CHANGED_DTYPE] > constants.SOME * total / 2:
        return Cause.CHANGED_DTYPE
    # Ops that replace others count with what they cost more.
    replacing = max(Cause.NEW_OPS, Cause.REMOVED_OPS, key=sums.__getitem__)
    sums[replacing] = sums.pop(Cause.NEW_OPS) + sums.pop(Cause.REMOVED_OPS)
    return max(sums, key=sums.__getitem__)


def _amount(value: float) -> str:
    units = ((1e15, " P"), (1e12, " T"), (1e9, " G"), (1e6, " M"))
    size, unit = next((unit for unit in units if value >= unit[0]), (0, ""))
    return f"{value / size:.4g}{unit}" if size else f"{value:,.0f}"
