"""Driving the console in Chromium.

With TEST_BEHIND_PROXY set, each `checked_page` reaches its service over HTTPS, through nginx and
under a path. With TEST_SCREENSHOTS_DIR set, `look` saves each page there in all four views.
"""

import csv
import os
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from urllib.parse import urljoin

import pypdfium2
from playwright.sync_api import expect, sync_playwright

from tests.support.accessibility import serious_faults
from tests.support.nginx import nginx
from tests.support.servers import program
from tests.support.waiting import wait_until

FLAGS = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]
FLAGS += ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
IS_BEHIND_PROXY = bool(os.environ.get("TEST_BEHIND_PROXY"))
NARROW, WIDE, HEIGHT, MAX_SCREENSHOT_HEIGHT = 390, 1360, 820, 2400
# The last view is that of a new page, in which a test goes on.
USUAL_VIEWS = ((NARROW, "dark"), (WIDE, "light"))
ALL_VIEWS = ((WIDE, "dark"), (NARROW, "light"), *USUAL_VIEWS)
expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program("chromium"), args=FLAGS)


@contextmanager
def checked_page(browser, address):
    """A page on which, as on its other tabs, no script may fail or ask another address.

    Behind the proxy, a test still names the service's own address, and the browser gets nginx's.
    """
    address, faults = address.rstrip("/"), []
    with ExitStack() as stack:
        public = stack.enter_context(nginx(address)).address if IS_BEHIND_PROXY else address
        own = (f"{public}/", f"blob:{urljoin(public, '/')}", "data:")
        context = browser.new_context(
            viewport={"width": WIDE, "height": HEIGHT},
            locale="en-GB",
            ignore_https_errors=IS_BEHIND_PROXY,
        )
        stack.enter_context(closing(context))
        if IS_BEHIND_PROXY:
            _divert(context, address, public)
        page = context.new_page()
        page.set_default_timeout(60_000)
        context.on("weberror", lambda failure: faults.append(failure.error))
        context.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
        yield page
        assert not faults, faults


def _divert(context, address, public):
    """Makes `add_cookies`, and `goto` in each tab, take the one address for the other."""

    def diverted(url):
        return f"{public}/{url.removeprefix(address).lstrip('/')}" if address in url else url

    def divert_tab(page):
        goto = page.goto
        page.goto = lambda url, **options: goto(diverted(url), **options)

    add_cookies = context.add_cookies
    context.add_cookies = lambda cookies: add_cookies(
        [each | {"url": diverted(each["url"])} if "url" in each else each for each in cookies]
    )
    context.on("page", divert_tab)


def look(page, name, views=USUAL_VIEWS):
    """Checks that all fits the screen, that no name has become markup, and that axe is content."""
    assert page.locator("b").count() == 0, name
    folder = os.environ.get("TEST_SCREENSHOTS_DIR")
    for width, scheme in ALL_VIEWS if folder else views:
        page.set_viewport_size({"width": width, "height": HEIGHT})
        page.emulate_media(color_scheme=scheme)
        view = f"{name}-{width}-{scheme}"
        if folder:
            _save_screenshot(page, Path(folder, f"{view}.png"))
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view
        tables = page.locator(".scroll, dialog")
        assert not tables.evaluate_all("all => all.some(e => e.scrollWidth > e.clientWidth)"), view
        if (width, scheme) in views:
            faults = serious_faults(page)
            assert not faults, "\n".join([view, *faults])


def _save_screenshot(page, path):
    """In a tall window, since Chromium takes minutes over the whole of a list of thousands."""
    size = page.viewport_size
    height = page.locator("html, dialog[open]").last.evaluate("shown => shown.scrollHeight") + 40
    page.set_viewport_size(size | {"height": min(max(height, HEIGHT), MAX_SCREENSHOT_HEIGHT)})
    page.screenshot(path=path)
    page.set_viewport_size(size)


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
