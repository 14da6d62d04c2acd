"""The page of what-if estimates."""

from __future__ import annotations

from collections.abc import Sequence

from ...analysis.what_if import Estimate
from ..layout import runs_covered
from ..what_if import estimate_columns
from .document import render
from .links import Links


def render_estimates(estimates: Sequence[Estimate]) -> bytes:
    return render(
        "what_if", Links(), estimates=estimates, estimate_columns=estimate_columns, runs_covered=runs_covered
    )
