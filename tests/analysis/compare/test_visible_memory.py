"""On a CPU, PyTorch's peak has the optimizer's state only if the trace holds the step that allocates it."""

import json

import pytest

from tests.support.kineto import Trace
from tfprof_etl import Selection
from tfprof_etl.formats import TENSORS_KEY

FIRST_STEP, COUNTED = "holds the job's first step", "count of the older tensors"


def job(first=0, state=0, activations=1000, cache=0, leak=0, at=0, every=1, steps=4, updates=1, older=0):
    """`state` and `cache` are allocated in the first traced step, and a `leak` so far into `every` nth step.

    With a `first` of None, no step is marked.
    """
    trace = Trace(**{TENSORS_KEY: [{"device": -1, "kind": "weights", "bytes": older}]})
    for step in range(steps):
        start = 1000 * step
        if first is not None:
            trace.step(first + step, start, 980)
        trace.op("aten::mm", start + 10, 400, sequence=step).memory(start + 20, activations, 1, 0)
        trace.annotation("Optimizer.step#Adam.step", start + 500, 400)
        for update in range(updates):
            trace.op("aten::add_", start + 600 + 100 * update, 90)
        if cache and not step:
            trace.op("aten::ones", 420, 5).memory(421, cache, 3, 0)
        if state and not step:
            trace.op("aten::zeros_like", 510, 2).memory(511, state, 2, 0)
        if leak and step % every == 0:
            trace.op("aten::clone", start + at, 5).memory(start + at + 1, leak, 100 + step, 0)
        trace.memory(start + 950, -activations, 1, 0)
    return trace


def peaks(comparison):
    figures = [each for finding in comparison.findings for each in (finding, *finding.echoes)]
    return [(each.before, each.after) for each in figures if each.metric == "peak_bytes_in_use"]


def notes(comparison):
    return " ".join(note for note in comparison.notes if "cannot be compared" in note)


def check(store, folder, base, head):
    return store.check(base.write(folder / "a/t.json"), head.write(folder / "b/t.json"))


def ingest(store, folder, nights):
    for night, trace in enumerate(nights):
        trace.header["baseTimeNanoseconds"] += night * 86_400 * 10**9
        trace.write(folder / f"runs/job/{night}/t.json")
    store.ingest(folder / "runs", jobs=1)


RISES = {
    "more state": (job(state=4000), job(state=12_000, cache=200), (5000, 13_200)),
    "a cache": (job(state=4000), job(state=4000, cache=50_000), (5000, 55_000)),
    "a leak in the optimizer": (job(), job(leak=5000, at=520), (1000, 21_000)),
    "a leak between steps": (job(), job(leak=5000, at=985), (1000, 16_000)),
    "a leak in every second step": (job(), job(leak=5000, at=430, every=2), (1000, 11_000)),
    "another optimizer": (job(), job(state=4000, updates=2), (1000, 5000)),
    "another optimizer, unmarked": (job(None), job(None, state=4000, updates=2), (1000, 5000)),
    "other later steps": (job(3), job(7, leak=5000, at=430), (1000, 21_000)),
    "from a first step that makes no state": (job(), job(3, activations=100_000), (1000, 100_000)),
    "to a first step that makes no state": (job(3), job(activations=100_000), (1000, 100_000)),
    "past the first step's state": (job(state=4000), job(3, activations=100_000), (5000, 100_000)),
    "past the older tensors": (job(3, older=4000), job(3, activations=100_000), (5000, 100_000)),
}
BREAKS = {
    "marked": (job(3), job(state=4000)),
    "one step": (job(state=4000, steps=1), job(3, steps=1)),
    "unmarked": (job(None), job(None, state=4000)),
    "numbered after a warm-up": (job(), job(state=4000)),
}


@pytest.mark.parametrize(("base", "head", "expected"), RISES.values(), ids=RISES)
def test_a_rise_is_reported_as_measured(tmp_path, store, base, head, expected):
    comparison = check(store, tmp_path, base, head)
    assert (comparison.verdict, peaks(comparison), notes(comparison)) == ("regression", [expected], "")


@pytest.mark.parametrize(("base", "head"), BREAKS.values(), ids=BREAKS)
def test_peaks_are_not_compared_if_only_one_trace_holds_the_first_step(tmp_path, store, base, head):
    comparison = check(store, tmp_path, base, head)
    assert peaks(comparison) == []
    assert FIRST_STEP in notes(comparison)


@pytest.mark.parametrize("labelled", ["", "a", "b", "ab"])
@pytest.mark.parametrize(("older", "expected"), [(0, []), (500, [(1500, 10_000)])])
def test_captures_are_compared_if_both_counted_the_older_tensors(tmp_path, store, older, expected, labelled):
    for side in labelled:
        (tmp_path / side).mkdir()
        (tmp_path / side / "profile-labels.json").write_text(json.dumps({"calibration_micros": "100"}))
    comparison = check(store, tmp_path, job(older=older), job(3, older=8000, leak=250, at=430))
    assert (peaks(comparison), COUNTED in notes(comparison)) == (expected, not older)


@pytest.mark.parametrize("is_pruned", [False, True])
def test_a_history_breaks_at_a_change_of_the_traced_steps_and_goes_on(tmp_path, store, is_pruned):
    nights = [*map(job, [3] * 6), job(state=4000), job(state=4000), job(state=4000, activations=2000)]
    ingest(store, tmp_path, nights)
    if is_pruned:
        assert len(store.prune(Selection(), keep=1)) == 8
    comparisons = store.compare(Selection(last=3, per_run=True))
    assert list(map(peaks, comparisons)) == [[], [], [(5000, 6000)]]
    assert FIRST_STEP in notes(comparisons[0])
    (history,) = store.history(metric="peak_bytes_in_use")
    assert [point.value for point in history.points] == [1000] * 6 + [5000, 5000, 6000]


@pytest.mark.parametrize(
    ("odd", "after"),
    [
        ({"first": 0}, [50_000] * 4),
        ({"first": 0, "state": 4000}, [50_000] * 4),
        ({"first": 0, "state": 4000}, [2000] * 4),
        ({"first": 0, "state": 4000}, [1000, 2000, 2000, 2000]),
        ({"first": 3, "older": 80_000}, [2000] * 4),
    ],
)
def test_one_night_that_saw_other_memory_hides_no_rise(tmp_path, store, odd, after):
    ingest(store, tmp_path, [*map(job, [3] * 6), job(**odd), *(job(3, activations=size) for size in after)])
    comparisons = store.compare(Selection(last=5, per_run=True))
    expected = [("ok", []) if size == 1000 else ("regression", [(1000, size)]) for size in [1000, *after]]
    assert [(each.verdict, peaks(each)) for each in comparisons] == expected


def test_the_count_of_older_tensors_outlives_rederive_and_prune(tmp_path, store):
    ingest(store, tmp_path, [job(3, older=500), job(3), job(3, older=500)])
    assert len(store.derive(force=True)) == 3
    assert len(store.prune(Selection(), keep=1)) == 2
    rows = store.query("SELECT counts_older_tensors FROM runs ORDER BY ordinal").rows
    assert [row["counts_older_tensors"] for row in rows] == [True, False, True]
