"""The Alarms page and the card for backups, in a browser."""

import re
import signal
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import expect

from bench.postgres import Postgres, initdb
from records.backup.archive import Archive
from tests.doorpost.web.conftest import address_of
from tests.support.browser import checked_page, click, confirm, look
from tests.support.servers import program
from tests.support.waiting import wait_until

pytestmark = pytest.mark.long


@contextmanager
def console(browser, service):
    """A page on which the first admin has signed in."""
    ticket = wait_until(lambda: re.search(r"#/welcome/(\S+)", service.log))[1]
    with checked_page(browser, address_of(service)) as page:
        page.goto(f"{address_of(service)}/#/welcome/{ticket}")
        for label in ("Password", "Type it again"):
            page.get_by_label(label).fill("correct horse")
        click(page, "Save and sign in")
        expect(page.get_by_role("navigation", name="Pages")).to_be_visible()
        yield page


def alarms_link(page):
    return page.get_by_role("navigation", name="Pages").get_by_role("link", name="Alarms")


def download_whole_backup(page, link):
    with page.expect_download() as download:
        page.get_by_role("link", name=link).first.click()
    with closing(Archive(download.value.path())):
        assert re.fullmatch(r"doorpost-.*\.zip", download.value.suggested_filename)


def test_a_backup_is_scheduled_fails_is_an_alarm_and_is_cured_in_the_browser(host, browser):
    with host.running("serve") as service, console(browser, service) as page:
        alarms_link(page).click()
        expect(page.get_by_text("Nothing needs attention.")).to_be_visible()
        expect(alarms_link(page)).to_have_text("Alarms")
        look(page, "alarms-none")

        page.goto(f"{address_of(service)}/#/settings/backups")
        download_whole_backup(page, "Download a fresh backup")
        look(page, "backups-off")
        (in_the_way := host.data_dir / "backups").touch()
        page.get_by_label("Make a backup every day").check()
        page.get_by_label("Time of day").fill("03:15")
        page.get_by_label("Number to keep").fill("3")
        click(page, "Save the schedule")
        expect(page.get_by_text("The backup failed on")).to_contain_text(str(in_the_way))
        look(page, "backups-failed")
        expect(alarms_link(page)).to_have_text("Alarms 1")
        alarms_link(page).click()
        expect(page.get_by_role("heading", name="The daily backup failed")).to_be_visible()
        look(page, "alarms-backup")

        in_the_way.unlink()
        page.get_by_role("link", name="Open Settings").click()
        expect(page.get_by_label("Time of day")).to_have_value("03:15")
        click(page, "Back up now")
        expect(page.get_by_text("The last backup was made on")).to_contain_text("03:15.")
        expect(alarms_link(page)).to_have_text("Alarms")
        download_whole_backup(page, re.compile(r"Download \d"))
        look(page, "backups-stored")
        page.get_by_role("button", name=re.compile(r"Delete \d")).click()
        confirm(page, "Delete the backup")
        expect(page.get_by_text("It has been removed since.")).to_be_visible()
        assert list(in_the_way.iterdir()) == []

        host.configure('[backups]\ndaily_at = "04:45"\nkeep = 9')
        service.process.send_signal(signal.SIGHUP)
        expect(page.get_by_text("Every day at 04:45, keeping 9 backups.")).to_be_visible()
        expect(page.get_by_role("button", name="Save the schedule")).to_have_count(0)
        look(page, "backups-from-file")


def test_a_store_that_is_down_is_an_alarm_that_comes_and_goes_by_itself(host, server, browser):
    program(initdb())
    with closing(Postgres()) as postgres:
        host.env["DOORPOST_DATABASE_URL"] = f"{postgres.url}/postgres"
        with host.running("serve") as service, console(browser, service) as page:
            alarms_link(page).click()
            calm = page.get_by_text("Nothing needs attention.")
            expect(calm).to_be_visible()
            with server.away():
                expect(page.get_by_role("heading", name="Redis cannot be used")).to_be_visible()
                expect(page.locator("main code")).to_have_text("doorpost doctor")
                assert "`" not in page.locator("main").inner_text()
                look(page, "alarms-redis")
            expect(calm).to_be_visible()
            postgres.stop()
            expect(page.get_by_role("heading", name="database cannot be reached")).to_be_visible()
            look(page, "alarms-database")
            postgres.start()
            expect(calm).to_be_visible()
