"""Lists the files below the paths that a user names."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass

from ..errors import Error, ProfileError
from .files import InputFile


@dataclass
class Listing:
    """One directory's files, whatever they are."""

    directory: str
    files: list[InputFile]
    has_captures: bool = False  # whether plugins/profile lies below it


def absolute(path: str | os.PathLike[str]) -> str:
    """One spelling for a path. A link keeps its own name, because runs are named after it."""
    return os.path.abspath(os.path.expanduser(path))


def find_file(path: str) -> InputFile | None:
    """The regular file at `path`, if there is one."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return _input_file(path, status) if stat.S_ISREG(status.st_mode) else None


def walk(root: str, skip: str, refused: list[ProfileError]) -> Iterator[Listing]:
    """Every directory below `root` but `skip` and hidden ones, in name order.

    Links are followed last, and no directory is listed twice: a `latest` link neither doubles nor renames
    a run, and a loop of links ends. A directory that cannot be listed is added to `refused`.
    """
    if not os.path.isdir(root):
        raise Error(f"{root}: there is no such file or directory")
    seen = {_identity(skip)} if os.path.isdir(skip) else set()
    pending, links = [root], list[str]()
    while pending or links:
        directory = pending.pop() if pending else links.pop(0)
        try:
            if (identity := _identity(directory)) in seen:
                continue
            seen.add(identity)
            entries = sorted(os.scandir(directory), key=lambda entry: entry.name)
        except OSError as error:
            refused.append(ProfileError(directory, f"the directory cannot be read ({error.strerror})"))
            continue
        files, below = [], []
        for entry in entries:
            if entry.name.startswith("."):
                continue
            try:
                status = entry.stat()
            except OSError:  # a dangling link; detection refuses it if it is named like a profile
                files.append(InputFile(entry.path, 0))
                continue
            if stat.S_ISDIR(status.st_mode):
                (links if entry.is_symlink() else below).append(entry.path)
            elif stat.S_ISREG(status.st_mode):
                files.append(_input_file(entry.path, status))
        pending += reversed(below)
        plugins = os.path.join(directory, "plugins")
        yield Listing(directory, files, plugins in below and os.path.isdir(f"{plugins}/profile"))


def _identity(directory: str) -> tuple[int, int]:
    status = os.stat(directory)
    return status.st_dev, status.st_ino


def _input_file(path: str, status: os.stat_result) -> InputFile:
    return InputFile(path, status.st_size, status.st_mtime, str(status.st_mtime_ns))
