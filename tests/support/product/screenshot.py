"""Takes the README's picture of the real demo: `python -m tests.support.product.screenshot`."""

import re
import tempfile
from pathlib import Path

from playwright.sync_api import expect

from tests.support.product.browser import chromium
from tests.support.product.daemon import Daemon
from tests.support.system.programs import CHECKOUT

IMAGE = CHECKOUT / "docs/images/status-page.png"
WIDTH, MARGIN = 1200, 12


def main():
    with tempfile.TemporaryDirectory() as folder, chromium("--disable-lcd-text") as browser:
        page = browser.new_page(viewport={"width": WIDTH, "height": 900}, reduced_motion="reduce")
        with Daemon(Path(folder), command="demo") as demo:
            demo.wait_until_up()
            page.goto(demo.url)
            # The moment when the job is running for the second time.
            expect(page.locator("#jobs")).to_contain_text(
                re.compile(r"[2-9]s of 10s · timeout 1800s · attempt 2")
            )
            box = page.locator("#queues").bounding_box()
            clip = {"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"] + MARGIN}
            page.screenshot(path=IMAGE, full_page=True, clip=clip)


if __name__ == "__main__":
    main()
