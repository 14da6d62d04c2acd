"""The sentences that go with a comparison: what was left out, and what could not be judged."""

from __future__ import annotations

from collections.abc import Sequence

from ..result import Row
from ..runs import brief
from .results import METRICS


def comparison_notes(facts: Row, candidates: Sequence[Row]) -> list[str]:
    """`facts` is a row of sql/compare/facts.sql."""
    notes = setup_notes(facts)
    if facts["unjudged"] or not facts["history"]:
        exact = f" Judged all the same: {_words(facts['judged'])}." if facts["judged"] else ""
        noisy = [metric for metric in facts["unjudged"] if "micros" in metric or "bytes" in metric]
        needs = f"{facts['min_runs']} earlier runs to learn the noise" if noisy else "an earlier run like it"
        what = _broad(facts["unjudged"]) if facts["history"] else "anything"
        notes.append(f"Too little history to judge {what}: it takes {needs}.{exact}")
    if facts["lost"]:
        notes.append(
            f"No longer recorded, or not in the same way, and so not judged: {_words(facts['lost'])}."
        )
    if any(row["cause"] == "not recorded" for row in candidates):
        notes.append("Float operations that can be estimated in only some of the runs are not judged.")
    new = [row["name"] for row in candidates if row["replaced"] and row["direction"] > 0 and row["runs"] == 1]
    if new:
        notes.append(
            f"New, but only in place of ops that cost as much: {brief(sorted(set(new), key=len)[:3])}."
        )
    return notes


def setup_notes(facts: Row) -> list[str]:
    setups = f"({'; '.join(facts['other_setups'])}) than this one ({facts['setup']})"
    notes = []
    if count := facts["left_out"]:
        notes.append(f"Left out: {count} earlier run{'s' * (count > 1)} on another setup {setups}.")
    if count := facts["mixed_in"]:
        notes.append(f"The baseline has {count} run{'s' * (count > 1)} on another setup {setups}.")
    return notes


def _broad(metrics: Sequence[str]) -> str:
    words = ("time" if "micros" in m else "memory" if "bytes" in m else METRICS[m] for m in metrics)
    return ", ".join(sorted(set(words), reverse=True))


def _words(metrics: Sequence[str]) -> str:
    return ", ".join(word for metric, word in METRICS.items() if metric in metrics)
