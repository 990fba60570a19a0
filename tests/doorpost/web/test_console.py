"""The main flows in Chromium."""

import re
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from doorpost.actions.enrolment import make_enroller
from doorpost.actions.rosters import ImportOptions, import_file
from doorpost.demo.footage import orl_photo
from gallery.access import Permit
from gallery.enrolment.enroller import EnrolOptions
from gallery.head import Model
from records.roster import dated_facts
from tests.support.browser import checked_page, chromium, click, exported, go, look
from tests.support.crowds import crowd, enrol, named
from tests.support.packs import derived_pack, wider
from tests.support.records import BERLIN, hint, passed, watched
from tests.support.waiting import wait_until

pytestmark = pytest.mark.long
ANA, WEI = "<b>Ana</b> Peña", "张伟"
PAGES = ("Today", "Muster", "Cameras", "People", "Attendance", "Review", "Payroll", "Calendar")
PAGES += ("Refused", "Models", "Access")


@contextmanager
def console(service):
    """Signed in as the admin, by the first link and the keyboard alone."""
    link = wait_until(lambda: re.search(r"http\S+#/welcome/\S+", service.log))[0]
    with chromium() as browser, checked_page(browser, link.partition("#")[0]) as page:
        page.goto(link)
        expect(page.get_by_label("Password")).to_be_focused()
        look(page, "welcome")
        page.keyboard.type("correct horse")
        page.keyboard.press("Tab")
        page.keyboard.type("correct horse\n")
        expect(
            page.get_by_role("heading", name=re.compile("^(Today|First steps)$"))
        ).to_be_visible()
        go(page, "Today")
        yield page


def test_from_an_empty_site_to_a_recognised_person_and_their_erasure(
    host, redis, camera, stage, engine, tmp_path
):
    host("models", "add", derived_pack(engine, tmp_path / "wide", wider(160)))
    host.configure(
        f'[cameras.front]\nurl = "{camera.url}"\n'
        "zone = [[0.1, 0.1], [0.9, 0.1], [0.9, 1], [0.1, 1]]"
    )
    with host.running("run") as service, console(service) as page:
        for title in PAGES:
            go(page, title)
            look(page, f"empty-{title}")

        go(page, "People")
        click(page, "Add a person")
        page.get_by_label("Id", exact=True).fill("HR/0042")
        page.get_by_label("Name", exact=True).fill(ANA)
        look(page, "edit")
        click(page, "Save")
        expect(page.get_by_role("heading", name=ANA)).to_be_visible()
        click(page, "Use the camera")
        wait_until(lambda: page.locator("video").evaluate("video => video.videoWidth"))
        click(page, "Take it")
        expect(page.get_by_text("No face was found")).to_be_visible()
        page.locator("input[type=file]").set_input_files(
            [orl_photo(*each) for each in ((2, 1), (2, 2), (2, 3), (10, 1))]
        )
        expect(page.get_by_role("button", name="It is them")).to_be_visible()
        expect(page.get_by_role("img", name="Photo 3")).to_be_visible()
        look(page, "person")

        go(page, "Today")
        stage.show(2)
        expect(page.get_by_role("link", name=ANA)).to_have_count(2)
        go(page, "Cameras")
        assert redis.pubsub_channels() == []
        click(page, "Watch live: front")
        expect(page.get_by_role("img", name=f"In view: {ANA}")).to_be_visible()
        look(page, "preview")
        page.keyboard.press("Escape")
        wait_until(lambda: redis.pubsub_channels() == [])
        look(page, "cameras")

        go(page, "Models")
        click(page, "Compare")
        expect(page.get_by_text("Faces named")).to_be_visible()
        look(page, "compare")
        click(page, "Swap to it")
        expect(page.get_by_role("heading", name="Live: wide")).to_be_visible()
        click(page, "Roll back to sface")
        click(page, "Roll back")
        expect(page.get_by_role("heading", name="Live: sface")).to_be_visible()

        go(page, "People")
        page.get_by_role("link", name=ANA).first.click()
        click(page, "Erase")
        page.get_by_label("to confirm").fill("HR/0042")
        page.keyboard.press("Enter")
        click(page, "Close")
        expect(page.get_by_text("Nobody is enrolled yet")).to_be_visible()
        go(page, "Access")
        expect(page.get_by_role("cell", name="Opened a preview")).to_be_visible()
        expect(page.get_by_text("HR/0042")).to_have_count(0)
        look(page, "audit")
        click(page, "Sign out")
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


@pytest.fixture
def big_site(host, site, redis):
    """5,000 people, of whom two have passed on each day of last month."""
    host.configure('timezone = "UTC"\n[shifts.day]\nstart = "09:00"\nend = "17:00"')
    redis.config_set("appendonly", "no")
    rows = [
        f"a1,{ANA},Sales,day",
        f"a2,{WEI},仓库,day",
        *(f"e{n},Person {n:04},Plant,day" for n in range(4998)),
    ]
    import_file(
        site, "test", "\n".join(["id,name,department,shift", *rows]).encode(), "", ImportOptions()
    )
    for person_id, photo in (("a1", orl_photo(2, 1)), ("a2", orl_photo(2, 3))):
        make_enroller(site, EnrolOptions(allow_lookalike=True)).enrol(photo, person_id)
        site.gallery.update(person_id, lambda person: replace(person, face_changes_s=(1,)))
    watched(redis, "door", "2020-01-01T00:00", "2090-01-01T00:00")
    end = datetime.now(UTC).replace(day=1, hour=0, minute=0, second=0)
    for day in [
        end - timedelta(days) for days in range(1, 29) if (end - timedelta(days)).weekday() < 5
    ]:
        for who, hours in (("a1", (9.5, 17)), ("a2", (8.9, 17.2)[: 2 - (day.day % 7 == 0)])):
            for hour in hours:
                passed(redis, who, day + timedelta(hours=hour))
    for minutes in range(3):
        passed(
            redis, "a2", datetime.now(UTC) - timedelta(seconds=minutes), score=0.53, threshold=0.52
        )
    return host


def test_five_thousand_people_with_corrections_exports_and_a_roster(big_site, tmp_path):
    with big_site.running("serve") as service, console(service) as page:
        look(page, "full-Today")
        go(page, "People")
        expect(page.get_by_text("5,000 on record")).to_be_visible()
        for title in ("Need a better photo", "Look alike"):
            expect(page.get_by_role("heading", name=title)).to_be_visible()
        look(page, "full-People")
        page.get_by_role("searchbox").fill("pena")
        expect(page.get_by_text("1 found")).to_be_visible()

        (tmp_path / "staff.csv").write_text("Staff no;department\na2;Dispatch")
        click(page, "Import a roster")
        page.get_by_label("File", exact=True).set_input_files(tmp_path / "staff.csv")
        click(page, "Check")
        expect(page.get_by_role("alert").filter(has_text="choose the column")).to_be_visible()
        page.get_by_text("Choose columns").click()
        page.get_by_label("Id", exact=True).fill("Staff no")
        look(page, "roster")
        click(page, "Check")
        expect(page.get_by_text("1 of 1 person would change")).to_be_visible()
        click(page, "Import")
        expect(page.get_by_text("The roster is imported.")).to_be_visible()

        go(page, "Attendance")
        click(page, "Previous month")
        expect(page.get_by_role("img", name=": Late")).to_have_count(20)
        expect(page.get_by_role("button", name="Previous month")).to_be_focused()
        look(page, "full-Attendance")
        page.get_by_role("searchbox").fill("仓库")
        expect(page.get_by_role("row")).to_have_count(2)
        assert {row["person_id"] for row in exported(page)} == {"a2"}
        page.get_by_role("searchbox").fill("sales")
        page.get_by_role("link", name=ANA, exact=True).click()
        expect(page.get_by_role("cell", name="30 min")).to_have_count(20)
        page.get_by_role("row").filter(has_text="30 min").first.get_by_role("button").click()
        look(page, "correct")
        click(page, "Excuse the day")
        page.get_by_label("Reason").fill("=the bus")
        click(page, "Excuse")
        expect(page.get_by_role("cell", name="30 min")).to_have_count(19)
        look(page, "days")
        assert {row["name"] for row in exported(page)} == {ANA}
        page.go_back()
        expect(page.get_by_role("searchbox")).to_have_value("sales")


def test_a_night_is_corrected_on_its_own_day_and_an_edit_leaves_the_rota(host, site, redis):
    host.configure('timezone = "Europe/Berlin"\n[shifts.night]\nstart = "22:00"\nend = "06:00"')
    today = datetime.now(BERLIN).date()
    rota = f"id,shift,shift_from,shift_until\nn1,night,,\nn1,leave,{today},{today + timedelta(2)}"
    import_file(site, "test", rota.encode(), "", ImportOptions())
    for moment in ("2026-03-31T21:55", "2026-04-01T06:05"):
        passed(redis, "n1", moment)
    with host.running("serve") as service, console(service) as page:
        page.evaluate("location.hash = '#/people/n1'")
        click(page, "Edit")
        page.get_by_label("Name", exact=True).fill(WEI)
        click(page, "Save")
        expect(page.get_by_role("heading", name=WEI, exact=True)).to_be_visible()
        with site.database.connect() as connection:
            history = dated_facts.History(dated_facts.load(connection))
        assert history.on("n1", "shift", today + timedelta(3)) == "night"

        page.evaluate("location.hash = '#/attendance?month=2026-03'")
        page.get_by_role("img", name="31 Mar: Present").click()
        page.get_by_role("dialog").get_by_role("row", name="Wed 06:05").get_by_role(
            "button"
        ).click()
        page.get_by_label("Reason").fill("It was someone else")
        click(page, "Void")
        expect(page.get_by_role("row", name="31 Mar Incomplete")).to_be_visible()


def test_deleting_faces_by_an_edit_or_a_roster_is_confirmed_first(host, site, tmp_path):
    host.configure("require_consent = true")
    permit = Permit(consent_date="2020-01-01")
    enrol(site.gallery, named(crowd(3)), Model.of(site.active_manifest()), permit=permit)
    (roster := tmp_path / "staff.csv").write_text("id,consent_date\np1,\np2,")
    with host.running("serve") as service, console(service) as page:
        page.evaluate("location.hash = '#/people/p0'")
        click(page, "Edit")
        page.get_by_label("Consent given on").fill("")
        click(page, "Save")
        click(page, "Withdraw")
        expect(page.get_by_text("Add a photo, so that")).to_be_visible()

        go(page, "People")
        click(page, "Import a roster")
        page.get_by_label("File", exact=True).set_input_files(roster)
        click(page, "Check")
        page.get_by_label("deleted for good: 2").fill("2")
        look(page, "deleting-faces")
        click(page, "Import")
        expect(page.get_by_text("The roster is imported.")).to_be_visible()
    assert site.gallery.count_templates() == {"default": 0}


def test_a_refused_face_is_found_from_today_accepted_and_voided(host, site, redis):
    host.configure('timezone = "UTC"')
    import_file(site, "test", f"id,name\na1,{ANA}\na2,{WEI}".encode(), "", ImportOptions())
    passed(redis, None, datetime.now(UTC), nearest=hint("a2"))
    passed(redis, "a1", datetime.now(UTC), "in", "front", type="spoof", access="denied")
    site.recorder().catch_up()
    with host.running("serve") as service, console(service) as page:
        expect(page.get_by_role("row", name=f"Refused looked like {ANA} front")).to_be_visible()
        expect(page.get_by_role("row", name="Unknown")).to_be_visible()
        expect(page.get_by_text("1 face was refused")).to_be_visible()
        expect(page.get_by_role("button", name="In 0")).to_be_visible()
        expect(page.get_by_text(WEI)).to_have_count(0)
        look(page, "refused-Today")

        page.get_by_role("link", name="See the refused faces").click()
        click(page, "Accept")
        page.get_by_label("Reason").fill("<b>I saw her</b>")
        look(page, "accept")
        click(page, "Accept")
        row = page.get_by_role("row", name=f"{ANA} front · in")
        expect(row).to_contain_text("Accepted admin: <b>I saw her</b>")
        look(page, "refused")
        go(page, "Today")
        expect(page.get_by_role("button", name="In 1")).to_be_visible()
        expect(page.get_by_text("was refused")).to_have_count(0)

        page.get_by_role("link", name=ANA).first.click()
        expect(page.get_by_role("cell", name=re.compile(r"Accepted \d\d:\d\d"))).to_be_visible()
        look(page, "refused-days")
        click(page, "Void")
        page.get_by_label("Reason").fill("It was a photo after all")
        page.keyboard.press("Enter")
        expect(row.get_by_role("button", name="Accept")).to_be_visible()
        refused = page.request.get(urljoin(page.url, "api/v1/events?type=spoof")).json()["events"]
        assert [event["name"] for event in refused] == [ANA]


def test_today_says_when_it_is_out_of_date_and_catches_up(host, site, redis):
    with host.running("serve") as service, console(service) as page:
        page.route("**/api/**", lambda route: route.fulfill(status=502))
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        expect(page.get_by_text("out of date")).to_be_visible()
        passed(redis, "missed", datetime.now(UTC))
        site.recorder().catch_up()
        page.unroute("**/api/**")
        expect(page.get_by_role("link", name="missed")).to_be_visible()
        expect(page.get_by_text("out of date")).to_be_hidden()


def test_an_erased_id_is_added_only_when_asked_for_and_a_lost_database_is_named(host, site):
    host.enrol(2)
    host("people", "erase", "s2", "--yes")
    with host.running("serve") as service, console(service) as page:
        go(page, "People")
        click(page, "Add a person")
        page.get_by_label("Id", exact=True).fill("s2")
        click(page, "Save")
        expect(page.get_by_text("was erased")).to_be_visible()
        assert site.gallery.person("s2") is None
        click(page, "Add anew")
        expect(page.get_by_role("heading", name="s2", level=1)).to_be_visible()

        go(page, "Cameras")
        (host.data_dir / "records.sqlite").unlink()
        expect(page.get_by_text("doorpost restore")).to_be_visible()
        page.reload()
        expect(page.get_by_role("heading", name="Waiting for Doorpost")).to_be_visible()
        expect(page.get_by_text("doorpost restore")).to_be_visible()


def test_a_site_s_rise_is_shown_with_its_cause(host, store, engine, camera):
    enrol(store, named(crowd(60, likeness=0.25)), Model.of(engine.pack.manifest))
    [site] = host.json("status", "--json")[0]["sites"]
    assert site["rise"] > 0.02
    with host.running("run", camera.url) as service, console(service) as page:
        go(page, "People")
        expect(page.get_by_text(f"raised by {site['rise']}, measured on 60 people")).to_be_visible()
        look(page, "people-raised")
        go(page, "Cameras")
        cause = f"raised by {site['rise']} because the people enrolled at this site look alike"
        expect(page.get_by_text(cause)).to_be_visible()
        expect(page.get_by_text("Off, so a photo held up")).to_be_visible()
        look(page, "cameras-raised")


def test_an_admin_limits_a_user_who_then_sees_and_adds_only_their_own_people(host, site):
    roster = "id,name,department,sites\na1,Ana,Sales,plant\nb2,Bo,Stores,default"
    import_file(site, "test", roster.encode(), "", ImportOptions())
    with host.running("serve") as service, console(service) as page:
        go(page, "Access")
        click(page, "Add a user")
        page.get_by_label("Name").fill("lee")
        page.get_by_label("Role").select_option("operator")
        page.get_by_label("Sales").check()
        look(page, "add-limited")
        click(page, "Add")
        link = page.get_by_label("Send them this link").input_value()
        click(page, "Done")
        click(page, "Limit")
        page.get_by_label("plant").check()
        click(page, "Save")
        expect(page.get_by_role("cell", name="Sales at plant")).to_be_visible()
        look(page, "limited-Access")

        page.goto(link)
        page.get_by_label("Password").fill("correct horse")
        page.keyboard.press("Tab")
        page.keyboard.type("correct horse\n")
        expect(page.get_by_text("Only Sales at plant")).to_be_visible()
        go(page, "People")
        expect(page.get_by_text("1 on record")).to_be_visible()
        expect(page.get_by_role("button", name="Import a roster")).to_have_count(0)
        click(page, "Add a person")
        page.get_by_label("Id", exact=True).fill("c3")
        page.get_by_role("dialog").get_by_label("Department").fill("Sales")
        click(page, "Save")
        expect(page.get_by_role("heading", name="c3")).to_be_visible()
