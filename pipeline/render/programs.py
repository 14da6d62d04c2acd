"""What an XLA program holds at its peak, in words."""

from __future__ import annotations

from ..analysis.result import Row
from . import units

_KINDS = {"argument": "arguments", "output": "results", "constant": "constants", "temporary": "temporaries"}
_NAMED_BUFFERS = 2
_NOTABLE_SHARE = 0.01


def peak_parts(program: Row) -> str:
    """Such as `4 MB of arguments, 9 MB of temporaries`."""
    sizes = {word: program[f"{kind}_bytes"] for kind, word in _KINDS.items()}
    least = _NOTABLE_SHARE * program["peak_bytes"]
    return ", ".join(f"{units.size(size)} of {word}" for word, size in sizes.items() if size >= least)


def array_type(buffer: Row) -> str:
    """Such as `float32[8,128]`."""
    return f"{buffer['dtype']}[{','.join(map(str, buffer['shape']))}]" if buffer["dtype"] else ""


def peak_sentence(program: Row) -> str:
    largest = ", ".join(
        f"{buffer['name'] or buffer['kind']} ({units.size(buffer['bytes'])})"
        for buffer in program["buffers"][:_NAMED_BUFFERS]
    )
    return (
        f"XLA plans a peak of {units.size(program['peak_bytes'])} for {program['name']}: "
        f"{peak_parts(program)}. Largest buffers: {largest}."
    )
