"""On a CPU, PyTorch's peak has the optimizer's state only if the trace holds the step that allocates it."""

import pytest

from tests.support.kineto import Trace
from tfprof_etl import Selection


def job(state=0, activations=1000, leak=0, steps=3):
    """`state` is allocated in the first traced step."""
    trace = Trace()
    for step in range(steps):
        at = 1000 * step
        trace.step(step, at, 1000).op("aten::mm", at + 10, 400, sequence=step)
        trace.memory(at + 20, activations, 1, 0).memory(at + 30, leak, 100 + step, 0)
        trace.annotation("Optimizer.step#Adam.step", at + 500, 400).op("aten::add_", at + 600, 200)
        if state and not step:
            trace.op("aten::zeros_like", at + 510, 1).memory(at + 510.5, state, 2, 0)
        trace.memory(at + 950, -activations, 1, 0)
    return trace


def peaks(comparison):
    figures = [each for finding in comparison.findings for each in (finding, *finding.echoes)]
    return [(each.before, each.after) for each in figures if each.metric == "peak_bytes_in_use"]


@pytest.mark.parametrize(
    ("base", "head", "expected", "has_note"),
    [
        (job(), job(state=4000), [], True),
        (job(state=4000, steps=1), job(steps=1), [], True),
        (job(state=4000), job(activations=2000), [(5000, 6000)], True),
        (job(), job(state=4000, leak=500), [(1000, 2500)], True),
        (job(state=4000), job(state=6000), [(5000, 7000)], False),
    ],
    ids=["first step", "one step", "a rise that looks like a fall", "a leak", "both saw the state"],
)
def test_only_what_both_traces_can_see_is_compared(tmp_path, store, base, head, expected, has_note):
    comparison = store.check(base.write(tmp_path / "a/t.json"), head.write(tmp_path / "b/t.json"))
    assert peaks(comparison) == expected
    assert any("allocated once" in note for note in comparison.notes) == has_note
    reasons = [reason for finding in comparison.findings for reason in finding.reasons]
    assert any("optimizer state" in reason for reason in reasons) == (not has_note)


def test_a_history_goes_on_across_a_change_of_the_traced_steps(tmp_path, store):
    for night, trace in enumerate([*map(job, [0] * 6 + [4000]), job(state=4000, activations=2000)]):
        trace.header["baseTimeNanoseconds"] += night * 86_400 * 10**9
        trace.write(tmp_path / f"runs/job/{night}/t.json")
    store.ingest(tmp_path / "runs", jobs=1)
    assert list(map(peaks, store.compare(Selection(last=2, per_run=True)))) == [[], [(1000, 2000)]]
