"""Setting a site up in the browser alone."""

import re
from contextlib import closing, contextmanager
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from doorpost.demo.footage import FPS, Figure, orl_photo
from doorpost.demo.rtsp import SimulatedCamera
from records.accounts import Account
from tests.support.browser import checked_page, click, confirm, exported, go, look
from tests.support.cameras import digest
from tests.support.command import names
from tests.support.factory import open_as, session_of
from tests.support.films import PASSING_PHOTO
from tests.support.records import passed, watched
from tests.support.servers import address_of
from tests.support.waiting import wait_until

CAMERA_PASSWORD = "s3cr#t/Pw"


def tab(page, title):
    link = page.get_by_role("group", name="Kinds of setting").get_by_role("link", name=title)
    link.click()
    expect(link).to_have_attribute("aria-current", "true")


def fill(page, values):
    for label, value in values.items():
        field = page.get_by_role("dialog").last.get_by_label(label).first
        if field.evaluate("field => field.tagName") == "SELECT":
            field.select_option(label=value)
        else:
            field.fill(value)


def card(page, title):
    return page.locator(".card").filter(has=page.get_by_role("heading", name=title, exact=True))


@pytest.fixture
def visit(host, site, browser):
    """Opens a page of a site without any settings, as a new user."""

    @contextmanager
    def visit(route, name, role="admin"):
        session = session_of(site, Account(name, "user", role))
        with checked_page(browser, address_of(service)) as page:
            open_as(page, address_of(service), session, route)
            yield page

    host.configure("[leave_types]\nstudy = 'paid'")
    with host.running("serve") as service:
        yield visit


def test_from_an_empty_data_folder_to_a_named_passer(doorpost, browser, stage):
    session = digest("installer", CAMERA_PASSWORD)
    with (
        closing(SimulatedCamera(stage, FPS, session=session)) as camera,
        doorpost.running("run") as service,
        checked_page(browser, address_of(service)) as page,
    ):
        page.goto(wait_until(lambda: re.search(r"http\S+#/welcome/\S+", service.log))[0])
        for label in ("Password", "Type it again"):
            page.get_by_label(label).fill("correct horse")
        click(page, "Save and sign in")
        page.get_by_label("Time zone").select_option("Asia/Tokyo")
        look(page, "setup-zone")
        click(page, "Use this time zone")

        click(page, "Add a camera")
        fill(page, {"Camera's address": camera.url, "Username": "installer", "Password": "wrong"})
        click(page, "Find the camera")
        expect(page.get_by_role("dialog").last.get_by_role("alert")).to_contain_text("password")
        fill(page, {"Password": CAMERA_PASSWORD})
        click(page, "Show the picture")
        expect(page.get_by_role("dialog", name="Set up the camera")).to_contain_text("640")
        fill(page, {"Name": "Front door"})
        confirm(page, "Save the camera")

        click(page, "Add a person")
        page.get_by_label("Name", exact=True).fill("Zoë Łuk")
        page.get_by_label("Id", exact=True).fill("7")
        page.locator("input[type=file]").set_input_files(orl_photo(2, 1))
        confirm(page, "Save")

        expect(page.get_by_text("Your name will appear here")).to_be_visible()
        service.await_cameras()
        stage.show(2)
        expect(page.get_by_text("Doorpost has recognised Zoë Łuk")).to_be_visible()
        look(page, "setup-done")
        page.get_by_role("link", name="See who is in today").click()
        expect(page.get_by_role("link", name="Zoë Łuk").first).to_be_visible()
        page.goto(address_of(service))
        expect(page.get_by_role("heading", name="Today")).to_be_visible()
        assert 'timezone = "Asia/Tokyo"' in doorpost("settings").stdout
    assert "s3cr" not in service.log
    assert not any(b"s3cr" in path.read_bytes() for path in doorpost.data_dir.glob("records*"))


@pytest.mark.long
def test_a_drawn_zone_excludes_a_passer(host, site, redis, browser, camera, stage):
    host.enrol(2, 3)
    session = session_of(site, Account("kim", "user", "admin"))
    with host.running("run") as service, checked_page(browser, address_of(service)) as page:
        open_as(page, address_of(service), session, "cameras")
        click(page, "Add the first camera")
        fill(page, {"Camera's address": camera.url})
        click(page, "Find the camera")
        expect(page.get_by_role("dialog", name="Set up the camera")).to_contain_text("640")
        picture = page.locator("dialog .zone").bounding_box()
        page.mouse.move(picture["x"] + 5, picture["y"] + 5)
        page.mouse.down()
        page.mouse.move(picture["x"] + picture["width"] / 2, picture["y"] + picture["height"] - 5)
        page.mouse.up()
        fill(page, {"Name": "hall"})
        look(page, "zone-drawn")
        confirm(page, "Save the camera")

        service.await_cameras()
        outside, inside = (
            Figure(orl_photo(subject, PASSING_PHOTO), (x, 200), 110)
            for subject, x in ((3, 480), (2, 160))
        )
        stage.put_up(outside)
        service.await_watching(4)
        stage.put_up(inside)
        assert wait_until(lambda: names(redis)) == ["s2"]
        stage.put_up(outside)

        page.get_by_role("button", name="Edit").click()
        click(page, "Clear the zone")
        confirm(page, "Save the camera")
        wait_until(lambda: "s3" in names(redis))


@pytest.mark.long
def test_a_shift_is_added_and_seen_in_a_report(visit, redis):
    today = date.today()  # noqa: DTZ011
    with visit("settings", "kim") as page:
        click(page, "Edit the time zone")
        fill(page, {"Time zone": "Europe/Berlin"})
        confirm(page, "Save")
        expect(card(page, "Time zone")).to_contain_text("Europe/Berlin")
        look(page, "settings-general")

    with visit("settings", "hr", "operator") as page:
        expect(page.get_by_role("link", name="Scenes")).to_have_count(0)
        expect(card(page, "study")).to_contain_text("From the settings file")
        expect(card(page, "study").get_by_role("button")).to_have_count(0)
        click(page, "Add a shift")
        fill(page, {"Name": "Early", "Start": "06:00", "End": "14:00", "Unpaid break (": "500"})
        for weekday in ("Sat", "Sun"):
            page.get_by_role("group", name="Days on which").get_by_label(weekday).check()
        click(page, "Add the shift")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("no time to work")
        fill(page, {"Unpaid break (": "30"})
        look(page, "settings-shift")
        confirm(page, "Add the shift")
        expect(card(page, "Early")).to_contain_text("06:00-14:00")

        day = today - timedelta(3)
        go(page, "People")
        click(page, "Add a person")
        page.get_by_label("Id", exact=True).fill("s2")
        page.get_by_text("Department, shift, consent").click()
        fill(page, {"Shift": "Early", "Valid from": str(day)})
        confirm(page, "Save")
        watched(redis, "door", f"{day}T00:00", f"{day}T23:00")
        passed(redis, "s2", f"{day}T06:20", "in")
        passed(redis, "s2", f"{day}T14:00", "out")
        page.goto(f"{page.url.partition('#')[0]}#/attendance/s2?month={day:%Y-%m}")
        [row] = [each for each in exported(page) if each["date"] == str(day)]
        assert (row["shift"], row["scheduled_hours"], row["first_in"][11:16]) == (
            "Early",
            "7.5",
            "06:20",
        )

        go(page, "Settings")
        click(page, "Remove the shift Early")
        click(page, "Remove")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("still used by s2")


@pytest.mark.long
def test_each_dialog_saves_what_was_typed_and_keeps_it(visit, host):
    typed = {
        ("Sites", "Add a site"): {"Name": "plant", "Time zone": "Asia/Tokyo", "live pict": "No"},
        ("Scenes", "Add a scene"): {"Name": "vault", "Empty fields": "access", "stranger": "30000"},
        ("Shifts", "Add a shift"): {"Name": "night", "Start": "22:00", "End": "06:00"},
        ("Shifts", "Add a rota"): {"Name": "four", "pattern begins": "2026-01-05", "Days": "2"},
        ("Shifts", "Add a leave type"): {"Name": "parental", "This leave is": "Unpaid"},
        ("Pay", "Edit the pay rules"): {
            "Weekly overtime": "Beyond a number of hours",
            "Weekly overtime beyond": "37.5",
            "A usual day": "7.833",
        },
    }
    with visit("settings", "kim") as page:
        for (title, opener), values in typed.items():
            tab(page, title)
            click(page, opener)
            fill(page, values)
            look(page, f"settings-{opener}")
            confirm(page, opener.replace(" a ", " the ") if "Name" in values else "Save")
            look(page, f"settings-{title}")
        saved = host("settings").stdout
        for line in (
            'timezone = "Asia/Tokyo"\npreview = false',
            'base = "access"\nfalse_match_rate = 3.33333333333e-05',
            '"night",\n    "night",\n    "off",',
            'parental = "unpaid"',
            "weekly_overtime_after_min = 2250\nday_min = 470",
        ):
            assert line in saved

        for (title, opener), values in typed.items():
            tab(page, title)
            click(page, f"{opener.replace('Add a', 'Edit the')} {values.get('Name', '')}".strip())
            confirm(page, "Save")
        assert host("settings").stdout == saved
        tab(page, "History")
        expect(page.get_by_text("Added the shift night: start 22:00; end 06:00.")).to_be_visible()
        look(page, "settings-history")


@pytest.mark.long
def test_a_change_that_another_has_overtaken_is_refused(visit):
    with visit("settings/pay", "kim") as first, visit("settings/pay", "lee") as second:
        for page, minutes in ((first, "5"), (second, "15")):
            click(page, "Edit the pay rules")
            fill(page, {"rounded to": minutes})
        confirm(first, "Save")
        click(second, "Save")
        expect(second.get_by_role("dialog").get_by_role("alert")).to_contain_text("kim has changed")
        click(second, "Cancel")
        expect(card(second, "Pay rules")).to_contain_text(re.compile(r"rounded to\s*5 min"))


@pytest.mark.long
def test_a_planned_change_is_shown_apart_from_what_applies_today(visit):
    with visit("settings/shifts", "kim") as page:
        click(page, "Add a shift")
        fill(page, {"Name": "early/late", "Start": "06:00", "End": "14:00"})
        click(page, "Add the shift")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("The name must be")
        fill(page, {"Name": "early"})
        confirm(page, "Add the shift")
        for values in ({"Start": "07:00", "applies from": "2099-02-01"}, {"Grace": "5"}):
            click(page, "Edit the shift early")
            fill(page, values)
            confirm(page, "Save")
        expect(card(page, "early")).to_contain_text("These values apply from 1 February 2099")
        page.get_by_role("link", name="See what applies until then").click()
        in_order = re.compile(r"06:00-14:00.*5 min.*Planned.*07:00-14:00.*5 min.*Earlier versions")
        expect(card(page, "Shift: early")).to_contain_text(in_order)
        look(page, "rules-planned")
