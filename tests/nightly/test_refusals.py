"""A series whose newest files were refused does not pass on the strength of the run before."""

import json
import os
import shutil
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.pages import Page, clock_at, write_nights
from tests.support.profiles import write
from tests.support.stores import files_of, night
from tfprof_etl import Selection
from tfprof_etl.analysis.refusals import refusal_note

EXAMPLES = Path(__file__).parents[2] / "examples"

pytestmark = [
    pytest.mark.usefixtures("no_workers"),
    pytest.mark.filterwarnings("ignore:.imghdr. is deprecated"),  # Apprise imports it
]


def cut(path):
    os.truncate(path, path.stat().st_size // 2)


def refused_series(store, **labels):
    return [c.series for c in store.compare(Selection(labels=labels)) if refusal_note(c)]


def test_every_output_shows_a_refused_night_until_it_is_read(store, cli, hook, tmp_path):
    def nightly():
        with clock_at():
            return cli("nightly", runs, site, "--run-pages", 0, "--notify", hook.url)

    runs, site = tmp_path / "runs", tmp_path / "site"
    write_nights(runs / "calm")
    cut(last := write_nights(runs / "net") / "2026-03-10/profile_1")
    result = nightly()
    assert (result.exit_code, "net: insufficient" in result.stdout, "2026-03-10" in result.stdout) == (
        4,
        True,
        True,
    )
    content = json.loads((site / "compare.json").read_text())
    assert [c["verdict"] for c in content["comparisons"]] == ["ok", "insufficient"]
    assert [(file["path"], file["series"]) for file in content["refused"]] == [(str(last), ["net"])]
    junit = ElementTree.parse(site / "compare.xml").getroot()
    assert [case.get("name") for case in junit.findall(".//testcase[error]")] == ["net"]
    assert (junit.get("tests"), junit.get("errors"), junit.get("skipped")) == ("2", "1", "0")
    metrics = (site / "metrics.prom").read_text().splitlines()
    for line in (
        'verdict{series="net",verdict="ok"} 0.0',
        'run_refused{series="net"} 1.0',
        "refused_files 1.0",
    ):
        assert f"tfprof_etl_{line}" in metrics
    for path in (site / "index.html", *site.glob("series/net-*")):
        text = Page(path.read_bytes()).text
        assert ("Its newest files were refused" in text, "2026-03-10/profile_1" in text) == (True, True)
    assert nightly().exit_code == 4
    (told,) = hook.taken
    assert (told["title"], told["type"]) == ("tfprof-etl: refused 1", "warning")

    # The commands that ingest nothing know it too.
    assert 'type="refused"' in cli("compare", "--format", "junit").stdout
    assert "were refused" in cli("compare", "--format", "html").stdout
    assert "were refused" in Path(store.site(site, run_pages=0)[0]).read_text(encoding="utf-8")
    assert store.compare(Selection(runs="net/2026-03-09"))[0].verdict == "ok"

    write_nights(runs / "net")
    result = nightly()
    assert (result.exit_code, "net: ok" in result.stdout, "efused" in result.stdout) == (0, True, False)


@pytest.mark.parametrize("ranks", ["1", "01"])
def test_neither_refused_files_nor_a_failed_delivery_hide_a_regression(cli, hook, tmp_path, ranks):
    runs = shutil.copytree(EXAMPLES / "pytorch", tmp_path / "runs")
    for rank in ranks:  # rank 1 is the slow one
        cut(runs / f"mixer/2026-11-10/rank{rank}.pt.trace.json.gz")
    hook.status = 500
    result = cli("nightly", runs, tmp_path / "site", "--run-pages", 0, "--notify", hook.url)
    assert (result.exit_code, "mixer: regression" in result.stdout) == (3, True)
    assert "2026-11-10/rank1.pt.trace.json.gz" in result.stdout
    assert "did not answer" in result.stderr


def test_a_first_night_that_is_refused_is_published(cli, hook, tmp_path):
    cut(night(tmp_path / "runs", 1))
    site = tmp_path / "site"
    result = cli("nightly", tmp_path / "runs", site)
    assert (result.exit_code, "job/night1/profile_1" in result.stdout) == (4, True)
    assert "job/night1/profile_1" in Page((site / "index.html").read_bytes()).text
    assert ElementTree.parse(site / "compare.xml").getroot().get("errors") == "1"
    hook.status = 500
    assert cli("nightly", tmp_path / "runs", site, "--notify", hook.url).exit_code == 1


@pytest.mark.parametrize(
    ("stored", "refused", "is_newest"),
    [
        ("job/2026-03-09", "job/2026-03-10", True),
        ("job/2026-03-09", "job/2026-03-08", False),
        ("job/2026-03-09", "job/2026-03-09", True),
        ("2026-03-09/job", "2026-03-10/job", True),
        ("job/2026-03-09_abc1234", "job/2026-03-10_01234ef", True),
        ("job/night9", "job/night10", True),
        ("job/night10", "job/night9", False),
        ("job/fab1234", "job/01234ef", True),
        ("job/2026-03-09", "other/2026-03-10", False),
        ("job/2026-03-09", "job2/2026-03-10", False),
        ("job/2026-03-09", ".", False),
    ],
)
def test_the_path_tells_whether_a_file_is_among_a_series_newest(store, tmp_path, stored, refused, is_newest):
    content = night(tmp_path / "scratch", 1).read_bytes()
    os.utime(write(tmp_path / "runs" / stored / "profile_1", content), (time.time() - 60,) * 2)
    cut(write(tmp_path / "runs" / refused / "profile_2", content))
    assert len(store.ingest(tmp_path / "runs").refused) == 1
    assert refused_series(store) == ["job"] * is_newest


def test_labels_tell_the_series_and_the_branch(store, tmp_path):
    for number, series in enumerate("aba", 1):
        labels = {"series": series, "branch": "try" if number == 3 else "main"}
        path = night(tmp_path / "runs", number)
        path.with_name("profile-labels.json").write_text(json.dumps(labels))
    cut(path)
    store.ingest(tmp_path / "runs")
    assert (refused_series(store), refused_series(store, branch="main")) == (["a"], [])


def test_it_is_remembered_across_ingests_of_other_folders_until_a_later_run(store, tmp_path):
    runs = tmp_path / "runs"
    night(runs, 1)
    store.ingest(runs)
    store.relabel(Selection(series="job"), {"series": "renamed"})
    cut(night(runs, 2))
    store.ingest(runs / "job/night2")
    before = files_of(store.location)
    store.ingest(runs / "job/night2")
    assert files_of(store.location) == before
    store.ingest(night(runs, 1, "other").parent)
    assert refused_series(store) == ["renamed"]
    store.ingest(night(runs, 3).parent, labels={"series": "renamed"})
    assert refused_series(store) == []


def test_an_archive_that_is_sent_again_clears_it(store, tmp_path):
    night(tmp_path / "runs", 1)
    for expected, harm in ((["job"], cut), ([], lambda _: None)):
        harm(night(tmp_path / "runs", 2))
        store.ingest(shutil.make_archive(tmp_path / "sent", "zip", tmp_path / "runs"))
        assert refused_series(store) == expected
