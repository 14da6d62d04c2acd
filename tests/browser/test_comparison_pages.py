import os
import shlex

import pytest
from click.testing import CliRunner

from tests.support.profiles import node, profile, write
from tfprof_etl.cli import main

pytestmark = pytest.mark.browser


def test_follow_a_finding_from_the_overview_to_its_frame_and_its_run(visit, pages, expect):
    page = visit(pages / "site/index.html")
    expect(page.locator(".overview tbody th a")).to_have_text(["net", "new", "calm"])
    page.locator(".overview .changed a").first.click()
    finding = page.locator(".finding:target")
    expect(finding).to_be_in_viewport()
    for words in ("MatMul", "since 8 Mar", "c07..c08", "slower calls"):
        expect(finding).to_contain_text(words)

    finding.get_by_role("link", name="Show in the flame graph").click()
    expect(page.locator(".flame")).to_be_in_viewport()
    expect(page.locator(".frame").first).to_contain_text("dense")
    expect(page.locator(".frame").first).to_contain_class("more-3")

    page.locator(".finding").first.get_by_role("link", name="2026-03-08").click()
    expect(page.locator("h1")).to_have_text("net/2026-03-08")
    page.get_by_role("link", name="All series").click()
    expect(page.locator("h1")).to_have_text("1 of 3 series has a regression; 1 was not judged")


def test_links_within_one_file_unfold_their_target(visit, pages, expect):
    page = visit(pages / "compare.html")
    page.locator(".overview").get_by_role("link", name="calm").click()
    expect(page.locator(".fold:target .chart > svg").first).to_be_visible()
    link = page.locator(".finding h3 a").first.get_attribute("href")
    expect(visit((pages / "compare.html").as_uri() + link).locator(".finding:target")).to_be_in_viewport()


def test_a_charts_runs_can_be_read_and_opened_by_keyboard(visit, pages, expect):
    page = visit(pages / "site/index.html")
    expect(page.locator(".finding .chart > svg")).to_contain_text("on 8 Mar")
    page.locator(".finding .chart").focus()
    page.keyboard.press("End")
    for _ in range(2):
        page.keyboard.press("ArrowLeft")
    expect(page.locator(".tip")).to_contain_text("c08")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("net/2026-03-08")


def test_a_link_to_a_folded_series_lands_on_it(visit, pages, expect):
    page = visit(pages / "compare.html")
    for series in ("calm", "new", "calm"):
        page.locator(".overview").get_by_role("link", name=series, exact=True).click()
        expect(page.locator(".fold:target > summary")).to_contain_text(series)
        page.wait_for_timeout(300)  # for the charts, which move it
        expect(page.locator(".fold:target > summary")).to_be_in_viewport()
        assert 0 <= page.locator(".fold:target").bounding_box()["y"] < 40


def test_a_tap_opens_a_run_or_says_how_to_get_its_page(browser, visit, pages, expect):
    if browser.browser_type.name != "chromium":
        pytest.skip("WebDriver BiDi delivers no tap to Firefox")
    (path,) = pages.glob("site/series/calm*")
    page = visit(path, width=390, has_touch=True)
    chart = page.locator("[data-chart=trend]").first
    expect(chart.locator("svg")).to_be_visible()
    chart.tap(position={"x": 62, "y": 80})
    expect(page.locator(".no-page")).to_contain_text("--run 'calm/2026-03-01'")
    chart.tap(position={"x": chart.bounding_box()["width"] - 14, "y": 80})
    expect(page.locator("h1")).to_have_text("calm/2026-03-10")


def test_the_overview_is_filtered_and_sorted_and_finds_runs_by_commit(visit, pages, expect):
    page = visit(pages / "site/index.html", width=390)
    names = page.locator(".overview tbody th a")
    page.get_by_role("button", name="Series").click()
    expect(names).to_have_text(["calm", "net", "new"])
    page.get_by_placeholder("Filter by name").fill("regression")
    expect(names).to_have_text(["net"])
    page.get_by_placeholder("Find runs by commit").fill("c05")
    expect(page.locator(".found a")).to_have_text(["net/2026-03-05", "calm/2026-03-05"])
    page.locator(".found a").last.click()
    expect(page.locator("tr.marked th")).to_have_text("2026-03-05")
    page.go_back()
    expect(names).to_have_text(["net"])
    page.get_by_placeholder("Find runs by commit").fill("c01")
    page.locator(".found a", has_text="calm").click()
    expect(page.locator("tr.marked th")).to_have_text("2026-03-01")
    expect(page.locator("tr.marked")).to_be_in_viewport()


def test_the_command_for_a_run_without_a_page_works_as_pasted(visit, pages, expect, tmp_path, monkeypatch):
    (path,) = pages.glob("site/series/calm*")
    page = visit(path)
    chart = page.locator("[data-chart=trend]").first
    expect(chart.locator("svg")).to_be_visible()
    chart.press("Home")
    chart.press("Enter")
    monkeypatch.chdir(tmp_path)
    words = shlex.split(page.locator(".no-page code").inner_text())[1:]
    result = CliRunner().invoke(main, [os.path.expanduser(os.path.expandvars(word)) for word in words])
    assert result.exit_code == 0, result.output
    assert "calm/2026-03-01" in (tmp_path / "run.html").read_text(encoding="utf-8")


def test_a_page_that_is_days_old_says_so(visit, pages, expect):
    page = visit(pages / "site/index.html")
    for moment, badges in (("2026-03-11T07:00Z", []), ("2026-03-24T08:00Z", ["14 days ago"])):
        page.clock.set_fixed_time(moment)
        page.reload()
        expect(page.locator(".heading .badge")).to_have_text(badges)


def test_a_diff_marks_and_sorts_its_changes(visit, pages, expect):
    page = visit(pages / "diff.html")
    expect(page.locator(".frame.more-3 span")).to_have_text(["dense"])
    page.get_by_role("button", name="Scopes").click()
    expect(page.locator(".frame.more-3 span")).to_have_text(["dense", "MatMul"])
    table = page.locator("[data-filter='Filter op types']")
    expect(table.locator("tbody th").first).to_have_text("MatMul")
    table.get_by_role("button", name="Before").click()
    expect(table.locator("tbody th").first).to_have_text("Conv2D")


@pytest.mark.parametrize(
    "pattern",
    [
        "run.html",
        "compare.html",
        "diff.html",
        "site/index.html",
        "site/series/net*",
        "site/series/new*",
        "site/diffs/*",
    ],
)
def test_a_page_draws_its_charts_to_fit_a_phone_and_a_desktop(visit, pages, expect, pattern):
    (path,) = pages.glob(pattern)
    page = visit(path)
    for width in (1400, 390):
        page.set_viewport_size({"width": width, "height": 800})
        expect(page.locator("[data-chart]:visible:not(:has(svg, .frame))")).to_have_count(0)
        expect(page.locator("html")).to_have_js_property("scrollWidth", width)


def test_a_site_works_from_a_web_server(visit, served, expect):
    page = visit(f"{served}/site/")
    page.get_by_role("link", name="calm").click()
    expect(page.locator(".chart > svg").first).to_be_visible()


def test_a_phone_shows_the_overviews_tables_whole(visit, pages, expect):
    page = visit(pages / "site/index.html", width=390)
    expect(page.locator("#savings tbody tr").first).to_be_visible()
    assert set(
        page.locator(".scroll").evaluate_all("all => all.map(e => e.scrollWidth - e.clientWidth)")
    ) == {0}


def test_the_caption_of_a_change_between_two_runs_is_within_its_chart(visit, cli, tmp_path, expect):
    for minute, ops in ((10, 1), (20, 2)):
        nodes = (node(f"encoder/attention/{n}", "MatMul", micros=[1000] * 4) for n in range(ops))
        write(
            tmp_path / f"job/2026_03_01_12_{minute}_00/profile_1",
            profile(node("a", "A", micros=[900] * 4), *nodes),
        )
    cli("check", *sorted(tmp_path.glob("job/*")), "--format", "html", "-o", tmp_path / "check.html")
    chart = visit(tmp_path / "check.html", width=390).locator("[data-chart=trend]").nth(1)
    chart.scroll_into_view_if_needed()
    caption = chart.locator("text", has_text=" on ")
    expect(caption).to_be_visible()
    assert caption.bounding_box()["x"] >= chart.bounding_box()["x"]
