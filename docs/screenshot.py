"""Renews docs/images/series.png from the example history: `make screenshot`."""

import tempfile
from pathlib import Path

from tests.support.browser import chromium
from tfprof_etl import Store

ROOT = Path(__file__).parent.parent
WIDTH = 1120


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        store = Store(Path(folder, "store"))
        store.ingest(ROOT / "examples/runs")
        overview, *_ = store.site(Path(folder, "site"), run_pages=1)
        page = browser.new_page(viewport={"width": WIDTH, "height": 800}, color_scheme="light")
        page.goto(Path(overview).as_uri())
        page.locator(".overview th a").first.click()
        page.mouse.move(0, 0)
        page.locator(".frame").first.wait_for()
        flame = page.locator(".card", has=page.locator(".flame")).bounding_box()
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": flame["y"] + flame["height"] + 14}
        page.screenshot(path=ROOT / "docs/images/series.png", full_page=True, clip=clip)


if __name__ == "__main__":
    main()
