"""Lists with filters, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import click, look, row

pytestmark = pytest.mark.long


def test_a_filter_that_fails_leaves_no_rows_of_the_one_before(visit):
    page = visit("review?month=2026-03&department=Relief")
    expect(row(page, "Jon")).to_be_visible()
    page.route("**/review?*", lambda route: route.fulfill(status=500))
    page.get_by_label("Department", exact=True).select_option("Kiln")
    expect(page.get_by_text("failed with error 500")).to_be_visible()
    expect(page.get_by_role("row")).to_have_count(0)
    expect(page.get_by_role("button", name="Accept all")).to_be_hidden()
    look(page, "failed-list")

    page.unroute("**/review?*")
    click(page, "Try again")
    expect(row(page, "Ida").first).to_be_visible()
    expect(page.get_by_role("button", name="Accept all")).to_be_visible()
