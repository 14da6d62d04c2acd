"""What the records on each of a trace's devices count as."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import IntEnum

_CANONICAL = re.compile(r".*/(?:device:)?[cg]pu:\d+")
_OTHER_PROCESSOR = re.compile(r".*/device:\w+:\d+")
_SINGLE_STREAM = re.compile(r"/stream[:#]\d+")
_GPU_NUMBER = re.compile(r".*?/(?:device:)?gpu:(\d+)")
_MODEL = re.compile(r"/gpu:\d+ \((.+)\)/", re.IGNORECASE)


class Role(IntEnum):
    REPEAT = 0  # says again what another device says
    CANONICAL = 1  # gives host time, the run count and memory
    STREAM = 2  # gives accelerator time
    FOREIGN = 3  # a processor that is neither a CPU nor a GPU


def roles(devices: Sequence[str]) -> list[Role]:
    """The role of each of one trace's devices."""
    names = [device.lower() for device in devices]
    has_all_streams = any("stream:all" in name for name in names)

    def role(name: str) -> Role:
        if "stream:all" in name or (not has_all_streams and _SINGLE_STREAM.search(name)):
            return Role.STREAM
        if _CANONICAL.fullmatch(name):
            return Role.CANONICAL
        return Role.FOREIGN if _OTHER_PROCESSOR.fullmatch(name) else Role.REPEAT

    return [role(name) for name in names]


def owner(device: str, devices: Sequence[str]) -> str | None:
    """The GPU to which a stream belongs, by the canonical name among `devices` if just one fits."""
    gpu = _GPU_NUMBER.match(device)
    if not gpu:
        return None
    fitting = [name for name in devices if name.endswith(f"gpu:{gpu[1]}") and _CANONICAL.fullmatch(name)]
    return fitting[0] if len(fitting) == 1 else gpu[0]


def models(devices: Sequence[str]) -> list[str]:
    """The makes of GPU that stream names mention."""
    return sorted({found[1] for device in devices if (found := _MODEL.search(device))})
