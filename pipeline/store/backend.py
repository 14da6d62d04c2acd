"""Where a store's files lie. Names are relative, with `/` between their parts."""

from __future__ import annotations

import errno
import os
from collections.abc import Collection, Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Protocol

from ..errors import StoreError
from .checksums import DamagedFile, damage_in, described, mismatch
from .layout import StoredFile, draft_name, is_draft

# Set by a user who makes sure that one command at a time writes, where the backend cannot.
SINGLE_WRITER_VARIABLE = "TFPROF_ETL_SINGLE_WRITER"

_NO_HARD_LINKS = {errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS, errno.EMLINK, errno.EINVAL}
_NO_ROOM = (
    "free some space, or copy the store to a larger disk, and run the command again. "
    "`tfprof-etl compact --grace 0` removes unused files even on a full disk. To go further, it and `prune` "
    "write before they free, and need room for a copy of one segment, seldom over 64 MB"
)
_ADVICE = {
    errno.ENOSPC: _NO_ROOM,
    errno.EDQUOT: _NO_ROOM,
    errno.ENOTDIR: "a store is a directory, so name one with --store",
}


class Backend(Protocol):
    @property
    def location(self) -> str: ...

    def check_writable(self) -> None:
        """Raises `StoreError` unless files can be written and `create` keeps its promise."""

    def read(self, name: str) -> bytes:
        """Raises `FileNotFoundError` for a missing file."""

    def write(self, name: str, data: bytes | memoryview) -> None:
        """Writes a file whose name is unique, and which nothing refers to yet. A draft is not synced."""

    def create(self, name: str, data: bytes) -> bool:
        """Makes a file appear whole, only if it is absent.

        False means that it is there already, which may be this call's own doing if a request was repeated.
        """

    def names(self, folder: str) -> list[str]:
        """The files in `folder`; none if it is missing."""

    def inventory(self, folder: str) -> dict[str, tuple[int, float]]:
        """The size and the time of writing of every file below `folder`."""

    def missing(self, names: Collection[str]) -> set[str]: ...

    def delete(self, names: Collection[str]) -> None:
        """Those that are already gone do not matter."""

    def local_paths(self, files: Sequence[StoredFile], checked: Set[StoredFile]) -> list[str]:
        """Paths on this machine at which the files can be read.

        Raises `DamagedFile` for one that fails its checksum. Those in `checked` have passed it already.
        """


def write_file(backend: Backend, name: str, data: bytes | memoryview) -> StoredFile:
    backend.write(name, data)
    return described(name, data)


def read_file(backend: Backend, file: StoredFile) -> bytes:
    try:
        data = backend.read(file.path)
    except FileNotFoundError:
        raise DamagedFile(backend.location, file.path, "is missing") from None
    if cause := mismatch(file, described(file.path, data)):
        raise DamagedFile(backend.location, file.path, cause)
    return data


def require_single_writer(location: str, cause: str) -> None:
    if os.environ.get(SINGLE_WRITER_VARIABLE) != "1":
        raise StoreError(
            f"the store {location} cannot take commits safely: {cause}, so two commands that write at once "
            f"could lose runs. Put it elsewhere, or set {SINGLE_WRITER_VARIABLE}=1 if they never overlap"
        )


@dataclass(frozen=True)
class LocalBackend:
    location: str

    def check_writable(self) -> None:
        name = draft_name()
        self.create(name, b"")
        self.delete([name])

    def read(self, name: str) -> bytes:
        with self._failures("read", allow_missing=True), open(self._path(name), "rb") as file:
            return file.read()

    def write(self, name: str, data: bytes | memoryview) -> None:
        self._write(name, data, durable=not is_draft(name))

    def _write(self, name: str, data: bytes | memoryview, *, durable: bool) -> None:
        path = self._path(name)
        with self._failures("written"):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            try:
                with open(path, "wb") as file:
                    file.write(data)
                    file.flush()
                    if durable:
                        os.fsync(file.fileno())
            except BaseException:
                with suppress(OSError):
                    os.unlink(path)
                raise

    def create(self, name: str, data: bytes) -> bool:
        draft, path, is_probe = draft_name(), self._path(name), is_draft(name)
        self._write(draft, data, durable=not is_probe)
        with self._failures("written"):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            try:
                os.link(self._path(draft), path)
            except FileExistsError:
                return False
            except OSError as error:
                if error.errno not in _NO_HARD_LINKS:
                    raise
                require_single_writer(self.location, "its filesystem has no hard links")
                if os.path.exists(path):
                    return False
                os.rename(self._path(draft), path)
            finally:
                self.delete([draft])
        if not is_probe:
            _sync_directory(os.path.dirname(path))
        return True

    def names(self, folder: str) -> list[str]:
        with self._failures("read"), suppress(FileNotFoundError):
            return [f"{folder}/{name}" for name in os.listdir(self._path(folder))]
        return []

    def inventory(self, folder: str) -> dict[str, tuple[int, float]]:
        found = {}
        for directory, _, names in os.walk(self._path(folder)):
            below = os.path.relpath(directory, self.location).replace(os.sep, "/")
            for name in names:
                with suppress(OSError):
                    status = os.stat(os.path.join(directory, name))
                    found[f"{below}/{name}"] = status.st_size, status.st_mtime
        return found

    def missing(self, names: Collection[str]) -> set[str]:
        return {name for name in names if not os.path.exists(self._path(name))}

    def delete(self, names: Collection[str]) -> None:
        for name in names:
            with self._failures("written"), suppress(FileNotFoundError):
                os.unlink(self._path(name))

    def local_paths(self, files: Sequence[StoredFile], checked: Set[StoredFile]) -> list[str]:
        for file in files:
            if file not in checked and (cause := damage_in(self._path(file.path), file)):
                raise DamagedFile(self.location, file.path, cause)
        return [self._path(file.path) for file in files]

    def _path(self, name: str) -> str:
        return os.path.join(self.location, name)

    @contextmanager
    def _failures(self, verb: str, *, allow_missing: bool = False) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if allow_missing and isinstance(error, FileNotFoundError):
                raise
            advice = _ADVICE.get(error.errno or 0, "fix that, or name another with --store")
            raise StoreError(
                f"the store {self.location} cannot be {verb} ({error.strerror}); {advice}. "
                "What it holds is unharmed"
            ) from None


def _sync_directory(path: str) -> None:
    """Makes a new name outlast a power cut, on the systems that let a directory be opened."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
