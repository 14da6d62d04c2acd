"""The cards of a critical path and its timeline, and the page that holds them alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...analysis.advice import Item
from ...analysis.pages.advice_places import targets_of
from ...analysis.pages.timeline import PathFigures, Timeline
from ...analysis.result import Row
from ...analysis.runs import brief
from .. import units
from ..critical_path import coverage, gap_columns, path_tables
from .document import render
from .links import Links, slug

_LONGEST_NAME = 200
_ABOUT_IDLENESS = ("accelerator_utilisation", "mid_step_waits", "pipeline_bubble", "straggler")


def render_critical_paths(figures: Sequence[PathFigures]) -> bytes:
    return render("critical_path", Links(), parts=[path_cards(one) for one in figures])


def path_cards(figures: PathFigures, advice: Sequence[Item] = ()) -> dict[str, Any]:
    """What templates/path_cards.html takes, and in `advice_ids` the anchor of each rule that has a place."""
    path, timeline = figures.path, figures.timeline
    cards = {
        "path": path,
        "name": path.runs[0] if len(path.runs) == 1 else path.series,
        "coverage": coverage(path),
        "tables": path_tables(path),
        "gaps": (columns := gap_columns(path)),
    }
    if isinstance(timeline, str):
        return cards | {"chart": None, "reason": timeline, "advice_ids": {}}
    run, cells = path.runs[-1], {column.title: column.cells for column in columns}
    described = zip(timeline.gaps, cells["idle"], cells["for"], cells["waiting mostly for"], strict=True)
    gaps = [
        gap | {"title": f"{where} is idle for {length}, waiting mostly for {cause}"}
        for gap, where, length, cause in described
    ]
    by_gap = {slug("idle gap", str(number), run): gap for number, gap in enumerate(gaps, 1)}
    by_rule = {item.rule: place for item in advice if (place := _advice_place(item, run, timeline, gaps))}
    ids = {rule: slug(rule, run) for rule in by_rule}
    return cards | {
        "chart": _chart(timeline) | {"places": by_gap | {ids[rule]: by_rule[rule] for rule in ids}},
        "gap_ids": list(by_gap),
        "advice_ids": ids,
        "merges": any(box[3:] for step in timeline.steps for one in step["levels"] for box in one["boxes"]),
        "timeline_notes": timeline.notes,
    }


def _advice_place(item: Item, run: str, timeline: Timeline, gaps: Sequence[Row]) -> Row | None:
    """The longest stretch of its time, the step that it names, or for idleness the longest idle gap."""
    if place := timeline.targets.get(targets := targets_of(item)):
        length = units.duration((place["end"] - place["start"]) / 1000)
        where = "on this step's critical path" if place["on_path"] else "in this step, off its critical path"
        return place | {"title": f"The longest stretch of {brief(targets, 4)} {where}: {length}"}
    shown = [step["step"] for step in timeline.steps]
    for row in item.evidence:
        if row.get("run") == run and row.get("step") in shown:
            return {"step": row["step"], "title": f"The whole of step {row['step']}"}
    return gaps[0] if gaps and item.rule in _ABOUT_IDLENESS else None


def _chart(timeline: Timeline) -> dict[str, Any]:
    """As static/timeline-data.js takes it, with only those labels that a path has."""
    used = sorted({piece[2] for step in timeline.steps for piece in step["path"]})
    return {
        "steps": [
            step | {"levels": [[one["track"], one["depth"], one["boxes"]] for one in step["levels"]]}
            for step in timeline.steps
        ],
        "tracks": timeline.tracks,
        "names": [[one["category"], _cut(one["name"]), _cut(one["op"])] for one in timeline.names],
        "labels": {str(at): [timeline.labels[at][0], _cut(timeline.labels[at][1])] for at in used},
    }


def _cut(name: str | None) -> str:
    return f"{name[:_LONGEST_NAME]}…" if name and name[_LONGEST_NAME:] else name or ""
