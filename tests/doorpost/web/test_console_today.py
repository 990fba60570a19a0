"""Today and the muster list in Chromium, in the middle of a night shift."""

from urllib.parse import urljoin

from playwright.sync_api import expect

from tests.support.browser import click, confirm, go, look, printed, row
from tests.support.factory import NOW, STAFF
from tests.support.records import at


def card(page, title):
    return page.locator(".card").filter(has=page.get_by_role("heading", name=title))


def test_the_night_shift_is_in_and_the_tiles_add_up_to_everyone(visit):
    page = visit("today")
    inside = card(page, "In")
    expect(row(inside, "Nils Tue 22:00")).to_be_visible()
    expect(row(inside, "Quinn Tue 08:00")).to_be_visible()
    expect(row(inside, "Olga")).to_contain_text("No entry was seen")
    expect(row(inside, "Per")).to_contain_text("May have left")
    expect(row(inside, "Nils")).not_to_contain_text("May have left")
    look(page, "night-Today")

    counts = page.locator(".tile:not(.subset) strong").all_inner_texts()
    assert sum(map(int, counts)) == len(STAFF)
    page.get_by_role("button", name="Gone 1").click()
    expect(row(card(page, "Gone"), "Rae")).to_be_visible()


def test_each_time_names_its_clock_and_midnight_turns_the_page(visit):
    page = visit("today")
    passages = card(page, "Passages")
    expect(row(card(page, "In"), "Tess 20:15 New York time")).to_be_visible()
    expect(row(passages, "20:15:00 New York time Tess kiosk · in Punch")).to_be_visible()
    expect(row(passages, "02:30:00 Berlin time Olga")).to_be_visible()
    expect(page.get_by_text("15 April 2026, Berlin time")).to_be_visible()

    page.clock.fast_forward(round((at("2026-04-16T00:00") - NOW).total_seconds() * 1000))
    expect(page.get_by_text("16 April 2026, Berlin time")).to_be_visible()
    expect(passages.get_by_role("row")).to_have_count(0)


def test_the_muster_lists_all_who_may_be_inside_and_outlasts_an_outage(visit):
    page = visit("today")
    page.get_by_role("link", name="Fire alarm: muster list").click()
    certainties = {"Nils": "Inside", "Olga": "Inside", "Quinn": "Inside", "Tess": "Inside"}
    certainties |= {"Per": "May be inside", "Sam": "Due at work", "Rae": "Due at work"}
    lines = page.locator(".muster label")
    expect(lines).to_have_count(len(certainties))
    for name, certainty in certainties.items():
        expect(lines.filter(has_text=name).locator(".badge")).to_have_text(certainty)
    expect(lines.filter(has_text="Olga")).to_contain_text("Last seen 02:30 at in, going in")
    expect(card(page, "Site harbour")).to_contain_text("Tess")

    page.get_by_label("Nils (e18)").check()
    expect(page.get_by_role("heading", name="Plant 1 of 3 ticked")).to_be_visible()
    page.get_by_label("Hide those who are ticked").check()
    expect(page.get_by_label("Nils (e18)")).to_be_hidden()
    page.get_by_label("Hide those who are ticked").uncheck()
    page.get_by_role("searchbox").fill("harbour")
    expect(lines).to_have_count(1)
    page.get_by_role("searchbox").fill("")
    rows = page.request.get(urljoin(page.url, "api/v1/reports/muster")).json()["rows"]
    page.route("**/muster", lambda route: route.fulfill(json={"rows": rows[1:]}))
    page.clock.fast_forward("00:10")
    expect(lines).to_have_count(len(certainties) - 1)
    page.unroute("**/muster")
    page.clock.fast_forward("00:10")
    expect(lines).to_have_count(len(certainties))
    expect(page.get_by_label("Nils (e18)")).to_be_checked()
    look(page, "muster")
    [sheet] = printed(page, "muster")
    assert all(name in sheet for name in certainties)

    page.route("**/api/**", lambda route: route.abort())
    page.clock.fast_forward("03:00")
    expect(page.get_by_text("This list is 3 minutes old")).to_be_visible()
    page.get_by_role("navigation").get_by_role("link", name="People").click()
    expect(lines).to_have_count(0)
    go(page, "Muster")
    expect(lines).to_have_count(len(certainties))
    expect(page.get_by_label("Nils (e18)")).to_be_checked()

    page.unroute("**/api/**")
    page.clock.fast_forward("00:10")
    expect(page.get_by_text("minutes old")).to_have_count(0)
    click(page, "Clear the ticks")
    confirm(page, "Clear the ticks")
    expect(page.get_by_label("Nils (e18)")).not_to_be_checked()
