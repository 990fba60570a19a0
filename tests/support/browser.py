"""Driving the console in Chromium. With TEST_SCREENSHOTS_DIR set, `look` saves each page there."""

import csv
import os
from contextlib import closing, contextmanager
from pathlib import Path

import pypdfium2
from playwright.sync_api import expect, sync_playwright

from tests.support.servers import program
from tests.support.waiting import wait_until

FLAGS = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]
FLAGS += ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program("chromium"), args=FLAGS)


@contextmanager
def checked_page(browser, address):
    """A page on which no script may fail, and which may ask nothing of another address."""
    own, faults = (address, f"blob:{address}", "data:"), []
    size = {"width": 1360, "height": 820}
    with closing(browser.new_context(viewport=size, locale="en-GB")) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
        yield page
        assert faults == []


def look(page, name):
    """Checks that nothing is wider than a phone, and that no name has become markup."""
    assert page.locator("b").count() == 0
    for width, scheme in ((390, "dark"), (1360, "light")):
        page.set_viewport_size({"width": width, "height": 820})
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        tables = page.locator(".scroll, dialog")
        assert not tables.evaluate_all("all => all.some(e => e.scrollWidth > e.clientWidth)"), name
        if folder := os.environ.get("TEST_SCREENSHOTS_DIR"):
            page.screenshot(path=Path(folder, f"{name}-{width}.png"))


def go(page, title):
    page.get_by_role("navigation").get_by_role("link", name=title).click()
    expect(page.get_by_role("heading", name=title, exact=True, level=1)).to_be_visible()


def click(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def row(page, text):
    return page.get_by_role("row", name=text)


def confirm(page, label, reason=None):
    """Submits the dialog that has this button, and waits until it has closed."""
    dialog = page.get_by_role("dialog").filter(
        has=page.get_by_role("button", name=label, exact=True)
    )
    if reason:
        dialog.get_by_label("Reason").fill(reason)
    dialog.get_by_role("button", name=label, exact=True).last.click()
    expect(dialog).to_have_count(0)


def hold(page, pattern):
    """Holds these requests back. Returns a function that waits for so many, and gives them."""
    routes = []
    page.route(pattern, lambda route: routes.append(route))
    # Playwright hands over a request only during a call.
    return lambda count: wait_until(lambda: page.title() and len(routes) >= count and routes)


def downloaded(page, label):
    with page.expect_download() as download:
        click(page, label)
    return download.value


def csv_rows(download):
    return list(csv.DictReader(Path(download.path()).read_text("utf-8-sig").splitlines()))


def exported(page):
    return csv_rows(downloaded(page, "Export as CSV"))


def printed(page, name):
    """The text of each A4 page."""
    folder = os.environ.get("TEST_SCREENSHOTS_DIR")
    pdf = page.pdf(format="A4", path=folder and Path(folder, f"{name}.pdf"))
    with closing(pypdfium2.PdfDocument(pdf)) as document:
        return [each.get_textpage().get_text_bounded() for each in document]
