"""How one file's events hang together: what lies in what, what launched a kernel, what a gradient is for."""

from __future__ import annotations

import re
from functools import cached_property

import numpy as np

from ...arrays import Integers, Mask, distinct, follow, holds, latest, lookup, narrow, no_rows, pick
from ...arrays.spans import nested_time, parents
from ...arrays.trees import above, nearest
from ...schema.collectives import communicates
from ..categories import kernel_function
from .events import KinetoCategory, KinetoEvents

BACKWARD_MARK = "autograd::engine::evaluate_function: "
HOST_COLLECTIVE = re.compile(r"(?:gloo|mpi):(\w+)")  # runs on a thread, and not as a kernel
BACKEND_CALL = re.compile(r"(?:[nxh]ccl|gloo|mpi|ucc):")
INDUCTOR_GRAPH = "## Call CompiledFxGraph"
COMPILATION = re.compile(
    r".* \(dynamo_timed\)|dynamo|entire_frame_compile|_compile\.\S*compile_inner|backend_compile|XlaCompile"
)
_PREPARES = re.compile(r"copy_(in|out)")  # FSDP's ops around its collectives


class Calls:
    """Each array has one item for each event: the row of another, or -1, unless it says otherwise."""

    def __init__(self, events: KinetoEvents) -> None:
        self.events = events
        timed = (KinetoCategory.ANNOTATION, KinetoCategory.OPERATOR)
        parent = self.nest(timed, (KinetoCategory.RUNTIME, KinetoCategory.MEMORY))
        is_operator = events.has(KinetoCategory.OPERATOR)
        is_annotation = events.has(KinetoCategory.ANNOTATION)
        # An annotation around operators is a scope. One inside an operator, such as `nccl:all_reduce`, is an
        # op.
        self.is_op = is_operator | is_annotation & (
            (above(parent, is_operator) >= 0) | events.name.where(HOST_COLLECTIVE.fullmatch)
        )
        self.is_scope = events.has(KinetoCategory.MODULE) | is_annotation & ~self.is_op
        self.op = np.where(holds(self.is_op, parent), parent, -1)  # the op that it lies directly in

        self.work = events.rows(KinetoCategory.KERNEL, KinetoCategory.COPY)  # all that ran on a device
        runtime, self.launch = events.correlated_calls(), no_rows(len(events))
        self.launch[self.work] = pick(
            runtime, lookup(events.correlation[runtime], events.correlation[self.work])
        )
        self.op[self.work] = pick(self.op, self.launch[self.work])
        self.op = narrow(self.op)
        # These three are masks. A graph's kernels were not launched by the op that replays it.
        is_named_so = events.name.where(lambda name: communicates(kernel_function(name)))
        self.communicates = self.is_op & is_named_so & ~events.name.where(_PREPARES.search)
        self.is_collective = self.is_op & events.name.where(HOST_COLLECTIVE.fullmatch)
        self.is_collective |= events.has(KinetoCategory.KERNEL) & (events.describes_collective | is_named_so)
        self.has_own_node = events.is_device_work() & (
            (self.op < 0) | holds(events.name.where(lambda name: "GraphLaunch" in name), self.launch)
        )

        has_modules = events.has(KinetoCategory.MODULE).any()
        self.holder = (
            self.nest((KinetoCategory.MODULE, *timed), (KinetoCategory.RUNTIME,)) if has_modules else parent
        )
        if events.waiting_ranges:
            rows, waiting = events.waiting_ranges
            self.holder[rows] = np.where(self.holder[rows] < 0, waiting, self.holder[rows])
        # A mask. A layer that `capture` names around a compiled kernel is no call of that module.
        self.is_module_call = events.has(KinetoCategory.MODULE) & ~holds(
            events.name.where(lambda name: name.startswith(INDUCTOR_GRAPH)), self.holder
        )
        self.nested = narrow(self._nested())  # picoseconds
        self.starts_backward = self._starts_backward()  # a mask
        self.backward = narrow(nearest(self.holder, self.starts_backward))  # the call that it is, or is in
        self.forward = narrow(pick(self._forward_ops(), self.backward))  # the forward op of that call

    @cached_property
    def frame(self) -> Integers:
        """The innermost Python call around it."""
        held = (KinetoCategory.ANNOTATION, KinetoCategory.OPERATOR, KinetoCategory.RUNTIME)
        return self.nest((KinetoCategory.FRAME,), held)

    @cached_property
    def only_compiles(self) -> Mask:
        """The compiler's phases and the ops that it tries out, but for those that launch a kernel."""
        is_phase = self.events.name.where(COMPILATION.fullmatch)
        compiles = self.is_op & (nearest(self.holder, is_phase) >= 0)
        compiles[self.op[self.work][self.op[self.work] >= 0]] = False
        return compiles

    def ops_around(self, chosen: Mask) -> Mask:
        found, around = np.zeros(len(chosen), bool), self.op[chosen]
        while len(around := np.unique(around[around >= 0])):
            found[around], around = True, self.op[around]
        return found

    def nest(self, holders: tuple[KinetoCategory, ...], held: tuple[KinetoCategory, ...] = ()) -> Integers:
        """For events of both sorts, the innermost of `holders` on their thread that holds all of them.

        Of two equal spans, that of the earlier category holds the other.
        """
        events = self.events
        rows = np.concatenate([events.rows(category) for category in (*holders, *held)])
        parent = no_rows(len(events))
        if len(rows):
            inner = parents(events.thread.code[rows], events.start[rows], events.end[rows])
            parent[rows] = pick(rows, above(inner, events.has(*holders)[rows]))
        return parent

    def _nested(self) -> Integers:
        """An op's time in other ops, and in the modules that it calls, as when a gradient recomputes them."""
        inner = self.is_op | self.is_module_call
        calls_modules = holds(self.is_op, self.holder[self.is_module_call]).any()
        outer = above(self.holder, inner) if calls_modules else self.op
        parent = np.where(inner & holds(self.is_op, outer), outer, -1)
        return nested_time(parent, self.events.end - self.events.start)

    def _starts_backward(self) -> Mask:
        """The engine's call around each backward function. Before 2022, the function stood alone."""
        events = self.events
        is_engine = self.is_op & events.name.where(lambda name: name.startswith(BACKWARD_MARK))
        if is_engine.any():
            return is_engine
        accumulates = events.name.where(re.compile(".*::AccumulateGrad$").match)
        return self.is_op & ((events.forward_thread > 0) | accumulates)

    def _forward_ops(self) -> Integers:
        """For each start of a backward call, the last forward op to start with its sequence number."""
        events = self.events
        numbered = self.is_op & (events.sequence >= 0)
        offered = np.flatnonzero(numbered & (events.forward_thread <= 0) & ~self.starts_backward)
        # The engine's call loses its number if a hook opens an annotation in it, as FSDP's do. Its function
        # keeps the number.
        stands_in = numbered & (events.forward_thread > 0) & holds(self.starts_backward & ~numbered, self.op)
        asking = np.flatnonzero(numbered & self.starts_backward | stands_in)
        thread = events.thread.code
        wanted = [self._forward_threads(offered, asking), events.sequence[asking]]
        keys = [thread[offered], events.sequence[offered]]
        forward = no_rows(len(events))
        forward[asking] = pick(offered, latest(keys, events.start[offered], wanted, events.start[asking] - 1))
        forward[self.op[stands_in]], numbered[self.op[stands_in]] = forward[stands_in], True

        # AccumulateGrad has no number. The engine runs it right after the function that made its gradient.
        starts = np.flatnonzero(self.starts_backward)
        starts = starts[np.argsort(thread[starts], kind="stable")]
        follows = ~numbered[starts] & (np.diff(thread[starts], prepend=-1) == 0)
        forward[starts] = forward[starts[follow(np.arange(len(starts)) - follows)]]
        return forward

    def _forward_threads(self, offered: Integers, asking: Integers) -> Integers:
        """Each thread has its own count, and `Fwd thread id` is no `tid`: take the thread that fits most."""
        events = self.events
        offered = offered[distinct(events.thread.code[offered], events.sequence[offered])[1]]
        threads = np.full(len(asking), -1)
        for number in np.unique(events.forward_thread[asking]):
            chosen = events.forward_thread[asking] == number
            matches = offered[np.isin(events.sequence[offered], events.sequence[asking[chosen]])]
            if len(matches):
                threads[chosen] = np.bincount(events.thread.code[matches]).argmax()
        return threads
