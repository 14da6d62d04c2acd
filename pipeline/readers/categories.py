"""The category of a kernel, an op or a runtime call, by its name. Every format has these names."""

from __future__ import annotations

import re
from functools import lru_cache

from ..schema import Category
from ..schema.collectives import communicates

_KERNEL_FUNCTION = re.compile(r"(?:void )?(.*?) ?(?:[<(]|\Z)", re.DOTALL)
_COPY = re.compile(r"mem(cpy|set)|__amd_rocclr_(copy|fill)Buffer|copy-(start|done)", re.IGNORECASE)
_FETCH = re.compile(r"IteratorGetNext|QueueDequeue|InfeedDequeue|Unstage$|infeed\b")
# TensorFlow's ops that wait for others or feed the input pipeline.
_NO_WORK = re.compile(
    r"Dataset$|\w+Dataset(V[0-9])?$|\w*Iterator|QueueEnqueue|Stage$|_(Host)?(Recv|Send)$|RecvTensor"
    r"|RemoteCall$|(Stateful)?PartitionedCall$|(Stateless)?(While|If|Case)$"
)
_RUNTIME_CALLS = {
    Category.LAUNCH: re.compile(r"\w*Launch\w*Kernel|\w*GraphLaunch"),
    Category.SYNC: re.compile(r"\w+Synchronize|(cuda|hip)Memcpy(WithStream|DtoH|HtoD)?(_\w+)?$"),
    Category.STREAM_WAIT: re.compile(r"\w+StreamWaitEvent"),
}


def kernel_function(name: str) -> str:
    """A kernel's name without its template's arguments and its parameters."""
    found = _KERNEL_FUNCTION.match(name.replace("(anonymous namespace)::", ""))
    return (found and found[1]) or name


@lru_cache(1 << 14)  # nights repeat them
def work_category(op: str, kernel: str = "", instruction: str = "") -> Category:
    """For an op type, with its kernel's name and its XLA opcode or `hlo_category` if it has them."""
    function = kernel_function(kernel)
    # XLA names a fusion after the op that it came from, which may be a collective that lies outside it.
    if any(map(communicates, (instruction, function) if instruction else (op, function))):
        return Category.COLLECTIVE
    if _COPY.match(kernel or op):
        return Category.COPY
    if _FETCH.match(kernel or op):
        return Category.INPUT
    return Category.FRAMEWORK if not kernel and _NO_WORK.match(op) else Category.KERNEL


def runtime_category(name: str) -> Category:
    """For a call of CUDA, HIP or the like."""
    return next((found for found, names in _RUNTIME_CALLS.items() if names.match(name)), Category.RUNTIME)
