"""Bytes to Arrow tables, one package a format. A reader is imported only when a run needs it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from ..discovery.files import InputFile, Kind

if TYPE_CHECKING:
    from .profile import Profile

# Raise a reader's version when it, or `enrich`, comes to give other rows: stored runs are then read again.
VERSIONS = {"profile_proto": 1, "xplane": 1, "parts": 1}

_READER_OF_KIND = {Kind.PROFILE: "profile_proto", Kind.XSPACE: "xplane"}


def choose(files: Sequence[InputFile]) -> tuple[str, list[InputFile]]:
    """The reader for one directory's files, and the files that it takes. The others repeat those."""
    for kind, reader in _READER_OF_KIND.items():
        if chosen := [file for file in files if file.kind is kind]:
            return reader, chosen
    return "parts", list(files)


def load(reader: str) -> Callable[[Sequence[InputFile]], Profile | None]:
    """The reader's function. It returns None for files that turn out to hold no profile."""
    read: Callable[[Sequence[InputFile]], Profile | None] = import_module(f".{reader}", __name__).read
    return read
