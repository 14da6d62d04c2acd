import re
from pathlib import Path

import pytest

from tests.support.pages import Page
from tests.support.profiles import node, profile, write
from tfprof_etl import OptionError, QueryError

GOOD = "SELECT report_id, 'hint' AS severity, 'Ours.' AS finding FROM advised_reports"


@pytest.fixture
def rule(store, tmp_path, no_workers):
    """Writes a rule, and returns the settings that name its folder. One job is slow, and one is quick."""
    for job, micros in (("quick", 1000), ("slow", 80_000)):
        write(tmp_path / f"runs/{job}/profile_1", profile(node("a", "Add", micros=[micros])))
    store.ingest(tmp_path / "runs")

    def rule(text, name="ours"):
        write(tmp_path / f"team/our-rules/{name}.sql", text.encode())
        return write(tmp_path / "team/tfprof-etl.toml", b'[advice]\nrules = "our-rules"')

    return rule


def findings(advice, rule="ours"):
    return [item.finding for item in advice.items if item.rule == rule]


def test_the_documented_rule_fires_on_one_job_and_passes_the_other(store, rule):
    page = (Path(__file__).parents[2] / "docs/guides/advise.md").read_text(encoding="utf-8")
    text = re.search("```sql\n(.*?)```", page, re.DOTALL)[1]
    quick, slow = store.advise(config=rule("\ufeff" + text.replace("\n", "\r\n")))
    assert findings(slow) == ["A step takes 80 ms, and our budget is 50 ms."]
    assert quick.passed["ours"] == "A step takes 1 ms, and our budget is 50 ms."
    assert findings(store.advise()[1]) == []


def test_a_rule_reads_the_store_and_its_evidence_is_shown(cli, rule, tmp_path, monkeypatch):
    rule(
        "-- Reads: chosen_runs, nodes\n"
        "SELECT report_id, 'warning' AS severity, 'Old op.' AS finding, 0.5 AS share,"
        " list({'op': op, 'size_bytes': 2000.0, 'day': DATE '2026-01-02'}) AS evidence"
        " FROM chosen_runs JOIN nodes USING (graph_id) WHERE series = 'slow' GROUP BY report_id"
    )
    monkeypatch.chdir(tmp_path / "team")
    printed = " ".join(cli("advise").stdout.split())
    assert "warning Old op. op size day Add 2.00 kB 2026-01-02" in printed
    assert "ours found nothing" in printed
    assert "Old op." in Page(cli("report", "--format", "html").stdout).text


def test_a_rule_may_state_its_own_figure_but_that_is_no_replayed_saving(cli, store, rule):
    config = rule(GOOD.replace(" FROM", ", 500 AS without_micros FROM"))
    found = store.advise(config=config)[0].items[0]
    assert (found.rule, found.without_micros, found.saved_micros) == ("ours", 500, None)
    assert "Ours. Without it a step would take 500 µs." in cli("advise", "--config", config).stdout


def test_a_rule_replaces_the_built_in_one_of_its_name(store, rule):
    advice, _ = store.advise(config=rule(GOOD, "expensive_nodes"))
    assert findings(advice, "expensive_nodes") == ["Ours."]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GOOD.replace(" FROM", ", ['gpu'] AS target FROM"), "does not know the target 'gpu'"),
        (GOOD.replace(" FROM", ", 'input' AS target FROM"), "its target must be a list"),
        ("SELEC 1", "syntax error"),
        ("", "one SELECT"),
        (f"DROP TABLE advised_reports; {GOOD}", "one SELECT"),
        ("SELECT 1 AS report_id", "selects no severity and no finding"),
        (GOOD.replace("hint", "bad"), "its severity is 'bad'"),
        (GOOD.replace(" FROM", ", 'x' AS share FROM"), "its share must be a number"),
        (GOOD.replace(" FROM", ", [1] AS evidence FROM"), "list of structs"),
        (f"{GOOD}, range(2)", "at most one row"),
        (f"{GOOD}, buffers", "no table buffers; name each table"),
        (f"-- Reads: nodez\n{GOOD}", "cannot read"),
        (f"{GOOD} WHERE $mine", "'mine' is neither"),
    ],
)
def test_a_faulty_rule_is_named_with_its_cause(store, rule, text, cause, monkeypatch):
    monkeypatch.setattr("tfprof_etl.analysis.advice.rules", lambda: ["host_code"])  # one runs before ours
    with pytest.raises(QueryError, match=f"(?s)ours.sql failed: .*{cause}"):
        store.advise(config=rule(text))


def test_a_faulty_rule_costs_no_site(store, rule, tmp_path):
    *_, page = store.site(tmp_path / "site", config=rule("SELEC 1"))
    assert "ours.sql failed" in Page(Path(page).read_bytes()).text


@pytest.mark.parametrize("setting", ['rules = "nowhere"', "rules = 3", 'folder = "x"'])
def test_a_wrong_setting_is_refused(store, rule, tmp_path, setting):
    with pytest.raises(OptionError, match=r"own.toml: \[advice\]"):
        store.advise(config=write(tmp_path / "own.toml", f"[advice]\n{setting}".encode()))
