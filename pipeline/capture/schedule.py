"""Numbers the steps and decides when to trace, dump and report, whichever threads run them."""

from __future__ import annotations

import threading
from collections.abc import Callable, Container, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Protocol

from .safety import Guard

TRACE = "trace a step"

Action = Callable[[int], None]  # takes the step at which it was due


class Tracer(Protocol):
    """A profiler of the whole process. It runs for a stretch of traced steps."""

    def start(self) -> None: ...

    def stop(self) -> None: ...

    def mark(self, step: int) -> AbstractContextManager[object]: ...


class Schedule:
    """A dump or an action that falls due while traced steps are under way waits for the last of them."""

    def __init__(
        self,
        tracer: Tracer,
        dump: Callable[[], None],
        guard: Guard,
        trace_steps: Container[int],
        dump_steps: Container[int] | None,
    ) -> None:
        self._tracer, self._dump, self._guard = tracer, dump, guard
        self._trace_steps, self._dump_steps = trace_steps, dump_steps
        self._actions: list[tuple[Container[int], Action]] = []
        self._lock = threading.Lock()
        self._is_closed = self._is_tracing = False
        self._trace_next = self._dump_next = self._dump_is_due = False
        self._due: list[tuple[Action, int]] = []
        self._next_step = self._under_way = 0
        self.steps_run = self.steps_traced = 0

    def add_action(self, steps: Container[int], action: Action) -> None:
        """Each of `steps` is traced and dumped, and then `action` is called."""
        with self._lock:
            self._actions.append((steps, action))

    def trace_next(self) -> None:
        with self._lock:
            self._trace_next = True

    def dump_next(self) -> None:
        with self._lock:
            self._dump_next = True

    @contextmanager
    def step(self, number: int | None = None) -> Iterator[tuple[int, bool]]:
        """Gives the step's number, and whether it is traced."""
        number, traced, dump = self._begin(number)
        marker = ExitStack()
        try:
            if traced:
                with self._guard.trying(TRACE):
                    marker.enter_context(self._tracer.mark(number))
            yield number, traced
        finally:
            try:
                if traced:
                    with self._guard.trying(TRACE):
                        marker.close()
            finally:
                self._end(number, traced, dump)

    def dump_now(self) -> None:
        """Writes what is traced, but for a stretch that is still under way."""
        with self._lock:
            if not self._under_way:
                self._stop()
            self._write()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._stop()
            self._write()
            due, self._due = self._due, []
        for action, step in due:
            action(step)

    def _begin(self, number: int | None) -> tuple[int, bool, bool]:
        with self._lock:
            number = self._next_step if number is None else number
            self._next_step = number + 1
            self.steps_run += 1
            traced = not self._is_closed and self._is_chosen(number)
            dump = self._dump_next or number in (self._dump_steps or ())
            self._trace_next = self._dump_next = False
            if traced and not self._is_tracing:
                with self._guard.trying(TRACE):
                    self._tracer.start()
                    self._is_tracing = True
            elif not traced and not self._under_way:
                self._stop()
            traced &= self._is_tracing
            self._under_way += traced
            self.steps_traced += traced
            return number, traced, dump

    def _end(self, number: int, traced: bool, dump: bool) -> None:
        with self._lock:
            if self._is_closed:
                return
            self._under_way -= traced
            self._due += [(action, number) for steps, action in self._actions if number in steps]
            self._dump_is_due |= dump or bool(self._due)
            if self._under_way:
                return
            if self._dump_is_due or not self._is_chosen(self._next_step):
                self._stop()
            if self._dump_is_due:
                self._write()
            due, self._due = self._due, []
        for action, step in due:  # these are slow, and need not hold up other threads
            action(step)

    def _is_chosen(self, number: int) -> bool:
        return (
            self._trace_next
            or number in self._trace_steps
            or any(number in steps for steps, _ in self._actions)
        )

    def _stop(self) -> None:
        if self._is_tracing:
            self._is_tracing = False
            self._dump_is_due |= self._dump_steps is None
            with self._guard.trying(TRACE):
                self._tracer.stop()

    def _write(self) -> None:
        self._dump_is_due = False
        with self._guard.trying("write the profile"):
            self._dump()
