"""Says of a finding whose peak memory rose what holds the added memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from ..database import Database
from ..memory import memory_uses
from ..options import Options, Selection
from ..result import Row
from . import constants
from .measurements import PEAK
from .results import Comparison, Echo, Finding

_GROUPINGS = ("kinds", "layers", "lines")
_UNTOLD = ("(", "unknown", "smaller buffers")  # how the names of what is not known begin


def with_peak_holders(db: Database, comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Compares the fullest pools of each such finding's last good run and its first bad one."""

    @cache
    def fullest(run: str) -> Row | None:
        with db.fresh() as own:
            if not own.query("SELECT name FROM runs WHERE name = ?", [run]).rows:  # a finding outlasts them
                return None
            pools = memory_uses(own, Selection(names=[run]), Options())[0].pools
        return max(
            (pool for pool in pools if pool["source"] != "snapshot") if pools[1:] else pools,
            key=lambda pool: pool["peak_bytes"],
            default=None,
        )

    def explained(finding: Finding) -> Finding:
        figures: list[Finding | Echo] = [finding, *finding.echoes]
        if not any(each.metric == PEAK and each.after > each.before for each in figures):
            return finding
        was, now = fullest(finding.last_good), fullest(finding.since)
        shares = list(filter(None, (_largest_rise(was, now, key) for key in _GROUPINGS if was and now)))
        reason = f"the added memory at the peak: {'; '.join(shares)}; see `tfprof-etl memory`"
        return replace(finding, reasons=[*finding.reasons, reason]) if shares else finding

    return [replace(each, findings=list(map(explained, each.findings))) for each in comparisons]


def _largest_rise(was: Row, now: Row, grouping: str) -> str | None:
    rises = Counter({row["name"]: row["bytes"] for row in now[grouping]})
    rises.subtract({row["name"]: row["bytes"] for row in was[grouping]})
    name, rise = rises.most_common(1)[0]
    # The peak may have moved to another moment, at which some hold less than before.
    added = sum((+rises).values())
    # An edit moves lines and renames layers, and one recording tells what another does not. What left a
    # holder may then be the same memory that came to this one.
    moved = sum(
        fall
        for holder, fall in (-rises).items()
        if grouping != "kinds" or holder.startswith((*_UNTOLD, "before tracing"))
    )
    if now["peak_bytes"] <= was["peak_bytes"] or name.startswith(_UNTOLD):
        return None
    if rise < constants.SOME * added or moved > constants.SOME * rise:
        return None
    held = "from before tracing" if name == "before tracing" else f"in {name}"
    return f"by {grouping.removesuffix('s')}, {rise / added:.0%} is {held}"
