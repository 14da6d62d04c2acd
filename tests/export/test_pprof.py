import gzip

import pytest

from tests.support import formats
from tests.support.profiles import node, profile, write
from tfprof_etl import Options, QueryError, Selection
from tfprof_etl.protos.pprof_pb2 import Profile


@pytest.fixture
def pprof(store, tmp_path):
    def export(view=None, selection=None, **options):
        store.export("pprof", tmp_path / "out.gz", view, selection, Options(**options))
        return Profile.FromString(gzip.decompress((tmp_path / "out.gz").read_bytes()))

    return export


def types(message):
    return [message.strings[kind.name] for kind in message.sample_types]


def samples(message, kind):
    """Each stack, outermost first, with its figure."""
    functions = {function.id: message.strings[function.name] for function in message.functions}
    names = {location.id: functions[location.lines[0].function_id] for location in message.locations}
    at = types(message).index(kind)
    return {
        " > ".join(names[place] for place in reversed(sample.location_ids)): sample.figures[at]
        for sample in message.samples
        if sample.figures[at]
    }


def test_the_code_view_has_files_lines_and_every_recorded_figure(store, tmp_path, pprof):
    formats.ingest(store, tmp_path, "profile")
    message = pprof(step=0)
    assert message.strings[0] == ""
    assert (len(types(message)), message.strings[message.default_sample_type]) == (10, "time")
    assert samples(message, "time") == {
        "train.py:main > model.py:dense": 90_000,
        "train.py:main (gradient) > model.py:dense (gradient)": 7_000,
    }
    assert samples(message, "parameters") == {"train.py:main": 12}
    files = {function.id: message.strings[function.file] for function in message.functions}
    places = {(files[line.function_id], line.line) for place in message.locations for line in place.lines}
    assert places == {("/src/train.py", 9), ("/src/model.py", 4)}


def test_without_stacks_it_is_the_scope_view_and_keeps_nanoseconds(store, tmp_path, pprof):
    formats.ingest(store, tmp_path, "xplane-gpu")
    message = pprof()
    assert types(message) == ["time", "accelerator_time", "cpu_time", "calls"]
    assert samples(message, "time")["tiny > tiny/add_3"] == 600
    with pytest.raises(QueryError, match="No Python stacks"):
        pprof("code")
    with pytest.raises(QueryError, match="does not record bytes"):
        pprof(select=["bytes"])


def test_what_filters_hide_goes_to_the_nearest_shown_row(store, tmp_path, pprof):
    lengths = {"a/b/c": 1, "a/b/d": 2, "a/e": 4, "f": 8}
    store.ingest(
        write(tmp_path / "job/profile_0", profile(*(node(n, micros=[m]) for n, m in lengths.items())))
    )
    assert samples(pprof(max_depth=2), "time") == {"a": 7000, "f": 8000}
    assert samples(pprof(hide_name_regexes=["a/b", "a/e", "f"]), "time") == {
        "a": 4000, "a > a/b/c": 1000, "a > a/b/d": 2000,
    }  # fmt: skip
    assert types(pprof(select=["cpu_micros", "bytes"])) == ["cpu_time", "requested_bytes"]
    assert pprof(min_micros=99).samples == []


def test_means_over_runs_are_rounded_without_drift(store, tmp_path, pprof):
    for night in (1, 2):
        nodes = [node(f"n{number}", micros=[1], calls=night) for number in range(10)]
        write(tmp_path / f"job/night{night}/profile_0", profile(*nodes))
    store.ingest(tmp_path / "job", jobs=1)
    assert sum(samples(pprof(selection=Selection(all=True)), "calls").values()) == 15
