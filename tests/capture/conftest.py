"""Small stand-ins for the frameworks, with just the calls that a capture makes."""

import json
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest


class FakeProfiler:
    """Like the real ones it cannot run twice at once. Its file lists the steps that began and ended in it."""

    def __init__(self):
        self.directory = None
        self.failing = set()
        self.stretches = []

    def _maybe_fail(self, call):
        if call in self.failing:
            raise RuntimeError(f"{call} broke")

    def start(self, directory):
        self._maybe_fail("start")
        if self.directory:
            raise RuntimeError("another profiler is running")
        self.directory = directory
        self.stretches.append([])

    def stop(self):
        folder, self.directory = Path(self.directory, "plugins/profile/now"), None
        self._maybe_fail("stop")
        folder.mkdir(parents=True)
        (folder / "host.xplane.pb").write_text(json.dumps(sorted(self.stretches[-1])))

    @contextmanager
    def marker(self, name, step_num, **others):
        self._maybe_fail("marker")
        stretch = self.stretches[-1]
        yield
        if self.directory and stretch is self.stretches[-1]:
            stretch.append(step_num)


@pytest.fixture
def profiler(monkeypatch):
    """Installs a fake `jax` with two accelerators, and gives its profiler."""
    fake = FakeProfiler()
    jax = SimpleNamespace(
        __version__="0.9",
        profiler=SimpleNamespace(
            start_trace=fake.start, stop_trace=fake.stop, StepTraceAnnotation=fake.marker
        ),
        live_arrays=list,
        local_devices=lambda: [SimpleNamespace(platform="gpu", device_kind="Z100")] * 2,
    )
    monkeypatch.setitem(sys.modules, "jax", jax)
    return fake
