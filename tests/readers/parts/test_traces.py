import pytest

from tests.support import parts
from tests.support.parts import CPU, as_text, micros, read, record, run_metadata
from tfprof_etl.errors import ProfileError


def trace(length):
    return run_metadata({CPU: [record("a", 100 * length, length)]})


def test_a_files_step_is_the_last_number_in_its_name(tmp_path):
    profile = read(tmp_path, {"run_meta": trace(1), "v2_run_meta_30.pb": trace(2)})
    assert micros(profile) == {("a", 0): 1, ("a", 30): 2}


def test_two_spellings_of_a_step_count_once(tmp_path):
    profile = read(tmp_path, {"run_meta_3": trace(1), "run_meta_3.txt": as_text(trace(1))})
    assert (micros(profile), profile.notes) == ({("a", 3): 1}, [])


def test_different_traces_with_one_number_are_both_kept(tmp_path):
    profile = read(tmp_path, {"eval_3": trace(1), "train_3": trace(2), "train_4": trace(3)})
    assert micros(profile) == {("a", 3): 1, ("a", 4): 3, ("a", 5): 2}
    assert "train_3 is kept as step 5" in profile.notes[0]


def test_steps_appended_to_one_file_stay_apart(tmp_path):
    profile = read(tmp_path, {"metadata.txt": as_text(trace(1)) + as_text(trace(2))})
    assert micros(profile) == {("a", 0): 1, ("a", 1): 2}


def test_run_metadata_outweighs_timelines(tmp_path):
    profile = read(tmp_path, {"run_meta": trace(1), "trace.json": b'{"traceEvents": [{"ph": "B"}]}'})
    assert (profile.format, micros(profile)) == ("parts", {("a", 0): 1})


@pytest.mark.parametrize(("records", "cause"), [([], "FULL_TRACE"), ([record("_SOURCE")], "no op ran")])
def test_a_trace_in_which_nothing_ran_is_refused(tmp_path, records, cause):
    with pytest.raises(ProfileError, match=cause):
        read(tmp_path, {"run_meta": parts.run_metadata({CPU: records})})
