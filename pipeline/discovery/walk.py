"""Lists the files below the paths that a user names."""

from __future__ import annotations

import os
import posixpath
import re
import stat
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ..errors import Error, ProfileError
from ..locations import absolute, is_remote
from .files import InputFile

__all__ = ["Listing", "absolute", "find_file", "follow_latest", "walk"]

_LATEST = re.compile(r"(?<![a-z])(?:latest|newest|last|current)(?![a-z])", re.IGNORECASE)


@dataclass
class Listing:
    """One directory's files, whatever they are."""

    directory: str
    files: list[InputFile]
    has_captures: bool = False  # whether plugins/profile lies below it


def find_file(path: str) -> InputFile | None:
    """The regular file at `path`, if there is one."""
    try:
        if is_remote(path):
            from ..buckets import stat as find_object

            return InputFile(*entry) if (entry := find_object(path)) else None
        status = os.stat(path)
    except OSError:
        return None
    return _input_file(path, status) if stat.S_ISREG(status.st_mode) else None


def follow_latest(path: str) -> str:
    """The absolute `path`, with each link such as `latest` replaced by the directory that it leads to.

    Such a link leads elsewhere tomorrow, and a run that was named after it would be replaced every night.
    """
    parent, name = os.path.split(path)
    if is_remote(path) or not name:
        return path
    parent = follow_latest(parent)
    path = os.path.join(parent, name)
    if not (_LATEST.search(name) and os.path.islink(path) and os.path.isdir(path)):
        return path
    target, real_parent = os.path.realpath(path), os.path.join(os.path.realpath(parent), "")
    return os.path.join(parent, target.removeprefix(real_parent))  # the way to `parent` stays as it was given


def walk(root: str, skip: str, refused: list[ProfileError]) -> Iterator[Listing]:
    """Every directory below `root` but `skip` and hidden ones, in name order."""
    return _walk_bucket(root, skip) if is_remote(root) else _walk_disk(root, skip, refused)


def _walk_disk(root: str, skip: str, refused: list[ProfileError]) -> Iterator[Listing]:
    """Links are followed last, and no directory is listed twice: a `latest` link neither doubles nor renames
    a run, and a loop of links ends. A directory that cannot be listed is added to `refused`.
    """
    try:
        if not stat.S_ISDIR(os.stat(root).st_mode):
            raise Error(f"{root}: it is neither a regular file nor a directory")
    except (FileNotFoundError, NotADirectoryError):
        raise Error(f"{root}: there is no such file or directory") from None
    except OSError as error:
        raise Error(f"{root}: it cannot be read ({error.strerror})") from None
    seen = {_identity(skip)} if os.path.isdir(skip) else set()
    above = _ancestors(root)
    pending, links = [root], list[str]()
    while pending or links:
        directory = pending.pop() if pending else links.pop(0)
        try:
            if (identity := _identity(directory)) in seen or identity in above:
                continue
            seen.add(identity)
            entries = sorted(os.scandir(directory), key=lambda entry: entry.name)
            os.stat(os.path.join(directory, os.curdir))  # a directory may show its names and bar its files
        except OSError as error:
            refused.append(ProfileError(directory, f"the directory cannot be read ({error.strerror})"))
            continue
        files, below = [], list[str]()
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


def _walk_bucket(root: str, skip: str) -> Iterator[Listing]:
    from ..buckets import find

    try:
        entries = find(root)
    except OSError as error:
        raise Error(f"{root}: it cannot be listed ({error}); check the bucket and the credentials") from None
    if not entries:
        raise Error(f"{root}: there is no such object or folder")
    directories = defaultdict[str, list[InputFile]](list)
    for entry in sorted(entries):
        if "/." not in entry.url.removeprefix(root) and not entry.url.startswith(f"{skip}/"):
            directories[posixpath.dirname(entry.url)].append(InputFile(*entry))
    with_captures = {directory.rpartition("/plugins/profile/")[0] for directory in directories}
    for directory in sorted(directories, key=lambda directory: directory.split("/")):
        yield Listing(directory, directories[directory], directory in with_captures)


def _ancestors(root: str) -> set[tuple[int, int]]:
    """A link up to one of these is a loop too, and would bring in all that lies beside `root`."""
    found, path = set(), os.path.realpath(root)
    while (parent := os.path.dirname(path)) != path:
        found.add(_identity(path := parent))
    return found


def _identity(directory: str) -> tuple[int, int]:
    status = os.stat(directory)
    return status.st_dev, status.st_ino


def _input_file(path: str, status: os.stat_result) -> InputFile:
    return InputFile(path, status.st_size, status.st_mtime, str(status.st_mtime_ns))
