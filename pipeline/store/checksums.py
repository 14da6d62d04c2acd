"""Whatever is read from a store is first checked against the checksum with which it was written."""

from __future__ import annotations

import json
from typing import Any

import xxhash

from ..errors import StoreError
from .layout import StoredFile

_BLOCK_BYTES = 1 << 20


class DamagedFile(StoreError):
    def __init__(self, location: str, path: str, cause: str) -> None:
        super().__init__(location, path, cause)
        self.location, self.path, self.cause = location, path, cause

    def __str__(self) -> str:
        return f"{self.location}/{self.path} {self.cause}; run `tfprof-etl verify`"


def described(name: str, data: bytes | memoryview) -> StoredFile:
    return StoredFile(name, len(data), xxhash.xxh3_64_hexdigest(data))


def damage_in(path: str, file: StoredFile) -> str | None:
    """Why the local file at `path` is not the content of `file`, or None if it is. It takes no memory."""
    checksum, size = xxhash.xxh3_64(), 0
    try:
        with open(path, "rb", buffering=0) as stream:
            while block := stream.read(_BLOCK_BYTES):
                checksum.update(block)
                size += len(block)
    except FileNotFoundError:
        return "is missing"
    except OSError as error:
        return f"cannot be read ({error.strerror})"
    return mismatch(file, StoredFile(file.path, size, checksum.hexdigest()))


def mismatch(expected: StoredFile, found: StoredFile) -> str | None:
    if found.size != expected.size:
        return f"has {found.size:,} bytes, not {expected.size:,}"
    return None if found.xxh3 == expected.xxh3 else "fails its checksum"


def json_with_checksum(content: dict[str, Any]) -> bytes:
    """For a file that no manifest lists, and that must therefore carry its own checksum."""
    return _compact_json(content | {"xxh3": xxhash.xxh3_64_hexdigest(_compact_json(content))})


def check_json(content: dict[str, Any]) -> None:
    """Raises `ValueError` if it fails its checksum. Files of formats 1 and 2 have none."""
    rest = {key: value for key, value in content.items() if key != "xxh3"}
    if "xxh3" in content and content["xxh3"] != xxhash.xxh3_64_hexdigest(_compact_json(rest)):
        raise ValueError("it fails its checksum")


def _compact_json(content: dict[str, Any]) -> bytes:
    return json.dumps(content, separators=(",", ":")).encode()
