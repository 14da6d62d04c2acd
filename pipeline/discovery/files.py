"""An input file: where it is, what it is, and how to read it."""

from __future__ import annotations

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from typing import BinaryIO, cast

from ..errors import ProfileError
from ..limits import MAX_MESSAGE_BYTES

_GZIP_MAGIC = b"\x1f\x8b\x08"
_CHUNK_BYTES = 64 << 20


class Kind(StrEnum):
    """What a file holds. Binary, text and JSON spellings of a message are one kind."""

    PROFILE = "profile"
    XSPACE = "xspace"
    GRAPH = "graph"
    META_GRAPH = "meta_graph"
    RUN_METADATA = "run_metadata"
    STEP_STATS = "step_stats"
    OP_LOG = "op_log"
    EVENTS = "events"
    TIMELINE = "timeline"


@dataclass(frozen=True)
class InputFile:
    path: str  # as messages show it
    size: int
    modified: float = 0.0  # seconds since 1970
    stamp: str = ""  # changes whenever the content does
    kind: Kind | None = None
    held: bytes | None = field(default=None, repr=False, compare=False)  # the content, if already fetched

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @contextmanager
    def open(self, *, unpack: bool = True) -> Iterator[BinaryIO]:
        """The content as a seekable stream, unpacked if it is gzipped. Failures become `ProfileError`."""
        try:
            with ExitStack() as stack:
                stream: BinaryIO = (
                    stack.enter_context(open(self.path, "rb")) if self.held is None else io.BytesIO(self.held)
                )
                packed = unpack and stream.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
                stream.seek(0)
                yield cast(BinaryIO, stack.enter_context(gzip.open(stream))) if packed else stream
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise ProfileError(self.path, f"its gzip data is cut off or damaged ({error})") from None
        except OSError as error:
            raise ProfileError(self.path, f"it cannot be read ({error.strerror or error})") from None

    def read(self) -> bytes:
        """The whole content, unpacked."""
        too_large = ProfileError(self.path, "it is over protobuf's limit of 2 GB; record fewer steps")
        if self.size > MAX_MESSAGE_BYTES:
            raise too_large
        with self.open() as stream:
            chunks, size = [], 0
            while chunk := stream.read(max(self.size, min(size, _CHUNK_BYTES)) + 1):
                chunks.append(chunk)
                size += len(chunk)
                if size > MAX_MESSAGE_BYTES:
                    raise too_large
        return b"".join(chunks)
