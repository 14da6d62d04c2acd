"""What a trace says of the process that recorded it, found without parsing its events.

Ingest groups files into runs by this, before any reader sees them. A damaged file gives a header with
unknown fields; its reader then refuses it.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from typing import BinaryIO, NamedTuple, Protocol

from ..schema import StepKind
from .binary import BYTES, fields, varint


class Header(NamedTuple):
    """None is what the file does not say. Headers are stored, so a new field goes last, with a default."""

    process: str  # tells the process from the others of its job
    host: str
    start: int | None = None  # microseconds, since 1970 if the file has that clock
    end: int | None = None
    rank: int | None = None
    world_size: int | None = None  # 0 if this file lacks it; None if its format never records it
    progress: tuple[str, int] | None = None  # a counter, and its value: it rises from one cycle to the next

    @property
    def identity(self) -> tuple[str, int | None, int] | None:
        """Equal for two files that hold the same recording, however they are named or compressed."""
        return None if self.start is None else (self.host, self.rank, self.start)

    def to_json(self) -> str:
        return json.dumps(self, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Header:
        header = cls(*json.loads(text))
        return header._replace(progress=header.progress and (header.progress[0], header.progress[1]))


class File(Protocol):
    @property
    def path(self) -> str: ...

    def open(self) -> AbstractContextManager[BinaryIO]: ...

    def on_disk(self) -> AbstractContextManager[str]: ...


class Content(Protocol):
    """A file's unpacked bytes. Reading is fastest from front to back."""

    name: str  # without the suffix of its compression
    has_cheap_tail: bool

    @property
    def file(self) -> File: ...

    def read(self, start: int, size: int) -> bytes: ...

    def tail(self, size: int) -> bytes: ...


YEAR_2010_MICROS = 1_262_304_000 * 10**6  # an earlier clock counts from a machine's start, not from 1970

_HEAD_BYTES = 32 << 10
_TAIL_BYTES = 8 << 10
_CHUNK_BYTES = 1 << 20
_SEARCHED_BYTES = 8 << 20  # for a step's marker, or for the names of ops
_LONGEST_TRACE_MICROS = 6 * 3600 * 10**6  # a later time stamp is from a faulty GPU clock

_EVENTS = re.compile(r'"traceEvents"\s*:')
_TIME = re.compile(
    r'"ts"\s*:\s*"?(\d{1,19}(?:\.\d+)?(?:[eE]\+?\d\d?)?)"?(?=[\s,}])(?:\s*,\s*"dur"\s*:\s*(\d{1,18}))?'
)
_PID = re.compile(r'"pid"\s*:\s*"?(\d+)')
_HOST_NAME = re.compile(r'"host_name"\s*:\s*"([^"]*)"')
# Each kind of step is counted on its own, and names a group. The search is fast since it begins with the `#`.
_MARKERS = {"step": "ProfilerStep"} | {kind.value: f"{kind}_step" for kind in StepKind}
_STEP = re.compile(
    r'#(?=(\d{1,18})")(?:' + "|".join(f"(?<=(?P<{kind}>{name})#)" for kind, name in _MARKERS.items()) + ")"
)
_LIGHTNING_LOOP = re.compile(r"\.(validation|test|predict)_step\.")  # in a file's name; each counts afresh
_OPERATOR = re.compile(r'"name"\s*:\s*"(\w+::\w+|nn\.Module: [\w.]+)"')


def kineto_header(content: Content) -> Header:
    text, has_events, step, is_searched = "", False, None, False
    for chunk in _text_chunks(content):
        if not has_events:  # the list of process groups, before them, grows with the job
            text, has_events = text + chunk, bool(_TIME.search(chunk))
        if step := _STEP.search(chunk):
            break
    else:
        is_searched = not content.read(_SEARCHED_BYTES, 1)
    events = text[found.end() :] if (found := _EVENTS.search(text)) else text
    events = events[:_HEAD_BYTES]
    start = next((time for time, _ in _times(events) if time), None)

    # Some versions write the clock's base after the events.
    lacks_base = _number("baseTimeNanoseconds", text) is None and (start or 0) < YEAR_2010_MICROS
    tail = _ascii(content.tail(_TAIL_BYTES)) if content.has_cheap_tail or lacks_base else ""
    text += tail
    end = None
    if start is not None:
        if tail:
            ends = (time + length for time, length in _times(events + tail))
            end = max((time for time in ends if time < start + _LONGEST_TRACE_MICROS), default=None)
        base = (_number("baseTimeNanoseconds", text) or 0) // 1000
        start, end = start + base, end and end + base

    job = text.partition('"distributedInfo"')[2]
    rank, world_size = _number("rank", job), _number("world_size", job)
    host = found[1] if (found := _HOST_NAME.search(text)) else ""
    pid = next((pid for pid, _ in Counter(_PID.findall(events)).most_common(1)), "")
    loop = _LIGHTNING_LOOP.search(content.name)
    progress = (loop[1] if loop else str(step.lastgroup), int(step[1])) if step else None
    if not (step or is_searched) and (operator := _number("External id", events)) is not None:
        progress = "operator", operator  # markers may follow all operators, which PyTorch counts per process
    return Header(f"{host}:{pid}", host, start, end, rank, world_size or 0, progress)


def kineto_ops(content: Content) -> set[str]:
    return {name for chunk in _text_chunks(content) for name in _OPERATOR.findall(chunk)}


def _text_chunks(content: Content) -> Iterator[str]:
    """The text up to `_SEARCHED_BYTES`. Each chunk repeats the end of the one before."""
    at, data, overlap = 0, content.read(0, _HEAD_BYTES), b""
    while data:
        yield _ascii(overlap + data)
        at, overlap = at + len(data), data[-64:]
        data = content.read(at, min(at * 3, _CHUNK_BYTES, _SEARCHED_BYTES - at))


def _ascii(data: bytes) -> str:
    """All that is looked for is ASCII, which UTF-16 and UTF-32 only pad with zeros."""
    return data.replace(b"\0", b"").decode("ascii", "replace")


def _number(key: str, text: str) -> int | None:
    found = re.search(rf'"{key}"\s*:\s*(\d{{1,19}})', text)
    return int(found[1]) if found else None


def _times(text: str) -> Iterator[tuple[int, int]]:
    """Each event's start and length, in whole microseconds."""
    return ((int(float(time)), int(length or 0)) for time, length in _TIME.findall(text))


_XPLANE_NAME = re.compile(r"(.*?)(?:\.part(\d{1,9}))?(?:\.xplane)?(?:\.pb)?", re.IGNORECASE | re.DOTALL)
_PLANES, _HOSTNAMES = 1, 4  # fields of an XSpace
_NAME, _LINES, _STAT_NAMES, _STATS = 2, 3, 5, 6  # of an XPlane
_LINE_TIMESTAMP = 3
_FIELD_BYTES = 4 << 10  # that are read of each outermost field
_MOST_FIELDS = 1000
_NAME_FIELD = re.compile(rb"\x12([\x03-\x7f])([ -~]{3,127})")  # of an event's metadata: tag, size and text
_OP_NAME = re.compile(rb"\w[\w./-]*(?::[A-Z_]\w+|\.\d+|\(\w+\))")  # TensorFlow's, XLA's or a jitted function


def xspace_header(content: Content) -> Header:
    name = _XPLANE_NAME.fullmatch(content.name)
    assert name
    host, facts, first_line = "", dict[bytes, int](), None
    with suppress(ValueError, IndexError):
        for number, _, _, head in _outermost_fields(content):
            if number == _HOSTNAMES:
                host = host or head.decode(errors="replace")
            elif number == _PLANES and _first(head, _NAME) == b"Task Environment":
                facts = facts or _integer_stats(head)
            elif number == _PLANES and (stamp := _first(_first(head, _LINES), _LINE_TIMESTAMP)):
                first_line = first_line or varint(stamp, 0)[0]
    start, end = (facts.get(key, 0) // 1000 or None for key in (b"profile_start_time", b"profile_stop_time"))
    if start is None and first_line and YEAR_2010_MICROS < first_line // 1000 < 2 * YEAR_2010_MICROS:
        start = first_line // 1000
    return Header(name[1], host or name[1], start, start and end, progress=("part", int(name[2] or 1)))


def xspace_ops(content: Content) -> set[str]:
    """From the host's plane and the first device's, each of which ends with the names of its events."""
    names, kinds = set[bytes](), set[bytes]()
    with suppress(ValueError, IndexError):
        for number, start, end, head in _outermost_fields(content):
            kind = re.match(rb"/host:CPU|/device:", _first(head, _NAME)) if number == _PLANES else None
            if kind and kind[0] not in kinds:
                kinds.add(kind[0])
                start = max(start, end - _SEARCHED_BYTES)
                found = _NAME_FIELD.findall(content.read(start, end - start))
                names.update(text[: size[0]] for size, text in found)
    return {name.decode() for name in names if _OP_NAME.fullmatch(name)}


def _outermost_fields(content: Content) -> Iterator[tuple[int, int, int, bytes]]:
    """Each field's number, start, end and first bytes. The rest of a plane is skipped."""
    at = 0
    for _ in range(_MOST_FIELDS):
        if not (data := content.read(at, _FIELD_BYTES)):
            return
        tag, start = varint(data, 0)
        size, start = varint(data, start)
        if tag & 7 != BYTES:
            raise ValueError("it is not an XSpace")
        yield tag >> 3, at + start, at + start + size, data[start : start + size]
        at += start + size


def _first(message: bytes, number: int) -> bytes:
    return next((value for at, _, value in fields(message) if at == number), b"")


def _integer_stats(plane: bytes) -> dict[bytes, int]:
    names, values = {}, {}
    for number, _, message in fields(plane):
        if number == _STAT_NAMES:
            names[_first(message, 1)] = _first(_first(message, 2), 2)
        elif number == _STATS and (value := _first(message, 3) or _first(message, 4)):
            values[_first(message, 1)] = varint(value, 0)[0]
    return {names[key]: value for key, value in values.items() if key in names}
