"""Loads a pickle that holds only dictionaries, lists, texts and numbers. Nothing in it is ever run."""

from __future__ import annotations

import io
import pickle
import re
from collections.abc import Callable
from typing import Any, NoReturn

from ...errors import ProfileError
from ...files.limits import BYTES_PER_PICKLE_OBJECT, FREE_PICKLE_OBJECTS

# Opcodes, as `pickletools` lists them. Those that can crash the unpickler are narrowed: a tuple holds numbers
# alone, since hashing nested ones overflows the stack; LONG_BINPUT and FRAME, which size buffers, stay small.
_SIZED = [re.escape(bytes([size])) + b".{%d}" % size for size in range(256)]
_SHORT_TEXT = rb"\x8c(?:%b)|X(?:%b)" % (
    b"|".join(_SIZED),
    b"|".join(re.escape(size.to_bytes(4, "little")) + b".{%d}" % size for size in range(256)),
)
_FRAME = rb"\x95...\x00{5}"
_NUMBER = rb"(?:K.|M..|J....|\x8a(?:%b))(?:%b)?" % (b"|".join(_SIZED[:10]), _FRAME)
_TUPLE = rb"%b(?:\x85|%b(?:\x86|%b\x87))" % (_NUMBER, _NUMBER, _NUMBER)
_CHEAP = rb"(?:j....|h.|\(|(?!%b)%b|G.{8}|%b|%b)*+" % (_TUPLE, _NUMBER, _FRAME, _SHORT_TEXT)
_COSTLY = rb"[\x94}\]aesuN)\x88\x89]|q.|r...\x00|%b" % _TUPLE  # each may take a hundred bytes of memory
_AT_ONCE = 32
_PLAIN = re.compile(rb"%b(?:(?:%b)%b){0,%d}+" % (_CHEAP, _COSTLY, _CHEAP, _AT_ONCE), re.DOTALL)
_CLASSES = (pickle.GLOBAL, pickle.STACK_GLOBAL, pickle.INST, pickle.EXT1, pickle.EXT2, pickle.EXT4)
_PIECE_BYTES = 4 << 20
_SEARCH_FACTOR = 1.25  # a search for lists takes time in proportion to all that is loaded


def load(data: bytes, path: str, is_wanted: Callable[[Any], bool], drain: Callable[[list[Any]], None]) -> Any:
    """Meanwhile `drain` is called again and again with each list that `is_wanted`, and empties it.

    As Python's objects, a whole snapshot would take over four times its file.
    """
    _check_opcodes(data, path)
    lists: list[list[Any]] = []
    searched_at = 0

    class Content(io.BytesIO):
        def readinto(self, buffer: Any) -> int:
            nonlocal lists, searched_at
            if not any(lists) and self.tell() > _SEARCH_FACTOR * searched_at:
                lists, searched_at = list(filter(is_wanted, unpickler.memo.copy().values())), self.tell()
            for growing in lists:
                drain(growing)
            return super().readinto(buffer)

    unpickler: Any = _Unpickler(io.BufferedReader(Content(data), _PIECE_BYTES))
    try:
        return unpickler.load()
    finally:
        unpickler = None  # its file refers to it, and its memo holds everything


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError("it names a class")


def _check_opcodes(data: bytes, path: str) -> None:
    at, last, costly = 2, 0, 0  # after the protocol's number
    while at > last and (plain := _PLAIN.match(data, at)):
        last, at, costly = at, plain.end(), costly + _AT_ONCE
        if data[at : at + 1] == pickle.BINUNICODE:
            at += 5 + int.from_bytes(data[at + 1 : at + 5], "little")
        if costly > FREE_PICKLE_OBJECTS + at // BYTES_PER_PICKLE_OBJECT:
            raise ProfileError(
                path, "it has more objects than a snapshot of its size can, which is the limit"
            )
    if data[at : at + 1] in _CLASSES:
        raise ProfileError(
            path, "it names a Python class or function, which is never loaded; no snapshot does"
        )
    if data[at:] != pickle.STOP:
        raise ProfileError(
            path, f"it is cut off or damaged at byte {min(at, len(data)):,}; copy or record it again"
        )
