"""Names that stay the same from step to step and from night to night."""

from __future__ import annotations

import re

from .calls import BACKWARD_MARK

_HASH = re.compile(r" ?(?:\b0x[0-9a-f]{6,}\b|\b(?=[a-z]*[0-9])[a-z0-9]{40,}\b)")
_COUNTER = re.compile(r"(?i)((?<![a-z])(?:step|iter|iteration|batch|epoch)[ _#:=-]*)[0-9]+")
_NUMBER = re.compile(r"[0-9]+")


def stable_name(name: str) -> str:
    """Without addresses, hashes of compiled code, and counts of steps."""
    return _COUNTER.sub(r"\1N", _HASH.sub("", name))


def without_numbers(name: str) -> str:
    return _NUMBER.sub("N", name)


def level(name: str) -> str:
    """An op's name as one level of a node's."""
    return name.replace(BACKWARD_MARK, "backward:").replace("/", "|") or "unnamed"
