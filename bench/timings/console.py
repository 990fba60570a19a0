"""The console in Chromium, and knowing when a page is there."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Page, Request, Response, sync_playwright

from bench.timings.steps import StepError

FLAGS = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]
PASSWORD = "only for this benchmark"
POLL_MS = 10
IS_DRAWN = "document.querySelector('main:not([data-left])') !== null"


class Console:
    def __init__(self, page: Page, url: str) -> None:
        self._page, self._url = page, url
        self._waiting: set[Request] = set()
        self._faults: list[str] = []
        page.on("request", self._asked)
        page.on("response", self._answered)
        page.on("requestfinished", lambda request: self._waiting.discard(request))
        page.on("requestfailed", lambda request: self._waiting.discard(request))
        page.on("pageerror", lambda error: self._faults.append(error.message))

    def show(self, route: str, limit_s: float, *, reload: bool = False) -> None:
        """Returns once the page is drawn, and all that it has asked for has come."""
        page, deadline_s = self._page, time.monotonic() + limit_s
        self._waiting.clear()
        self._faults.clear()
        if reload or page.url == "about:blank":
            self.leave()
            page.goto(f"{self._url}/#/{route}", wait_until="commit")
        else:
            page.evaluate(
                """(route) => {
                  document.querySelector("main").dataset.left = "";
                  history.pushState(null, "", `#/${route}`);
                  dispatchEvent(new Event("hashchange"));
                }""",
                route,
            )
        while not page.evaluate(IS_DRAWN) or self._waiting:
            if time.monotonic() > deadline_s:
                self.leave()
                raise TimeoutError
            page.wait_for_timeout(POLL_MS)
        if self._faults:
            raise StepError(self._faults[0])

    def leave(self) -> None:
        if self._page.url != "about:blank":
            self._page.goto("about:blank")

    def _asked(self, request: Request) -> None:
        if request.resource_type != "eventsource":
            self._waiting.add(request)

    def _answered(self, response: Response) -> None:
        if response.status >= 400:
            self._faults.append(f"{response.url} gives {response.status}")


@contextmanager
def opened_console(url: str, ticket: str) -> Iterator[Console]:
    """Signed in by the ticket of an invitation."""
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page()
        body = {"ticket": ticket, "password": PASSWORD}
        page.request.post(f"{url}/api/v1/session/ticket", data=body, fail_on_status_code=True)
        yield Console(page, url)
