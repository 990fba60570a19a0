"""Reviewing, closing and exporting a month in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import click, confirm, downloaded, exported, go, look, row


def assert_export_equals_screen(page, expected):
    """`expected` has the id, the pay code's name and the duration of each row."""
    cells = page.locator("tbody td:is(:nth-child(2), :nth-child(4), :nth-child(6))")
    expect(cells).to_contain_text([cell for line in expected for cell in line])
    expect(cells).to_have_count(3 * len(expected))
    file = [(r["person_id"], r["code"].capitalize(), r["duration"]) for r in exported(page)]
    assert sorted(file) == sorted(expected)


def settings_link(page):
    return page.get_by_role("main").get_by_role("link", name="Settings")


def test_days_are_decided_singly_by_ticks_and_all_at_once(visit):
    page = visit("review?month=2026-03&department=Yard")
    expect(page.get_by_text("5 days to review")).to_be_visible()
    expect(row(page, "Eli")).to_contain_text("Add in 09:0009:00: the shift starts then≈8:00")
    look(page, "review")
    with page.expect_request(lambda request: request.method == "POST") as sent:
        page.get_by_role("button", name="Accept: Dag, Mon 2 Mar").dblclick()
    assert sent.value.url.endswith("?from=2026-03-02&to=2026-03-02&person_id=r1")
    expect(page.get_by_text("4 days to review")).to_be_visible()

    for who in ("Eli", "Fay"):
        page.get_by_label(f"Tick {who}").check()
    click(page, "Accept 2 ticked")
    confirm(page, "Accept 1 day")
    outcome = page.get_by_role("status")
    expect(outcome).to_contain_text("Accepted 1 day. Passed over 1 day. 1 day needs a closer look")
    page.get_by_label("Tick Fay").uncheck()

    click(page, "Accept all")
    expect(page.get_by_role("dialog")).to_contain_text("This adds 8:00 hours")
    expect(page.get_by_role("dialog").locator("p").first).to_contain_text("passes over 2 days")
    look(page, "review-all")
    confirm(page, "Accept 1 day")
    expect(outcome).to_contain_text("Passed over 2 days. 1 day has no proposal")
    click(page, "Keep as is: Dag, Tue 3 Mar")
    expect(page.get_by_text("1 day to review")).to_be_visible()
    page.get_by_role("link", name="Open the day: Fay").click()
    expect(row(page.get_by_role("dialog"), "Refused")).to_have_count(2)
    page.go_back()
    page.get_by_label("Cause").select_option("spoof")
    expect(page.locator("[aria-busy]")).to_have_count(0)
    click(page, "Accept all")
    confirm(page, "Accept 1 day")
    expect(page.get_by_text("No day matches")).to_be_visible()


@pytest.mark.long
def test_a_month_is_reviewed_closed_exported_adjusted_and_reopened(visit):
    page = visit("review?month=2026-01")
    click(page, "Accept: <b>Ana</b> Peña, Mon 5 Jan")
    expect(page.get_by_text("1 day to review")).to_be_visible()
    page.get_by_role("link", name="Go to payroll").click()
    expect(page.get_by_text("1 day is still to review")).to_be_visible()
    click(page, "Close the month")
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("p").first).to_contain_text("1 day is still to review")
    look(page, "closing")
    confirm(page, "Close anyway")
    expect(page.get_by_text("Closed by admin on Wed 15 Apr")).to_be_visible()
    look(page, "payroll")

    click(page, "Next month")
    expect(page.get_by_text("Nothing is left to review.")).to_be_visible()
    click(page, "Close the month")
    confirm(page, "Close the month")
    expect(dialog).to_contain_text("still to review: 1 in 2026-01. They will be paid as shown.")
    expect(dialog.get_by_role("button", name="Close anyway")).to_be_visible()
    click(page, "Cancel")
    click(page, "Previous month")

    ana, lukasz = (
        [("p1", "Regular", "8:00"), ("p1", "Estimated", "8:00")],
        [("p2", "Regular", "8:00")],
    )
    assert_export_equals_screen(page, ana + lukasz)
    expect(page.locator(".figure").first).to_contain_text("Payable16:00")
    file = downloaded(page, "Export for Excel")
    assert file.suggested_filename == "payroll-2026-01-01-2026-01-31.xlsx"
    page.get_by_role("searchbox").fill("lukasz")
    expect(row(page, "Peña")).to_have_count(0)
    assert_export_equals_screen(page, lukasz)
    page.get_by_role("searchbox").fill("")
    page.get_by_label("Department", exact=True).select_option("Mill")
    expect(row(page, "Peña")).to_have_count(2)
    assert_export_equals_screen(page, ana)

    page.get_by_role("link", name="Review them").click()
    click(page, "Accept: Łukasz, Mon 5 Jan")
    expect(page.get_by_text("Nothing is left to review")).to_be_visible()
    page.evaluate("location.hash = '#/attendance/p2?month=2026-01'")
    expect(page.get_by_text("January 2026 is closed, so these figures stay")).to_be_visible()
    expect(row(page, "Approved 1:00 of overtime")).to_be_visible()
    go(page, "Payroll")
    assert_export_equals_screen(page, ana + lukasz)
    click(page, "Next month")
    expect(row(page, "Overtime Adjusts January 2026")).to_be_visible()
    assert_export_equals_screen(page, [("p2", "Overtime", "1:00")])
    look(page, "adjustment")

    click(page, "Previous month")
    expect(page.get_by_text("Closed by admin")).to_be_visible()
    click(page, "Reopen the month")
    page.get_by_label("Reason").fill("Nothing was paid yet")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Close the month")).to_be_visible()
    assert_export_equals_screen(page, [*ana, *lukasz, ("p2", "Overtime", "1:00")])

    page.get_by_role("link", name="Shifts and pay rules").click()
    for text in ("Beyond the shift's hours", "23:00-05:00", "2 × night, 2 × off"):  # noqa: RUF001
        expect(page.get_by_text(text)).to_be_visible()
    expect(settings_link(page)).to_have_attribute("href", "#/settings/shifts")
    look(page, "rules")


@pytest.mark.long
def test_a_page_says_its_age_and_accepts_no_more_than_it_has_shown(visit):
    page = visit("review?month=2026-03&department=Kiln")
    expect(page.get_by_text("Loaded just now")).to_be_visible()
    page.clock.fast_forward("02:00:00")
    expect(page.get_by_text("Loaded 2 hours ago")).to_be_visible()

    other = visit("attendance?month=2026-03&department=Kiln")
    expect(other.locator("tbody td:first-child")).to_have_text(["Idak1", "Idak2"])
    row(other, "k2").get_by_role("img", name="Mon 2 Mar").click()
    row(other.get_by_role("dialog"), "17:00").get_by_role("button", name="Void").click()
    expect(other.get_by_role("dialog", name="Void")).to_contain_text("Ida, Mon 2 Mar, 17:00")
    confirm(other, "Void", "someone else")

    click(page, "Accept all")
    click(page, "Accept 1 day")
    expect(page.get_by_role("dialog")).to_contain_text("The list has changed, so nothing was saved")
    click(page, "Cancel")
    expect(page.get_by_text("2 days to review")).to_be_visible()

    click(other, "Undo")
    expect(other.get_by_role("dialog")).to_contain_text("Mon 2 Mar: Voided the passage at 17:00")
    confirm(other, "Undo", "it was her")
    click(page, "Refresh")
    expect(page.get_by_text("1 day to review")).to_be_visible()
    expect(page.get_by_text("Loaded just now")).to_be_visible()

    page.get_by_label("Department", exact=True).select_option("Relief")
    expect(row(page, "Jon")).to_contain_text("Their shift has no hours yet")
    expect(settings_link(page)).to_have_attribute("href", "#/settings/shifts")


@pytest.mark.long
def test_an_account_is_offered_only_what_it_may_do(visit):
    page = visit("payroll?month=2026-03", "lee")
    expect(page.get_by_text("Open", exact=True)).to_be_visible()
    expect(page.get_by_role("button", name="Close the month")).to_have_count(0)
    go(page, "Calendar")
    expect(page.locator("header button")).to_have_text(["Change a shift", "Book leave"])
    click(page, "Book leave")
    expect(page.get_by_text("An admin can add a type of leave in Settings.")).to_be_visible()
    expect(page.get_by_role("dialog").get_by_role("link")).to_have_count(0)

    page = visit("review?month=2026-03&q=Wim", "vi")
    expect(page.get_by_role("link", name="Open the day: Wim, Tue 3 Mar")).to_be_visible()
    expect(page.get_by_role("button", name="Accept")).to_have_count(0)
    page.get_by_role("link", name="Open the day: Wim, Tue 3 Mar").click()
    expect(page.get_by_role("dialog").get_by_role("button")).to_have_text(["Close"])
