"""The month grid, a person's month and the calendar in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    click,
    confirm,
    csv_rows,
    downloaded,
    exported,
    go,
    hold,
    look,
    printed,
    row,
)
from tests.support.factory import PASSWORD


def correct(page, day, action):
    click(page, f"Correct {day}")
    page.get_by_role("dialog").get_by_role("button", name=action, exact=True).last.click()
    expect(page.get_by_role("heading", name="2026", level=2)).to_have_count(0)


def test_the_missing_passage_is_offered_stored_once_and_undone_by_name(visit):
    page = visit("attendance/add?month=2026-03")
    correct(page, "Tue 3 Mar", "Add a passage")
    expect(page.get_by_label("Time")).to_have_value("2026-03-03T09:00")
    expect(page.get_by_label("Direction")).to_have_value("in")
    click(page, "Cancel")
    correct(page, "Mon 2 Mar", "Add a passage")
    expect(page.get_by_label("Time")).to_have_value("2026-03-02T17:00")
    expect(page.get_by_label("Direction")).to_have_value("out")

    held = hold(page, "**/corrections")
    page.get_by_label("Reason").fill("the guard saw him")
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Add", exact=True)).to_have_attribute(
        "aria-busy", "true"
    )
    [post] = held(1)
    post.fetch()  # as when the answer is lost, and the clerk submits again
    post.continue_()
    page.unroute("**/corrections")
    expect(row(page, "Mon 2 Mar Present 09:00 17:00 8:00 8:00")).to_be_visible()
    expect(row(page, "Added 17:00 out")).to_have_count(1)

    click(page, "Undo")
    page.get_by_label("Reason").fill("wrong day")
    page.keyboard.press("Enter")
    expect(row(page, "Mon 2 Mar Undid: added 17:00 out wrong day")).to_be_visible()
    expect(row(page, "Added 17:00 out Undone")).to_be_visible()


def test_an_excuse_shows_on_an_incomplete_day_and_on_one_that_has_no_row(visit):
    page = visit("attendance/excuse?month=2026-03")
    correct(page, "Mon 2 Mar", "Excuse the day")
    confirm(page, "Excuse", "dentist")
    expect(row(page, "Mon 2 Mar Incomplete")).to_contain_text("excused: dentist")
    click(page, "Undo")
    page.get_by_label("Reason").fill("it was not")
    page.keyboard.press("Enter")
    expect(row(page, "Undid: excused the day")).to_be_visible()

    page.evaluate("location.hash = '#/attendance?q=ahead'")
    page.get_by_role("img", name="20 Apr: Nothing yet").click()
    click(page, "Excuse the day")
    confirm(page, "Excuse", "a course")
    expect(row(page, "Mon 20 Apr Off")).to_contain_text("Excused: a course")


def test_the_morning_of_a_month_s_last_night_is_voided_under_that_night(visit):
    page = visit("attendance/night?month=2026-03")
    correct(page, "Tue 31 Mar", "Void")
    confirm(page, "Void", "someone else")
    expect(row(page, "Tue 31 Mar Voided the passage at Wed 06:00")).to_be_visible()
    click(page, "Correct Tue 31 Mar")
    void = row(page.get_by_role("dialog"), "Wed 06:00 out · out Void")
    expect(void.get_by_text("Wed 06:00")).to_have_css("text-decoration-line", "line-through")
    expect(void.get_by_role("button")).to_have_count(0)
    look(page, "day")
    click(page, "Close")
    click(page, "Next month")
    expect(row(page, "Wed 1 Apr")).to_be_visible()
    expect(page.get_by_text("Voided")).to_have_count(0)


@pytest.mark.long
def test_a_stay_into_the_next_day_is_confirmed(visit):
    page = visit("attendance/stay?month=2026-03")
    correct(page, "Mon 2 Mar", "They stayed into the next day")
    confirm(page, "Confirm the stay", "the flood")
    expect(page.get_by_text("32:00 seen inside")).to_be_visible()
    expect(row(page, "Incomplete")).to_have_count(0)


def test_the_grid_and_its_export_use_the_day_s_department_even_after_signing_in_again(visit):
    page = visit("attendance?month=2026-03")
    departments = page.get_by_label("Department", exact=True)
    expect(departments.get_by_role("option", name="sales")).to_have_count(1)
    look(page, "grid")
    departments.select_option("Stores")
    expect(page.locator("tbody td:first-child")).to_have_text(["Uma"])
    expect(page.locator("tbody td:nth-last-child(-n + 2)")).to_have_text(["8:00", "8:00"])
    assert [each["name"] for each in exported(page)] == ["Uma"]

    departments.select_option(departments.get_by_role("option", name="sales").inner_text())
    expect(page.locator("tbody td:first-child")).to_have_text(["Vic"])
    page.context.clear_cookies()
    click(page, "Export as CSV")
    page.get_by_label("Name", exact=True).fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    file = downloaded(page, "Sign in")
    assert file.suggested_filename == "days-2026-03-01-2026-03-31.csv"
    assert [each["name"] for each in csv_rows(file)] == ["Vic"]

    page.evaluate("location.hash = '#/people/e23'")
    link = page.get_by_role("link", name="Export their data")
    with page.expect_download() as download:
        link.click()
    assert download.value.suggested_filename.endswith(".zip")
    page.context.clear_cookies()
    link.click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_on_a_phone_the_grid_has_weeks_and_two_taps_open_one_dialog(visit):
    page = visit("attendance?month=2026-03&q=Uma")
    page.set_viewport_size({"width": 390, "height": 820})
    first, second = (page.get_by_role("img", name=f"Mon {day} Mar") for day in (2, 9))
    above, below = first.bounding_box(), second.bounding_box()
    assert above["x"] == below["x"] and min(above["width"], above["height"]) >= 40

    held = hold(page, "**/attendance/day?*")
    first.click()
    again = page.get_by_role("button", name="Correct Mon 2 Mar")
    again.click()
    expect(again).to_have_attribute("aria-busy", "true")
    for route in held(2):
        route.continue_()
        route.request.response().finished()
    expect(page.locator("[aria-busy]")).to_have_count(0)
    expect(page.locator("dialog")).to_have_count(1)


def test_a_month_of_estimates_is_marked_and_prints_on_one_page(visit):
    page = visit("review?month=2026-03&department=Print")
    click(page, "Accept all")
    confirm(page, "Accept 31 days")
    go(page, "Attendance")
    expect(row(page, "Cy").get_by_role("img", name="estimated and paid")).to_have_text(["≈"] * 31)
    page.get_by_role("link", name="Cy", exact=True).click()
    expect(row(page, "Mon 2 Mar Late 22:20 ≈Tue 06:00")).to_contain_text("7:40 estimated")
    correct(page, "Tue 3 Mar", "Excuse the day")
    confirm(page, "Excuse", "a very long story " * 25)
    expect(row(page, "Tue 3 Mar Present")).to_be_visible()
    look(page, "estimates")
    [sheet] = printed(page, "month")
    for text in ("March 2026", "Sun 1 Mar", "Tue 31 Mar", "Regular", "Night", "date and signature"):
        assert text in sheet


@pytest.mark.long
def test_leave_shifts_and_holidays_are_booked_ahead_and_removed(visit):
    page = visit("attendance/leave?month=2026-05")
    correct(page, "Mon 4 May", "Book leave")
    page.get_by_label("How much").select_option("times")
    page.get_by_label("From, on the first day").fill("13:00")
    page.get_by_label("Until, on the last day").fill("15:00")
    look(page, "leave")
    confirm(page, "Book the leave")
    expect(row(page, "Vacation, paid, from 13:00, until 15:00")).to_be_visible()
    correct(page, "Tue 5 May", "Change the shift")
    page.get_by_role("combobox", name="Shift").select_option("Other hours")
    page.get_by_label("Hours, or shifts").fill("10:00-14:00")
    confirm(page, "Change the shift")

    go(page, "Calendar")
    expect(row(page, "Tue 5 May Bea Changed shift 10:00-14:00")).to_be_visible()
    click(page, "Book leave")
    search = page.get_by_role("dialog").get_by_role("searchbox")
    search.fill("uma")
    expect(page.get_by_label("Person")).to_have_value("e22")
    held = hold(page, "**/people?q=bea*")
    search.fill("bea")
    [request] = held(1)
    expect(page.get_by_label("Person")).to_have_value("")
    request.continue_()
    expect(page.get_by_label("Person")).to_have_value("leave")
    page.get_by_label("Type").select_option("unpaid")
    page.get_by_label("First day").fill("2026-05-06")
    page.get_by_label("Last day").fill("2026-05-07")
    page.get_by_label("How much").select_option("second")
    confirm(page, "Book the leave")
    click(page, "Add public holidays")
    page.get_by_label("Country").fill("de")
    page.get_by_role("combobox", name="Site").select_option("harbour")
    confirm(page, "Add the holidays")
    expect(row(page, "Fri 1 May Everyone at harbour Holiday")).to_be_visible()
    look(page, "calendar")
    click(page, "Thu 7 May 1 on leave")
    expect(page.locator("tbody tr")).to_contain_text(["Unpaid, second half of the day"])
    click(page, "Remove")
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.get_by_role("button", name="Thu 7 May", exact=True)).to_be_visible()
