"""What holds on every page: dialogs, other tabs, outages and the navigation."""

import json
import signal
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from bench.mediamtx import free_port
from doorpost.actions import accounts
from doorpost.actions.rosters import ImportOptions, import_file
from doorpost.web.auth import COOKIE
from records.accounts import Account
from tests.support.browser import checked_page, click, go, hold, look
from tests.support.factory import PASSWORD

pytestmark = pytest.mark.long

BAD_GATEWAY = "<html><body><h1>502 Bad Gateway</h1></body></html>"


def banner(page):
    return page.get_by_role("alert").filter(has_text="This page is out of date: no news since")


def open_route(page, route):
    page.evaluate("route => { location.hash = route }", f"#/{route}")


def sign_in_elsewhere(page, name):
    """As another tab does, which replaces the cookie of all."""
    before = [cookie["value"] for cookie in page.context.cookies()]
    post = """async (body) => {
      const headers = { "Content-Type": "application/json" };
      return (await fetch("api/v1/session", { method: "POST", headers, body })).ok;
    }"""
    assert page.evaluate(post, json.dumps({"name": name, "password": PASSWORD}))
    [cookie] = page.context.cookies()
    assert [cookie["value"]] != before


def hide(page):
    """A hidden tab has no heartbeat, so it learns nothing until its next request."""
    page.evaluate("Object.defineProperty(document, 'hidden', { value: true })")
    in_console(page, "await api.checkContact()")


def in_console(page, script):
    """Runs the script with the console's own modules."""
    modules = "".join(
        f"const {name} = await import('./console/{name}.js');"
        for name in ("api", "dom", "forms", "navigation")
    )
    return page.evaluate(f"async () => {{ {modules} {script} }}")


def test_a_dialog_submits_once_and_cancels_only_what_can_be_cancelled(visit):
    page = visit("people")
    expect(page.get_by_role("heading", name="People", level=1)).to_be_visible()
    held = hold(page, "**/slow")
    dialog, cancel = page.get_by_role("dialog"), page.get_by_role("button", name="Cancel")
    in_console(page, "forms.openDialog('Do it?', [], 'Do', () => api.send('POST', 'slow'))")
    click(page, "Do")
    expect(dialog.get_by_role("button", name="Do")).to_have_attribute("aria-busy", "true")
    expect(cancel).to_be_hidden()
    for key in ("Enter", "Escape", "Escape", "Escape"):
        page.keyboard.press(key)
    open_route(page, "models")
    expect(page.get_by_role("heading", name="Live: sface")).to_be_visible()
    [post] = held(1)
    post.fulfill(status=409, json={"detail": "It cannot be done."})
    expect(dialog.get_by_role("alert")).to_have_text("It cannot be done.")
    expect(cancel).to_be_visible()
    page.keyboard.press("Escape")
    expect(dialog).to_have_count(0)

    check = "(values, data, signal) => api.send('POST', 'slow', {}, {}, signal)"
    in_console(page, f"forms.openDialog('Check?', [], 'Check', {check}, {{ cancellable: true }})")
    click(page, "Check")
    held(2)
    with page.expect_event("requestfailed", lambda request: request.url.endswith("/slow")):
        cancel.click()


def test_a_tab_outlasts_a_new_session_but_never_acts_as_another_user(visit):
    page = visit("accounts")
    expect(page.get_by_role("heading", name="Access", level=1)).to_be_visible()
    page.context.clear_cookies()  # behind a proxy, the fixture's has another path than the real one
    sign_in_elsewhere(page, "admin")
    page.reload()
    expect(page.get_by_text("admin · admin")).to_be_visible()
    hide(page)
    compare = "return api.send('POST', 'models/comparison', { pack: 'x' }).catch((e) => e.status)"
    sign_in_elsewhere(page, "admin")
    assert in_console(page, compare) == 404

    statuses = []
    page.on("response", lambda reply: "?q=asked" in reply.url and statuses.append(reply.status))
    in_console(page, "forms.openDialog('Of the admin', [], 'Close')")
    sign_in_elsewhere(page, "lee")
    said = in_console(page, "return api.get('people', { q: 'asked' }).catch((e) => e.message)")
    assert said == "Nothing was done: lee has signed in, in another tab."
    expect(page.get_by_text("lee · operator")).to_be_visible()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert statuses == [403]


@pytest.fixture
def restartable(host, site, browser):
    """A page, and a way to run the service again and again at that page's address."""
    host.env["DOORPOST_HTTP__PORT"] = str(port := free_port())
    address = f"http://127.0.0.1:{port}"
    import_file(site, "test", b"id,name\na1,Ana", "", ImportOptions())
    ticket = accounts.add_account(site, "test", Account("admin", "user", "admin"))
    secret = accounts.use_ticket(site, ticket, PASSWORD, "127.0.0.1").secret

    @contextmanager
    def serving():
        with host.running("serve") as service:
            service.get("/healthz")
            try:
                yield service
            finally:
                service.process.send_signal(signal.SIGCONT)

    with checked_page(browser, address) as page:
        page.context.add_cookies([{"name": COOKIE, "value": secret, "url": address}])
        yield page, address, serving


def test_a_frozen_or_stopped_service_is_told_and_what_was_typed_outlasts_it(restartable, site):
    page, address, serving = restartable
    with serving() as service:
        page.goto(f"{address}/#/people/a1")
        click(page, "Edit")
        name = page.get_by_label("Name", exact=True)
        name.fill("Ana Pe")
        service.process.send_signal(signal.SIGSTOP)
        expect(banner(page.get_by_role("dialog"))).to_be_visible()
        expect(page.locator("main")).to_have_css("filter", "grayscale(1)")
        look(page, "frozen-dialog")
        click(page, "Save")
        expect(page.locator("form").get_by_role("alert")).to_contain_text("cannot be reached")
        service.process.send_signal(signal.SIGCONT)
        expect(banner(page)).to_have_count(0)
        assert site.gallery.person("a1").name == "Ana"
        name.press("End")
        page.keyboard.type("ña\n")
        expect(page.get_by_role("heading", name="Ana Peña")).to_be_visible()

    expect(banner(page)).to_be_visible()
    look(page, "stopped")
    go(page, "People")
    expect(page.get_by_text("opens as soon as Doorpost answers")).to_be_visible()
    with serving():
        expect(page.get_by_role("link", name="Ana Peña")).to_be_visible()
        expect(banner(page)).to_have_count(0)


def test_behind_a_proxy_s_error_page_the_console_waits_and_each_page_catches_up(visit):
    page = visit("people")
    search = page.get_by_role("searchbox")
    expect(search).to_be_visible()

    def fail(status):
        page.route("**/api/**", lambda route: route.fulfill(status=status, body=BAD_GATEWAY))

    fail(504)
    search.fill("Quinn")
    expect(banner(page)).to_be_visible()
    page.unroute("**/api/**")
    expect(page.get_by_text("1 found")).to_be_visible()
    expect(search).to_be_focused()
    assert search.evaluate("input => [input.value, input.selectionStart]") == ["Quinn", 5]

    add_field = "forms.form(forms.inputField('Note', 'note'), 'Keep', () => {})"
    in_console(page, f"document.querySelector('main').append({add_field})")
    page.get_by_label("Note").fill("half a sen")
    fail(502)
    expect(banner(page)).to_contain_text("cannot be reached")
    page.unroute("**/api/**")
    expect(banner(page)).to_contain_text("What you have entered is kept")
    expect(page.get_by_label("Note")).to_have_value("half a sen")
    click(page, "Discard it and refresh")
    expect(page.get_by_label("Note")).to_have_count(0)
    expect(banner(page)).to_have_count(0)

    fail(502)
    page.reload()
    expect(page.get_by_role("heading", name="Waiting for Doorpost")).to_be_visible()
    look(page, "waiting")
    page.unroute("**/api/**")
    expect(page.get_by_text("1 found")).to_be_visible()


def test_a_poll_that_hangs_or_a_broken_stream_marks_its_page(visit):
    page = visit("models")
    expect(page.get_by_role("heading", name="Live: sface")).to_be_visible()
    held = hold(page, "**/v1/models")
    [poll] = held(1)
    page.clock.fast_forward("00:09")
    expect(banner(page)).to_contain_text("updates are not arriving")
    poll.continue_()
    page.unroute("**/v1/models")
    expect(banner(page)).to_have_count(0)

    page.route("**/events/live", lambda route: route.fulfill(status=429))
    go(page, "Today")
    expect(banner(page)).to_contain_text("updates are not arriving")
    page.unroute("**/events/live")
    page.clock.fast_forward("00:05")
    expect(banner(page)).to_have_count(0)


def test_the_navigation_holds_fifteen_pages_and_a_count(visit):
    page = visit("models")
    expect(page.get_by_role("heading", name="Live: sface")).to_be_visible()
    in_console(
        page,
        """
        const group = (titles) =>
          Object.fromEntries(titles.split(",").map((title) => [title, { title }]));
        const groups = {
          Site: group("Today,Muster,Cameras,Alarms,People"),
          Month: group("Attendance,Review,Payroll,Calendar,Refused"),
          System: group("Models,Settings,Access,Audit log,Set up"),
        };
        groups.Site.Alarms.count = async () => 12;
        await navigation.refreshCounts([groups.Site.Alarms]);
        const sidebar = navigation.sidebar(groups, groups.System.Models);
        document.querySelector(".sidebar").replaceWith(sidebar);
        """,
    )
    expect(page.get_by_role("link", name="Alarms 12")).to_be_visible()
    look(page, "navigation")
    for width, height in ((1360, 720), (390, 820)):
        page.set_viewport_size({"width": width, "height": height})
        for control in page.locator(".sidebar :is(a, button)").all():
            expect(control).to_be_in_viewport(ratio=1)
    assert page.locator(".sidebar").bounding_box()["height"] < 170
