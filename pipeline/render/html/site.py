"""Writes the dashboard into a folder that may hold other things.

A file is the site's own if it has one of the site's names and begins with its mark. Only such files are
replaced or removed, so no list of them has to outlive a crash.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import Error, OptionError
from ...files.atomic import write_atomically
from . import assets
from .findings import render_pair
from .links import Links, pair_path, run_path, series_path
from .run import render_runs
from .series import render_comparisons, render_empty, render_overview

if TYPE_CHECKING:
    from ...analysis.pages.site import SiteFigures

_INDEX = "index.html"
_FOLDERS = ("assets", "diffs", "runs", "series")
_OWN_NAME = re.compile(r"[a-z0-9-]+-[0-9a-f]{12}\.(html|css|js)")
_LINK = re.compile(rf'"\.\./((?:assets|diffs|runs)/{_OWN_NAME.pattern})["#]')
_WRITTEN = re.compile(rb'<time class="written".*?</time>')
_PAGE_MARK = b'<meta name="generator" content="tfprof-etl site">'
_ASSET_MARK = b"/* tfprof-etl site */\n"


def check_is_path(location: str | os.PathLike[str]) -> None:
    if re.match(r"\w\w+://", os.fspath(location)):
        raise OptionError(f"a site is written to a folder, not to {location}; copy it there afterwards")


def check_folder(location: str | os.PathLike[str]) -> None:
    """Raises `Error` unless a site may be written there."""
    check_is_path(location)
    with _clear_errors(location):
        _check_replaceable(Path(location, _INDEX))


def has_own_index(folder: Path) -> bool:
    return _is_own(folder / _INDEX)


def write_site(location: str | os.PathLike[str], figures: SiteFigures) -> list[str]:
    """Returns the pages, the overview first.

    The overview is written last and old files go after it, so that a reader meets no dead link meanwhile.
    """
    check_folder(location)
    folder = Path(location)
    written = []
    with _clear_errors(folder):
        if not figures.series and series_pages(folder):
            raise Error(f"the store holds no runs, so the site in {folder} is left as it is; check --store")
        kept = {name: path for name in figures.other_series if _is_own(path := folder / series_path(name))}
        current = [
            name
            for name, inputs in figures.run_inputs.items()
            if _is_current(folder / run_path(name), inputs)
        ]
        written += [folder / run_path(name) for name in current]
        for name, data in _files(figures, list(kept), current):
            _replace(folder / name, data, is_verdict=name.startswith(("series/", _INDEX)))
            written.append(folder / name)
        for path in set(_own_files(folder, _FOLDERS)) - set(written) - _with_linked(folder, kept.values()):
            path.unlink(missing_ok=True)
    return [str(path) for path in reversed(written) if path.suffix == ".html"]


@contextmanager
def _clear_errors(folder: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Error(
            f"the site cannot be written to {folder} ({error.strerror}); choose another folder"
        ) from None


def series_pages(folder: Path) -> list[Path]:
    return _own_files(folder, ["series"])


def _files(
    figures: SiteFigures, kept: Sequence[str], current: Collection[str]
) -> Iterator[tuple[str, bytes]]:
    """All but the pages of the `current` runs."""
    for asset in (assets.style(), *assets.scripts()):
        yield asset.path, _ASSET_MARK + asset.text.encode()
    if not figures.series:
        yield _INDEX, render_empty(Links(""), figures.refused)
        return
    below = Links("../", frozenset(figures.run_inputs), figures.store)
    for run in figures.runs([name for name in figures.run_inputs if name not in current]):
        name = run.newest["name"]
        yield run_path(name), render_runs([run], below) + _stamp(figures.run_inputs[name])
    for pair in figures.pairs:
        yield pair_path(pair.findings[0].last_good, pair.findings[0].since), render_pair(pair, below)
    for series in figures.series:
        yield series_path(series.comparison.series), render_comparisons([series], below)
    links = Links("", below.runs, below.store)
    yield _INDEX, render_overview(figures.series, links, kept, figures.refused, figures.across_series())


def _stamp(inputs: str | None) -> bytes:
    return f"<!-- made from {inputs} -->\n".encode() if inputs else b""


def _is_current(page: Path, inputs: str | None) -> bool:
    """Whether a run's page was made from the same inputs, so that it need not be worked out again."""
    return bool(inputs) and _is_own(page) and page.read_bytes().endswith(_stamp(inputs))


def _with_linked(folder: Path, pages: Iterable[Path]) -> set[Path]:
    """Series' pages, and every file that they need or lead to."""
    found, waiting = set(), list(pages)
    while waiting:
        found.add(path := waiting.pop())
        if path.suffix == ".html" and _is_own(path):
            linked = {folder / link[1] for link in _LINK.finditer(path.read_text(encoding="utf-8"))}
            waiting += linked - found
    return found


def _own_files(folder: Path, folders: Sequence[str]) -> list[Path]:
    paths = (path for name in folders for path in (folder / name).glob("*"))
    return [path for path in paths if _OWN_NAME.fullmatch(path.name) and _is_own(path)]


def _is_own(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(256)
    return _PAGE_MARK in start or start.startswith(_ASSET_MARK)


def _check_replaceable(path: Path) -> None:
    """An empty file holds nothing to lose."""
    if os.path.lexists(path) and not _is_own(path) and not (path.is_file() and not path.stat().st_size):
        raise Error(f"{path} was not written by `site`; move it away, or choose another folder")


def _replace(path: Path, data: bytes, is_verdict: bool) -> None:
    """An unchanged file stays as it was written, so that a sync skips it. A changed one appears whole.

    A verdict holds for the time at which it was given, so there the time alone is a change.
    """

    def content(page: bytes) -> bytes:
        return page if is_verdict else _WRITTEN.sub(b"", page)

    if path.is_file() and content(path.read_bytes()) == content(data):
        return
    _check_replaceable(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)
