"""Where a store's files lie. Names are relative, with `/` between their parts."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ..errors import StoreError


class Backend(Protocol):
    @property
    def location(self) -> str: ...

    def read(self, name: str) -> bytes:
        """Raises `FileNotFoundError` for a missing file."""

    def write(self, name: str, data: bytes | memoryview) -> None:
        """Writes a file whose name is unique, and which nothing refers to yet."""

    def create(self, name: str, data: bytes) -> bool:
        """Makes a file appear whole, only if it is absent. Returns whether it was."""

    def names(self, folder: str) -> list[str]:
        """The files in `folder`; none if it is missing."""

    def delete(self, name: str) -> None: ...

    def local_path(self, name: str) -> str:
        """A path on this machine at which the file can be read."""


def open_backend(location: str | os.PathLike[str]) -> Backend:
    return LocalBackend(os.path.abspath(os.path.expanduser(location)))


@dataclass(frozen=True)
class LocalBackend:
    location: str

    def read(self, name: str) -> bytes:
        with self._failures("read", allow_missing=True):
            return Path(self.local_path(name)).read_bytes()

    def write(self, name: str, data: bytes | memoryview) -> None:
        path = Path(self.local_path(name))
        with self._failures("written"):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with path.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
            except BaseException:
                path.unlink(missing_ok=True)
                raise

    def create(self, name: str, data: bytes) -> bool:
        draft = f"{name}.{uuid.uuid4().hex}.draft"
        self.write(draft, data)
        with self._failures("written"):
            try:
                os.link(self.local_path(draft), self.local_path(name))
            except FileExistsError:
                return False
            finally:
                self.delete(draft)
        return True

    def names(self, folder: str) -> list[str]:
        with self._failures("read"), suppress(FileNotFoundError):
            return [f"{folder}/{name}" for name in os.listdir(self.local_path(folder))]
        return []

    def delete(self, name: str) -> None:
        with self._failures("written"):
            Path(self.local_path(name)).unlink(missing_ok=True)

    def local_path(self, name: str) -> str:
        return os.path.join(self.location, name)

    @contextmanager
    def _failures(self, verb: str, *, allow_missing: bool = False) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if allow_missing and isinstance(error, FileNotFoundError):
                raise
            raise StoreError(
                f"the store {self.location} cannot be {verb} ({error.strerror}); what it holds is unharmed"
            ) from None
