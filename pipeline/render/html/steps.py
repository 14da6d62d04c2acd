"""The cards of a step's account, and the page that holds them alone."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from ...analysis.steps import StepAccount
from ..steps import (
    collective_columns,
    device_columns,
    found,
    kind_columns,
    part_rows,
    part_title,
    rank_columns,
)
from . import charts
from .document import render
from .links import Links


def render_steps(accounts: Sequence[StepAccount]) -> bytes:
    return render("steps", Links(), parts=[step_cards(account) for account in accounts])


def step_cards(account: StepAccount) -> dict[str, Any]:
    """What templates/step_cards.html takes."""
    rows = [row | {"title": part_title(row["part"])} for row in part_rows(account)]
    parts = [row for row in rows if row["name"] is None]
    starts = accumulate((row["share"] for row in parts), initial=0)
    return {
        "account": account,
        "name": account.runs[0] if len(account.runs) == 1 else account.series,
        "found": found(account),
        "rows": rows,
        "blocks": [row | {"start": start} for row, start in zip(parts, starts, strict=False)],
        "chart": charts.each_step(account),
        "collectives": collective_columns(account),
        "kinds": kind_columns(account),
        "ranks": rank_columns(account),
        "devices": device_columns(account),
    }
