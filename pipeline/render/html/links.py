"""Names of files and anchors, and the links between a site's pages."""

from __future__ import annotations

import hashlib
import os
import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ...masking import mask_urls


def slug(*parts: str) -> str:
    """A name that is safe in any file system, URL or id. Its checksum keeps different `parts` apart."""
    checksum = hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()[:12]
    words = re.sub("[^a-z0-9]+", "-", "-".join(map(mask_urls, parts)).lower())[:48].strip("-")
    return f"{words or 'x'}-{checksum}"


def series_path(series: str) -> str:
    return f"series/{slug(series)}.html"


def run_path(run: str) -> str:
    return f"runs/{slug(run)}.html"


def pair_path(before: str, after: str) -> str:
    return f"diffs/{slug(before, after)}.html"


def finding_anchor(id: str) -> str:
    return f"finding-{id}"


def _for_a_shell(store: str) -> str:
    """Without credentials or the home folder, since a page may be published."""
    home = Path(os.path.expanduser("~"))  # unlike Path.home, it does not fail where there is none
    if home.name and home in Path(store).parents:
        return f"~/{shlex.quote(Path(store).relative_to(home).as_posix())}"
    return shlex.quote(mask_urls(store))


@dataclass(frozen=True)
class Links:
    """Where a page's links lead: within the page, or with a `root` to the other pages of a site."""

    root: str | None = None  # the way from the page up to the site's folder
    runs: Collection[str] = ()  # those that have a page
    store: str | None = None  # where the runs are; None if they were only read for this page

    def command(self, *words: str) -> str | None:
        """To be pasted into a shell, in any folder."""
        return self.store and f"{shlex.join(['tfprof-etl', *words, '--store'])} {_for_a_shell(self.store)}"

    def series(self, series: str, anchor: str | None = None) -> str:
        if self.root is None:
            return f"#{anchor or slug(series)}"
        return self.root + series_path(series) + (f"#{anchor}" if anchor else "")

    def pair(self, before: str, after: str) -> str | None:
        """For a finding's last good and first bad run."""
        return None if self.root is None else self.root + pair_path(before, after)

    def run(self, run: str) -> str | None:
        return f"{self.root}{run_path(run)}" if run in self.runs else None
