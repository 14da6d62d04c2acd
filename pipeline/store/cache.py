"""Local copies of a remote store's files, for DuckDB to read. They never change, so they never go stale."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Sequence, Set
from contextlib import suppress
from pathlib import Path

from ..errors import StoreError
from ..files.atomic import write_atomically
from ..files.buckets import in_parallel
from .backend import Backend, read_file
from .checksums import damage_in
from .layout import StoredFile

FOLDER_VARIABLE = "TFPROF_ETL_CACHE"
SIZE_VARIABLE = "TFPROF_ETL_CACHE_MB"

_DEFAULT_MB = 2000
_IN_USE_SECONDS = 15 * 60  # a query in this or another process may still be reading a copy used so lately
_COPY = re.compile(r"[0-9a-f]{16}-[0-9]+\.parquet|\.[0-9a-f]{32}\.draft")


def cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.path.expanduser(os.environ.get(FOLDER_VARIABLE) or f"{home}/tfprof-etl")).absolute()


def cache_bytes() -> int:
    megabytes = os.environ.get(SIZE_VARIABLE) or str(_DEFAULT_MB)
    if not megabytes.isdecimal():
        raise StoreError(f"${SIZE_VARIABLE} must be a whole number of megabytes, not {megabytes!r}")
    return int(megabytes) * 10**6


def cached_paths(backend: Backend, files: Sequence[StoredFile], checked: Set[StoredFile]) -> list[str]:
    """Fetches the files of which there is no sound copy, and then drops the copies unused for longest."""
    folder, most = cache_folder(), cache_bytes()
    paths = [folder / f"{file.xxh3}-{file.size}.parquet" for file in files]
    if not all(_COPY.fullmatch(path.name) and path.parent == folder for path in paths):
        raise StoreError(f"the newest manifest of {backend.location} is damaged; run `tfprof-etl verify`")
    try:
        copies = zip(files, paths, strict=True)
        if absent := [(file, path) for file, path in copies if not _touch_if_sound(file, path, checked)]:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _make_room(folder, most - sum(file.size for file, _ in absent))
            in_parallel(lambda pair: write_atomically(pair[1], read_file(backend, pair[0])), absent)
    except OSError as error:
        raise StoreError(
            f"the cache {folder} cannot be written ({error.strerror}); name another in ${FOLDER_VARIABLE}"
        ) from None
    return list(map(str, paths))


def _touch_if_sound(file: StoredFile, path: Path, checked: Set[StoredFile]) -> bool:
    try:
        os.utime(path)
        return file in checked or damage_in(str(path), file) is None
    except FileNotFoundError:
        return False


def _make_room(folder: Path, allowed: int) -> None:
    copies = []
    for path in folder.iterdir():
        if _COPY.fullmatch(path.name):
            with suppress(FileNotFoundError):
                status = path.stat()
                copies.append((status.st_mtime, status.st_size, path))
    held = sum(size for _, size, _ in copies)
    for used, size, path in sorted(copies):
        if held <= allowed or used > time.time() - _IN_USE_SECONDS:
            return
        path.unlink(missing_ok=True)
        held -= size
