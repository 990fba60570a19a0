"""The checks that the browser tests rely on can fail."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import IS_BEHIND_PROXY, checked_page, look

pytestmark = pytest.mark.long

FAULTS = {
    "390-dark\nbutton-name": "main.append(document.createElement('button'))",
    "390-dark\ncolor-contrast": "main.querySelector('h1').style.color = '#222'",
    "1360-light\ncolor-contrast": "main.querySelector('h1').style.color = '#ddd'",
}


def test_look_finds_a_nameless_button_and_faint_text_in_either_scheme(visit):
    page = visit("refused?month=2026-02")
    expect(page.get_by_role("heading", name="Refused")).to_be_visible()
    assert ("https:" in page.url, "/door/#" in page.url) == (IS_BEHIND_PROXY, IS_BEHIND_PROXY)
    look(page, "faultless")
    for finding, change in FAULTS.items():
        page.locator("main").evaluate(f"main => {change}")
        with pytest.raises(AssertionError, match=finding.replace("\n", r"\s+")):
            look(page, "faulty")
        page.reload()
        expect(page.get_by_role("heading", name="Refused")).to_be_visible()


def test_a_script_that_fails_in_a_second_tab_fails_the_test(factory, browser):
    with (
        pytest.raises(AssertionError, match="broken"),
        checked_page(browser, factory.address) as page,
    ):
        tab = page.context.new_page()
        with tab.expect_event("pageerror"):
            tab.evaluate("setTimeout(() => { throw new Error('broken') })")
