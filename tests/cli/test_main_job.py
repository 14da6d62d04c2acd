"""ingest, runs, relabel, report and query, as a user types them."""

import csv
import io
import json
import subprocess
import sys

import pytest

from tests.support import kineto
from tests.support.profiles import node, profile, write


@pytest.fixture
def runs(tmp_path):
    for day, micros in ((1, 1000), (2, 3000)):
        content = profile(
            node("net/conv", "Conv2D", micros=[micros] * 2, bytes=20_000_000),
            node("net/relu", "Relu", micros=[1000] * 2, bytes=5),
        )
        write(tmp_path / f"runs/net/2026-01-0{day}/profile_1", content)
    return tmp_path / "runs"


@pytest.fixture
def stored(cli, store, runs, no_workers):
    store.ingest(runs)
    return cli


def report(cli, *words):
    return json.loads(cli("report", "--format", "json", *words).stdout)["reports"]


def test_ingest_closes_with_a_summary(cli, runs):
    result = cli("ingest", runs)
    assert (result.exit_code, result.stdout) == (0, "")
    assert "2 runs in 1 series (2 new)" in result.stderr


def test_a_refused_file_gives_exit_code_4(cli, runs):
    bad = write(runs / "net/2026-01-03/profile_1", b"")
    for command in ("ingest", "report"):
        result = cli(command, runs)
        assert result.exit_code == 4
        assert f"refused: {bad}: " in result.stderr
    assert "Conv2D" in result.stdout


def test_a_dry_run_shows_the_grouping(cli, runs):
    assert cli("ingest", "--dry-run", runs).stdout.splitlines()[1].split() == [
        "net/2026-01-01",
        "net",
        "add",
        "profile_1",
    ]


def test_the_default_table(stored):
    lines = stored("report").stdout.splitlines()
    assert lines[:2] == ["net: op view", "net/2026-01-02 · mean of 2 steps · period 4.00 ms"]
    assert lines[5].split() == ["Conv2D", "3.00", "ms", "75.0%", "███████▌", "20.0", "MB", "1", "1"]
    assert any("newest of 2 runs" in line for line in lines)


def test_several_runs_show_a_spread_and_a_short_table_says_what_it_left_out(stored):
    printed = stored("report", "--all", "--top", "1").stdout
    assert "±70.7%" in printed
    assert "Left out: 1 smaller row" in printed
    assert "Relu" not in printed


def test_json_has_every_figure(stored):
    (only,) = report(stored, "--view", "scope", "--run", "*01")
    assert (only["series"], only["runs"], only["view"]) == ("net", ["net/2026-01-01"], "scope")
    assert (
        only["rows"][2].items()
        >= {"depth": 2, "name": "net/conv", "exec_micros": 1000, "occurrence": None}.items()
    )
    assert isinstance(only["rows"][0]["total_exec_micros"], int)


def test_a_path_is_ingested_and_then_covered(cli, runs):
    assert [r["runs"] for r in report(cli, runs / "net/2026-01-01")] == [["net/2026-01-01"]]
    assert [len(r["runs"]) for r in report(cli, runs / "net")] == [2]
    assert len(report(cli, runs / "net", "--per-run")) == 2


@pytest.mark.parametrize(
    "words", [("--min-bytes", "20MB"), ("--min-micros", "1.5ms"), ("--min-bytes=19MiB",)]
)
def test_sizes_and_times_carry_units(stored, words):
    assert [row["name"] for row in report(stored, *words)[0]["rows"]] == ["_TFProfRoot", "Conv2D"]


def test_until_takes_in_the_whole_day(stored):
    stored("relabel", "*01", "--label", "time=2026-01-01T23:00")
    assert report(stored, "--until", "2026-01-01")[0]["runs"] == ["net/2026-01-01"]


def test_csv_markdown_and_output_file(stored, tmp_path):
    rows = list(csv.DictReader(io.StringIO(stored("report", "--format", "csv").stdout)))
    assert [(row["name"], row["exec_micros"]) for row in rows[1:]] == [("Conv2D", "3000"), ("Relu", "1000")]
    assert stored("report", "--format", "markdown", "--output", tmp_path / "out/r.md").stdout == ""
    assert "| `Conv2D` | 3.00 ms | 75.0% |" in (tmp_path / "out/r.md").read_text()


def test_runs_and_relabel(stored):
    assert "Relabelled 1 run." in stored("relabel", "*02", "--series", "wide", "--label", "gpu=a100").stderr
    assert stored("runs").stdout.splitlines()[2].split()[:3] == ["net/2026-01-02", "wide", "2026-01-02"]
    (only,) = json.loads(stored("runs", "--label", "gpu=a100", "--format", "json").stdout)["runs"]
    assert (only["time"], only["steps"]) == ("2026-01-02T00:00:00Z", 2)


def test_query(stored):
    sql = "SELECT op, op, 'nan'::DOUBLE AS n, now() > time AS past FROM nodes, runs WHERE op = $op LIMIT 1"
    printed = stored("query", "-", "--param", "op=Relu", "--format", "json", input=sql).stdout
    assert json.loads(printed) == {"rows": [{"op": "Relu", "op_1": "Relu", "n": None, "past": True}]}
    assert {"allocations", "files", "node_steps"} <= set(stored("query", "SHOW TABLES").stdout.split())


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["report", "--show-name-regexes", "*conv"], 2, "--show-name-regexes: '*conv' is not an RE2 regex"),
        (["report", "--min-bytes", "3 parsecs"], 2, "not a number"),
        (["report", "--select", "speed"], 2, "choose from micros"),
        (["report", "--since", "soon"], 2, "is not a time"),
        (["report", "--step", "7"], 1, "its steps are 0, 1"),
        (["report", "--run", "net/2026-01-03"], 1, "did you mean net/2026-01-02"),
        (["report", "--view", "code"], 1, "No Python stacks"),
        (["report", "--store", "nowhere"], 1, "there is no store at"),
        (["query", "SELECT * FROM nodez"], 1, "nodez"),
        (["query", "FROM 'https://example.invalid/a.parquet'"], 1, "httpfs"),
        (["relabel", "*"], 2, "say what to change"),
        (["ingest", ".", "--label", "commit"], 2, "not KEY=VALUE"),
    ],
)
def test_a_mistake_gets_one_clear_message(stored, words, code, message):
    result = stored(*words)
    assert (result.exit_code, result.stdout) == (code, "")
    assert message in result.stderr


def modules_loaded_by(store, *words):
    program = "import sys; from tfprof_etl.cli import main; main(standalone_mode=False); print(*sys.modules)"
    command = [sys.executable, "-c", program, *words, "--store", store.location]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


def test_a_report_starts_without_the_heavy_libraries(stored, store):
    loaded = modules_loaded_by(store, "report")
    assert "duckdb" in loaded
    assert not loaded & {"pyarrow", "numpy", "ptars", "rich", "jinja2", "fsspec"}


@pytest.mark.parametrize("words", [["critical-path"], ["relabel", "*", "--label", "team=vision"]])
def test_pyarrow_does_not_bring_in_pandas(store, tmp_path, words):
    store.ingest(kineto.training().write(tmp_path / "job/trace.json"))
    loaded = modules_loaded_by(store, *words)
    assert ("pyarrow" in loaded, "pandas" in loaded) == (True, False)


def test_a_full_disk_behind_standard_output_is_one_message(stored, store):
    command = [sys.executable, "-m", "tfprof_etl", "runs", "--store", store.location]
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 1
    assert done.stderr == "error: standard output cannot be written (No space left on device)\n"
