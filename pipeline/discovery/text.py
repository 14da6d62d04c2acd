"""Tells protobuf's text format and JSON apart by their first names, however the file was saved."""

from __future__ import annotations

import codecs
import re

from .files import Kind

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_UNMARKED = {b"\1\0\1\0": "utf-16-le", b"\0\1\0\1": "utf-16-be"}  # by which bytes are not zero
_PREAMBLE = re.compile(r"(?:[\s\ufeff]+|(?:#|//)[^\r\n]*|/\*.*?(?:\*/|\Z))*+", re.DOTALL)
_COMMENT_LINE = re.compile(r"(?:#|(?<!\S)//)[^\r\n\"]*")
_FIRST_FIELD = re.compile(r"""(?:\{\s*")?(\w+)"?\s*:?\s*[{<\[]""")
_ESCAPED_SPACE = re.compile(r"\\[nrt]")
_TRACE = re.compile(r'\{.*?"traceEvents"\s*:\s*\[|\[\s*\{.*?"ph"\s*:\s*"\w"', re.DOTALL)

# A message's possible first field, in lower case without underscores, and a field that must follow it.
_OPENINGS = {
    "node": (Kind.GRAPH, "op"),
    "library": (Kind.GRAPH, "signature|node_?def"),
    "versions": (Kind.GRAPH, "producer"),
    "metainfodef": (Kind.META_GRAPH, r"\w+"),
    "graphdef": (Kind.META_GRAPH, "node"),
    "collectiondef": (Kind.META_GRAPH, "(?:bytes|node)_?list"),
    "stepstats": (Kind.RUN_METADATA, "dev_?stats"),
    "costgraph": (Kind.RUN_METADATA, "node"),
    "partitiongraphs": (Kind.RUN_METADATA, "node"),
    "functiongraphs": (Kind.RUN_METADATA, r"\w+_?graphs?"),
    "devstats": (Kind.STEP_STATS, "device|node_?stats"),
    "logentries": (Kind.OP_LOG, "name|code_?def"),
    "idtostring": (Kind.OP_LOG, r"key|\d+"),
    "nodes": (Kind.PROFILE, "canonical_?device|op_?types"),
    "planes": (Kind.XSPACE, "lines|(?:event|stat)_?metadata"),
}


def decode_text(data: bytes) -> str:
    """`data` as text, from its first word on: less any byte order mark and opening comments."""
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS if data.startswith(mark)), None)
    if encoding is None:
        encoding = _UNMARKED.get(bytes(map(bool, data[:4])))
    text = data.decode(encoding or "utf-8", errors="replace")
    preamble = _PREAMBLE.match(text)
    return text[preamble.end() :] if preamble else text


def text_kind(head: str) -> Kind | None:
    """What a file holds whose text, as `decode_text` gives it, begins with `head`."""
    if head.startswith('"'):  # saved as a JSON string
        head = _ESCAPED_SPACE.sub(" ", head[1:]).replace('\\"', '"').lstrip()
    first = _FIRST_FIELD.match(_COMMENT_LINE.sub("", head[:1024]))
    if first and (opening := _OPENINGS.get(first[1].replace("_", "").lower())):
        kind, follower = opening
        if re.compile(rf'\b(?:{follower})"?\s*[:{{<]', re.IGNORECASE).search(head, first.end()):
            return kind
    return Kind.TIMELINE if _TRACE.match(head) else None
