import re
import shutil
from datetime import timedelta
from pathlib import Path
from urllib.parse import urldefrag

import pytest

from tests.support.pages import LAST_MORNING, Page, clock_at, write_nights
from tfprof_etl import Error, Selection, Store
from tfprof_etl.analysis.pages.run import run_figures
from tfprof_etl.render.html.links import slug


@pytest.fixture(autouse=True)
def morning():
    with clock_at():
        yield


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


def read(path):
    return Page(Path(path).read_bytes())


def files(folder):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()
    }


def test_the_worst_series_comes_first_and_every_link_leads_somewhere(store, cli, site, tmp_path):
    write_nights(tmp_path / "runs/calm")
    write_nights(tmp_path / "runs/net", slow=["net/dense/MatMul"])
    store.ingest(tmp_path / "runs")
    result = cli("site", site, "--run-pages", 1)
    assert (result.exit_code, result.stdout) == (0, "")
    assert re.search(
        "1 of 2 series has a regression.* net .*since 8 Mar.* calm ", read(site / "index.html").text
    )
    runs = sorted(path.stem[:-13] for path in site.glob("runs/*"))
    assert runs == ["calm-2026-03-10", "net-2026-03-07", "net-2026-03-08", "net-2026-03-10"]
    (pair,) = map(read, site.glob("diffs/*"))
    assert "net: 2026-03-07 → 2026-03-08" in pair.text
    assert re.search(r"MatMul \S+ ms \S+ ms \+\S+ ms \+(9\d|10\d)%", pair.text)
    assert_whole(site)


def assert_whole(site):
    for path in site.rglob("*.html"):
        page = read(path)
        assert path.stat().st_size < 60_000
        assert re.search(r"Written on \d+ Mar 2026, 07:30 UTC", page.text)
        for link in page.values("href") + page.values("src"):
            target, anchor = urldefrag(link)
            if not link.startswith("data:"):
                found = path.parent / (target or path.name)
                assert found.is_file()
                assert not anchor or anchor in read(found).values("id")


def test_running_again_replaces_only_its_own_files(store, site, tmp_path):
    write_nights(tmp_path / "runs/kept", nights=2)
    write_nights(tmp_path / "runs/dropped", nights=1)
    store.ingest(tmp_path / "runs")
    store.site(site)
    theirs = [site / "CNAME", site / "series/notes.html", site / "runs/mine-0123456789ab.html"]
    for path in theirs:
        path.write_text("mine")
    before = files(site)

    store.prune(Selection(series="dropped"), whole=True)
    with clock_at(LAST_MORNING + timedelta(1)):
        pages = store.site(site, Selection(since=LAST_MORNING - timedelta(9)))
    after = files(site)
    assert pages[0] == str(site / "index.html")
    assert {path.stem[:7] for path in before.keys() - after.keys()} == {"dropped", "kept-20"}
    assert not list(site.rglob("dropped*"))
    assert {path.stem[:5] for path in after if after[path] != before[path]} == {"index", "kept-"}
    assert not any(path.parent.name == "runs" for path in after if after[path] != before[path])
    assert "Written on 11 Mar" in read(site / "index.html").text


@pytest.fixture(scope="module")
def two_series(tmp_path_factory):
    """A folder with their store and their site."""
    folder = tmp_path_factory.mktemp("two")
    write_nights(folder / "runs/chosen", nights=1, labels={"team": "a", "time": "2026-03-10T07:30"})
    write_nights(folder / "runs/other", nights=8, slow=["net/dense/MatMul"])
    store = Store(folder / "store")
    with clock_at():
        store.ingest(folder / "runs")
        store.site(folder / "site", run_pages=1)
    return folder


@pytest.mark.parametrize(
    "selection", [Selection(series="chosen"), Selection(labels={"team": "a"}), Selection(since=LAST_MORNING)]
)
def test_a_choice_of_runs_keeps_the_pages_of_the_other_series(two_series, site, selection):
    store = Store(two_series / "store")
    shutil.copytree(two_series / "site", site)
    before = {path: file for path, file in files(site).items() if path.name.startswith("other")}
    store.site(site, selection, run_pages=0)
    assert {path.parent.name for path in before} == {"series", "runs", "diffs"}
    assert before.items() <= files(site).items()
    assert not list(site.glob("runs/chosen*"))
    text = read(site / "index.html").text
    assert "2 of 2 series were not judged" in text
    assert "their pages are as they were: other" in text
    assert_whole(site)


@pytest.mark.parametrize("command", ["site", "nightly"])
def test_a_note_counts_the_series_whose_pages_are_removed(store, cli, site, tmp_path, command):
    write_nights(tmp_path / "runs/chosen", nights=1, labels={"branch": "main"})
    write_nights(tmp_path / "runs/other", nights=1)
    store.ingest(tmp_path / "runs")
    store.site(site, run_pages=0)
    folders = [site] if command == "site" else [tmp_path / "runs", site]
    again = (command, *folders, "--label", "branch=main", "--run-pages", 0)
    assert "removed the pages" not in cli(*again).stderr
    store.prune(Selection(series="other"), whole=True)
    assert "removed the pages of 1 series" in cli(*again).stderr
    assert "removed the pages" not in cli(*again).stderr


def test_only_a_new_or_changed_runs_page_is_worked_out(store, site, tmp_path, monkeypatch):
    def worked_out():
        names.clear()
        assert len(store.site(site, run_pages=2)) == 4
        return names

    def record(db, view, selection, *more):
        names.extend(selection.names)
        return run_figures(db, view, selection, *more)

    names = []
    monkeypatch.setattr("tfprof_etl.analysis.pages.site.run_figures", record)
    store.ingest(write_nights(tmp_path / "runs/calm", 2))
    first, _ = worked_out()
    assert worked_out() == []
    store.relabel(Selection(runs=first), {"team": "vision"})
    assert worked_out() == [first]


def test_a_strangers_index_is_not_overwritten(store, site):
    site.mkdir()
    (site / "index.html").write_text("mine")
    with pytest.raises(Error, match="was not written by `site`"):
        store.site(site)
    assert [path.read_text() for path in site.iterdir()] == ["mine"]


def test_nor_is_a_strangers_file_under_the_name_of_a_page(store, site, tmp_path):
    store.ingest(write_nights(tmp_path / "net", nights=1))
    page = Path(store.site(site, run_pages=0)[1])
    page.write_text("mine")
    with pytest.raises(Error, match=f"{page.name} was not written by `site`"):
        store.site(site, run_pages=0)
    assert page.read_text() == "mine"


def test_a_url_is_not_taken_for_a_folder(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [cli(*words, "s3://bucket/site").exit_code for words in (["site"], ["nightly", "."])] == [2, 2]
    assert list(tmp_path.iterdir()) == []


def test_a_file_in_place_of_the_folder_is_a_clear_error(cli, site):
    site.write_text("mine")
    result = cli("site", site)
    assert result.exit_code == 1
    assert f"cannot be written to {site}" in result.stderr


def test_an_empty_store_gives_a_page_that_says_so_but_wipes_no_site(store, cli, site, tmp_path):
    result = cli("site", site)
    assert result.exit_code == 0
    assert "holds no runs" in result.stderr
    assert "No runs yet" in read(site / "index.html").text

    store.ingest(write_nights(tmp_path / "net", nights=1))
    store.site(site, run_pages=0)
    before = files(site)
    result = cli("site", site, "--store", tmp_path / "mistyped")
    assert result.exit_code == 1
    assert "check --store" in result.stderr
    assert files(site) == before


def test_file_names_are_safe_and_distinct():
    names = [
        "a/b",
        "a-b",
        "A/B",
        "..",
        "../../x",
        "",
        "con",
        "日本語",
        "é" * 400,
        "x" * 400,
        "x" * 401,
        "\udcff",
    ]
    slugs = [slug(name) for name in names]
    assert len(set(slugs)) == len(names)
    assert all(re.fullmatch("[a-z0-9][a-z0-9-]{13,60}", name) for name in slugs)


def test_file_names_stay_the_same_from_release_to_release():
    assert slug("resnet50/2026-12-01") == "resnet50-2026-12-01-e073e81744dc"
