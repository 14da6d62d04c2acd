"""Removes what no reader or writer needs any more: retired files, orphans, and old manifests."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import NamedTuple

from .backend import Backend
from .commit import amend
from .layout import DATA_FOLDER, LEDGER_FOLDER, LOG_FOLDER, is_content, is_draft, manifest_name, version_of
from .manifest import Manifest, existing_manifest

# A reader has this long to finish with the version that it opened.
GRACE_SECONDS = 3600

# A listing that races with commits must meet one of these. They are kept whatever their age.
_MANIFESTS_KEPT = 4
_DRAFT_SECONDS = 600


class Sweep(NamedTuple):
    removed_files: int
    removed_bytes: int
    waiting_bytes: int  # of files that go once their grace is over


def sweep(backend: Backend, grace: float = GRACE_SECONDS) -> Sweep:
    manifest = existing_manifest(backend)
    now = time.time()
    files = {
        path: facts
        for folder in (DATA_FOLDER, LEDGER_FOLDER, LOG_FOLDER)
        for path, facts in backend.inventory(folder).items()
    }
    old = {path: int(written) for path, (_, written) in files.items() if written <= now - grace}
    removed = set[str]()

    def remove(paths: Iterable[str]) -> None:
        due = set(paths) - removed
        backend.delete(due)
        removed.update(due)

    def expired(manifest: Manifest) -> list[str]:
        return [path for path, since in manifest.retired.items() if since <= now - grace and is_content(path)]

    def with_orphans(base: Manifest) -> dict[str, int]:
        live = base.files()
        return {
            path: since for path, since in old.items() if is_content(path) and path not in live
        } | base.retired

    # What needs no commit goes first, which makes room for one on a full disk.
    remove(expired(manifest))
    superseded = sorted(filter(None, map(version_of, files)))[:-_MANIFESTS_KEPT]
    remove(name for name in map(manifest_name, superseded) if name in old)
    remove(path for path, since in old.items() if is_draft(path) and since <= now - _DRAFT_SECONDS)

    # An orphan may be a slow writer's. A commit retires it first, so that its writer can no longer add it.
    remove(expired(amend(backend, with_orphans)))
    manifest = amend(
        backend, lambda base: {p: since for p, since in base.retired.items() if p not in removed}
    )

    def size(paths: Iterable[str]) -> int:
        return sum(files[path][0] for path in paths)

    removed &= files.keys()
    waiting = set(filter(is_content, files)) - manifest.files().keys() - removed
    return Sweep(len(removed), size(removed), size(waiting))
