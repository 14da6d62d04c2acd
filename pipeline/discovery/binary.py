"""Tells binary protobuf messages apart by the field numbers and wire types of their first levels.

That bytes parse as a message proves nothing, because a parser skips the fields that do not fit. Here every
field must fit. Only a file's head is at hand, so the last field of each level may be cut short.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

import google_crc32c

from .files import Kind

VARINT, FIXED64, BYTES, FIXED32 = 0, 1, 2, 5

_FIELDS_CHECKED = 8
_PRINTABLE = re.compile(rb"[^\x00-\x1f\x7f]*")
_OP_TYPE = re.compile(rb"[A-Za-z_][\w>.-]*")

# A field is a wire type, or a test of its bytes.
Rule = int | Callable[[bytes], object]


def varint(data: bytes, at: int) -> tuple[int, int]:
    """The number at `at`, and where it ends. Raises IndexError if it is cut, ValueError if it is none."""
    value = 0
    for shift in range(0, 70, 7):
        byte = data[at]
        at += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, at
    raise ValueError("a number is too long")


def fields(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Each field's number, wire type and bytes, as far as `data` goes. Raises ValueError on other data."""
    at = 0
    try:
        while at < len(data):
            tag, start = varint(data, at)
            wire_type = tag & 7
            if wire_type == VARINT:
                at = varint(data, start)[1]
            elif wire_type == BYTES:
                size, start = varint(data, start)
                at = start + size
            elif wire_type in (FIXED64, FIXED32):
                at = start + (8 if wire_type == FIXED64 else 4)
            else:
                raise ValueError("an unknown wire type")
            yield tag >> 3, wire_type, data[start:at]
    except IndexError:
        return


def _message(
    rules: Mapping[int, Rule], needs: tuple[int, ...] = (), *, open_ended: bool = False
) -> Callable[[bytes], bool]:
    """A test that a message's first fields obey `rules` and include `needs`.

    An open-ended message may hold further fields, with higher numbers.
    """
    last = max(rules)

    def fits(data: bytes) -> bool:
        seen = set()
        try:
            for number, wire_type, value in islice(fields(data), _FIELDS_CHECKED):
                rule = rules.get(number)
                if rule is None:
                    if not (open_ended and number > last):
                        return False
                elif isinstance(rule, int):
                    if wire_type != rule:
                        return False
                # Of a repeated field, the first item speaks for all.
                elif wire_type != BYTES or not (number in seen or rule(value)):
                    return False
                seen.add(number)
        except ValueError:
            return False
        return seen.issuperset(needs)

    return fits


def _either(*tests: Callable[[bytes], bool]) -> Callable[[bytes], bool]:
    return lambda data: any(test(data) for test in tests)


_text = _PRINTABLE.fullmatch


def _path(data: bytes) -> bool:
    """A device's or a plane's name."""
    return bool(_text(data)) and (data.startswith(b"/") or b":" in data)


_profile_node = _message({1: BYTES, 2: BYTES, 3: BYTES}, (1,), open_ended=True)
_profile_entry = _message({1: VARINT, 2: _profile_node}, (2,))
_PROFILE: dict[int, Rule] = {1: BYTES, 2: VARINT, 3: BYTES, 4: BYTES, 5: VARINT}

_PLANE: dict[int, Rule] = {1: VARINT, 2: _text, 3: BYTES, 4: BYTES, 5: BYTES, 6: BYTES}
_named_entry = _message({1: VARINT, 2: _message({1: VARINT, 2: BYTES}, (2,), open_ended=True)}, (2,))
_plane = _either(_message({**_PLANE, 2: _path}, (2,)), _message({**_PLANE, 5: _named_entry}, (2, 5)))
_XSPACE: dict[int, Rule] = {1: BYTES, 2: BYTES, 3: BYTES, 4: BYTES}

_attribute = _message({1: _text, 2: BYTES}, (1,))
_node = _message(
    {1: _text, 2: _OP_TYPE.fullmatch, 3: _text, 4: _text, 5: _attribute, 6: BYTES, 7: BYTES}, (1, 2)
)
_GRAPH: dict[int, Rule] = {1: BYTES, 2: BYTES, 3: VARINT, 4: BYTES, 5: BYTES}
_graph = _message({**_GRAPH, 1: _node}, (1,))

_op_list = _message({1: _message({1: _OP_TYPE.fullmatch}, (1,), open_ended=True)})
_meta_info = _message({1: _text, 2: _op_list, 3: BYTES, 4: _text, 5: _text, 6: _text}, open_ended=True)
_has_ops = _message({1: BYTES, 2: len}, (2,), open_ended=True)
_meta_graph = _either(
    _message({1: _meta_info, 2: _graph}, (2,), open_ended=True),
    _message({1: lambda info: _meta_info(info) and _has_ops(info), 2: BYTES}, (1,), open_ended=True),
)

_node_stats = _message({1: BYTES, 2: VARINT, 3: VARINT, 4: VARINT, 5: VARINT}, open_ended=True)
_device_stats = _message({1: _path, 2: _node_stats, 3: _message({1: VARINT, 2: BYTES})}, (1,))
_step_stats = _message({1: _device_stats}, (1,))
_RUN_METADATA: dict[int, Rule] = {1: BYTES, 2: BYTES, 3: BYTES, 4: BYTES, 5: BYTES}

_LOG_ENTRY: dict[int, Rule] = {1: _text, 2: VARINT, 3: _text, 4: _message({1: BYTES})}
_log_entry = _either(*(_message(_LOG_ENTRY, (1, number)) for number in (2, 3, 4)))

# In the order in which they are tried.
_SIGNATURES: dict[Kind, Callable[[bytes], bool]] = {
    Kind.XSPACE: _message({**_XSPACE, 1: _plane}, (1,)),
    Kind.RUN_METADATA: _message({**_RUN_METADATA, 1: _step_stats}, (1,)),
    Kind.STEP_STATS: _step_stats,
    Kind.GRAPH: _graph,
    Kind.META_GRAPH: _meta_graph,
    Kind.PROFILE: _message({**_PROFILE, 1: _profile_entry}, (1,)),
    Kind.OP_LOG: _message({1: _log_entry, 2: BYTES}, (1,)),
}

# What is asked of a file whose name already says what it is.
_OUTLINES: dict[Kind, Callable[[bytes], bool]] = {
    Kind.XSPACE: _message({**_XSPACE, 1: _message(_PLANE)}),
    Kind.RUN_METADATA: _message(
        {**_RUN_METADATA, 1: _message({1: _message({1: _text, 2: BYTES, 3: BYTES})})}
    ),
    Kind.GRAPH: _message({**_GRAPH, 1: _node}),
    Kind.PROFILE: _message({**_PROFILE, 1: _profile_entry}),
    Kind.OP_LOG: _message({1: _message(_LOG_ENTRY), 2: BYTES}),
}

_ENVELOPE = _message({1: FIXED64}, (1,), open_ended=True)


def binary_kind(head: bytes, named: Kind | None) -> Kind | None:
    """The message that begins with `head`. `named` is what the file's name suggests; it breaks ties."""
    if head[4:8] == bytes(4) and any(head[:4]) and _is_event(head):
        return Kind.EVENTS
    if head.startswith(b"\n"):
        if named in _SIGNATURES and _SIGNATURES[named](head):
            return named
        for kind, fits in _SIGNATURES.items():
            if fits(head):
                return kind
    return None


def has_outline(head: bytes, named: Kind) -> bool:
    """Whether `head` could begin an unusual message of this kind, such as one without its first field."""
    return named in _OUTLINES and len(head) > 2 and _OUTLINES[named](head)


def _is_event(head: bytes) -> bool:
    """A record is its length, that length's checksum, and an Event, which begins with its wall time."""
    size = int.from_bytes(head[:8], "little")
    return _ENVELOPE(head[12 : 12 + size]) and head[8:12] == masked_crc(head[:8])


def masked_crc(data: bytes) -> bytes:
    """The checksum of a TFRecord: CRC-32C, rotated and offset."""
    crc: int = google_crc32c.value(data)
    return (((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF).to_bytes(4, "little")
