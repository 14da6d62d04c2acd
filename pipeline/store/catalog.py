"""The rows of the two small tables that commits rewrite. schema/ gives each field's meaning."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TypedDict

from ..schema.times import parse_time


class FileRecord(TypedDict):
    name: str
    size: int
    stamp: str
    kind: str


@dataclass(frozen=True)
class RunRecord:
    run_id: int
    name: str
    series: str
    time: datetime
    ordinal: int
    labels: dict[str, str]
    format: str
    recorded: list[str]
    steps: list[int]
    devices: list[str]
    device_models: list[str]
    node_count: int
    origin_ns: int | None
    notes: list[str]
    pruned: bool
    graph_id: int
    source: str
    files: list[FileRecord]
    ingested_at: datetime
    own_time: datetime
    own_series: str
    given_labels: dict[str, str | None]
    batch_size: int | None
    reader_version: int
    content_hash: str
    graph_hash: str
    segment: str
    graph_segment: str
    step_source: str | None = None
    step_kinds: list[str] | None = None
    losses: list[str] | None = None
    folder_name: str | None = None
    headers: list[str] | None = None
    rules_version: int | None = None
    file_notes: list[str] | None = None
    file_losses: list[str] | None = None
    counts_older_tensors: bool | None = None

    def labelled(self, found: Mapping[str, str], given: Mapping[str, str | None]) -> RunRecord:
        """This run with the labels `found` in files, overruled by those `given` now and earlier."""
        given = {**self.given_labels, **given}
        labels = {key: value for key, value in sorted({**found, **given}.items()) if value is not None}
        return replace(
            self,
            labels=labels,
            given_labels=given,
            series=labels.get("series", self.own_series),
            time=parse_time(labels["time"]) if "time" in labels else self.own_time,
        )


@dataclass(frozen=True)
class Acceptance:
    series: str
    view: str | None
    name: str | None
    metric: str | None
    since: datetime
    run: str
    note: str
    accepted_at: datetime
    finding: str | None = None
    judged_run: str | None = None

    def migrated(self) -> Acceptance:
        """Format 1 kept only a finding's place and metric. This has its id as well."""
        if self.finding or not self.view:
            return self
        return replace(self, finding=finding_id(self.run, 1, ID_SUBJECTS.get(self.metric or "", "ops")))


# What a finding is about, by its metric. Acceptances and links hold ids, so these never change.
ID_SUBJECTS = {
    "step_micros": "ops",
    "peak_bytes_in_use": "memory",
    "requested_bytes": "memory",
    "parameters": "work",
    "float_ops": "work",
}


def finding_id(first_run: str, direction: int, subject: str) -> str:
    """`direction` is 1 for worse and −1 for better."""
    return hashlib.sha256(f"{first_run}\n{direction}\n{subject}".encode()).hexdigest()[:8]


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None, microsecond=0)
