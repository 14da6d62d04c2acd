"""Where a block was allocated or released: what a snapshot's frames say of it."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from ...errors import ProfileError
from ...files.limits import MAX_SNAPSHOT_STACK_BYTES, MAX_STACK_DEPTH
from ..profile import Frame, Stack

_NATIVE = re.compile(r"|\?\?|.*\.(?:c|cc|cpp|cu|cuh|h|hpp|inc|S|so[.0-9]*)", re.DOTALL)
_OPERATOR = re.compile(r"at::_ops::(\w+?)(?:_[A-Z]\w*)?::call\(")
_GRADIENT = re.compile(r"torch::autograd::(?:generated::)?(\w+)::apply\(")
_ENGINE = "torch::autograd::Engine::"
_MODULES = "torch/nn/modules/"
_MAKES_WEIGHTS = ("__init__", "_apply")  # of a module; the second is its `to` and `cuda`
_LOADS_WEIGHTS = ("from_pretrained", "load_checkpoint_in_model")  # of Transformers and Accelerate
_REMEMBERED = 100_000
_MOST_LETTERS = 400  # of a frame's texts, since any number of frames may share a long one


class Site(NamedTuple):
    stack: Stack = ()
    op: str | None = None
    phase: str | None = None  # None without any frame
    kind: str | None = None


class _Number(int):
    """Stands in a list for the frames that it held. No pickle can make one."""


class Sites:
    """The distinct sites. The first is that of no frames."""

    def __init__(self, path: str) -> None:
        self._path, self._bytes = path, 0
        self.numbers = {Site(): _Number(0)}
        # By the frames' ids, which stay theirs for as long as they are kept here.
        self._of_frames: dict[tuple[int, ...], tuple[_Number, list[Any]]] = {}

    def number(self, frames: list[Any] | None) -> int:
        """Also frees `frames`, which later entries may share."""
        if not frames:
            return 0
        if type(frames[0]) is not _Number:
            key = tuple(map(id, frames))
            if (known := self._of_frames.get(key)) is None:
                if len(self._of_frames) > _REMEMBERED:  # before PyTorch 2.1, no two entries share a frame
                    self._of_frames.clear()
                known = self._of_frames[key] = self._add(frames), frames.copy()
            frames[:] = known[:1]
        return int(frames[0])

    def _add(self, frames: list[Any]) -> _Number:
        if len(frames) > MAX_STACK_DEPTH:
            raise ProfileError(self._path, f"a stack has over {MAX_STACK_DEPTH:,} frames, which is the limit")
        if (site := _site(frames)) not in self.numbers:
            self._bytes += sum(100 + len(frame.file) + len(frame.function) for frame in site.stack)
        if self._bytes > MAX_SNAPSHOT_STACK_BYTES:
            raise ProfileError(self._path, "its distinct stacks are over the limit; lower `max_entries`")
        return self.numbers.setdefault(site, _Number(len(self.numbers)))


def _site(frames: list[Any]) -> Site:
    """`frames` are innermost first, with those of C++ among Python's if they were asked for."""
    python, native = [], []
    for frame in reversed(frames):
        file, line, name = frame["filename"][-_MOST_LETTERS:], frame["line"], frame["name"][:_MOST_LETTERS]
        file = file.replace("\\", "/")
        if not (isinstance(name, str) and isinstance(line, int)):
            raise TypeError("a frame has no name or line")
        if 0 < line < 2**31 and not _NATIVE.fullmatch(file):
            python.append(Frame(file, line, name))
        else:
            native.append(name)
    in_modules = {frame.function for frame in python if _MODULES in frame.file}
    if any(name.startswith(_ENGINE) for name in native):
        gradient = next((found[1] for name in native if (found := _GRADIENT.match(name))), None)
        return Site(tuple(python), gradient, "backward")
    op = next((f"aten::{found[1]}" for name in native if (found := _OPERATOR.match(name))), None)
    if "_call_impl" in in_modules:
        # Python that the engine calls, as it does a checkpoint's, begins a thread's stack.
        is_again = python[0].file.endswith(("torch/autograd/function.py", "torch/utils/checkpoint.py"))
        return Site(tuple(python), op, "backward" if is_again else "forward")
    if any("torch/optim/" in frame.file for frame in python):
        return Site(tuple(python), op, "optimizer")
    if python and python[0].file.endswith(("torch/autograd/function.py", "torch/autograd/graph.py")):
        return Site(tuple(python), op, "backward")
    is_weight = in_modules.intersection(_MAKES_WEIGHTS) or any(f.function in _LOADS_WEIGHTS for f in python)
    return Site(tuple(python), op, "other", "weights" if is_weight else None)
