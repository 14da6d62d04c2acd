"""Works out what `accept` records, and what `accept --revoke` removes."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

from ...errors import OptionError, QueryError
from ...store.catalog import Acceptance, now
from ..runs import brief
from .results import Comparison, Finding
from .settings import matches


def acceptances(comparisons: Sequence[Comparison], name: str | None, note: str) -> list[Acceptance]:
    """One for each open finding whose place is, or matches, `name`. With no name, one for the whole run."""
    if not note.strip():
        raise OptionError("say with --note why the change is accepted; it is kept in the store")
    note = note.encode(errors="replace").decode()
    open_findings = [(c, f) for c in comparisons for f in c.findings if f.kind in ("regression", "suspect")]
    if not open_findings:
        raise QueryError(f"there is nothing to accept in {brief([c.run for c in comparisons], 4)}")
    if name is None:
        runs = {c.run: c for c, _ in open_findings}.values()
        return [Acceptance(c.series, None, None, None, c.time, c.run, note, now()) for c in runs]
    made = {
        Acceptance(c.series, f.view, f.name, f.metric, _first_bad_time(f), f.since, note, now()): None
        for c, f in open_findings
        if _is_at(f, name)
    }
    if not made:
        known = brief(list(dict.fromkeys(f.name for _, f in open_findings)))
        raise QueryError(f"no regression is at {name!r}; there are: {known}")
    return list(made)


def chosen(accepted: Sequence[Acceptance], name: str | None, series: Sequence[str]) -> list[Acceptance]:
    return [
        record
        for record in accepted
        if (not series or any(matches(record.series, glob) for glob in series))
        and (name is None or matches(record.name or "", name))
    ]


def revoke(accepted: list[Acceptance], name: str | None, series: Sequence[str]) -> list[Acceptance]:
    """Removes the chosen records from `accepted`."""
    revoked = chosen(accepted, name, series)
    if not revoked:
        raise QueryError("nothing accepted matches; see `tfprof-etl accept --list`")
    accepted[:] = [record for record in accepted if record not in revoked]
    return revoked


def _is_at(finding: Finding, name: str) -> bool:
    """The name may be a glob, a scope above the finding, or spelled as in the table."""
    spellings = (
        finding.name,
        {"run": "whole run", "op": f"op {finding.name}"}.get(finding.view, finding.name),
    )
    return any(matches(spelling, name) for spelling in spellings) or finding.name.startswith(f"{name}/")


def _first_bad_time(finding: Finding) -> datetime:
    return next(point.time for point in finding.history.points if point.run == finding.since)
