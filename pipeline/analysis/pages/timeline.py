"""The timeline of a run's page: a few of its steps, each with its tracks and its critical path."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..critical_path import CriticalPath, critical_paths
from ..database import Database
from ..options import Selection
from ..result import Row, grouped
from ..runs import brief, choose_runs
from .advice_places import Targets, longest_stretch

if TYPE_CHECKING:
    from ..replay import Replay

FILE_SLICES = 16_000  # that one file draws singly, over all its runs
SITE_SLICES = 1000  # and each page of a site, which also is the least for any run
_GROUPS, _OTHER_GROUPS = 128, 16  # the most ranks or devices in the first step, and in each other one
_KERNELS = ("kernel", "collective")  # the categories whose names may be C++ signatures
_MARGIN = 0.02  # of the period, on both sides


@dataclass(frozen=True)
class Timeline:
    """Times are nanoseconds from the start of a step's period. sql/pages/timeline_*.sql describe the rows."""

    steps: list[Row]  # the one to show first, then the others in order
    tracks: list[Row]
    names: list[Row]  # of the slices
    labels: list[tuple[str, str]]  # the part and the name of the path's pieces
    gaps: list[Row]  # `step`, `start`, `end`, `host` and `device` of the listed `CriticalPath.idle_gaps`
    targets: dict[Targets, Row]  # `step`, `start`, `end`, `track` and `on_path` of each one's longest stretch
    notes: list[str]


@dataclass(frozen=True)
class PathFigures:
    path: CriticalPath
    timeline: Timeline | str  # of the newest run, or why it has none


@dataclass
class _Draft:
    """What is needed of a replay once that has left memory."""

    run_id: int
    labels: list[tuple[str, str]] = field(default_factory=list)
    steps: dict[int, Row] = field(default_factory=dict)
    targets: dict[Targets, Row] = field(default_factory=dict)
    gaps: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def path_figures(
    db: Database,
    selection: Selection,
    *,
    step: int = -1,
    targets: Mapping[str, Sequence[Targets]] | None = None,
    slices: int | None = None,
) -> list[PathFigures]:
    """`step` -1 is a typical one. `targets` lists by run the what-if targets to find a place for."""
    newest = {run["report_id"]: run["name"] for run in choose_runs(db, selection)}
    drafts: dict[str, _Draft | str] = {}

    def visit(run: Row, replay: Replay | str) -> None:
        if run["name"] == newest[run["report_id"]]:
            own = (targets or {}).get(run["name"], ())
            drafts[run["name"]] = replay if isinstance(replay, str) else _draft(replay, step, own)

    paths = critical_paths(db, selection, visit)
    each = [drafts[path.runs[-1]] for path in paths]
    drawn = [(draft, path) for draft, path in zip(each, paths, strict=True) if isinstance(draft, _Draft)]
    for draft, path in drawn:
        draft.gaps = list(map(_gap, path.long_gaps))
    made = _timelines(db, [draft for draft, _ in drawn], slices) if drawn else {}
    return [
        PathFigures(path, draft if isinstance(draft, str) else made[draft.run_id])
        for draft, path in zip(each, paths, strict=True)
    ]


def _gap(gap: Row) -> Row:
    start, length = round(1000 * gap["start_micros"]), round(1000 * gap["micros"])
    where = {"host": gap["host"], "device": gap["device"], "cause_host": gap["waited_for_host"]}
    return {"step": gap["step"], "start": start, "end": start + length} | where


def _draft(replay: Replay, asked: int, targets: Sequence[Targets]) -> _Draft:
    from ...replay.tracks import label_names, track_pieces

    def micros(step: int) -> float:
        return (replay.periods[step].end - replay.periods[step].start) / 1e6

    typical = min(replay.steps, key=lambda step: abs(micros(step) - replay.period))
    slowest = max((step for step in replay.run["counted_steps"] if step in replay.periods), key=micros)
    first = asked if asked in replay.periods else typical
    draft = _Draft(replay.run["run_id"])
    if asked not in (-1, first):
        draft.notes.append(f"Step {asked} has no period, so the timeline shows a typical step.")
    for target in targets:
        if place := longest_stretch(replay, target, [first, *sorted(replay.steps, key=micros)[::-1]]):
            draft.targets[target] = place
    linked = [gap.step for gap in replay.idle_gaps] + [place["step"] for place in draft.targets.values()]
    remarks = {slowest: "slowest", typical: "typical"}
    for step in dict.fromkeys([first, *sorted({*remarks, *linked})]):
        pieces = track_pieces(replay.job, replay.path(step))
        zero = round(replay.periods[step].start / 1000)
        draft.steps[step] = {
            "remark": remarks.get(step),
            "zero_ns": zero,
            "period": round(replay.periods[step].end / 1000) - zero,
            "ends": (pieces.ends - zero).tolist(),
            "tracks": pieces.tracks.tolist(),
            "labels": pieces.labels.tolist(),
        }
    draft.labels = label_names(replay.job)
    return draft


def _timelines(db: Database, drafts: Sequence[_Draft], slices: int | None) -> dict[int, Timeline]:
    windows = [window for draft in drafts for window in _windows(draft)]
    places = [
        place | {"run_id": draft.run_id, "place": at}
        for draft in drafts
        for at, place in enumerate([*draft.gaps, *draft.targets.values()])
    ]
    slices = slices or max(FILE_SLICES // len(drafts), SITE_SLICES)
    db.run("pages/timeline_tracks", windows=json.dumps(windows), places=json.dumps(places))
    rows = {
        name: grouped(db.rows(f"pages/timeline_{name}", slices=slices), "run_id")
        for name in ("slices", "names", "path", "groups")
    }
    by_run = grouped(windows, "run_id")
    return {
        draft.run_id: _timeline(draft, by_run[draft.run_id], {k: v[draft.run_id] for k, v in rows.items()})
        for draft in drafts
    }


def _windows(draft: _Draft) -> list[Row]:
    """The steps that are named or linked. The first gets as much of the detail as all the others together."""
    places, first = grouped([*draft.gaps, *draft.targets.values()], "step"), next(iter(draft.steps))
    steps = {step: own for step, own in draft.steps.items() if step == first or own["remark"] or places[step]}
    windows = []
    for step, own in steps.items():
        margin = round(_MARGIN * own["period"])
        window = {
            "run_id": draft.run_id,
            "step": step,
            "start": min([0, *(place["start"] for place in places[step])]) - margin,
            "end": max([own["period"], *(place["end"] for place in places[step])]) + margin,
            "detail": 1 if step == first else 1 / len(steps),
            "parts": [part for part, _ in draft.labels],
            "most_groups": _GROUPS if step == first else _OTHER_GROUPS,
        }
        windows.append(own | window)
    return windows


def _timeline(draft: _Draft, windows: Sequence[Row], rows: Mapping[str, list[Row]]) -> Timeline:
    from ...readers.categories import kernel_function

    def without(row: Row, *keys: str) -> Row:
        return {key: value for key, value in row.items() if key not in ("run_id", *keys)}

    levels, groups = grouped(rows["slices"], "step"), grouped(rows["groups"], "step")
    paths = {row["step"]: row["pieces"] for row in rows["path"]}
    steps: list[Row] = [
        {key: window[key] for key in ("step", "remark", "period", "start", "end")}
        | {
            "groups": [
                {"name": row["name"], "path": row["path"]} for row in groups[window["step"]] if row["shown"]
            ],
            "left_out": sum(not row["shown"] for row in groups[window["step"]]),
            "levels": [without(row, "step") for row in levels[window["step"]]],
            "path": paths.get(window["step"], []),
        }
        for window in windows
    ]
    used = {level["track"] for step in steps for level in step["levels"]}
    used |= {piece[1] for step in steps for piece in step["path"]}
    tracks = {
        track["id"]: track | {"group": group["name"]}
        for group in rows["groups"]
        for track in group["tracks"]
        if track["id"] in used
    }
    names = [
        without(row)
        | ({"name": kernel_function(row["name"])} if row["name"] and row["category"] in _KERNELS else {})
        for row in rows["names"]
    ]
    notes = draft.notes + _clock_notes(groups[windows[0]["step"]])
    return Timeline(steps, list(tracks.values()), names, draft.labels, draft.gaps, draft.targets, notes)


def _clock_notes(groups: Sequence[Row]) -> list[str]:
    aligned = {group["tracks"][0]["host"]: group["aligned"] for group in groups}
    if len(aligned) == 1 or all(aligned.values()):
        return []
    hosts = brief([host for host in aligned if not aligned[host]])
    return [f"No collective aligns the clocks of {hosts}, so their times are as each recorded them."]
