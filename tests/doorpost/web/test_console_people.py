"""People, rosters, accounts and the audit log in Chromium. Each test has people of its own."""

from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from PIL import Image
from playwright.sync_api import expect

from doorpost.actions import accounts, rosters
from doorpost.demo.footage import orl_photo
from records.accounts import Account
from tests.support.browser import FLAGS, checked_page, click, confirm, csv_rows, hold, look, row
from tests.support.command import Host, opened_site
from tests.support.factory import open_as, session_of
from tests.support.names import FOUND_BY, SEARCHES
from tests.support.servers import RedisServer, address_of, program
from tests.support.waiting import wait_until

pytestmark = pytest.mark.long

SETTINGS = """
timezone = "UTC"
[sites.annex]
workdays = ["mon"]
[shifts.day]
start = "09:00"
end = "17:00"
"""


@pytest.fixture(scope="module")
def office(tmp_path_factory, models_dir, pack_store):
    folder = tmp_path_factory.mktemp("office")
    host = Host(folder / "host", models_dir, pack_store.cache_dir)
    with closing(RedisServer(folder / "redis")) as server, closing(server.client()) as redis:
        redis.config_set("appendonly", "no")
        host.env["DOORPOST_REDIS_URL"] = server.url
        host.configure(SETTINGS)
        with opened_site(host, server, models_dir) as site, host.running("serve") as service:
            session = session_of(site, Account("admin", "user", "admin"))
            yield SimpleNamespace(site=site, address=address_of(service), session=session)


@pytest.fixture
def open_page(office, browser):
    with ExitStack() as stack:

        def open_page(route, chromium=browser):
            page = stack.enter_context(checked_page(chromium, office.address))
            open_as(page, office.address, office.session, route)
            return page

        yield open_page


@pytest.fixture(scope="module")
def browser_with_a_face(browser, tmp_path_factory):
    """Its webcam shows someone. A JPEG is a Motion JPEG of one frame."""
    film = tmp_path_factory.mktemp("webcam") / "face.mjpeg"
    frame = Image.new("RGB", (640, 480), "grey")
    frame.paste(Image.open(orl_photo(2, 1)).resize((276, 336)), (180, 70))
    frame.save(film, "JPEG", quality=95)
    flags = [*FLAGS, f"--use-file-for-fake-video-capture={film}"]
    with closing(
        browser.browser_type.launch(executable_path=program("chromium"), args=flags)
    ) as it:
        yield it


def hire(office, roster):
    rosters.import_file(office.site, "installer", roster.encode(), "", rosters.ImportOptions())


def begin_adding(page, person_id, name):
    click(page, "Add a person")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Id", exact=True).fill(person_id)


def alert(page):
    return page.get_by_role("dialog").get_by_role("alert")


def test_a_person_is_added_with_the_webcam_and_their_id_only_once(
    office, open_page, browser_with_a_face
):
    page = open_page("people", browser_with_a_face)
    begin_adding(page, " cam-1 ", "  Ana Peña ")
    click(page, "Use the camera")
    wait_until(lambda: page.locator("video").evaluate("video => video.readyState >= 2"))
    confirm(page, "Take it")
    expect(page.get_by_text("The camera's photo")).to_be_visible()
    look(page, "add-person")
    confirm(page, "Save")
    expect(page.get_by_role("img", name="Photo 1")).to_be_visible()
    ana = office.site.gallery.require("cam-1")
    assert (ana.name, len(ana.photo_ids)) == ("Ana Peña", 1)

    page.get_by_role("link", name="All people").click()
    page.route("**/people/cam-1", lambda route: route.abort())
    begin_adding(page, "cam-1", "Someone else")
    page.locator("input[type=file]").set_input_files(orl_photo(2, 2))
    click(page, "Save")
    expect(alert(page)).to_contain_text("Someone has the id cam-1 already")
    assert office.site.gallery.require("cam-1") == ana

    page.unroute("**/people/cam-1")
    page.get_by_label("Id", exact=True).fill("cam-2")
    click(page, "Save")
    refusal = page.get_by_role("dialog", name="Someone else is added, but a photo was refused")
    expect(refusal).to_contain_text("It looks like Ana Peña")
    look(page, "add-person-refused")
    refusal.locator("input[type=file]").set_input_files(orl_photo(3, 1))
    expect(refusal).to_contain_text("1.pgm was added")
    click(page, "Done")
    expect(page.get_by_role("heading", name="Someone else", level=1)).to_be_visible()
    expect(page.get_by_role("img", name="Photo 1")).to_be_visible()


def test_someone_retired_comes_back_as_the_page_advises(office, open_page):
    hire(office, "id,name,valid_until\nback,Bo,2020-01-31")
    page = open_page("people/back")
    click(page, "Retire")
    confirm(page, "Retire")
    expect(page.get_by_text('press "Bring back", then add a photo')).to_be_visible()
    look(page, "retired")
    click(page, "Bring back")
    expect(page.get_by_role("dialog")).to_contain_text("31 January 2020, is removed")
    confirm(page, "Bring back")
    expect(page.get_by_text("the cameras do not recognise them")).to_have_count(0)
    bo = office.site.gallery.require("back")
    assert (bo.retired_s, bo.permit.valid_until) == (None, None)

    click(page, "Retire")
    confirm(page, "Retire")
    expect(page.get_by_text("This person is retired")).to_be_visible()
    page.locator("input[type=file]").set_input_files(orl_photo(4, 1))
    expect(page.get_by_text("1.pgm was added")).to_be_visible()
    expect(page.get_by_text("This person is retired")).to_have_count(0)
    expect(page.get_by_role("button", name="Retire")).to_be_visible()


def test_each_field_is_cleared_or_refused_with_the_reason(office, open_page):
    headings = "id,name,department,shift,groups,consent_date,valid_from,valid_until"
    hire(office, f"{headings}\nclear,Cy,Sales,day,crew,2020-01-01,2020-01-01,2090-01-01")
    page = open_page("people/clear")
    click(page, "Edit")
    page.get_by_label("Name", exact=True).fill("  ")
    click(page, "Save")
    expect(alert(page)).to_contain_text("A name can be changed, but not removed")
    page.get_by_label("Name", exact=True).fill("Cy")
    page.get_by_label("default").uncheck()
    click(page, "Save")
    expect(alert(page)).to_contain_text("Everyone belongs to a site")
    page.get_by_label("annex").check()
    for label in ("Department", "Groups", "Consent given on", "Valid from", "Valid until"):
        page.get_by_label(label).fill("")
    page.get_by_label("Shift").select_option("")
    confirm(page, "Save")
    empty = "\N{EN DASH}" * 3
    expect(page.get_by_role("definition")).to_have_text(["clear", *empty, "annex", *empty])


def test_the_browser_finds_the_names_that_the_server_finds(office, open_page):
    hire(office, "\n".join(["id,name", *(f"n{n},{name}" for n, name in enumerate(FOUND_BY))]))
    page = open_page("people")
    for search in ("yilmaz", "o'brien", "duc", "lukasz", "soren"):
        page.get_by_role("searchbox").fill(search)
        for name in SEARCHES[search]:
            expect(page.get_by_role("link", name=name, exact=True)).to_be_visible()
        expect(page.get_by_text(f"{len(SEARCHES[search])} found")).to_be_visible()
    found = page.evaluate(
        """async ([names, searches]) => {
          const { rowsFound } = await import(new URL("console/search.js", document.baseURI));
          const rows = names.map((name) => ({ name }));
          return searches.map((each) => rowsFound(rows, each, ["name"]).map((row) => row.name));
        }""",
        [[*FOUND_BY], [*SEARCHES]],
    )
    assert dict(zip(SEARCHES, found, strict=True)) == SEARCHES


def test_a_user_s_name_is_trimmed_and_the_log_is_filtered_and_exported(office, open_page):
    hire(office, "\n".join(["id,name,department", *(f"log{n},=Jørn {n},Mill" for n in range(55))]))
    rosters.save_person(office.site, "Łucja", "log7", {"department": "<b>Forge</b>"})
    page = open_page("accounts")
    click(page, "Add a user")
    page.get_by_label("Name").fill(" dee ")
    click(page, "Add")
    click(page, "Done")
    assert "dee" in [each.name for each in accounts.list_accounts(office.site)]
    expect(row(page, "admin Added a user")).to_contain_text("dee, viewer")
    look(page, "audit-log")

    entries = page.locator(".audit-log tbody tr")
    page.get_by_label("Search the log").fill("jorn mill")
    expect(row(page, "admin Added a user")).to_have_count(0)
    expect(entries).to_have_count(25)
    for count in (50, 56):
        click(page, "Show older")
        expect(entries).to_have_count(count)
    page.get_by_label("Done by").fill("lucja")
    expect(entries).to_have_count(1)
    page.reload()
    change = "Department: from “Mill” to “<b>Forge</b>”"
    expect(entries).to_contain_text([f"ŁucjaChanged a person=Jørn 7{change}"])
    with page.expect_download() as download:
        page.get_by_role("link", name="Export as CSV").click()
    [line] = csv_rows(download.value)
    assert (line["About"], line["Id"], line["Details"]) == ("'=Jørn 7", "log7", change)

    page.get_by_label("Subject").select_option("attendance")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    page.get_by_label("First day").fill("2020-02-02")
    page.get_by_label("Last day").fill("2020-02-01")
    expect(page.get_by_text("The last day lies before the first")).to_be_visible()


def test_a_roster_s_preview_has_every_change_and_cancel_cancels(office, open_page):
    lines = ["id,name,hobby", *(f"r{n},Person {n:04},chess" for n in range(5000))]
    file = {"name": "staff.csv", "mimeType": "text/csv", "buffer": "\n".join(lines).encode()}
    page = open_page("people")
    preview = page.get_by_role("dialog", name="Import this roster?")

    def check():
        click(page, "Import a roster")
        page.get_by_label("File", exact=True).set_input_files(file)
        click(page, "Check")

    held = hold(page, "**/roster?dry_run=true")
    check()
    held(1)
    with page.expect_event("requestfailed"):
        click(page, "Cancel")
    page.unroute("**/roster?dry_run=true")

    check()
    expect(preview).to_contain_text("5,000 of 5,000 people would change")
    expect(preview.get_by_text("The column 'hobby' is not used")).to_be_in_viewport(ratio=1)
    assert preview.evaluate("dialog => dialog.scrollTop") == 0
    expect(preview.get_by_role("button", name="Cancel")).to_be_in_viewport(ratio=1)
    look(page, "roster-preview")
    for _ in range(2):
        preview.get_by_role("button", name="Next").click()
    expect(row(preview, "r100 Person 0100 Added Name: set to “Person 0100”")).to_be_visible()
    preview.get_by_role("searchbox").fill("4999")
    page.keyboard.press("Enter")
    expect(preview.get_by_role("row")).to_contain_text(["Would be", "r4999"])
    confirm(page, "Cancel")
    assert office.site.gallery.person("r0") is None

    file["buffer"] = "\n".join(lines[:3]).encode()
    check()
    expect(preview).to_contain_text("2 of 2 people would change")
    held = hold(page, "**/roster?allow_deleting_faces=false")
    click(page, "Import")
    [importing] = held(1)
    expect(preview.get_by_role("button", name="Cancel")).to_have_count(0)
    for _ in range(2):
        page.keyboard.press("Escape")
    expect(preview).to_be_visible()
    importing.continue_()
    expect(page.get_by_text("The roster is imported.")).to_be_visible()
    assert office.site.gallery.require("r1").name == "Person 0001"
