"""Retake the pictures in docs/images."""

import tempfile
from pathlib import Path

from browser import chromium, go_to, serving, settle
from PIL import Image

ROOT = Path(__file__).parents[1]


def take(page, name):
    page.mouse.move(0, 0)
    settle(page)
    path = ROOT / "docs" / "images" / f"{name}.png"
    page.screenshot(path=path)
    Image.open(path).convert("RGB").quantize(256, dither=Image.Dither.NONE, kmeans=2).save(
        path, optimize=True
    )


def main():
    with tempfile.TemporaryDirectory() as home, chromium() as browser, serving(ROOT / "app.py", home) as url:
        page = browser.new_context(viewport={"width": 1280, "height": 800}).new_page()
        page.goto(url)
        page.get_by_text("Run the demo").wait_for()
        take(page, "home")
        page.get_by_text("Run the demo").click()
        page.get_by_text("ranks an anomaly").wait_for()
        take(page, "results")
        page.get_by_role("tab", name="Heatmaps").evaluate("tab => tab.scrollIntoView()")
        take(page, "heatmaps")
        page.locator('path[aria-label^="humid haze, clear winter"]').first.click(force=True)
        page.get_by_text("Anomalies that look most normal").wait_for()
        take(page, "cell")
        page.keyboard.press("Escape")
        for name in ("Data", "Scenario", "Experiment", "Recurring concepts"):
            go_to(page, name)
            take(page, name.split()[0].lower())


if __name__ == "__main__":
    main()
