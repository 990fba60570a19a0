"""Comparing, swapping and rolling back in Chromium."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect

from common.errors import ServiceError
from doorpost.actions import accounts, models, packs
from doorpost.actions.enrolment import make_enroller
from doorpost.demo.footage import orl_photo
from doorpost.web.auth import COOKIE
from gallery.enrolment.enroller import EnrolOptions
from records.accounts import Account
from tests.doorpost.web.conftest import address_of
from tests.support.browser import checked_page, click, confirm, hold, look, row
from tests.support.factory import PASSWORD
from tests.support.packs import derived_pack

pytestmark = pytest.mark.long


@pytest.fixture
def page(host, site, engine, browser, tmp_path):
    """The Models page of a site with two people, and the packs `one` and `two` to swap to."""
    enroller = make_enroller(site, EnrolOptions())
    for subject in (2, 3):
        enroller.enrol(orl_photo(subject, 1), f"s{subject}")
    for name in ("one", "two"):
        folder = derived_pack(engine, tmp_path / name, np.eye(128))
        packs.add_ready_pack(site, "test", str(folder), accept_licence=False)
    ticket = accounts.add_account(site, "test", Account("admin", "user", "admin"))
    secret = accounts.use_ticket(site, ticket, PASSWORD, "127.0.0.1").secret
    with host.running("serve") as service, checked_page(browser, address_of(service)) as page:
        page.context.add_cookies([{"name": COOKIE, "value": secret, "url": address_of(service)}])
        page.goto(f"{address_of(service)}/#/models")
        yield page


def expect_live(page, pack):
    expect(page.get_by_role("heading", name=f"Live: {pack}")).to_be_visible()


@contextmanager
def held_swap(site, pack):
    """A swap that is still comparing until the block ends."""
    release = threading.Event()
    with ThreadPoolExecutor() as pool:
        options = {"force": False, "on_compared": lambda _: release.wait()}
        try:
            yield pool.submit(models.swap_to, site, "test", site.engine(pack), **options)
        finally:
            release.set()


def die(*_):
    """Ends a swap as a killed process does: its lock is freed, and its progress is left."""
    raise SystemExit


def test_a_swap_is_busy_can_be_cancelled_and_is_rolled_back_once(page, site):
    held = hold(page, "**/models/comparison")
    compare = row(page, "one Ready").get_by_role("button", name="Compare")
    compare.click()
    manifest = site.settings.data_dir / "packs/two/manifest.json"
    aside = manifest.rename(manifest.with_name("aside"))
    expect(row(page, "two Damaged")).to_contain_text("Its manifest is missing")
    expect(compare).to_have_attribute("aria-busy", "true")
    compare.click()
    [comparison] = held(1)
    comparison.continue_()
    page.unroute("**/models/comparison")
    confirm(page, "Swap to it")
    expect_live(page, "one")

    manifest.write_text("{")
    expect(row(page, "two Damaged")).to_contain_text("Its manifest cannot be read")
    expect(row(page, "two Damaged").get_by_role("button")).to_have_count(0)
    look(page, "models-damaged")
    aside.replace(manifest)

    with held_swap(site, "two") as swap:
        expect(page.get_by_role("heading", name="Swapping to two")).to_be_visible()
        expect(page.get_by_role("button", name="Roll back")).to_have_count(0)
        look(page, "models-swapping")
        click(page, "Cancel the swap, and keep one")
        expect(page.get_by_text("The swap to two was cancelled.")).to_be_visible()
    with pytest.raises(ServiceError, match="cancelled"):
        swap.result()
    assert [model.pack for model in site.gallery.head().models] == ["one", "sface"]

    click(page, "Roll back to sface")
    expect(page.get_by_role("dialog")).to_contain_text("stop using one, and return to sface")
    held = hold(page, "**/models/rollback")
    click(page, "Roll back")
    [rollback] = held(1)
    rollback.fetch()  # as from a second tab
    rollback.continue_()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect_live(page, "sface")
    expect(row(page, "one Previous").get_by_role("button")).to_have_text("Compare")


def test_an_interrupted_swap_is_started_again_or_goes_on(page, site):
    with pytest.raises(SystemExit):
        models.swap_to(site, "test", site.engine("one"), force=False, on_compared=die)
    expect(page.get_by_role("heading", name="The swap to one has stopped")).to_be_visible()
    look(page, "models-stopped")
    click(page, "Start it again")
    expect_live(page, "one")

    with pytest.raises(SystemExit):
        models.swap_to(site, "test", site.engine("two"), force=False, on_progress=die)
    expect(page.get_by_text("two is live.")).to_be_visible()
    expect(page.get_by_role("progressbar")).to_have_count(0)
