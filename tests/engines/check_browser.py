"""The HTML reports in headless Chromium. $CHROMIUM names the browser, if `chromium` is not on the PATH.

With $SCREENSHOTS set to a folder, pictures of the pages are left there.
"""

# requirements: report

import os
import shutil
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright
from reports import write_warehouse
from support import expect, prunewise, scratch

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
TABLES = 1000
CUT_OFF_TEXT = """[...document.querySelectorAll('details[open] svg text, main > .figures text')].filter(text => {
    const [box, frame] = [text, text.ownerSVGElement].map(element => element.getBoundingClientRect());
    return box.left < frame.left - 1 || box.right > frame.right + 1;
}).map(text => text.textContent)"""


def open_page(browser: Browser, path: Path) -> tuple[Page, list[str]]:
    """The page, and a list that collects all that it should not do."""
    page = browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"]).new_page()
    faults = []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
    page.goto(path.as_uri())
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(
            path=Path(folder, f"{path.stem}.png"), full_page=True, clip={"x": 0, "y": 0, "width": 1280, "height": 3000}
        )
    inert = page.locator("img").count() == 0 and page.locator("script").count() == 1
    expect(inert and "onerror=alert(1)" in page.text_content("main"), f"{path.name}: hostile SQL is shown as text")
    cut_off = page.evaluate(CUT_OFF_TEXT)
    expect(not cut_off, f"no picture cuts off a label {cut_off or ''}")
    return page, faults


def check_use(page: Page) -> None:
    expect(page.locator("details").count() == TABLES + 2, f"all {TABLES + 2} tables are on the page")
    titles = page.locator("details[open] figcaption b").all_text_contents()
    expect(len(titles) == 6, f"the table to change has every picture: {titles}")

    overview = page.locator("table", has_text="Bytes read")
    overview.get_by_role("button", name="Bytes read").press("Enter")
    names = overview.locator("tbody td:first-child").all_text_contents()
    numbers = [int(name.removeprefix("shop.t")) for name in names if name.startswith("shop.t")]
    expect(numbers[0] > TABLES - 5 and numbers[-40:] == list(range(39, -1, -1)), "sizes sort across their units")

    page.keyboard.press("/")
    page.keyboard.type("c777")
    expect(page.locator("details:visible h2").all_text_contents() == ["shop.t777"], "a search finds a table by column")
    overview.locator("a:visible").press("Enter")
    expect(page.locator("details[open]:visible").count() == 1, "a link in the overview unfolds its table")
    page.get_by_role("searchbox").fill("")

    code = page.locator(".code", has_text="CLUSTER BY").first
    code.get_by_role("button").press("Enter")
    code.get_by_text("Copied").wait_for()
    expect(page.evaluate("navigator.clipboard.readText()") == code.locator("pre").text_content(), "DDL is copied whole")

    page.set_viewport_size({"width": 400, "height": 800})
    expect(page.evaluate("document.documentElement.scrollWidth") <= 400, "the page fits a narrow screen")


def check_audit(page: Page) -> None:
    expect("Bytes read each day" in page.locator("main > .figures").text_content(), "the audit shows trends")
    page.evaluate(
        "addEventListener('beforeprint', () => window.folded = document.querySelector('details:not([open])'))"
    )
    expect(page.pdf().startswith(b"%PDF") and page.evaluate("window.folded === null"), "printing unfolds every table")


executable = os.environ.get("CHROMIUM") or shutil.which("chromium")
expect(executable, "Chromium is installed")
with scratch() as folder, sync_playwright() as playwright:
    write_warehouse(folder, TABLES, days=12)
    prunewise(folder, "advise", "--show-literals", "--format", "html", "--output", "advise.html")
    write_warehouse(folder, 5, days=12)
    prunewise(folder, "audit", "--show-literals", "--state", "state.db", "--html", "audit.html", code=1)
    chromium = playwright.chromium.launch(
        executable_path=executable, args=[*OFFLINE, "--disable-sync", "--no-first-run"]
    )
    for name, check in ("advise.html", check_use), ("audit.html", check_audit):
        page, faults = open_page(chromium, folder / name)
        check(page)
        expect(not faults, f"no console message, dialog or request {faults or ''}")
