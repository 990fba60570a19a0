"""Every page in the navigation, on an empty site and on a large one, in all four views."""

import itertools
from dataclasses import replace
from datetime import date

import pytest
from playwright.sync_api import expect

from doorpost.actions.rosters import ImportOptions, import_file
from gallery.head import Model
from tests.support.browser import ALL_VIEWS, checked_page, look
from tests.support.crowds import crowd, enrol
from tests.support.factory import ACCOUNTS, STAFF, Factory, open_as, session_of
from tests.support.records import passed
from tests.support.servers import address_of
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.long, pytest.mark.timeout(600)]

PEOPLE = 5000
FIRST_NAMES = ["Ana", "Bartholomew", "Chandrasekhar", "Đức", "María de los Ángeles", "伟", "Zoë"]
LAST_NAMES = ["Li", "O'Brien", "Wolfeschlegelsteinhausenbergerdorff", "Okonkwo-Fitzgerald", "Ng"]
DEPARTMENTS = ["Plant", "Quality Assurance and Regulatory Affairs", "仓库", "IT"]


def hire_the_rest(site, redis):
    """They began on Monday. One in ten has a photo, and has passed."""
    names = itertools.cycle(map(" ".join, itertools.product(FIRST_NAMES, LAST_NAMES)))
    departments, shifts = itertools.cycle(DEPARTMENTS), itertools.cycle(["day", "day", "night"])
    ids = [f"HR-2026-{number:05}" for number in range(PEOPLE - len(STAFF))]
    rows = [f"{who},{next(names)},{next(departments)},{next(shifts)},2026-04-13" for who in ids]
    roster = "\n".join(["id,name,department,shift,valid_from", *rows])
    faces = dict(zip(ids[::10], crowd(len(ids[::10]), seed=1), strict=True))
    enrol(site.gallery, faces, Model.of(site.active_manifest()))
    import_file(site, "test", roster.encode(), "", ImportOptions(since=date(2026, 1, 1)))
    for who in faces:
        site.gallery.update(who, lambda person: replace(person, face_changes_s=(1,)))
        for moment, way in (("13T09:20", "in"), ("13T18:00", "out"), ("14T21:55", "in")):
            passed(redis, who, f"2026-04-{moment}", way)
    for who in ids[::100]:
        passed(redis, who, "2026-04-15T01:00", "out", type="spoof")
    site.recorder().catch_up()


def routes_of(links):
    return links.evaluate_all("all => all.map(link => link.hash.slice(2))")


def look_at_every_page(page, label, *more_routes):
    """Also at each page's tabs."""
    errors, loading = [], set()
    page.on("console", lambda m: m.type == "error" and errors.append((m.text, m.location["url"])))
    page.on("request", lambda request: request.resource_type == "fetch" and loading.add(request))
    for event in ("requestfinished", "requestfailed"):
        page.on(event, lambda request: loading.discard(request))

    expect(page.locator("nav a").first).to_be_attached()
    routes = [*routes_of(page.locator("nav a")), *more_routes]
    assert {"today", "people", "accounts"} < set(routes)
    for route in routes:
        page.evaluate("route => history.replaceState(null, '', `#/${route}`)", route)
        page.reload()
        loading.clear()
        expect(page.get_by_role("heading", level=1)).to_be_visible()
        wait_until(lambda: page.locator("[aria-busy]").count() == 0 and not loading)
        look(page, f"{label}-{route.partition('?')[0].replace('/', '-')}", ALL_VIEWS)
        assert errors == [], route
        if "/" not in route:
            routes += routes_of(page.locator(".tabs a:not([aria-current])"))


def test_every_page_of_an_empty_site(host, site, browser):
    session = session_of(site, ACCOUNTS[0])
    with host.running("serve") as service, checked_page(browser, address_of(service)) as page:
        open_as(page, address_of(service), session, "today")
        look_at_every_page(page, "empty", "payroll/rules", "setup")


def test_every_page_of_a_site_of_five_thousand(host, site, redis, browser):
    redis.config_set("appendonly", "no")
    factory = Factory(host, site, redis, Model.of(site.active_manifest()))
    hire_the_rest(site, redis)
    with host.running("serve") as service, checked_page(browser, address_of(service)) as page:
        factory.address = address_of(service)
        factory.open(page, "people", "admin")
        expect(page.get_by_text(f"{PEOPLE:,} on record")).to_be_visible()
        longest = "HR-2026-00022"
        look_at_every_page(
            page, "large", "payroll/rules", f"people/{longest}", "attendance/print?month=2026-03"
        )
