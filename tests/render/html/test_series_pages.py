"""What the overview and a series' page say, of histories that are judged once for all tests."""

import re
from dataclasses import replace
from datetime import timedelta

import pytest

from tests.support.nights import TODAY, model, night, scaled, tables
from tests.support.pages import Page
from tests.support.sql import database
from tfprof_etl import Selection
from tfprof_etl.analysis.compare.judge import make_comparisons
from tfprof_etl.analysis.compare.settings import load_config
from tfprof_etl.analysis.pages.series import series_figures
from tfprof_etl.render import units
from tfprof_etl.render.html import charts, words
from tfprof_etl.render.html.links import Links, slug
from tfprof_etl.render.html.series import render_comparisons, render_overview

NET = model(3)
WIDER = scaled(NET, "layer1", 2, "calls")
LEANER = scaled(WIDER, "layer0", 0.5, "calls")
SPARE = model(12)


def on(hardware, **more):
    return night(NET, labels={"hardware": hardware}, **more)


def committed(nights):
    return [night(nodes, labels={"commit": f"c0ffee{n:02}"}) for n, nodes in enumerate(nights, 1)]


HISTORIES = {
    "calm": [NET] * 7,
    "stopped": [night(NET, time=TODAY - timedelta(20 - n)) for n in range(7)],
    "moved": [on("old")] * 13 + [on("new")],
    "twice": [night(NET, time=TODAY - timedelta(20 - n)) for n in range(2)],
    "back": [on("old")] * 2 + [on("new")] * 2 + [on("old")],
    "unfixed": [on("old")] * 7 + [night(WIDER, labels={"hardware": "old"}), on("new")],
    "hidden": [NET] * 7 + [WIDER] * 2 + [LEANER] * 2 + [scaled(LEANER, "layer2", 0.5, "calls")] * 2,
    "small": committed([SPARE] * 7 + [scaled(SPARE, "layer2", 3, "calls")]),
    "large": committed([NET] * 7 + [WIDER]),
    "hungry": [night(NET, peak=10**9)] * 7 + [night(scaled(NET, "net", 3, "bytes"), peak=3 * 10**9)] * 3,
    "lossy": [NET] * 7 + [night(NET, losses=["events"])],
    "busy": committed([NET] * 9 + [scaled(NET, "net", 1.6)]),
    "meant": [NET] * 7 + [WIDER] * 9,
    "creep": [NET] * 8 + [scaled(NET, "layer1", 1 + 0.08 * n) for n in range(1, 13)],
    "paused": [night(NET, time=TODAY - timedelta(hours=h)) for h in (150, 144, 138, 132, 12, 6, 0)],
    "fed": [night(NET, parts={("input", "Prefetch"): wait}) for wait in [200] * 7 + [4000]],
    "saving": [night(NET, parts={("host_code", "save_state"): wait}) for wait in [50] * 7 + [31_000] * 3],
    "metric": [night(NET, labels={"speed": str(speed)}) for speed in [100] * 7 + [70]],
}


@pytest.fixture(scope="module")
def figures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("series")
    (folder / "settings.toml").write_text('[compare.series.metric]\nhigher_is_better = ["speed"]\n')
    accepted = [{"run": "meant/16", "note": "wider on purpose"}, {"run": "hidden/8", "note": "it is meant"}]
    with database(folder, **tables(HISTORIES, accepted=accepted)) as db:
        comparisons = make_comparisons(db, Selection(), config=load_config(folder / "settings.toml"))
        return {one.comparison.series: one for one in series_figures(db, comparisons, Selection())}


def page_of(figures, series):
    return Page(render_comparisons([figures[series]], Links("../")))


def overview_of(figures, *series):
    return Page(render_overview([figures[name] for name in series], Links("")))


def test_a_job_that_stopped_is_overdue_and_near_the_top(figures):
    text = overview_of(figures, "calm", "busy", "stopped", "creep").text
    assert "1 of 4 series has a regression; 1 is overdue; 1 is suspect" in text
    assert text.index(" creep ") < text.index(" stopped ") < text.index(" busy ") < text.index(" calm ")
    text = page_of(figures, "stopped").text
    assert f"Overdue No run since {words.date(TODAY - timedelta(14))}" in text
    assert "Steady" not in text
    assert "Nothing changed" not in text


def test_a_job_that_stopped_after_two_runs_is_overdue(figures):
    assert "Overdue" in overview_of(figures, "twice").text


def test_rows_give_the_commit_and_the_effect_on_the_step_and_are_ordered_by_it(figures):
    text = overview_of(figures, "hungry", "small", "large").text
    effects = re.findall(r"more calls c0ffee08 \+([0-9]+)%", text)
    assert list(map(int, effects)) == pytest.approx([100 / 3, 200 / 12], abs=1)
    assert text.index(" large ") < text.index(" small ") < text.index(" hungry ")


def test_a_creeps_effect_on_the_step_is_that_of_all_its_levels(figures):
    finding = figures["creep"].comparison.findings[0]
    assert any("gradually" in reason for reason in finding.reasons)
    assert finding.step_effect.change == pytest.approx(finding.change / 3, rel=0.05)


def test_an_accepted_regression_is_not_hidden_by_improvements(figures):
    kinds = [finding.kind for finding in figures["hidden"].comparison.findings]
    assert kinds == ["improvement", "improvement", "accepted"]
    text = overview_of(figures, "hidden").text
    assert "Improvement ✓ Accepted" in text
    assert "accepted: it is meant step +33%" in text


def test_a_regression_that_was_open_on_the_old_hardware_is_said_to_be(figures):
    for page in (page_of(figures, "unfixed"), overview_of(figures, "unfixed")):
        assert "A regression is still open on another setup (hardware=old" in page.text
        assert "(hardware=old → hardware=new), so the history starts afresh" in page.text


def test_hardware_that_returns_does_not_start_afresh(figures):
    text = overview_of(figures, "back").text
    assert "(hardware=new → hardware=old), and its history goes on: it has only 3 runs" in text
    assert "afresh" not in text


def test_the_headline_does_not_count_what_was_not_judged_as_well(figures):
    assert "2 of 3 series were not judged" in overview_of(figures, "calm", "moved", "lossy").text
    assert "No regression in 2 series" in overview_of(figures, "calm", "meant").text


def test_the_reason_for_no_verdict_is_the_true_one(figures):
    assert "The capture lost events, so its times" in overview_of(figures, "lossy").text
    assert page_of(figures, "lossy").text.count("not judged") == 1
    page = page_of(figures, "moved")
    assert f"Not judged The setup changed on {words.day(TODAY)} (hardware=old → hardware=new)" in page.text
    assert "needs two runs" not in page.text
    runs = page.charts["trend"][0]["runs"]
    assert len(runs["name"]) == 14
    assert runs["setups"] == [{"at": 13, "change": "hardware=old → hardware=new"}]


def test_a_suspect_blames_the_machine_and_no_commit(figures):
    text = page_of(figures, "busy").text
    card = text[text.index("Whole run") : text.index("Details")]
    assert "Not confirmed: it may be a slow or busy machine" in card
    assert "c0ffee" not in card
    assert "it may be a slow or busy machine" in overview_of(figures, "busy").text


def test_an_old_acceptance_stays_with_its_note(figures):
    for page in (page_of(figures, "meant"), overview_of(figures, "meant")):
        assert "ccepted: wider on purpose" in page.text
        assert "Nothing changed" not in page.text


def test_a_findings_anchor_is_its_id(figures):
    (finding,) = figures["meant"].comparison.findings
    ids = page_of(figures, "meant").values("id")
    assert [name for name in ids if name.startswith("finding-")] == [f"finding-{finding.id}"]


def test_every_finding_links_its_two_runs_or_gives_the_command(figures):
    assert f"../diffs/{slug('meant/7', 'meant/8')}.html" in page_of(figures, "meant").values("href")
    text = Page(render_comparisons([figures["meant"]], Links(store="/my store"))).text
    assert "tfprof-etl diff meant/7 meant/8 --store '/my store'" in text


@pytest.mark.parametrize(
    ("store", "shown"),
    [
        ("/home/ada/my work/store", "~/'my work/store'"),
        ("/scratch/ada/store", "/scratch/ada/store"),
        ("file:///home/ada/store", "file:///home/ada/store"),
        ("/home/adam/store", "/home/adam/store"),
    ],
)
def test_a_command_abbreviates_only_the_home_folder(monkeypatch, store, shown):
    monkeypatch.setenv("HOME", "/home/ada")
    assert Links(store=store).command("runs") == f"tfprof-etl runs --store {shown}"


@pytest.mark.parametrize("store", ["s3://me:hunter2@bucket/store", "az://box/store?sv=1&sig=hunter2"])
def test_a_command_holds_no_credentials_of_the_store(figures, store):
    page = render_comparisons([figures["meant"]], Links(store=store))
    assert (b"--store" in page, b"hunter2" in page) == (True, False)


@pytest.mark.parametrize("series", ["creep", "busy", "meant", "moved"])
def test_the_table_and_the_chart_give_a_run_one_step_time(figures, series):
    page = page_of(figures, series)
    chart = next(chart for chart in page.charts["trend"] if chart["height"] == 220)
    rows = page.text[page.text.index("Run Date") :]
    for time, value in zip(chart["runs"]["time"], chart["value"], strict=True):
        assert units.duration(value) in rows[rows.index(f" {time}") :][:45]


@pytest.mark.parametrize("series", ["creep", "busy", "meant"])
def test_a_change_has_one_date_and_one_size_and_its_mark_names_it(figures, series):
    first, *others = page_of(figures, series).charts["trend"]
    finding = figures[series].comparison.findings[0]
    assert (first["level"][0], first["level"][-1]) == pytest.approx((finding.before, finding.after))
    assert [change["change"] for change in first["changes"]] == [words.change(finding.change)]
    step_time = next(chart for chart in others if chart["height"] == 220)
    marks = [(step_time["runs"]["name"][m["at"]], m["change"], m["findings"]) for m in step_time["changes"]]
    assert marks == [
        (f.since, words.change(f.change) if f.view == "run" else f.name, [f.id])
        for f in sorted(figures[series].comparison.findings, key=lambda f: f.since_time)
    ]


@pytest.mark.parametrize("series", ["creep", "meant", "saving"])
def test_what_changed_gives_a_finding_its_own_figures(figures, series):
    page, finding = page_of(figures, series), figures[series].comparison.findings[0]
    before, after = units.duration(finding.before), units.duration(finding.after)
    row = re.search(f"Changes by .*?{finding.name} (\\S+ \\S+) (\\S+ \\S+) \\S+ \\S+ (\\S+)", page.text)
    assert row.groups() == (before, after, words.change(finding.change))
    tree = page.charts["flame"][0]["views"][0]
    (columns,) = (columns for metric, columns in tree["metrics"].items() if metric.endswith("micros"))
    at = tree["label"].index(finding.name.rpartition("/")[2])
    assert (columns["before"][at], columns["total"][at]) == pytest.approx((finding.before, finding.after))


def test_a_rise_between_ops_leads_what_changed_and_no_op_is_blamed(figures):
    page = page_of(figures, "saving")
    assert [tree["view"] for tree in page.charts["flame"][0]["views"]] == ["step", "layer", "scope"]
    assert page.text.index("Changes by step part") < page.text.index("Changes by op type")
    cells = [cell.get("class") for tag, cell in page.elements if tag == "td"]
    assert (cells.count("worse"), cells.count("better")) == (2, 0)
    assert page_of(figures, "meant").charts["flame"][0]["views"][0]["view"] == "layer"


def test_a_time_axis_shows_gaps_and_times_of_day(figures):
    runs = page_of(figures, "paused").charts["trend"][0]["runs"]
    assert runs["x"] == [0, 1, 2, 3, 7, 8, 9]
    assert runs["gaps"] == [{"at": 4, "span": "5 days"}]
    assert runs["day"][-1] == f"{words.day(TODAY)} {TODAY:%H:%M}"
    assert page_of(figures, "calm").charts["trend"][0]["runs"]["day"][-1] == words.day(TODAY)


def test_a_part_that_grew_is_not_called_the_step(figures):
    assert "Prefetch: time up 20-fold" in overview_of(figures, "fed").text


def test_a_chart_shows_the_runs_that_judged_it_though_they_are_not_listed(figures):
    alone = replace(figures["calm"], nights=figures["calm"].nights[-1:])
    assert len(Page(render_comparisons([alone])).charts["trend"][0]["value"]) == 7


def test_less_of_a_metric_can_be_worse(figures):
    drawn = [chart for chart in page_of(figures, "metric").charts["trend"] if chart["title"] == "speed"]
    marks = [[(mark["at"], mark["change"], mark["tone"]) for mark in chart["changes"]] for chart in drawn]
    assert marks == [[(7, "−30%", "worse")]] * 2


def test_a_regression_that_is_overdue_too_says_both(figures):
    old = replace(figures["creep"], comparison=replace(figures["creep"].comparison, overdue=True))
    assert "Regression ◷ Overdue No run since" in Page(render_overview([old], Links(""))).text


@pytest.mark.parametrize("nights_off", [-1, 1])
def test_the_step_times_level_changes_on_the_findings_date(figures, nights_off):
    one = figures["meant"]
    (finding,) = one.comparison.findings
    at = 7 + nights_off
    moved = [replace(finding, since=one.nights[at]["name"])]
    chart = charts.trend(one.comparison.trends["step_micros"], "step_micros", one.nights, moved, Links())
    assert [mark["at"] for mark in chart["changes"]] == [at]
    assert chart["level"] == [chart["level"][0]] * at + [chart["level"][-1]] * (16 - at)


def test_a_findings_card_has_the_overviews_effect_on_the_step(figures):
    effect = words.change(figures["saving"].comparison.findings[0].step_effect.change)
    assert f"Step time {effect} Cause" in page_of(figures, "saving").text


def test_a_layers_finding_names_the_node_that_grew_most_without_a_click(figures):
    (finding,) = figures["large"].comparison.findings
    node = finding.nodes[0].removeprefix("net/layer1/")
    assert re.search(f"Most in {node} Commits.*Details", page_of(figures, "large").text)
