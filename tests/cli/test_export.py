import pytest

from tests.support import formats
from tests.support.profiles import node, profile, write


@pytest.fixture
def runs(tmp_path, store, no_workers):
    for name in ("job/night1", "job/night2", "other"):
        write(tmp_path / "runs" / name / "profile_1", profile(node("a", micros=[10, 20])))
    store.ingest(tmp_path / "runs", jobs=1)
    return tmp_path / "runs"


def test_it_lists_the_files_and_names_the_run(cli, runs, tmp_path):
    result = cli("export", "--series", "job", "--format", "timeline", "-o", tmp_path / "new/trace")
    assert (result.exit_code, result.stdout) == (0, f"{tmp_path}/new/trace_0\n{tmp_path}/new/trace_1\n")
    assert "job/night2 is the newest of 2 runs" in result.stderr


def test_a_timeline_replaces_its_own_files_and_no_others(cli, runs, tmp_path):
    words = ["export", "--series", "other", "--format", "timeline", "-o"]
    assert [cli(*words, tmp_path / "trace").exit_code for _ in range(2)] == [0, 0]
    recorded = (runs / "other/profile_1").read_bytes()
    result = cli(*words, runs / "other/profile")
    assert (result.exit_code, "profile_1 was not written by `export`" in result.stderr) == (1, True)
    assert [path.read_bytes() for path in (runs / "other").iterdir()] == [recorded]


def test_a_path_chooses_the_run(cli, runs, tmp_path):
    result = cli("export", runs / "other", "--format", "pprof", "-o", tmp_path / "out")
    assert (result.exit_code, (tmp_path / "out").read_bytes()[:2]) == (0, b"\x1f\x8b")
    assert "this is the scope view" in result.stderr


def test_it_says_how_much_the_code_view_lacks(cli, tmp_path):
    nodes = node("a", micros=[10], stack=[("f.py", 1, "f")]), node("b", micros=[30])
    path = write(tmp_path / "job/profile_1", profile(*nodes))
    result = cli("export", path, "--format", "pprof", "-o", tmp_path / "out")
    assert "Nodes without a Python stack take 75% of the time" in result.stderr


def test_it_says_what_has_no_step(cli, store, tmp_path):
    formats.ingest(store, tmp_path, "xplane-gpu")
    result = cli("export", "--format", "profile", "-o", tmp_path / "out")
    assert "Calls outside every step are left out (2)." in result.stderr


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        ("--format pprof", 1, "2 are chosen (job, other); choose one with --series"),
        (
            "--format profile --series job --all",
            1,
            "2 are chosen (job/night1, job/night2); choose one with --run",
        ),
        ("--format timeline --series job --last 2", 1, "a timeline holds one run"),
        ("--format profile --series job --step 9", 1, "has no step 9; its steps are 0, 1"),
        ("--format profile --series job --view scope", 2, "--view does not apply"),
        ("--format pprof --series job --view graph", 2, "choose from code, scope"),
        ("--format timeline --series job --view code", 1, "No Python stacks"),
        ("--format timeline --series job --show-name-regexes (", 2, "not an RE2 regex"),
        ("--format pprof --series job -o -", 2, "--output must name a file"),
    ],
)
def test_bad_requests_write_nothing(cli, runs, tmp_path, flags, code, message):
    result = cli("export", "-o", tmp_path / "out", *flags.split())
    assert (result.exit_code, result.stdout) == (code, "")
    assert message in result.stderr
    assert not list(tmp_path.glob("out*"))


def test_an_output_that_cannot_be_written(cli, runs):
    result = cli("export", "--series", "job", "--format", "profile", "-o", runs)
    assert result.exit_code == 1
    assert f"{runs} cannot be written" in result.stderr
